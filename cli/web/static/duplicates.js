// Groups of exact and near copies, to be looked over. Nothing here deletes a file.

import { addressOf } from "./address.js";
import { get, latestOnly } from "./api.js";
import { element, fill, notice } from "./dom.js";
import { withArrows } from "./keys.js";
import { badge, copyButton, fileName, small } from "./pictures.js";
import { count, fileSize, pixels, readable } from "./text.js";
import { offerRefresh, withdrawOffer } from "./watch.js";

const PAGE = 48; // groups

export class DuplicatesView {
  node = element("section.duplicates");
  #nextSignal = latestOnly();
  #address = {};
  #hasFailed = false;
  #destination = null; // the place to scroll to, until the groups have come

  get place() {
    return this.#destination ?? this.node.scrollTop;
  }

  async show({ at, edited, under, against }, place) {
    document.title = "Duplicates · steerdex";
    const signal = this.#nextSignal();
    const skip = Math.max(0, parseInt(at) || 0);
    const asked = { edited, under, against };
    this.#address = { view: "duplicates", ...asked, at: skip };
    [this.#hasFailed, this.#destination] = [false, place ?? 0];
    withdrawOffer();
    fill(
      this.node,
      notice("Looking for duplicates…", "A large collection takes a while the first time."),
    );
    try {
      fill(this.node, this.#page(await get("duplicates", { ...asked, skip, limit: PAGE }, signal)));
      [this.node.scrollTop, this.#destination] = [this.#destination, null];
    } catch (error) {
      if (signal.aborted) return;
      fill(this.node, notice("Duplicates cannot be listed", error.message));
      this.#hasFailed = true;
    }
  }

  /** Grouping is slow, and an `add` changes the index every few seconds, so this only offers. */
  onChange() {
    offerRefresh("Look again", () => this.show(this.#address, this.place));
  }

  onReturn() {
    if (this.#hasFailed) this.show(this.#address, this.place);
  }

  close() {
    this.#nextSignal();
  }

  #page({ total, spare_bytes, groups }) {
    const { at: skip, edited } = this.#address;
    const link = (label, at, changes) =>
      element("a.button", { href: addressOf({ ...this.#address, at, ...changes }) }, label);
    const toggle = link(edited ? "Copies only" : "Edits too", 0, { edited: edited ? "" : "1" });
    if (!total) {
      const nothing = notice("No duplicates", "No picture here is a copy of another.");
      nothing.append(toggle);
      return nothing;
    }
    const summary = `The lesser copies take ${fileSize(spare_bytes)}. This page deletes nothing.`;
    return [
      element(
        "div.bar",
        {},
        element("h1", {}, count(total, "group")),
        element("span.hint", {}, summary),
        toggle,
      ),
      element(
        "div.groups",
        {},
        groups.map((it, at) => group(it, skip + at + 1)),
      ),
      element(
        "nav.pages",
        { "aria-label": "Pages" },
        skip > 0 && link("Earlier groups", Math.max(0, skip - PAGE)),
        skip + PAGE < total && link("Later groups", skip + PAGE),
      ),
    ];
  }
}

function group({ exact, count: total, files }, number) {
  const kind = count(total, exact ? "identical file" : "file");
  const cut = total > files.length ? `, of which ${files.length} are shown` : "";
  const heading = element("h2", {}, `Group ${number} `, element("span.hint", {}, kind + cut));
  const node = element(
    "article",
    {},
    heading,
    withArrows(element("div.cards", { role: "list" }, files.map(card))),
  );
  node.style.setProperty("--files", files.length);
  return node;
}

function card(file) {
  const only = file.kind === "same" ? "same" : "copy";
  const folder = element("span.folder", {}, readable(file.folder));
  const link = element(
    "a",
    { href: addressOf({ q: file.id, file: file.file, only }), title: readable(file.path) },
    small(file),
    element("span.line", {}, fileName(file.path), badge(file.kind)),
    folder,
    element("span.figure", {}, `${pixels(file)} · ${fileSize(file.size)}`),
  );
  const actions = element("span.actions", {}, copyButton(file.path));
  return element("div.card", { role: "listitem" }, link, actions);
}
