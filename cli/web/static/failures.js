// What stands in for the hits of a search that cannot be made.

import { changed, go } from "./address.js";
import { describe, EXPIRED, UNKNOWN } from "./api.js";
import { element, notice } from "./dom.js";

const WHY_GONE = "It was removed from the index, or its file has changed.";

const isGone = (error) => [UNKNOWN, EXPIRED].includes(error.status);
const button = (label, onclick) => element("button.primary", { onclick }, label);

/** `query` is undefined if it could not be described. */
export async function failure(error, query, wishes) {
  if (!isGone(error)) return notice("This search cannot be made", error.message);
  const lost = query ? await lostOf([...wishes.like, ...wishes.unlike]) : [];
  if (lost.length) return examplesGone(lost, wishes);
  if (error.status === EXPIRED) return uploadExpired();
  const browse = element("a.button.primary", { href: "/" }, "Browse for another");
  return notice("This picture is no longer in the index", WHY_GONE, browse);
}

async function lostOf(references) {
  const areGone = await Promise.all(references.map((it) => describe(it).then(() => false, isGone)));
  return references.filter((_, at) => areGone[at]);
}

function examplesGone(lost, { like, unlike }) {
  const kept = (references) => references.filter((it) => !lost.includes(it));
  const dropLost = () => go(changed({ like: kept(like), unlike: kept(unlike) }), { replace: true });
  const [subject, why, label] =
    lost.length === 1
      ? ["An example is", WHY_GONE, "Search without it"]
      : [
          `${lost.length} examples are`,
          "They were removed, or their files have changed.",
          "Search without them",
        ];
  return notice(`${subject} no longer in the index`, why, button(label, dropLost));
}

function uploadExpired() {
  const again = button("Choose the picture again", () => document.getElementById("file").click());
  const why =
    "Uploads are kept only in memory, until newer ones need the room or the server stops.";
  return notice("The uploaded picture has expired", why, again);
}
