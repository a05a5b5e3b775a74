// A key presses the element whose `data-key` it is. Arrows move among those with `data-item`.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS = { j: 1, k: -1 };
// How much worse it is to stray sideways than to go far.
const STRAYING = 3;

const items = () => [...document.querySelectorAll("[data-item]")];

function centre(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  // Rows differ in width, and line up on the left.
  return [element.closest("td") ? x : x + width / 2, y + height / 2];
}

function nearest(from, [right, down]) {
  const [fromX, fromY] = centre(from);
  let best = { cost: Infinity };
  for (const item of items()) {
    const [x, y] = centre(item);
    const ahead = (x - fromX) * right + (y - fromY) * down;
    const cost = ahead + STRAYING * Math.abs((x - fromX) * down + (y - fromY) * right);
    if (ahead > 4 && cost < best.cost) best = { cost, item };
  }
  return best.item;
}

function target({ key, shiftKey, target: from }) {
  const isOnItem = from.matches("[data-item]");
  if (key in STEPS) return items()[isOnItem ? items().indexOf(from) + STEPS[key] : 0];
  if (key in DIRECTIONS && isOnItem) return nearest(from, DIRECTIONS[key]);
  if (key === "Tab" && !shiftKey && from.matches(".selected, .selected *")) {
    return document.getElementById("panel");
  }
  return null;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && document.querySelector(":popover-open")) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A stray key must not leave a form that is half filled in.
  if (document.querySelector("#launch form, #action form")) return;
  const bound = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  const next = bound ?? target(event);
  if (!next) return;
  event.preventDefault();
  if (bound?.matches("a, button")) bound.click();
  else next.focus();
});
