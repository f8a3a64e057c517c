// Elements are made here and filled with text nodes, so that no name can become markup.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MS = 5000; // long enough to read a sentence

/** `element("a.card", {href, onclick}, ...children)`. What is null or false is left out. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

export function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, ...children);
}

export function icon(name) {
  const use = svgElement("use", { href: `#icon-${name}` });
  return svgElement("svg", { class: "icon", "aria-hidden": true }, use);
}

export function iconButton(name, label, onclick, attributes = {}) {
  const all = { title: label, "aria-label": label, onclick, ...attributes };
  return element("button.square", all, icon(name));
}

/** What stands in a view that has nothing to show. */
export function notice(heading, text, ...actions) {
  const words = [element("h2", {}, heading), element("p", {}, text)];
  return element("div.notice", { role: "status" }, words, actions);
}

let toastTimer;

export function toast(text) {
  const node = fill(document.getElementById("toast"), text);
  node.togglePopover(false); // showing it anew puts it above an open dialog
  node.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.togglePopover(false), TOAST_MS);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

const DOUBLE_CLICK_PIXELS = 5;

/** As `closedby="any"` does, which would let a double click close what it has just opened. */
export function closeOnClickBeside(dialog) {
  const isBeside = ({ target, x, y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    return target === dialog && (x < left || x > right || y < top || y > bottom);
  };
  // Firefox counts clicks anew on another element, so the second of two is known by its place.
  let [lastPress, closes] = [null, false];
  document.addEventListener("pointerdown", (event) => {
    const isSecond =
      lastPress &&
      !dialog.contains(lastPress.target) &&
      Math.hypot(event.x - lastPress.x, event.y - lastPress.y) < DOUBLE_CLICK_PIXELS;
    [lastPress, closes] = [event, isBeside(event) && !isSecond];
  });
  dialog.addEventListener("click", (event) => {
    if (!closes || !isBeside(event)) return;
    if (dialog.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
  });
}
