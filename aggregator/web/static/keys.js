// A key presses the button or link that shows it, as in the review queue.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea");
  const own = event.key === "Enter" && event.target.matches("a, button, summary");
  if (typing || own || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!control || document.querySelector("dialog[open], [aria-busy]")) return;
  event.preventDefault();
  control.click();
});
