// A form's fields as the API takes them. parts/forms.html writes the attributes that are read here.

// A time as it is typed is on the yard's clock, wherever the browser is.
function inYardTime(typed) {
  const zone = new Intl.DateTimeFormat("en", { timeZone: document.body.dataset.zone, timeZoneName: "longOffset" });
  const offsetAt = (time) => zone.format(new Date(time)).split("GMT")[1] || "Z";
  return new Date(typed + offsetAt(typed + offsetAt(`${typed}Z`))).toISOString();
}

function valueOf(field) {
  if (field.type === "checkbox" && !field.hasAttribute("value")) return field.checked;
  if (field.value === "" || (field.type === "checkbox" && !field.checked)) return null;
  if (field.type === "number") return Number((field.valueAsNumber / (field.dataset.per ?? 1)).toPrecision(12));
  if (field.type === "datetime-local") return inYardTime(field.value);
  return "json" in field.dataset ? JSON.parse(field.value) : field.value;
}

function isChanged(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
}

// `data-path` leads into a list by numbers and into a table by names. `data-key` names the field that holds the name.
// An empty field is left out there, unless it `data-clears` its entry.
function put(body, field) {
  const named = field.dataset.key ? [document.getElementById(field.dataset.key).value] : [];
  const path = [field.name, ...JSON.parse(field.dataset.path ?? "[]"), ...named];
  const value = valueOf(field);
  const container = (depth) => (typeof path[depth] === "number" ? [] : Object.create(null));
  body[field.name] ??= path.length > 1 ? container(1) : null;
  if (value === null && !("clears" in field.dataset)) return;
  const within = path.slice(0, -1).reduce((outer, key, depth) => (outer[key] ??= container(depth + 1)), body);
  within[path.at(-1)] = value;
}

const isEmpty = (value) => value === null || (typeof value === "object" && !Object.keys(value).length);

// A PATCH has only what was changed, so that it does not undo what somebody else has done meanwhile.
export function contentOf(form, method, pressed) {
  const fields = [...form.elements].filter((field) => field.name && !field.matches(":disabled, button"));
  if (pressed?.name) fields.push(pressed);
  const query = new URLSearchParams();
  for (const field of fields.filter((field) => "query" in field.dataset)) {
    const value = field.files ? field.files[0].name.slice(-100) : valueOf(field);
    if (value !== null) query.append(field.name, value);
  }
  const file = form.querySelector("input[type=file]")?.files[0];
  if (file) return { query, body: file };
  const changed = new Set(fields.filter(isChanged).map((field) => field.name));
  const body = {};
  for (const field of fields) {
    if (!("query" in field.dataset) && (method !== "PATCH" || changed.has(field.name))) put(body, field);
  }
  for (const [name, value] of Object.entries(body)) {
    if (Array.isArray(value)) body[name] = value.filter(() => true); // without the gaps of empty rows
    if (method !== "PATCH" && isEmpty(value)) delete body[name];
  }
  return { query, body: ["GET", "DELETE"].includes(method) ? undefined : body };
}
