// What is searched for: the picture, its region, the switches and the examples.

import { changed, current, go } from "./address.js";
import { describe, referenceTo, thumbnailUrl } from "./api.js";
import { element, icon } from "./dom.js";
import { folderChooser } from "./folders.js";
import { copyButton, mat, pageLabel } from "./pictures.js";
import { parseRegion, regionPicker } from "./region.js";
import { nameOf, pixels, readable } from "./text.js";

const MATCHES = { "": "All", close: "Close", same: "Same", copy: "Copies" };

const change = (changes) => go(changed({ ...changes, hit: null }));

/** Make a picture an example of the kind "like" or "unlike", or with null, of neither. */
export function mark(reference, kind) {
  const state = current();
  const others = (name) => state[name].filter((it) => it !== reference);
  const list = (name) => [...others(name), name === kind && reference];
  change({ like: list("like"), unlike: list("unlike") });
}

/** What the API knows of the query, with its `name`, the `path` of the file that was meant, and
 * what its mat is to watch. */
export async function describeQuery({ q, file }, signal) {
  const query = await describe(q, signal);
  const { files } = query;
  if (!files.length)
    return { ...query, name: readable(query.name) || "Uploaded picture", watched: {} };
  const own = files.find((it) => it.file === file) ?? files.find((it) => !it.offline) ?? files[0];
  return { ...query, name: nameOf(own.path), path: own.path, watched: own };
}

export function queryPanel(query, state) {
  const { name, path, files } = query;
  const region = parseRegion(state.region);
  const isOffline = path && files.every((it) => it.offline);
  return [
    regionPicker(query, region, (box) => change({ region: box?.join() })),
    element(
      "div.title",
      {},
      element("h2.name", { title: path ? readable(path) : name }, name),
      pageLabel(query),
      element("span.figure", {}, pixels(query)),
      path && copyButton(path),
    ),
    query.box && partHint(query),
    regionHint(region, query.box ? "part" : "picture"),
    isOffline &&
      element("p.hint", {}, "Its file is out of reach, so regions and rotation use its thumbnail."),
    element(
      "div.switches",
      {},
      toggle("Any rotation", "any_rotation", "r", state),
      toggle("Ignore colour", "ignore_color", "c", state),
      toggle("One per folder", "one_per_folder", "1", state),
      toggle("All places", "all_places", "a", state),
    ),
    examples("More like", state.like, "like"),
    examples("Less like", state.unlike, "unlike"),
  ];
}

function partHint(query) {
  const onclick = () => change({ q: referenceTo({ ...query, box: null }), region: null });
  const whole = element("button.link", { onclick }, "Use the whole picture");
  return element("p.hint", {}, `The part at ${query.box[0]}, ${query.box[1]}. `, whole);
}

function regionHint(region, noun) {
  if (!region) {
    // A finger that starts upward or downward scrolls the page.
    const how = matchMedia("(pointer: coarse)").matches ? ", starting sideways," : "";
    return element("p.hint", {}, `Drag a rectangle${how} to search with a region.`);
  }
  const attributes = { onclick: () => change({ region: null }), "data-key": "escape" };
  const whole = element("button.link", attributes, `Use the whole ${noun}`);
  return element("p.hint", {}, `Region of ${region[2]} × ${region[3]}. `, whole);
}

export function filters(state) {
  const choices = Object.entries(MATCHES).map(([only, label]) => {
    const pressed = String(only === (state.only ?? ""));
    const attributes = { "aria-pressed": pressed, onclick: () => change({ only }) };
    return element("button", attributes, label);
  });
  return [
    folderChooser(state.under),
    element("span.segments", { role: "group", "aria-label": "Which matches" }, choices),
  ];
}

function toggle(label, name, key, state) {
  const input = element("input", {
    type: "checkbox",
    role: "switch",
    checked: Boolean(state[name]),
    "data-key": key,
    onchange: () => change({ [name]: input.checked && 1 }),
  });
  return element("label", {}, input, label);
}

function examples(heading, references, kind) {
  const example = (reference) =>
    element(
      "button.example",
      {
        onclick: () => mark(reference, null),
        title: "Remove",
        "aria-label": `Remove this ${kind}`,
      },
      mat(
        { id: reference.split("_")[0] },
        element("img", { src: thumbnailUrl(reference), alt: "" }),
      ),
      icon("close"),
    );
  const title = element("h3", {}, heading);
  return references.length && element(`div.examples.${kind}`, {}, title, references.map(example));
}
