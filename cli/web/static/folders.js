// Choosing the folder that browsing and searching keep to.

import { changed, go } from "./address.js";
import { get, latestOnly } from "./api.js";
import { element, fill, icon, iconButton } from "./dom.js";
import { placeAfter } from "./keys.js";
import { asUnder, count, folderOf, fromUnder, nameOf, readable } from "./text.js";

const MOST_LISTED = 200; // beyond that, typing is quicker than reading

const dialog = document.getElementById("folders");
const nextSignal = latestOnly();

function choose(under) {
  dialog.close();
  go(changed({ under, at: null, hit: null }));
}

export function folderChooser(under) {
  const path = under && fromUnder(under);
  const title = path ? readable(path) : "Keep to one folder";
  const label = element("span.name", {}, path ? nameOf(path) : "All folders");
  return element(
    "span.chooser",
    {},
    element("button", { onclick: open, title, "data-key": "f" }, icon("folder"), label),
    path && iconButton("close", "All folders", () => choose(null)),
  );
}

function open() {
  const list = element("div.choices", {}, element("p.hint", {}, "Listing the folders…"));
  const input = element("input", {
    type: "search",
    placeholder: "Part of a folder's path",
    "aria-label": "Part of a folder's path",
    oninput: () => listFolders(list, input.value),
    onkeydown: async (event) => {
      if (event.key !== "Enter") return;
      await listFolders(list, input.value); // the list may be from before the last key
      list.querySelector("button")?.click();
    },
  });
  const close = iconButton("close", "Close", () => dialog.close());
  dialog.onkeydown = (event) => {
    if (!["ArrowUp", "ArrowDown"].includes(event.key)) return;
    const stops = [input, ...list.querySelectorAll("button")];
    const shape = { columns: 1, total: stops.length };
    stops[placeAfter(event, stops.indexOf(event.target), shape)]?.focus();
  };
  fill(dialog, element("div.bar", {}, input, close), list).showModal();
  listFolders(list, "");
}

async function listFolders(list, containing) {
  const signal = nextSignal();
  try {
    const { total, folders } = await get("folders", { containing, limit: MOST_LISTED }, signal);
    const left = total - folders.length;
    const remark = left
      ? `Type to find one of ${count(left, "other")}.`
      : "No folder has that name.";
    fill(list, folders.map(choice), (left || !total) && element("p.hint", {}, remark));
  } catch (error) {
    if (!signal.aborted) fill(list, element("p.hint", {}, error.message));
  }
}

function choice({ path, pictures }) {
  return element(
    "button.quiet",
    { onclick: () => choose(asUnder(path)), title: readable(path) },
    element("span.name", {}, nameOf(path)),
    element("span.folder", {}, readable(folderOf(path))),
    element("span.figure", {}, pictures.toLocaleString("en")),
  );
}
