// A grid of any length, in which only the rows in view exist.
//
// Browsers cap an element's height, at 17 million pixels or more. A longer grid gets a shorter
// track, and is drawn `shift` pixels higher than it lies. Wheels and keys leave `shift` alone, so
// they move pixel for pixel; a jump of the scrollbar, or a rest, brings it back into proportion.

import { clamp, element } from "./dom.js";
import { placeAfter } from "./keys.js";

// In pixels.
const TALLEST_TRACK = 4_000_000; // leaves room for zoom and dense screens
const UNSHIFTED_END = 50_000; // of the track at each end, so that a fling there arrives exactly
const JUMP = 2500; // more than a wheel moves in a frame, and less than a dragged scrollbar does
const NARROWEST_CELL = 140;
const NARROWEST_CELL_ON_A_PHONE = 104;
const PHONE = 600;
const CAPTION = 22;

const SPARE_ROWS = 2;
const REST_MS = 120;
const FLYING = 4; // pixels a millisecond: what passes faster cannot be seen, and is not fetched

export class VirtualGrid {
  node = element("div.virtual", { tabindex: -1 });
  #track = element("div.track", { role: "list" });
  #cells = new Map();
  #total = 0;
  #columns = 1;
  #rowHeight = 1;
  #shift = 0;
  #scrollTop = 0;
  #scrolledAt = 0;
  #tabStop = 0;
  #restTimer;
  #observer = new ResizeObserver(() => this.#layOut());

  /** `paint(cell, place)` fills a link. `onRest()` is called when scrolling has stopped. */
  constructor({ paint, onRest }) {
    Object.assign(this, { paint, onRest });
    this.node.append(this.#track);
    this.node.addEventListener("scroll", () => this.#onScroll(), { passive: true });
    this.node.addEventListener("keydown", (event) => this.#onKey(event));
    this.#observer.observe(this.node);
  }

  /** The place of the first picture of the top row. */
  get first() {
    return Math.round(this.#offset / this.#rowHeight) * this.#columns;
  }

  /** As `first`, and exact: a part of a row counts as that part of its pictures. */
  get position() {
    return (this.#offset / this.#rowHeight) * this.#columns;
  }

  /** Change the length and paint every cell again. With `position`, scroll there. */
  reset(total, position = null) {
    this.#total = total;
    this.#layOut(position);
    this.repaint();
  }

  repaint() {
    for (const [place, cell] of this.#cells) this.paint(cell.firstChild, place);
  }

  close() {
    this.#observer.disconnect();
    clearTimeout(this.#restTimer);
  }

  get #offset() {
    return this.#scrollTop + this.#shift;
  }

  get #height() {
    return Math.ceil(this.#total / this.#columns) * this.#rowHeight;
  }

  #layOut(position = null) {
    this.#catchUp();
    position ??= this.position;
    const width = this.#track.clientWidth;
    const narrowest = width < PHONE ? NARROWEST_CELL_ON_A_PHONE : NARROWEST_CELL;
    this.#columns = Math.max(1, Math.floor(width / narrowest));
    this.#rowHeight = Math.floor(width / this.#columns) + CAPTION;
    this.#track.style.height = `${Math.min(this.#height, TALLEST_TRACK)}px`;
    this.#track.style.setProperty("--cell", `${this.#rowHeight - CAPTION}px`);
    this.#scrollTo(Math.round((position / this.#columns) * this.#rowHeight));
  }

  #topOf(place) {
    return Math.floor(place / this.#columns) * this.#rowHeight;
  }

  /** The shift that belongs to a position along something of that height. */
  #shiftAt(position, height) {
    const share = (position - UNSHIFTED_END) / (height - 2 * UNSHIFTED_END);
    const excess = this.#height - TALLEST_TRACK;
    return excess > 0 ? Math.round(excess * clamp(share, 0, 1)) : 0;
  }

  #scrollTo(offset) {
    this.#shift = this.#shiftAt(offset, this.#height);
    const top = offset - this.#shift;
    if (top !== this.node.scrollTop) this.node.scrollTop = top;
    this.#scrollTop = this.node.scrollTop;
    this.#render();
  }

  /** A scroll is announced a frame late, and must not be undone meanwhile. Gives its length. */
  #catchUp() {
    const top = this.node.scrollTop;
    const isAtAnEnd = top <= 0 || top + this.node.clientHeight >= TALLEST_TRACK;
    const moved = Math.abs(top - this.#scrollTop);
    if (moved > JUMP || isAtAnEnd) this.#shift = this.#shiftAt(top, TALLEST_TRACK);
    this.#scrollTop = top;
    return moved;
  }

  #onScroll() {
    this.#render(this.#catchUp() > FLYING * (performance.now() - this.#scrolledAt));
    this.#scrolledAt = performance.now();
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => {
      if (this.#catchUp()) return; // it has moved again, and another rest will follow
      this.#scrollTo(this.#offset);
      this.onRest();
    }, REST_MS);
  }

  #render(isFlying = false) {
    const rowAt = (offset) => Math.floor(offset / this.#rowHeight);
    const start = Math.max(0, rowAt(this.#offset) - SPARE_ROWS) * this.#columns;
    const lastRow = rowAt(this.#offset + this.node.clientHeight) + SPARE_ROWS;
    const end = Math.min(this.#total, (lastRow + 1) * this.#columns);
    for (const [place, cell] of this.#cells) {
      if (place >= start && place < end) continue;
      if (cell.contains(document.activeElement)) this.node.focus({ preventScroll: true });
      cell.querySelector("img")?.removeAttribute("src"); // calls off its download
      cell.remove();
      this.#cells.delete(place);
    }
    if (this.#tabStop < start || this.#tabStop >= end)
      this.#tabStop = Math.min(this.first, end - 1);
    for (let place = start; place < end; place++) {
      const cell = this.#cells.get(place) ?? this.#newCell(place);
      if (!isFlying && !cell.firstChild.hasChildNodes()) this.paint(cell.firstChild, place);
      const column = place % this.#columns;
      cell.style.translate = `${100 * column}% ${this.#topOf(place) - this.#shift}px`;
      cell.firstChild.tabIndex = place === this.#tabStop ? 0 : -1;
    }
  }

  #newCell(place) {
    const link = element("a", { onfocus: () => (this.#tabStop = place) });
    const cell = element("div.card", { role: "listitem", "aria-posinset": place + 1 }, link);
    this.#track.insertBefore(cell, this.#cellAfter(place));
    this.#cells.set(place, cell);
    return cell;
  }

  /** Keeps the document in reading order, for screen readers. */
  #cellAfter(place) {
    const before = this.#cells.get(place - 1);
    return before ? before.nextSibling : this.#track.firstChild;
  }

  #onKey(event) {
    const view = this.node.clientHeight;
    const rowsInView = Math.max(1, Math.floor(view / this.#rowHeight));
    const shape = { columns: this.#columns, total: this.#total, rowsInView };
    const place = placeAfter(event, this.#tabStop, shape);
    if (place === null) return;
    const top = this.#topOf((this.#tabStop = place));
    this.#scrollTo(clamp(this.#offset, top + this.#rowHeight - view, top));
    this.#cells.get(place)?.firstChild.focus({ preventScroll: true });
  }
}
