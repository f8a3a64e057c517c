// The ways in which several views show a picture.

import { previewUrl, referenceTo, thumbnailUrl } from "./api.js";
import { element, iconButton, toast } from "./dom.js";
import { cornersOf, isSmall, outlineIn, wholeOf } from "./outlines.js";
import { nameOf, readable } from "./text.js";

export const badge = (kind) => element("span.badge", { "data-kind": kind }, kind);

/** The ground that a picture lies on. It says which one that is, so that it can be watched. */
export function mat({ id, file, offline }, ...children) {
  const node = element("span.mat", { "data-id": id, "data-file": file }, ...children);
  return showState(node, offline ? "offline" : null);
}

/** The state is "offline", "removed" or null. */
export function showState(node, state) {
  if ((node.dataset.state || null) === state) return node;
  node.dataset.state = state ?? "";
  node.querySelector(":scope > .badge")?.remove();
  if (state) node.append(badge(state));
  return node;
}

/** Images of the `view` of an original, as large as their mat allows, with a part outlined. */
function framed(view, urls, corners) {
  const images = urls.map((src) => element("img", { src, alt: "", draggable: "false" }));
  const frame = element("span.frame", {}, images, outlineIn(view, corners));
  frame.style.setProperty("--shape", view[2] / view[3]);
  return frame;
}

const coarse = (part) => [thumbnailUrl(referenceTo(part))];

/** The thumbnail shows at once, and the sharp picture covers it when it has been read. */
const sharp = (part) => [...coarse(part), previewUrl(referenceTo(part))];

/** Just this picture, page or tile, whose own size `part` has. */
export const plain = (part, corners = null) => framed(wholeOf(part), sharp(part), corners);

/** The whole with its part outlined, or the part with the whole in its corner. */
function located(picture, urlsOf, isEnlarged) {
  const corners = cornersOf(picture);
  const whole = (urls) => framed(wholeOf(picture), urls({ ...picture, box: null }), corners);
  if (!isEnlarged) return mat(picture, whole(urlsOf));
  const inset = element("span.inset", {}, whole(coarse));
  return mat(picture, framed(picture.box, urlsOf(picture), corners), inset);
}

const hasSmallPart = (picture) => picture.box && isSmall(cornersOf(picture), picture);

export const small = (picture) => located(picture, coarse, hasSmallPart(picture));

/** A large outline may reach beyond the box, so the whole is shown for it. */
export const large = (hit) => located(hit, sharp, hit.outline ? hasSmallPart(hit) : hit.box);

/** The query with its region outlined, or a small region with the query in its corner. */
export function largeQuery(query, region) {
  const corners = cornersOf({ box: region });
  const whole = plain(query, corners);
  if (!region || !isSmall(corners, query)) return mat(query.watched, whole);
  const part = framed(region, [previewUrl(referenceTo(query), region)]);
  return mat(query.watched, part, element("span.inset", {}, whole));
}

/** Lays a node over the box [x, y, w, h] of the picture whose frame it is in. */
export function placeBox(node, [x, y, w, h], { width, height }) {
  const shares = { left: x / width, top: y / height, width: w / width, height: h / height };
  for (const [name, share] of Object.entries(shares)) node.style[name] = `${100 * share}%`;
  return node;
}

export const pageLabel = ({ page }) => page && element("span.figure.page", {}, `page ${page}`);

export const fileName = (path) => element("span.name", {}, nameOf(path));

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
