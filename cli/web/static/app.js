// Shows the view that the address asks for, and tells it when the index changes.

import { current, followLinks } from "./address.js";
import { get } from "./api.js";
import { BrowseView } from "./browse.js";
import { fill } from "./dom.js";
import { DuplicatesView } from "./duplicates.js";
import { listenForKeys } from "./keys.js";
import { SearchView } from "./search.js";
import { acceptUploads } from "./uploads.js";

const POLL_MS = 2000; // about as often as an `add` commits

let view = null;
let status = null;

function route() {
  const state = current();
  const View = state.q ? SearchView : state.view === "duplicates" ? DuplicatesView : BrowseView;
  if (!(view instanceof View)) {
    view?.close();
    view = new View();
    fill(document.querySelector("main"), view.node);
    if (status) view.onStatus(status, false);
  }
  document.getElementById("to-browse").ariaCurrent = View === BrowseView ? "page" : null;
  document.getElementById("to-duplicates").ariaCurrent = View === DuplicatesView ? "page" : null;
  view.show(state);
}

async function watchIndex() {
  // If the server is away, the next thing that is asked of it says so.
  const latest = document.hidden ? null : await get("status").catch(() => null);
  if (latest && latest.version !== status?.version) {
    view.onStatus(latest, status !== null);
    status = latest;
  }
  setTimeout(watchIndex, POLL_MS);
}

document.getElementById("show-keys").onclick = () => document.getElementById("keys").showModal();
addEventListener("popstate", route);
followLinks();
listenForKeys();
acceptUploads();
route();
watchIndex();
