// The whole collection, or one folder of it.

import { addressOf, note } from "./address.js";
import { get, thumbnailUrl } from "./api.js";
import { element, fill, notice, toast } from "./dom.js";
import { folderChooser } from "./folders.js";
import { mat } from "./pictures.js";
import { count, nameOf, readable } from "./text.js";
import { VirtualGrid } from "./virtual-grid.js";

const PAGE = 250; // pictures in a request: a few screens
const MOST_PAGES = 40; // kept in memory

export class BrowseView {
  #bar = element("div.bar");
  #notice = element("div");
  #pages = new Map(); // by number; a page that is on its way is empty
  #under = null;
  #destination = null; // where the grid is to be, until the listing has come
  #grid = new VirtualGrid({
    paint: (link, place) => this.#paint(link, place),
    onRest: () => this.#destination === null && note({ at: this.#grid.first }),
  });
  node = element("section.browse", {}, this.#bar, this.#notice, this.#grid.node);

  get place() {
    return this.#destination ?? this.#grid.position;
  }

  show({ under, at }, place) {
    document.title = "Browse · steerdex";
    this.#under = under;
    this.#destination = place ?? Math.max(0, parseInt(at) || 0);
    this.#reload();
  }

  onChange() {
    this.#reload();
  }

  onReturn() {
    this.#reload();
  }

  close() {
    this.#pages = null;
    this.#grid.close();
  }

  async #reload() {
    const pages = (this.#pages = new Map());
    const { total, error } = await get("pictures", { under: this.#under, limit: "0" }).catch(
      (error) => ({ total: 0, error }),
    );
    if (pages !== this.#pages) return;
    fill(
      this.#bar,
      element("h1", {}, count(total, "picture")),
      folderChooser(this.#under),
      element("span.hint", {}, "Click, drop or paste a picture to find others like it."),
    );
    const why = error?.message ?? "Run idx add FOLDER, and its pictures will appear here.";
    fill(this.#notice, !total && notice(error ? "Pictures cannot be listed" : "No pictures", why));
    const place = this.#destination;
    this.#destination = error ? this.place : null;
    this.#grid.reset(total, place);
  }

  async #fetch(number) {
    const pages = this.#pages;
    if (pages.size >= MOST_PAGES) pages.delete(pages.keys().next().value);
    pages.set(number, []);
    try {
      const values = { under: this.#under, skip: number * PAGE, limit: PAGE };
      pages.set(number, (await get("pictures", values)).pictures);
      if (pages === this.#pages) this.#grid.repaint();
    } catch (error) {
      pages.delete(number);
      if (error.status) toast(error.message); // a server that is away has a lasting message
    }
  }

  #paint(link, place) {
    const number = Math.floor(place / PAGE);
    if (!this.#pages.has(number)) this.#fetch(number);
    const picture = this.#pages.get(number)[place % PAGE];
    if (!picture) return;
    const { id, file, path } = picture;
    const href = addressOf({ q: id, file, under: this.#under });
    if (link.shown === href) return;
    Object.assign(link, { shown: href, href, title: readable(path) });
    const image = element("img", { src: thumbnailUrl(id), alt: "", decoding: "async" });
    fill(link, mat(picture, image), element("span.name", {}, nameOf(path)));
  }
}
