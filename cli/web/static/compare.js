// A hit beside the query, with the divergence per scale and orientation.

import { changed, go } from "./address.js";
import { get, latestOnly } from "./api.js";
import { element, fill, iconButton } from "./dom.js";
import { hitActions } from "./hit-actions.js";
import { fills, wholeOf } from "./outlines.js";
import { badge, large, largeQuery, pageLabel, pathText } from "./pictures.js";
import { parseRegion } from "./region.js";
import { nameOf, pixels } from "./text.js";

const CHANNELS = { Y: "Brightness", Cb: "Blue–yellow", Cr: "Red–green" };
const FULL_HEAT = 4; // a band's divergence, at least; so that a near copy does not look alarming

const dialog = document.getElementById("compare");
const nextSignal = latestOnly();
const leave = () => go(changed({ hit: null }));

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  leave();
});

export function closeComparison() {
  nextSignal();
  dialog.close();
}

export async function showComparison({ query, hits }, place, state) {
  const hit = hits[place];
  const step = (name, label, key, other) =>
    iconButton(name, label, () => go(changed({ hit: other.key }), { replace: true }), {
      "data-key": key,
      disabled: !other,
    });
  const divergence = element("div.divergence");
  const heading = element("h2", { tabindex: -1 }, `Hit ${place + 1} of ${hits.length}`);
  fill(
    dialog,
    element(
      "div.bar",
      {},
      heading,
      badge(hit.match),
      element("span.hint", {}, `distance ${hit.distance.toFixed(3)}`, legend(hit)),
      step("previous", "Previous hit", "arrowleft", hits[place - 1]),
      step("next", "Next hit", "arrowright", hits[place + 1]),
      iconButton("close", "Close", leave),
    ),
    element(
      "div.pair",
      {},
      figure(largeQuery(query, parseRegion(state.region)), query, query.name, badge("query")),
      figure(large(hit), hit, nameOf(hit.path), partLabel(hit), pathText(hit.path), onTheMap(hit)),
    ),
    hitActions(hit),
    divergence,
  );
  if (!dialog.open) dialog.showModal();
  heading.focus();

  const signal = nextSignal();
  try {
    const values = { q: state.q, region: state.region, hit: hit.reference };
    fill(divergence, explanation(await get("explain", values, signal), state));
  } catch (error) {
    if (!signal.aborted) fill(divergence, element("p.hint", {}, error.message));
  }
}

function legend(hit) {
  const isShown = hit.outline && !fills(hit.outline, wholeOf(hit));
  return isShown && " · the outline marks what it shares with the query";
}

function partLabel({ box }) {
  return box && element("span.figure", {}, `${box[2]} × ${box[3]} at ${box[0]}, ${box[1]}`);
}

function onTheMap({ map_box: place }) {
  if (!place) return null;
  const system = place.crs.includes("[") ? "" : ` ${place.crs}`; // without a code it is a page long
  const bounds = place.bounds.map((it) => Number(it.toPrecision(9))).join(", ");
  return element("code.path", { title: "Left, bottom, right and top on the map" }, bounds + system);
}

function figure(shown, picture, name, mark, ...lines) {
  const size = element("span.figure", {}, pixels(picture));
  const title = [element("span.name", {}, name), pageLabel(picture), mark, size];
  const words = element("figcaption", {}, element("div.title", {}, title), lines);
  return element("figure", {}, shown, words);
}

function explanation({ divergence, channels, bands }, state) {
  const hottest = Math.max(FULL_HEAT, ...bands.flat(2));
  const isAltered = state.any_rotation || state.ignore_color;
  return [
    element(
      "div.about",
      {},
      element("h3", {}, `Divergence ${divergence.toFixed(1)}`),
      element(
        "p.hint",
        {},
        "How much the detail differs at each scale and orientation. Lower is more alike.",
      ),
      isAltered && element("p.hint", {}, "It compares the pictures unturned and in colour."),
    ),
    ...bands.map((level, number) =>
      table(level, scaleName(number, bands.length), channels, hottest),
    ),
  ];
}

function scaleName(number, levels) {
  const ends = levels > 1 ? { 0: ", fine", [levels - 1]: ", coarse" } : {};
  return `Scale ${number + 1}${ends[number] ?? ""}`;
}

function table(level, name, channels, hottest) {
  const angles = level[0].map((_, at, all) => `${Math.round((180 * at) / all.length)}°`);
  const head = [name, ...angles].map((text) => element("th", { scope: "col" }, text));
  const cell = (value) => {
    const node = element("td", {}, value.toFixed(1));
    node.style.setProperty("--heat", value / hottest);
    return node;
  };
  const rows = level.map((values, at) =>
    element("tr", {}, element("th", { scope: "row" }, CHANNELS[channels[at]]), values.map(cell)),
  );
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, rows),
  );
}
