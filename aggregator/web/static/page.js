// Fetches a page and shows it in place of this one; and the messages at the foot of every page.
import { morph } from "./morph.js";

const PATIENCE_MS = 15000;
const MESSAGE_MS = 3000;

export const words = document.querySelector(".messages").dataset;

let latest = 0;
let fading;
let wanted = new AbortController();

export function tell(text, failed = false) {
  const [done, refused] = ["done", "refused"].map((id) => document.getElementById(id));
  done.textContent = failed ? "" : text;
  refused.textContent = failed ? text : "";
  clearTimeout(fading);
  if (text) fading = setTimeout(() => tell(""), failed ? 4 * MESSAGE_MS : MESSAGE_MS);
}

// A page that was asked for before a change is of no use after it, and may be gone.
export function abandon() {
  latest++;
  wanted.abort();
  wanted = new AbortController();
}

// If it cannot be had, the page says that it is out of date.
export async function show(address = location.href, patienceMs = PATIENCE_MS) {
  const mine = ++latest;
  const moves = address !== location.href;
  if (moves) history.replaceState(null, "", address);
  try {
    const answer = await fetch(address, { signal: AbortSignal.any([wanted.signal, AbortSignal.timeout(patienceMs)]) });
    if (new URL(answer.url).pathname === "/signin") return location.reload();
    if (answer.status >= 500 && !moves) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    // An open dialog would close if its place on the page moved.
    if (mine !== latest || document.querySelector("dialog[open]")) return;
    morph(document.querySelector("main"), fresh.querySelector("main"));
    document.getElementById("lost").hidden = true;
    document.dispatchEvent(new Event("shown"));
  } catch {
    if (mine === latest) document.getElementById("lost").hidden = false;
  }
}

// Elements come and go as the page is renewed, so the document listens for them.
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "a[data-in-place]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const shown = link.dataset.inPlace;
  link.setAttribute("aria-busy", "true");
  await show(link.getAttribute("href"));
  link.removeAttribute("aria-busy");
  const target = document.getElementById(shown);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: "nearest" });
});
on("click", "[data-prints]", () => print());
on("change", "form.filters select", (choice) => choice.form.requestSubmit());
on("submit", "form.filters", (form) => form.setAttribute("aria-busy", "true"));
on("click", "a[data-slow]", (link) => link.classList.add("waiting"));
on("input", "form:not([data-follows])", (form) => (form.dataset.edited = ""));
// Fields that belong together are filled in all, or not at all.
on("input", "[data-together]", (group) => {
  const fields = [...group.querySelectorAll("input")];
  for (const field of fields) field.required = fields.some((each) => each.value);
});
on("reset", "form", (form) => form.querySelectorAll("[data-together] input").forEach((field) => (field.required = false)));
on("reset", "form", (form) => delete form.dataset.edited);
// An empty filter is no filter.
on("formdata", "form.filters", (_, { formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
