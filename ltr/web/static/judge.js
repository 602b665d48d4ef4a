// The Judge page. The server holds all of the state; the browser keeps only the participant's key.

import { call, complain, givenKey, openCollection, ownLink } from "./api.js";
import { CommentBox } from "./comment.js";
import { $, distanceText, dotted, el, fill, nameOf, siteLink, timeText } from "./dom.js";
import { VenueMap } from "./map.js";
import { PlaceForm } from "./place.js";
import { connectStudy, refreshStudy } from "./study.js";
import { TasteForm } from "./taste.js";

const GRADES = ["not likely", "likely", "highly likely"];
/** Milliseconds. A grade this soon after a venue appears is the rest of a double press. */
const GLANCE = 300;

// A tab keeps its own participant. A new tab carries on as the browser's latest.
let key = sessionStorage.getItem("key") ?? localStorage.getItem("key");
let request = null;
let busy = false;
let seenAt = 0;
let collection, map, place, taste, comment;

async function start() {
  collection = await openCollection();
  map = new VenueMap($("#map"), collection);
  place = new PlaceForm($("#place"), collection, map, { timeRequired: true });
  taste = new TasteForm($("#taste"), place);
  comment = new CommentBox(async (queryId, body) => {
    const path = `requests/${queryId}/comment`;
    const { comment: text } = await call("PUT", path, { body, key, keepalive: true });
    if (request.query_id === queryId) request.comment = text;
    return text;
  });
  place.onCity = () => {
    for (const answer of $("#setup").elements.knowledge) answer.checked = false;
    taste.offer(0);
  };
  connect();
  connectStudy(collection);
  const standing = key && (await resume());
  if (request) return show(request);
  if (standing) await taste.restore(standing);
  await setUp();
}

async function resume() {
  try {
    const standing = await call("GET", "participant", { key });
    for (const storage of [sessionStorage, localStorage]) storage.setItem("key", key);
    request = standing.request;
    $("#user").textContent = standing.user_id;
    $("#resume").value = ownLink(key);
    $("#you").hidden = false;
    return standing;
  } catch (error) {
    if (error.status !== 404) throw error;
    if (key === givenKey) complain("that link is not of this study");
    sessionStorage.removeItem("key");
    key = null;
  }
}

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
  turnTo(venue ? "judging" : "done");
  for (const undo of document.querySelectorAll(".undo")) undo.disabled = request.last == null;
  map.setYou(situation);
  map.setPins(venue ? [venue] : []);
  map.fit();
  refreshStudy();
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
  scrollTo(0, $("main").offsetTop); // a phone needs the header's room
}

/** One change at a time: a key pressed before the next venue is shown must not grade it. */
const exclusive =
  (action) =>
  async (...values) => {
    if (busy) return;
    busy = true;
    try {
      await action(...values);
      complain(null);
    } catch (error) {
      if (error.status !== 409) throw error;
      await catchUp();
      complain(
        "you have carried on in another window, so that was not saved; this one has caught up",
      );
    } finally {
      busy = false;
    }
  };

/** The server refuses a change unless this page has seen the latest one. */
const change = (method, path, body) =>
  call(method, path, { body, key, query: { revision: request?.revision ?? "" } });

const judgment = (position) => `requests/${request.query_id}/judgments/${position}`;

async function saveProfile() {
  taste.commit();
  const body = taste.value;
  // The server will refuse an empty profile, and on a phone its fields are far up the page.
  if (!body.likes.length && !Object.keys(body.ratings).length) taste.lists.likes.input.focus();
  if (key) return call("PUT", "participant", { body, key });
  ({ key } = await call("POST", "participants", { body }));
  await resume();
}

const begin = exclusive(async () => {
  if (!request) await saveProfile();
  const knowledge = $("#setup").elements.knowledge.value;
  show(await change("POST", "requests", { ...place.value, knowledge }));
});

const judge = exclusive(async (grade) => {
  if (performance.now() < seenAt) return;
  const name = nameOf(request.venue);
  $("#saved").textContent = "Not saved yet";
  const progress = await change("PUT", judgment(request.position), { grade });
  show(progress, `Saved: ${name}, ${GRADES[grade]}`);
});

const undo = exclusive(async () => {
  // The second tap on the last grade may land on the Undo that appears in its place.
  if (request.last == null || (!request.venue && performance.now() < seenAt)) return;
  await comment.save();
  show(await change("DELETE", judgment(request.last)), "Taken back");
  seenAt = 0;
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
    if (!mayLeave("only your own link leads back to it")) return;
    for (const storage of [sessionStorage, localStorage]) storage.removeItem("key");
    location.reload();
  };
  $("#resume").onfocus = ({ target }) => target.select();
  const look = () => request && !busy && !document.hidden && $("#setup").hidden && catchUp();
  document.addEventListener("visibilitychange", look);
}

start();
