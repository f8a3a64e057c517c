// Searching with a picture that is chosen, dropped or pasted.

import { changed, current, go, searchWith } from "./address.js";
import { get, latestOnly, post } from "./api.js";
import { toast } from "./dom.js";
import { fileSize, readable } from "./text.js";

const nextSignal = latestOnly();
let wantedAt = null; // what was shown when the upload that is under way began

function subject() {
  const { view, q } = current();
  return `${view} ${q}`;
}

/** Calls off the upload that is under way, and gives the signal for the next. */
function stopUploading() {
  document.body.classList.remove("uploading");
  return nextSignal();
}

async function searchWithFile(file) {
  if (!file) return;
  const signal = stopUploading();
  wantedAt = subject();
  document.body.classList.add("uploading");
  try {
    // The server hangs up on too large a body, which a browser cannot tell from a crash.
    const { upload_limit } = await get("status", {}, signal);
    if (file.size > upload_limit) {
      throw new Error(`That file is over ${fileSize(upload_limit)}. Use idx search for it.`);
    }
    // Nor can it tell a body that it cannot read.
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Error(`${readable(file.name)} cannot be read. Choose a picture's file.`);
    });
    const { id } = await post("uploads", bytes, { name: file.name }, signal);
    stopUploading();
    // The same picture again revives an expired search, with its region and examples.
    go(id === current().q ? changed({}) : searchWith(id));
  } catch (error) {
    if (signal.aborted) return;
    stopUploading();
    toast(error.message);
  }
}

function searchWithDropped({ items, files: [file] }) {
  const entry = [...items].find((it) => it.kind === "file")?.webkitGetAsEntry();
  if (entry?.isDirectory) {
    const name = readable(entry.name);
    toast(`${name} is a folder. Drop one of its pictures, or index it with idx add.`);
  } else if (file) searchWithFile(file);
  else toast("That was not a file. Copy the picture itself, and paste it here.");
}

export function acceptUploads() {
  const [input, veil] = ["file", "drop"].map((id) => document.getElementById(id));
  document.getElementById("choose-file").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    searchWithFile(input.files[0]);
    input.value = "";
  });
  document.addEventListener("paste", (event) => searchWithFile(event.clipboardData.files[0]));
  document.addEventListener(
    "dragstart",
    (event) => event.target.closest?.(".card") && event.preventDefault(),
  );
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    veil.hidden = false;
  });
  document.addEventListener("dragleave", (event) => (veil.hidden = !event.relatedTarget));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    veil.hidden = true;
    searchWithDropped(event.dataTransfer);
  });
  addEventListener("popstate", () => subject() !== wantedAt && stopUploading());
}
