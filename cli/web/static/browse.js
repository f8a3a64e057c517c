// The whole collection, or one folder of it.

import { addressOf, note } from "./address.js";
import { get, thumbnailUrl } from "./api.js";
import { element, fill, notice, toast } from "./dom.js";
import { folderChooser } from "./folders.js";
import { badge } from "./pictures.js";
import { count, nameOf, readable } from "./text.js";
import { VirtualGrid } from "./virtual-grid.js";

const PAGE = 250; // pictures in a request: a few screens
const MOST_PAGES = 40; // kept in memory

export class BrowseView {
  #bar = element("div.bar");
  #notice = element("div");
  #pages = new Map(); // by number; a page that is on its way is empty
  #under = null;
  #offlineRoots = [];
  #grid = new VirtualGrid({
    paint: (link, place) => this.#paint(link, place),
    onRest: () => note({ at: this.#grid.first }),
  });
  node = element("section.browse", {}, this.#bar, this.#notice, this.#grid.node);

  show({ under, at }) {
    document.title = "Browse · steerdex";
    this.#under = under;
    this.#reload(Math.max(0, parseInt(at) || 0));
  }

  onStatus(status, hasChanged) {
    this.#offlineRoots = status.roots.filter((root) => !root.online).map((root) => root.path);
    if (hasChanged) this.#reload();
    else this.#grid.repaint();
  }

  close() {
    this.#pages = null;
    this.#grid.close();
  }

  async #reload(first = null) {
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
    fill(this.#notice, !total && notice("No pictures", why));
    this.#grid.reset(total, first);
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
      toast(error.message);
    }
  }

  #paint(link, place) {
    const number = Math.floor(place / PAGE);
    if (!this.#pages.has(number)) this.#fetch(number);
    const picture = this.#pages.get(number)[place % PAGE];
    if (!picture) return;
    const { id, path } = picture;
    const isOffline = this.#offlineRoots.some((root) => lies(path, root));
    const href = addressOf({ q: id, under: this.#under });
    const shown = `${href} ${path} ${isOffline}`;
    if (link.shown === shown) return;
    Object.assign(link, { shown, href, title: readable(path) });
    const image = element("img", { src: thumbnailUrl(id), alt: "", decoding: "async" });
    const mat = element("span.mat", {}, image, isOffline && badge("offline"));
    fill(link, mat, element("span.name", {}, nameOf(path)));
  }
}

function lies(path, root) {
  return path.startsWith(root) && /^$|^[/\\]/.test(path.slice(root.length));
}
