// Renews the page when the aggregator tells of a change, and now and then in any case, so that ages stay true.
import { on, show } from "./page.js";

const SOONEST_MS = 1000;
const LATEST_MS = 10000;
const REST_PER_WORK = 5; // a large yard's page must not keep the aggregator busy

const kinds = document.body.dataset.live?.split(" ");
let stream = null;
let news = false;
let paused = false;

// A browser allows six connections to a host, so a tab that is not seen gives its own up.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(`/api/v1/events?${new URLSearchParams(kinds.map((kind) => ["kind", kind]))}`);
  for (const kind of [...kinds, "open", "error"]) stream.addEventListener(kind, () => (news = true));
}

async function follow() {
  for (let last = Date.now(), rest = SOONEST_MS; ; ) {
    await new Promise((resolve) => setTimeout(resolve, rest));
    if (document.hidden || paused || document.querySelector("[data-holds], form[data-api][aria-busy]")) continue;
    if (!(news || Date.now() - last > LATEST_MS)) continue;
    if (stream.readyState === EventSource.CLOSED && !news) listen();
    [news, last] = [false, Date.now()];
    await show();
    rest = Math.min(LATEST_MS, Math.max(SOONEST_MS, REST_PER_WORK * (Date.now() - last)));
  }
}

if (kinds) {
  on("click", "#pause", (button) => button.setAttribute("aria-pressed", (paused = !paused)));
  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", () => stream?.close());
  addEventListener("pageshow", listen);
  listen();
  follow();
}
