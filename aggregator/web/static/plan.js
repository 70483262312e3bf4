// Moves piles on the plan: by dragging, by tapping a pile and then its place, or with the arrow keys.
import { call } from "./forms.js";
import { on, show, tell } from "./page.js";

const SLACK_PX = 6; // a click is never quite still
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOVABLE = ".plan[data-movable]";

const plan = () => document.querySelector(MOVABLE);
const isArranging = () => plan().classList.contains("arranging");
const indexOf = (element) => [...element.parentNode.children].indexOf(element);

let held = null; // the pile under the pointer, and where that came down
let dragged = false;
let saving = Promise.resolve();

function lift(pile) {
  plan().querySelector(".lifted")?.classList.remove("lifted");
  pile?.classList.add("lifted");
}

function move(pile, cell) {
  lift(null);
  if (!cell || cell === pile.parentNode) return;
  pile.parentNode.append(...cell.children);
  cell.append(pile);
  pile.focus();
  const to = { across: indexOf(cell), down: indexOf(cell.parentNode) };
  saving = saving.then(() => call("PUT", `/api/v1/plan/${pile.dataset.pile}`, to)).then(
    () => tell(plan().dataset.moved),
    (error) => tell(error.message, true),
  );
}

async function release() {
  await saving;
  if (isArranging() || held) return;
  delete plan().dataset.inHand;
  show();
}

function targetAt({ clientX, clientY }) {
  plan().querySelector(".target")?.classList.remove("target");
  return document.elementFromPoint(clientX, clientY)?.closest(".cell");
}

on("click", "#arrange", (button) => {
  const arranging = plan().classList.toggle("arranging");
  button.setAttribute("aria-pressed", arranging);
  document.getElementById("how-to-arrange").hidden = !arranging;
  plan().dataset.inHand = "";
  lift(null);
  release();
});

on("dragstart", MOVABLE, (_, event) => event.preventDefault());

// A finger scrolls the plan, unless it is being arranged.
on("pointerdown", `${MOVABLE} .plot`, (pile, event) => {
  dragged = false;
  if (!event.button && (event.pointerType === "mouse" || isArranging())) held = { pile, x: event.clientX, y: event.clientY };
});

document.addEventListener("pointermove", (event) => {
  if (!held) return;
  const [x, y] = [event.clientX - held.x, event.clientY - held.y];
  if (!dragged && Math.hypot(x, y) < SLACK_PX) return;
  dragged = true;
  plan().classList.add("dragging");
  plan().dataset.inHand = "";
  lift(held.pile);
  held.pile.style.translate = `${x}px ${y}px`;
  targetAt(event)?.classList.add("target");
});

function drop(event) {
  const pile = held?.pile;
  held = null;
  if (!pile || !dragged) return;
  const cell = targetAt(event);
  pile.style.translate = "";
  plan().classList.remove("dragging");
  move(pile, event.type === "pointerup" ? cell : null);
  setTimeout(() => (dragged = false)); // after the click that may follow
  release();
}
document.addEventListener("pointerup", drop);
document.addEventListener("pointercancel", drop);

on("click", `${MOVABLE} .cell`, (cell, event) => {
  if (dragged || isArranging()) event.preventDefault();
  if (dragged || !isArranging()) return;
  const lifted = plan().querySelector(".lifted");
  lifted ? move(lifted, cell) : lift(cell.firstElementChild);
});

on("keydown", ".arranging .plot", (pile, event) => {
  if (!STEPS[event.key]) return;
  event.preventDefault();
  const [across, down] = STEPS[event.key];
  move(pile, plan().children[indexOf(pile.parentNode.parentNode) + down]?.children[indexOf(pile.parentNode) + across]);
});
