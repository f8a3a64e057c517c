// A query and its hits.

import { changed, current, go } from "./address.js";
import { get, latestOnly } from "./api.js";
import { closeComparison, showComparison } from "./compare.js";
import { element, fill, notice } from "./dom.js";
import { failure } from "./failures.js";
import { hitActions } from "./hit-actions.js";
import { withArrows } from "./keys.js";
import { badge, fileName, pageLabel, small } from "./pictures.js";
import { scenesOf } from "./places.js";
import { describeQuery, filters, queryPanel } from "./query-panel.js";
import { count, folderOf, nameOf, readable } from "./text.js";
import { offerRefresh, withdrawOffer } from "./watch.js";

const STEP = 60; // hits at a time: it fills rows of two to six
const MOST_HITS = 1000; // that the API gives
const NOTHING = {
  copy: "No copies",
  same: "Nothing shows the same thing",
  close: "No close matches",
};

export class SearchView {
  #panel = element("aside", { "aria-label": "Query" });
  #bar = element("div.bar");
  #hits = element("div");
  #results = element("div.results", {}, this.#bar, this.#hits);
  node = element("section.search", {}, this.#panel, this.#results);
  #nextSignal = latestOnly();
  #asked = null;
  #found = null;
  #hasFailed = false;
  #destination = null; // the place to scroll to, until the hits have come
  #opened = -1; // the hit that stands beside the query

  /** On a phone the whole view scrolls, and elsewhere the results alone. */
  get place() {
    return this.#destination ?? { view: this.node.scrollTop, results: this.#results.scrollTop };
  }

  show(state, place) {
    const { hit, ...wishes } = state;
    if (isSame(wishes, this.#asked) && !this.#hasFailed) this.#compare();
    else this.#search(wishes, place ?? this.#placeFor(wishes));
  }

  /** Hits that moved under the pointer would be a nuisance, so this only offers. */
  onChange() {
    offerRefresh("Search again", () => this.#search(this.#asked, this.place));
  }

  onReturn() {
    if (this.#hasFailed) this.#search(this.#asked, this.place);
    else if (this.#opened >= 0) this.#compare();
  }

  close() {
    this.#nextSignal();
    closeComparison();
  }

  /** New hits are shown from their top, but someone who marks hits goes on where they are. */
  #placeFor(wishes) {
    const unmarked = (it) => ({ ...it, like: null, unlike: null });
    if (wishes.q !== this.#asked?.q) return { view: 0, results: 0 };
    if (isSame(unmarked(wishes), unmarked(this.#asked))) return this.place;
    return { view: Math.min(this.node.scrollTop, this.#panel.offsetHeight), results: 0 };
  }

  async #search(wishes, place) {
    const signal = this.#nextSignal();
    const top = Number(wishes.top ?? STEP);
    [this.#asked, this.#found, this.#hasFailed, this.#destination] = [wishes, null, false, place];
    this.#compare();
    withdrawOffer();
    this.node.ariaBusy = "true";
    let query;
    try {
      query = await describeQuery(wishes, signal);
      document.title = `${query.name} · steerdex`;
      this.#replace(this.#panel, queryPanel(query, wishes));
      const { hits } = await get("search", { ...wishes, top }, signal);
      this.#found = { query, hits: withKeys(hits) };
      this.#replace(this.#bar, [element("h1", {}, count(hits.length, "hit")), ...filters(wishes)]);
      this.#replace(this.#hits, hits.length ? listOf(hits, top, wishes) : [nothingFound(wishes)]);
      this.#arrive();
      this.#compare();
    } catch (error) {
      const explanation = await failure(error, query, wishes);
      if (signal.aborted) return;
      if (!query) fill(this.#panel);
      fill(this.#bar, query && filters(wishes));
      fill(this.#hits, explanation);
      this.#hasFailed = true;
    }
    this.node.ariaBusy = "false";
  }

  #arrive() {
    const [{ view, results }, before] = [this.#destination, this.#results.scrollTop];
    [this.node.scrollTop, this.#results.scrollTop, this.#destination] = [view, results, null];
    // Keys must not act on a hit that has been scrolled away from.
    if (before && !results && document.activeElement.closest(".card")) this.#focusHit(0);
  }

  #focusHit(number) {
    this.#hits.querySelectorAll(".card > a")[number]?.focus();
  }

  /** Fill a part anew, and leave the focus on the same control, or on the hit in the same place. */
  #replace(part, children) {
    const controls = () => [
      ...part.querySelectorAll(".card > a, :is(button, input, .picker):not(.card *)"),
    ];
    const active = document.activeElement;
    const place = controls().indexOf(active.closest(".card")?.firstChild ?? active);
    fill(part, children);
    if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
  }

  #compare() {
    const [state, last] = [current(), this.#opened];
    this.#opened = this.#found?.hits.findIndex((hit) => hit.key === state.hit) ?? -1;
    if (this.#opened >= 0) showComparison(this.#found, this.#opened, state);
    else if (last >= 0) {
      closeComparison();
      this.#focusHit(last);
    }
  }
}

const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** Identical files share a reference, so the later ones are named by their file as well. */
function withKeys(hits) {
  const seen = new Set();
  for (const hit of hits) {
    hit.key = seen.has(hit.reference) ? `${hit.reference}.${hit.file}` : hit.reference;
    seen.add(hit.reference);
  }
  return hits;
}

function listOf(hits, top, { all_places }) {
  const onclick = () => go(changed({ top: Math.min(top + STEP, MOST_HITS) }), { replace: true });
  const scenes = all_places && scenesOf(hits);
  const cards = hits.map((hit, at) => card(hit, scenes && at + 1));
  return [
    scenes,
    withArrows(element("div.cards", { role: "list", "aria-label": "Hits" }, cards)),
    hits.length === top && top < MOST_HITS && element("button.more", { onclick }, "Show more"),
  ];
}

/** With a `number`, its place on a scene has the same one. */
function card(hit, number) {
  const folder = element("span.folder", {}, nameOf(folderOf(hit.path)));
  const distance = element("span.figure", { title: "Distance" }, hit.distance.toFixed(2));
  const link = element(
    "a",
    { href: changed({ hit: hit.key }), title: readable(hit.path) },
    small(hit),
    number && element("span.number", {}, String(number)),
    element("span.line", {}, fileName(hit.path), badge(hit.match)),
    element("span.line", {}, pageLabel(hit), folder, distance),
  );
  return element("div.card", { role: "listitem" }, link, hitActions(hit));
}

function nothingFound({ only, under }) {
  return notice(
    NOTHING[only] ?? "No other pictures",
    only || under ? "Try all matches, or all folders." : "Add more with idx add.",
  );
}
