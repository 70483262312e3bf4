// Makes one tree like another, and leaves alone what is the same: so pictures do not flicker, and the focus stays.

// What somebody is working on.
const IN_HAND = "dialog[open], form[data-edited], [data-in-hand]";

function takeAttributes(old, fresh) {
  const kept = old.matches("details") ? "open" : null;
  for (const { name } of [...old.attributes]) if (name !== kept && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name !== kept && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// An attribute, since a form's `id` may be one of its fields.
const idOf = (node) => node.getAttribute?.("id") ?? null;

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches(IN_HAND)) return;
  takeAttributes(old, fresh);
  const wanted = new Set([...fresh.children].map(idOf));
  const spare = new Map();
  for (const child of [...old.childNodes]) {
    const key = `${child.nodeName} ${idOf(child)}`;
    if (idOf(child) && !wanted.has(idOf(child)) && !child.matches(IN_HAND)) child.remove();
    else (spare.get(key) ?? spare.set(key, []).get(key)).push(child);
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const same = spare.get(`${child.nodeName} ${idOf(child)}`)?.shift();
    if (same) morph(same, child);
    if (same === next) next = next.nextSibling;
    else old.insertBefore(same ?? child, next);
  }
  for (const child of [...spare.values()].flat()) if (!child.matches?.(IN_HAND)) child.remove();
}
