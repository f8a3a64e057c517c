// The address is the page's whole state, so that Back and bookmarks work.

import { queryString } from "./api.js";

const SINGLE = ["view", "q", "file", "region", "under", "against", "only", "top", "hit", "at"];
const SWITCHES = ["any_rotation", "ignore_color", "one_per_folder", "all_places", "edited"];
const LISTS = ["like", "unlike"];

export function current() {
  const given = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...SINGLE.map((name) => [name, given.get(name)]),
    ...SWITCHES.map((name) => [name, given.get(name) === "1" ? 1 : null]),
    ...LISTS.map((name) => [name, given.getAll(name)]),
  ]);
}

export const addressOf = (state) => `/${queryString(state)}`;

/** The present address with some changes. */
export const changed = (changes) => addressOf({ ...current(), ...changes });

/** A fresh search with this picture, or that one of its files. The folder and the switches stay. */
export function searchWith(q, file = null) {
  const state = current();
  const kept = ["under", "only", ...SWITCHES].map((name) => [name, state[name]]);
  return addressOf({ q, file, ...Object.fromEntries(kept) });
}

export function go(address, { replace = false } = {}) {
  if (address === location.pathname + location.search) replace = true;
  if (replace) history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Note something in the address that the page already shows. */
export function note(changes) {
  history.replaceState(history.state, "", changed(changes));
}

/** A name for the present step of the history, which Back and Forward find again. */
export function visit() {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  return history.state;
}

/** Once a click has led elsewhere, the second of a double click would hit something unseen. */
export function ignoreSecondClicks() {
  let before;
  const onClick = (event) => {
    if (event.detail <= 1) before = visit();
    else if (visit() !== before && !event.target.closest("header, label")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  document.addEventListener("click", onClick, { capture: true });
}

/** Follow the page's own links without loading it again. */
export function followLinks() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
}
