// What can be done with a hit, on its card and beside the query.

import { go, searchWith } from "./address.js";
import { element, iconButton } from "./dom.js";
import { copyButton } from "./pictures.js";
import { mark } from "./query-panel.js";

export function hitActions({ reference, file, path }) {
  const search = () => go(searchWith(reference, file));
  return element(
    "span.actions",
    {},
    iconButton("like", "More like this", () => mark(reference, "like"), { "data-key": "l" }),
    iconButton("unlike", "Less like this", () => mark(reference, "unlike"), { "data-key": "u" }),
    iconButton("search", "Search with this", search, { "data-key": "s" }),
    copyButton(path),
  );
}
