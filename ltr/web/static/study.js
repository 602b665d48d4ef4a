// "The study so far" on the Judge page: who took part, and the download of their judgments.

import { call, get, overview } from "./api.js";
import { $, el, fill, table } from "./dom.js";
import { complain } from "./problem.js";

const REFRESH_MILLISECONDS = 10_000;

let refreshing = Promise.resolve();
let queued = false;

export function connectStudy(collection) {
  $("#study").ontoggle = refreshStudy;
  setInterval(refreshStudy, REFRESH_MILLISECONDS); // other people finish pools too
  offerDownload(collection);
  $("#export").onclick = async () => {
    const query = { unfinished: $("#unfinished").checked };
    const href = URL.createObjectURL(await call("GET", "study/export", { query, once: true }));
    el("a", { href, download: `${collection.name}-study.zip` }).click();
  };
  $("#organiser").onsubmit = async (event) => {
    event.preventDefault();
    localStorage.setItem("organiser", $("#secret").value.trim());
    $("#organiser").reset();
    complain(null);
    offerDownload(await overview());
  };
}

/** The organiser gets the button, and anyone else what stands in its way. */
function offerDownload({ exports, not_organiser: cause }) {
  $("#exports").hidden = !exports;
  $("#no-organiser").hidden = cause !== "no secret set";
  $("#organiser").hidden = exports || cause === "no secret set";
}

/** One call at a time, and at most one behind it, however long the server is away. */
export function refreshStudy() {
  if (!$("#study").open || document.hidden || queued) return;
  queued = true;
  refreshing = refreshing.then(load, load);
}

async function load() {
  queued = false;
  const { cells, notes } = await get("study");
  // Each group of rows is named once.
  const rows = cells.slice(1).map(([by, ...rest], at) => [by === cells[at][0] ? "" : by, ...rest]);
  fill(
    $("#participation"),
    table(cells[0], rows),
    el("p", { class: "hint" }, "Finished pools only. ", notes),
  );
}
