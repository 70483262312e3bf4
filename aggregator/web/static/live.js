// Fetches this page again every two seconds and swaps in the parts marked data-live.
// A card whose data-key is unchanged stays in place, so that its picture does not flicker.

const INTERVAL_MS = 2000;
const PATIENCE_MS = 8000;

function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const today = time.toDateString() === new Date().toDateString();
    element.textContent = today ? time.toLocaleTimeString() : time.toLocaleString();
  }
}

function update(part, fresh) {
  const keyOf = (child) => child.dataset.key ?? child.outerHTML;
  const kept = new Map([...part.children].map((child) => [keyOf(child), child]));
  const children = [...fresh.children].map((child) => kept.get(keyOf(child)) ?? child);
  for (const child of [...part.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    if (part.children[index] !== child) part.insertBefore(child, part.children[index] ?? null);
  });
}

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.redirected) return location.assign(answer.url); // signed out
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  showLocalTimes(page);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) update(part, fresh);
  }
}

const lost = document.getElementById("lost");
showLocalTimes(document);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  if (document.hidden || document.getElementById("pause").checked) continue;
  lost.hidden = await refresh().then(() => true, () => false);
}
