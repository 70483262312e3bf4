// Marks points on a camera's picture, for its polygon or its calibration: by clicking, or with the arrow keys and Enter.
import { switchBy } from "./forms.js";
import { on } from "./page.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01; // of the picture's width

const picture = () => document.querySelector(".clickable");
const field = () => document.querySelector("#marking input[data-most]:enabled");
const points = () => JSON.parse(field()?.value || "[]");

function draw() {
  if (!picture()) return;
  const aim = picture().querySelector(".aim");
  picture().querySelector(".drawn").setAttribute("points", points().join(" "));
  picture().querySelector(".points").replaceChildren(
    ...points().map(([x, y]) => {
      const dot = aim.cloneNode();
      for (const name of ["class", "data-in-hand"]) dot.removeAttribute(name);
      [dot.cx.baseVal.value, dot.cy.baseVal.value] = [x, y];
      return dot;
    }),
  );
  document.getElementById("marked").textContent = points().length;
  document.querySelector("#marking .primary").disabled = points().length < (field()?.dataset.least ?? 0);
}

function mark(marked) {
  if (field()) field().value = JSON.stringify(marked);
  document.getElementById("marking").dataset.edited = "";
  draw();
}

// One too many takes the place of the nearest.
function add(x, y) {
  const { width, height } = picture().viewBox.baseVal;
  if (!field() || x < 0 || y < 0 || x > width || y > height) return;
  const marked = points();
  const distances = marked.map((point) => Math.hypot(point[0] - x, point[1] - y));
  const place = marked.length < field().dataset.most ? marked.length : distances.indexOf(Math.min(...distances));
  marked[place] = [x, y].map((along) => Math.round(10 * along) / 10);
  mark(marked);
}

on("click", ".clickable", (svg, event) => {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  add(x, y);
});

on("keydown", ".clickable", (svg, event) => {
  const { cx, cy } = svg.querySelector(".aim");
  const { width, height } = svg.viewBox.baseVal;
  if (event.key === "Enter") add(cx.baseVal.value, cy.baseVal.value);
  if (!STEPS[event.key]) return;
  event.preventDefault();
  const [across, down] = STEPS[event.key].map((step) => step * (event.shiftKey ? 1 : KEY_STEP * width));
  cx.baseVal.value = Math.max(0, Math.min(width, cx.baseVal.value + across));
  cy.baseVal.value = Math.max(0, Math.min(height, cy.baseVal.value + down));
});

on("click", "#undo-point", () => mark(points().slice(0, -1)));
on("change", "#marking [data-switches]", draw);

function begin() {
  for (const choice of document.querySelectorAll("#marking [data-switches]")) switchBy(choice);
  draw();
}
document.addEventListener("shown", begin);
on("reset", "#marking", () => setTimeout(begin));
begin();
