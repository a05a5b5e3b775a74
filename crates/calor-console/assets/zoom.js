// Scales the graph, and lets it be dragged. It fits its frame until the user says otherwise.

const SMALLEST_FIT = 0.6;
const [SMALLEST, LARGEST] = [0.1, 2];

let chosen = 0;
let scale = 1;

function apply() {
  const [canvas, graph] = ["canvas", "graph"].map((id) => document.getElementById(id));
  if (!graph) return;
  const fit = Math.min(1, canvas.clientWidth / graph.viewBox.baseVal.width);
  scale = chosen || Math.max(SMALLEST_FIT, fit);
  document.documentElement.style.setProperty("--width", `${scale * graph.viewBox.baseVal.width}px`);
}

document.addEventListener("click", (event) => {
  const factor = event.target.closest("[data-zoom]")?.dataset.zoom;
  if (!factor) return;
  chosen = Number(factor) && Math.min(LARGEST, Math.max(SMALLEST, scale * factor));
  apply();
});
document.addEventListener("pointermove", ({ target, buttons, pointerType, movementX, movementY }) => {
  if (buttons === 1 && pointerType === "mouse") target.closest("#canvas")?.scrollBy(-movementX, -movementY);
});
document.addEventListener("redrawn", apply);
addEventListener("resize", apply);
apply();
