// Groups of exact and near copies, to be looked over. Nothing here deletes a file.

import { addressOf } from "./address.js";
import { get, latestOnly } from "./api.js";
import { element, fill, notice } from "./dom.js";
import { withArrows } from "./keys.js";
import { badge, caption, copyButton, small } from "./pictures.js";
import { count, fileSize, pixels, readable } from "./text.js";

const PAGE = 48; // groups

export class DuplicatesView {
  node = element("section.duplicates");
  #nextSignal = latestOnly();
  #skip = 0;

  async show({ at }) {
    document.title = "Duplicates · steerdex";
    const signal = this.#nextSignal();
    this.#skip = Math.max(0, parseInt(at) || 0);
    fill(
      this.node,
      notice("Looking for duplicates…", "A large collection takes a while the first time."),
    );
    try {
      fill(
        this.node,
        this.#page(await get("duplicates", { skip: this.#skip, limit: PAGE }, signal)),
      );
    } catch (error) {
      if (!signal.aborted) fill(this.node, notice("Duplicates cannot be listed", error.message));
    }
  }

  /** Grouping is slow, and an `add` changes the index every few seconds, so this only offers. */
  onStatus(_, hasChanged) {
    if (!hasChanged || this.node.querySelector(".refresh")) return;
    const onclick = () => this.show({ at: this.#skip });
    const again = element("button.link.refresh", { onclick }, "The index has changed. Look again");
    this.node.firstChild.append(again);
  }

  close() {
    this.#nextSignal();
  }

  #page({ total, spare_bytes, groups }) {
    if (!total) return notice("No duplicates", "No picture in the index is a copy of another.");
    const skip = this.#skip;
    const link = (label, at) =>
      element("a.button", { href: addressOf({ view: "duplicates", at }) }, label);
    const summary = `The lesser copies take ${fileSize(spare_bytes)}. This page deletes nothing.`;
    return [
      element(
        "div.bar",
        {},
        element("h1", {}, count(total, "group")),
        element("span.hint", {}, summary),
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
  const [name, folder] = caption(file.path);
  const link = element(
    "a",
    { href: addressOf({ q: file.id, only: "copy" }), title: readable(file.path) },
    small(file),
    element("span.line", {}, name, badge(file.kind)),
    folder,
    element("span.figure", {}, `${pixels(file)} · ${fileSize(file.size)}`),
  );
  const actions = element("span.actions", {}, copyButton(file.path));
  return element("div.card", { role: "listitem" }, link, actions);
}
