// A key presses the button or link that shows it, as in the review queue.
import { tell, words } from "./page.js";

const PAUSE_MS = 800;

let ignoredAt = -Infinity;

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea");
  const own = event.key === "Enter" && event.target.matches("a, button, summary");
  if (typing || own || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!control || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  // The keys after one that came too soon are ignored too, or each would grade the wrong board.
  if (document.querySelector("[aria-busy]") || event.timeStamp - ignoredAt < PAUSE_MS) {
    ignoredAt = event.timeStamp;
    return tell(words.tooSoon, true);
  }
  tell("");
  control.click();
});
