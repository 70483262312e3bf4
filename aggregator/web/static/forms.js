// Sends forms to the API, and opens and closes the dialogs that hold them.
import { contentOf } from "./fields.js";
import { abandon, on, show, tell, words } from "./page.js";

// It throws the cause, in the reader's language.
export async function call(method, address, body) {
  const headers = { "X-Requested-With": "timberwatch" };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const answer = await fetch(address, { method, headers, body }).catch(() => null);
  if (answer?.status === 401) location.reload();
  const isJson = answer?.headers.get("Content-Type")?.includes("json") && answer.status !== 204;
  if (!answer?.ok) throw new Error(isJson ? (await answer.json()).detail : words.unanswered);
  if (isJson) return answer.json();
  const name = answer.headers.get("Content-Disposition")?.match(/filename="(.*?)"/);
  if (name) saving(document.createElement("a"), await answer.blob(), name[1]).click();
  return {};
}

function saving(link, content, name) {
  return Object.assign(link, { href: URL.createObjectURL(new Blob([content])), download: name });
}

// What is shown only once, such as a token.
function reveal(dialog, answer) {
  for (const element of dialog.querySelectorAll("[data-shows]")) {
    const value = [answer[element.dataset.shows]].flat().join("\n");
    element.textContent = value;
    (element.closest("[data-if-any]") ?? element).hidden = !value;
  }
  for (const link of dialog.querySelectorAll("[data-saves]")) saving(link, answer.file, answer.file_name);
  dialog.showModal();
}

function refuse(form, cause) {
  const place = form.querySelector(".refusal");
  if (!place) return tell(cause, true);
  for (const field of form.querySelectorAll('[name]:not([name=""])')) {
    const named = new RegExp(`(^|; |\n)(?:[^\\s:]+: )?${field.name}\\b[^:：]*[:：]`);
    if (!named.test(cause)) continue;
    const alone = form.querySelectorAll(`[name="${field.name}"]`).length === 1;
    const label = field.closest(alone ? ".field" : "fieldset[data-named]")?.firstElementChild.textContent;
    if (label) field.setAttribute("aria-invalid", "true");
    cause = cause.replace(named, (_, before) => (label ? `${before}${label}:` : before)).trim();
  }
  Object.assign(place, { textContent: cause, hidden: false }).scrollIntoView({ block: "nearest" });
}

function forgive(form) {
  for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
  for (const place of form.querySelectorAll(".refusal")) place.hidden = true;
}

// The form stays busy until the page has gone.
function leave(address) {
  location.assign(address);
  return new Promise((resolve) => addEventListener("pagehide", resolve, { once: true }));
}

on("submit", "form[data-api]", async (form, event) => {
  event.preventDefault();
  if (form.getAttribute("aria-busy")) return;
  const [method, address] = (event.submitter?.dataset.api ?? form.dataset.api).split(" ");
  const { query, body } = contentOf(form, method, event.submitter);
  const { then, reveals, done } = form.dataset;
  forgive(form);
  tell("");
  form.setAttribute("aria-busy", "true");
  abandon();
  try {
    const whole = query.size ? `${address}${address.includes("?") ? "&" : "?"}${query}` : address;
    const answer = method === "PATCH" && !Object.keys(body).length ? {} : await call(method, whole, body);
    form.closest("dialog")?.close();
    const next = then?.replace("{id}", answer.id);
    if (next && new URL(next, location).pathname !== location.pathname) return await leave(next);
    delete form.dataset.edited;
    if (reveals) return reveal(document.getElementById(reveals), answer);
    await show(next);
    form.reset();
    if (!document.getElementById("refused").textContent) tell(done ?? words.saved);
  } catch (error) {
    refuse(form, error.message);
  } finally {
    form.removeAttribute("aria-busy");
  }
});

on("reset", "form", forgive);
on("click", "[data-opens]", (button) => {
  const dialog = document.getElementById(button.dataset.opens);
  dialog.showModal();
  for (const choice of dialog.querySelectorAll("[data-switches]")) switchBy(choice);
});
on("click", "[data-closes]", (button) => button.closest("dialog").close());
document.addEventListener("close", afterClosing, true);

function afterClosing({ target: dialog }) {
  dialog.querySelector("form")?.reset();
  if (dialog.querySelector("[data-shows]")) show();
}

// Only the fields that go with a choice are shown and sent.
export function switchBy(choice) {
  for (const part of choice.form.querySelectorAll("fieldset[data-for]")) {
    part.hidden = part.disabled = !part.dataset.for.split(" ").includes(choice.value);
  }
}
on("change", "[data-switches]", switchBy);
