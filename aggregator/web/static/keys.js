// A key presses the button or link that shows it, as in the review queue.
import { tell, words } from "./page.js";

const PAUSE_MS = 800;

const NAMES = { "+": "Plus" }; // as ARIA spells it

let ignoredAt = -Infinity;

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea");
  const own = event.key === "Enter" && event.target.matches("a, button, summary");
  if (typing || own || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  // An open dialog has keys of its own, and a closed one has none.
  const dialog = document.querySelector("dialog[open]");
  const controls = [...document.querySelectorAll(`[aria-keyshortcuts="${CSS.escape(key)}"]`)];
  const control = controls.find((each) => each.closest("dialog") === dialog);
  if (!control) return;
  event.preventDefault();
  // The keys after one that came too soon are ignored too, or each would grade the wrong board.
  if (document.querySelector("[aria-busy]") || event.timeStamp - ignoredAt < PAUSE_MS) {
    ignoredAt = event.timeStamp;
    return tell(words.tooSoon, true);
  }
  tell("");
  control.click();
});
