// Shows the view that the address asks for, at the place where it was left.
//
// A view has a `node`, `show(state, place)`, its present `place`, `close()`, `onChange()` for when
// the index has changed, and `onReturn()` for when the server answers again.

import { current, followLinks, ignoreSecondClicks, visit } from "./address.js";
import { BrowseView } from "./browse.js";
import { closeOnClickBeside, fill } from "./dom.js";
import { DuplicatesView } from "./duplicates.js";
import { listenForKeys } from "./keys.js";
import { SearchView } from "./search.js";
import { acceptUploads } from "./uploads.js";
import { watchIndex, withdrawOffer } from "./watch.js";

const places = new Map(); // by visit
let view = null;
let shownVisit = null;

function route() {
  if (view) places.set(shownVisit, view.place);
  shownVisit = visit();
  const state = current();
  const View = state.q ? SearchView : state.view === "duplicates" ? DuplicatesView : BrowseView;
  if (!(view instanceof View)) {
    view?.close();
    withdrawOffer();
    view = new View();
    fill(document.querySelector("main"), view.node);
  }
  document.getElementById("to-browse").ariaCurrent = View === BrowseView ? "page" : null;
  document.getElementById("to-duplicates").ariaCurrent = View === DuplicatesView ? "page" : null;
  view.show(state, places.get(shownVisit));
}

document.getElementById("show-keys").onclick = () => document.getElementById("keys").showModal();
document.querySelectorAll("dialog").forEach(closeOnClickBeside);
history.scrollRestoration = "manual";
addEventListener("popstate", route);
ignoreSecondClicks();
followLinks();
listenForKeys();
acceptUploads();
route();
watchIndex({ onChange: () => view.onChange(), onReturn: () => view.onReturn() });
