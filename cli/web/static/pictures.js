// The ways in which several views show a picture.

import { previewUrl, thumbnailUrl } from "./api.js";
import { element, iconButton, toast } from "./dom.js";
import { folderOf, nameOf, readable } from "./text.js";

const SMALLEST_OUTLINED = 0.4; // of a side; in a thumbnail, a smaller part cannot be made out

export const badge = (kind) => element("span.badge", { "data-kind": kind }, kind);

function isSmallPart({ box, width, height }) {
  return Boolean(box) && Math.min(box[2] / width, box[3] / height) < SMALLEST_OUTLINED;
}

export function placeBox(node, [x, y, w, h], { width, height }) {
  const shares = { left: x / width, top: y / height, width: w / width, height: h / height };
  for (const [name, share] of Object.entries(shares)) node.style[name] = `${100 * share}%`;
  return node;
}

/** Images in the shape of their original, as large as their mat allows, with a box outlined. */
function framed(picture, urls, box) {
  const images = urls.map((src) => element("img", { src, alt: "", draggable: "false" }));
  const outline = box && placeBox(element("span.box"), box, picture);
  const frame = element("span.frame", {}, images, outline);
  frame.style.setProperty("--shape", picture.width / picture.height);
  return frame;
}

/** The thumbnail shows at once, and the sharp picture covers it when it has been read. */
export function large(picture, box) {
  return framed(picture, [thumbnailUrl(picture.id), previewUrl(picture.id)], box);
}

/** The whole with a large part outlined, or a small part with the whole in its corner. */
export function small(picture) {
  const { id, box, offline } = picture;
  const whole = framed(picture, [thumbnailUrl(id)], box);
  const shown = isSmallPart(picture)
    ? [
        framed({ width: box[2], height: box[3] }, [thumbnailUrl(id, box)]),
        element("span.inset", {}, whole),
      ]
    : whole;
  return element("span.mat", {}, shown, offline && badge("offline"));
}

export function caption(path) {
  return [
    element("span.name", {}, nameOf(path)),
    element("span.folder", {}, nameOf(folderOf(path))),
  ];
}

export const pathText = (path) => element("code.path", {}, readable(path));

export function copyButton(path) {
  const copy = () =>
    navigator.clipboard.writeText(path).then(
      () =>
        toast(
          path.isWellFormed()
            ? "Path copied."
            : "Path copied, but for its bytes that are not text.",
        ),
      () => toast(`The browser does not allow copying. The path is ${readable(path)}`),
    );
  return iconButton("copy", "Copy path", copy, { "data-key": "p" });
}
