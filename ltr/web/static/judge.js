// The Judge page. The server holds all of the state; the browser keeps only participants' keys.

import { call, givenKey, openCollection, ownLink } from "./api.js";
import { CommentBox } from "./comment.js";
import { isCutOff, retryNow } from "./connection.js";
import { $, distanceText, dotted, el, fill, nameOf, siteLink, timeText } from "./dom.js";
import { VenueMap } from "./map.js";
import { leave, openingKey, remember, showOthers, standingOf } from "./participants.js";
import { PlaceForm } from "./place.js";
import { Refusal, forgive } from "./problem.js";
import { connectStudy, refreshStudy } from "./study.js";
import { TasteForm } from "./taste.js";

const GRADES = ["not likely", "likely", "highly likely"];
/** Milliseconds. A grade this soon after a venue appears is the rest of a double press. */
const GLANCE = 300;
/** The same for an undo after an undo, and for a venue that appears when the server is back. */
const LONG_GLANCE = 600;
/** After this many milliseconds without a reply, a change is sent again. */
const PATIENCE = { grade: 8_000, pool: 60_000 };

let key = null;
let standing = null;
let request = null;
let busy = false;
/** The answer for the venue on show, while it is being saved. */
let chosen = null;
/** The times before which a grade, and an undo, are taken for the rest of a double press. */
let seenAt = 0;
let undoAt = 0;
let collection, map, place, taste, comment;

async function start() {
  collection = await openCollection();
  map = new VenueMap($("#map"), collection);
  place = new PlaceForm($("#place"), collection, map, { timeRequired: true });
  taste = new TasteForm($("#taste"), place);
  comment = new CommentBox(async (queryId, body) => {
    const path = `requests/${queryId}/comment`;
    const { comment: text } = await call("PUT", path, { body, key, patience: PATIENCE.grade });
    if (request.query_id === queryId) request.comment = text;
    return text;
  });
  place.onCity = () => {
    for (const answer of $("#setup").elements.knowledge) answer.checked = false;
    taste.offer(0);
  };
  connect();
  connectStudy(collection);
  if ((key = await openingKey())) await resume({ latest: key === givenKey });
  await offerOthers();
  if (request) return show(request);
  if (standing) await taste.restore(standing);
  await setUp();
  if (givenKey && !key) throw new Refusal("that link is not of this study");
}

async function resume(options) {
  if (!(standing = await standingOf(key))) {
    sessionStorage.removeItem("key");
    key = null;
    return;
  }
  remember(key, options);
  request = standing.request;
  $("#user").textContent = standing.user_id;
  $("#resume").value = ownLink(key);
  $("#you").hidden = false;
}

const offerOthers = () => showOthers(key, standing, () => comment.save());

function turnTo(id) {
  for (const section of ["setup", "judging", "done"]) $(`#${section}`).hidden = section !== id;
  map.onPick = id === "setup" ? (point) => place.move(point) : null;
}

/** Show the judging as it now stands, which another tab or browser may have changed. */
async function catchUp() {
  await comment.save();
  const seen = request?.revision;
  await resume();
  if (request?.revision !== seen) show(request, "Caught up with your other window");
}

async function setUp() {
  await comment.save();
  map.setPins([]);
  await Promise.all([collection.placed && place.wander(), request || taste.offer(0)]);
  $("#taste").hidden = Boolean(request); // a profile is fixed once a pool is made from it
  $("#back").hidden = !request;
  turnTo("setup");
  map.fit(15);
  $("#setup h1").focus();
}

function show(progress, saved = "") {
  const { situation, venue, size, judged, distance_km: km } = (request = progress);
  const arriving = $("#judging").hidden;
  seenAt = performance.now() + GLANCE;
  // The second tap on the last grade may land on the Undo that appears in its place.
  undoAt = venue ? 0 : seenAt;
  turnTo(venue ? "judging" : "done");
  for (const undo of document.querySelectorAll(".undo")) undo.disabled = request.last == null;
  map.setYou(situation);
  map.setPins(venue ? [venue] : []);
  map.fit();
  if (arriving || !venue) refreshStudy(); // it counts finished pools
  if (!venue) {
    $("#thanks").textContent = `All ${size} judgments are saved.`;
    comment.open(request);
    return $("#done h1").focus();
  }
  Object.assign($("#progress"), { max: size, value: judged });
  $("#count").textContent = `Venue ${judged + 1} of ${size}`;
  $("#saved").textContent = saved;
  const where = [
    situation.city && ` in ${situation.city}`,
    situation.lat != null && " at the blue dot",
  ];
  fill(
    $("#situation"),
    "Imagine that you are",
    where,
    " on ",
    el("b", {}, timeText(situation.time)),
    ". Judge by the time, the place and your own interests.",
  );
  fill(
    $("#venue"),
    el("h1", {}, el("bdi", {}, nameOf(venue))),
    el("p", { class: "hint", dir: "auto" }, venue.english_name),
    el(
      "ul",
      { class: "chips" },
      venue.kinds.map((kind) => el("li", {}, kind)),
    ),
    el(
      "p",
      { class: "hint" },
      dotted(km != null && `${distanceText(km)} from you`, venue.address, siteLink(venue)),
    ),
    venue.description && el("p", { dir: "auto" }, venue.description),
    venue.reviews.length > 0 && el("h2", { class: "hint" }, "Visitors wrote"),
    venue.reviews.map((text) => el("blockquote", { dir: "auto" }, text)),
  );
  if (arriving) $("#venue").focus({ preventScroll: true });
  $("#venue").scrollTo(0, 0);
  $(".panel").scrollTo(0, 0);
  // A phone needs the header's room and, once it has been seen, that of the line on who is judging.
  scrollTo(0, $("main").offsetTop + (arriving ? 0 : $("#others").offsetHeight));
}

/** One change at a time: a key pressed before the next venue is shown must not grade it. */
const exclusive =
  (action) =>
  async (...values) => {
    if (busy) return;
    busy = true;
    try {
      await action(...values);
      forgive();
    } catch (error) {
      if (error.status !== 409) throw error;
      await catchUp();
      throw new Refusal(
        "you have carried on in another window, so that was not saved; this one has caught up",
      );
    } finally {
      busy = false;
    }
  };

/** The server refuses a change unless this page has seen the latest one. */
const change = (method, path, body, patience = PATIENCE.grade) =>
  call(method, path, { body, key, patience, query: { revision: request?.revision ?? "" } });

const judgment = (position) => `requests/${request.query_id}/judgments/${position}`;

async function saveProfile() {
  taste.commit();
  const body = taste.value;
  // The server will refuse an empty profile, and on a phone its fields are far up the page.
  if (!body.likes.length && !Object.keys(body.ratings).length) taste.lists.likes.input.focus();
  if (key) return call("PUT", "participant", { body, key });
  ({ key } = await call("POST", "participants", { body }));
  await resume({ latest: true });
  offerOthers();
}

const begin = exclusive(async () => {
  if (!request) await saveProfile();
  const knowledge = $("#setup").elements.knowledge.value;
  show(await change("POST", "requests", { ...place.value, knowledge }, PATIENCE.pool));
});

function choose(grade) {
  chosen = grade;
  for (const [at, node] of [...$("#grades").children].entries()) {
    node.classList.toggle("chosen", at === grade);
  }
}

/** While the server is away, a further press changes the answer that is waiting to be saved. */
function judge(grade) {
  if (chosen === null || !isCutOff()) return saveGrade(grade);
  choose(grade);
  retryNow();
}

const saveGrade = exclusive(async (grade) => {
  const [{ venue, position }, pressedAt] = [request, performance.now()];
  if (pressedAt < seenAt) return;
  choose(grade);
  $("#saved").textContent = "Not saved yet";
  try {
    let progress;
    do {
      progress = await change("PUT", judgment(position), { grade: (grade = chosen) });
      request.revision = progress.revision;
    } while (grade !== chosen);
    show(progress, `Saved: ${nameOf(venue)}, ${GRADES[grade]}`);
  } finally {
    choose(null);
  }
  // Someone who has had to wait may be about to press again.
  if (performance.now() > pressedAt + LONG_GLANCE) seenAt = performance.now() + LONG_GLANCE;
});

const undo = exclusive(async () => {
  if (request.last == null || performance.now() < undoAt) return;
  const wasFinished = !request.venue;
  await comment.save();
  show(await change("DELETE", judgment(request.last)), "Taken back");
  undoAt = performance.now() + LONG_GLANCE;
  // A second tap on the last page's Undo lands on whatever has taken its place.
  seenAt = wasFinished ? undoAt : 0;
});

const mayLeave = (loss) => !request?.venue || confirm(`This pool is not finished, and ${loss}.`);

function onKey(event) {
  const typing = event.target.matches("input, textarea, select");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!$("#setup").hidden || !request) return;
  // By position too, as the digits of some keyboards need Shift.
  const digit = /^[123]$/.exec(event.key) ?? /(?<=^Digit)[123]$/.exec(event.code);
  if (!request.venue) {
    // The pool is finished, so whatever is typed is meant for the comment.
    const repeated = digit && performance.now() < seenAt;
    if (/^\S$/u.test(event.key) && !repeated) comment.box.focus();
  } else if (digit) judge(digit[0] - 1);
  else if (["u", "U", "Backspace"].includes(event.key)) undo();
}

function connect() {
  addEventListener("keydown", onKey);
  for (const node of $("#grades").children) node.onclick = () => judge(Number(node.dataset.grade));
  for (const node of document.querySelectorAll(".undo")) node.onclick = undo;
  for (const node of document.querySelectorAll(".again")) node.onclick = setUp;
  $("#back").onclick = () => show(request);
  $("#setup").onsubmit = (event) => {
    event.preventDefault();
    if (mayLeave("there is no way back to it once you start another")) begin();
  };
  $("#leave").onclick = async () => {
    await comment.save();
    if (mayLeave("only your own link leads back to it")) leave(key);
  };
  $("#resume").onfocus = ({ target }) => target.select();
  addEventListener("storage", ({ key: changed }) => {
    if (changed === "token" && key) $("#resume").value = ownLink(key);
    if (changed === "key") offerOthers();
  });
  const look = () => request && !document.hidden && $("#setup").hidden && exclusive(catchUp)();
  document.addEventListener("visibilitychange", look);
}

start();
