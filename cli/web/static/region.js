// The query's picture, on which a region is chosen by pointer or by keys.

import { clamp, element } from "./dom.js";
import { mat, placeBox, plain } from "./pictures.js";

const SMALLEST = 16; // pixels of the original: the index describes nothing narrower
const SHORTEST_DRAG = 6; // pixels on the screen; less either way is a click or a swipe
const KEY_STEP = 0.05; // of the picture's side
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `onChoose` gets [x, y, w, h] in the original's pixels, or null for the whole picture. */
export function regionPicker(picture, chosen, onChoose) {
  const { width, height } = picture;
  const outline = element("span.box");
  const frame = plain(picture);
  frame.append(outline);
  const node = element(
    "div.picker",
    {
      tabindex: 0,
      role: "application",
      "aria-label": "The query. Arrows move a region, Shift resizes it, and Enter searches.",
      "data-key": "q",
      onclick: () => node.focus(),
    },
    mat(picture.watched, frame),
  );
  let region;
  let anchor = null;

  function draw(box) {
    region = box && within(box, picture);
    outline.hidden = !region;
    if (region) placeBox(outline, region, picture);
  }

  function pointAt({ clientX, clientY }) {
    const shown = frame.getBoundingClientRect();
    return [
      width * clamp((clientX - shown.left) / shown.width, 0, 1),
      height * clamp((clientY - shown.top) / shown.height, 0, 1),
    ];
  }

  const isDrag = (event) =>
    anchor &&
    ["clientX", "clientY"].every((axis) => Math.abs(event[axis] - anchor[axis]) >= SHORTEST_DRAG);

  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    anchor = event;
    node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) => {
    if (!isDrag(event)) return;
    const [[x0, y0], [x1, y1]] = [pointAt(anchor), pointAt(event)];
    draw([Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)]);
  });
  node.addEventListener("pointerup", (event) => {
    if (isDrag(event)) onChoose(region);
    else draw(chosen);
    anchor = null;
  });
  node.addEventListener("pointercancel", () => {
    anchor = null;
    draw(chosen);
  });
  node.addEventListener("keydown", (event) => {
    const direction = !event.altKey && DIRECTIONS[event.key];
    if (event.key === "Enter") onChoose(region);
    else if (event.key === "Escape") {
      draw(null);
      onChoose(null);
    } else if (!direction) return;
    else if (!region) draw([width / 4, height / 4, width / 2, height / 2]);
    else {
      const [x, y, w, h] = region;
      const [dx, dy] = [direction[0] * width * KEY_STEP, direction[1] * height * KEY_STEP];
      draw(event.shiftKey ? [x, y, w + dx, h + dy] : [x + dx, y + dy, w, h]);
    }
    event.preventDefault();
  });

  draw(chosen);
  return node;
}

function within(box, { width, height }) {
  let [x, y, w, h] = box.map(Math.round);
  [w, h] = [Math.min(Math.max(w, SMALLEST), width), Math.min(Math.max(h, SMALLEST), height)];
  return [clamp(x, 0, width - w), clamp(y, 0, height - h), w, h];
}

export function parseRegion(text) {
  return /^\d+(,\d+){3}$/.test(text ?? "") ? text.split(",").map(Number) : null;
}
