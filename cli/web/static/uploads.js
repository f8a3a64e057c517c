// Searching with a picture that is chosen, dropped or pasted.

import { changed, current, go, searchWith } from "./address.js";
import { get, upload } from "./api.js";
import { toast } from "./dom.js";
import { fileSize } from "./text.js";

async function searchWithFile(file) {
  if (!file) return;
  document.body.classList.add("uploading");
  try {
    // The server hangs up on too large a body, which a browser cannot tell from a crash.
    const { upload_limit } = await get("status");
    if (file.size > upload_limit) {
      throw new Error(`That file is over ${fileSize(upload_limit)}. Use idx search for it.`);
    }
    const { id } = await upload(file);
    // The same picture again revives an expired search, with its region and examples.
    go(id === current().q ? changed({}) : searchWith(id));
  } catch (error) {
    toast(error.message);
  }
  document.body.classList.remove("uploading");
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
    const [file] = event.dataTransfer.files;
    if (file) searchWithFile(file);
    else toast("That was not a file. Copy the picture itself, and paste it here.");
  });
}
