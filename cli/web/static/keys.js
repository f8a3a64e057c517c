// The keyboard. A control with `data-key` is pressed by that key.

import { clamp } from "./dom.js";

const isModified = (event) => event.ctrlKey || event.metaKey || event.altKey;

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input[type=search]");
    if (event.defaultPrevented || isModified(event) || isTyping || !event.key) return;
    const scope = document.querySelector("dialog[open]") ?? document;
    const control = `[data-key="${CSS.escape(event.key.toLowerCase())}"]`;
    // A card's keys work only on the card that has the focus.
    const found =
      event.target.closest(".card")?.querySelector(control) ??
      scope.querySelector(`${control}:not(.card *, dialog:not([open]) *)`);
    if (found) {
      // A key that is held down would mark one hit after another.
      if (!event.repeat || event.key.startsWith("Arrow")) found.click();
    } else if (event.key.startsWith("Arrow") && !event.target.closest(".card")) {
      const tabStop = scope.querySelector('.card > a[tabindex="0"]');
      if (!tabStop) return;
      tabStop.focus();
    } else return;
    event.preventDefault();
  });
}

/** The place in a grid that a key leads to, or null if it is not a key that moves. */
export function placeAfter(event, place, { columns, total, rowsInView = 1 }) {
  const step = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -columns,
    ArrowDown: columns,
    PageUp: -columns * rowsInView,
    PageDown: columns * rowsInView,
    Home: -total,
    End: total,
  }[event.key];
  if (!step || isModified(event)) return null;
  event.preventDefault();
  return clamp(place + step, 0, total - 1);
}

/** Arrows move among the cards of a CSS grid, and Tab stops at only one of them. */
export function withArrows(grid) {
  const cards = [...grid.children];
  const makeTabStop = (chosen) => {
    for (const card of cards) {
      for (const it of card.querySelectorAll("a, button")) it.tabIndex = card === chosen ? 0 : -1;
    }
  };
  makeTabStop(cards[0]);
  grid.addEventListener("focusin", (event) => makeTabStop(event.target.closest(".card")));
  grid.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const from = cards.indexOf(event.target.closest(".card"));
    cards[placeAfter(event, from, { columns, total: cards.length })]?.querySelector("a").focus();
  });
  return grid;
}
