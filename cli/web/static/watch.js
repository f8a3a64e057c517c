// Keeps the page true while the index changes, drives come and go, and the server stops and starts.

import { get, post } from "./api.js";
import { element, fill } from "./dom.js";
import { showState } from "./pictures.js";

const POLL_MS = 2000; // about as often as an `add` commits
const MOST_IDS = 1000; // that the API takes at once

const [trouble, offer] = ["trouble", "offer"].map((id) => document.getElementById(id));
const checkedAt = new WeakMap(); // the index's version, by mat
const retried = new WeakSet(); // images

/** For a view that would be a nuisance if it changed by itself. */
export function offerRefresh(label, onclick) {
  if (offer.hasChildNodes()) return;
  fill(offer, "The index has changed. ", element("button.link", { onclick }, label));
}

export const withdrawOffer = () => fill(offer);

export function watchIndex({ onChange, onReturn }) {
  let version = null;
  let wasAway = false;
  let timer = null; // null during a look

  async function look() {
    clearTimeout(timer);
    timer = null;
    try {
      const status = await get("status");
      const [isBack, hasChanged] = [wasAway, version !== null && status.version !== version];
      [wasAway, version] = [false, status.version];
      document.body.classList.toggle("has-parts", status.has_parts);
      retryImages(isBack);
      if (hasChanged) onChange();
      if (isBack) onReturn();
      await markPictures(version);
      fill(trouble);
    } catch (error) {
      wasAway = true;
      const text = `${error.message} The page keeps trying.`;
      if (trouble.textContent !== text) fill(trouble, text); // a screen reader says it once
    }
    timer = setTimeout(lookIfSeen, POLL_MS);
  }

  function lookIfSeen() {
    if (timer !== null && !document.hidden) look();
  }

  addEventListener("unanswered", () => (wasAway = true));
  document.addEventListener("visibilitychange", lookIfSeen);
  const hideBroken = ({ target }) => target.matches?.("img") && target.classList.add("broken");
  document.addEventListener("error", hideBroken, { capture: true });
  look();
}

/** Each gets a second try, and another whenever the server has been away. */
function retryImages(isBack) {
  for (const image of document.querySelectorAll("img.broken[src]")) {
    if (retried.has(image) && !isBack) continue;
    retried.add(image);
    image.classList.remove("broken");
    image.setAttribute("src", image.getAttribute("src"));
  }
}

/** A folder can go offline with no change to the index, so what is in view is always checked. */
async function markPictures(version) {
  const due = [...document.querySelectorAll("[data-id]")].filter(
    (mat) => checkedAt.get(mat) !== version || isInView(mat),
  );
  while (due.length) {
    const mats = due.splice(0, MOST_IDS);
    const found = await post(
      "files",
      JSON.stringify([...new Set(mats.map((it) => it.dataset.id))]),
    );
    for (const mat of mats) {
      showState(mat, stateOf(mat.dataset.file, found[mat.dataset.id]));
      checkedAt.set(mat, version);
    }
  }
}

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** Without a `file`, any of the picture's files will do. */
function stateOf(file, offlineByFile) {
  const files = Object.entries(offlineByFile).filter(([key]) => !file || key === file);
  return !files.length ? "removed" : files.every(([, offline]) => offline) ? "offline" : null;
}
