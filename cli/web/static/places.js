// The hits of "All places", drawn on the pictures that they are parts of.

import { changed } from "./address.js";
import { element } from "./dom.js";
import { fileName, mat, pageLabel, placeBox, plain } from "./pictures.js";
import { count, readable } from "./text.js";

const MOST_SCENES = 12; // each is read from its file, which may be a slide

/** The scenes in the order of their best hits, or nothing if no hit is a part. */
export function scenesOf(hits) {
  const places = hits.map((hit, at) => ({ ...hit, number: at + 1 })).filter((it) => it.box);
  const scenes = [...Map.groupBy(places, (it) => `${it.file} ${it.page}`).values()];
  const left = scenes.length - MOST_SCENES;
  const rest =
    left > 0 && element("p.hint", {}, `The hits below lie in ${count(left, "other")} too.`);
  const attributes = { role: "group", "aria-label": "The places on their pictures" };
  return (
    scenes.length &&
    element("div.scenes", attributes, scenes.slice(0, MOST_SCENES).map(scene), rest)
  );
}

function scene(places) {
  const whole = { ...places[0], box: null };
  const frame = plain(whole);
  for (const image of frame.querySelectorAll("img")) image.loading = "lazy";
  // Where two overlap, the better one is on top.
  frame.append(...places.map(outline).reverse());
  const total = element("span.figure", {}, count(places.length, "place"));
  const title = { title: readable(whole.path) };
  const words = element("figcaption.title", title, fileName(whole.path), pageLabel(whole), total);
  const node = element("figure", {}, mat(whole, frame), words);
  node.style.setProperty("--shape", whole.width / whole.height);
  return node;
}

/** The keyboard reaches the same hit by its card. */
function outline(place) {
  const attributes = {
    href: changed({ hit: place.key }),
    title: `Hit ${place.number}`,
    tabindex: -1,
  };
  return placeBox(element("a.place", attributes, String(place.number)), place.box, place);
}
