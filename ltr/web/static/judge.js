// The Judge page. The server holds all of the state; the browser keeps only the participant's key.

import { call, complain, givenKey, openCollection } from "./api.js";
import { $, distanceText, dotted, el, fill, nameOf, siteLink, timeText } from "./dom.js";
import { VenueMap } from "./map.js";
import { PlaceForm } from "./place.js";
import { connectStudy } from "./study.js";
import { TasteForm } from "./taste.js";

const GRADES = ["not likely", "likely", "highly likely"];
/** Milliseconds. A grade this soon after a venue appears is the rest of a double press. */
const GLANCE = 300;

// A tab keeps its own participant. A new tab carries on as the browser's latest.
let key = givenKey ?? sessionStorage.getItem("key") ?? localStorage.getItem("key");
let request = null;
let busy = false;
let seenAt = 0;
let collection, map, place, taste;

async function start() {
  collection = await openCollection();
  map = new VenueMap($("#map"), collection);
  place = new PlaceForm($("#place"), collection, map, { timeRequired: true });
  taste = new TasteForm($("#taste"), () => place.city.name);
  place.onCity = () => {
    for (const answer of $("#setup").elements.knowledge) answer.checked = false;
    taste.offer(0);
  };
  connect();
  connectStudy(collection);
  if (key) await resume();
  if (request) show(request);
  else await setUp();
}

async function resume() {
  try {
    const standing = await call("GET", "participant", { key });
    for (const storage of [sessionStorage, localStorage]) storage.setItem("key", key);
    request = standing.request;
    $("#user").textContent = standing.user_id;
    $("#resume").value = `${location.origin}${location.pathname}#key=${key}`;
    $("#you").hidden = false;
  } catch (error) {
    if (error.status !== 404) throw error;
    if (key === givenKey) complain("that link is not of this study");
    key = null;
  }
}

function turnTo(id) {
  for (const section of ["setup", "judging", "done"]) $(`#${section}`).hidden = section !== id;
  map.onPick = id === "setup" ? (point) => place.move(point) : null;
}

async function setUp() {
  map.setPins([]);
  await Promise.all([collection.placed && place.wander(), key || taste.offer(0)]);
  $("#taste").hidden = Boolean(key);
  $("#back").hidden = !request;
  turnTo("setup");
  map.fit(14.5);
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
  if (!venue) {
    $("#thanks").textContent = `All ${size} judgments are saved.`;
    $("#comment").value = request.comment;
    $("#commented").textContent = "";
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
    el(
      "ul",
      { class: "chips" },
      venue.kinds.map((kind) => el("li", {}, kind)),
    ),
    el(
      "p",
      { class: "hint" },
      dotted(km != null && `${distanceText(km)} from you`, siteLink(venue)),
    ),
    venue.description && el("p", { dir: "auto" }, venue.description),
  );
  if (arriving) $("#venue").focus({ preventScroll: true });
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
    } finally {
      busy = false;
    }
  };

const judgment = (position) => `requests/${request.query_id}/judgments/${position}`;

const begin = exclusive(async () => {
  if (!key) {
    taste.commit();
    const body = taste.value;
    // The server will refuse an empty profile, and on a phone its fields are far up the page.
    if (!body.likes.length && !taste.state.rated.length) taste.input.focus();
    ({ key } = await call("POST", "participants", { body }));
    await resume();
    $("#taste").hidden = true;
  }
  const body = { ...place.value, knowledge: $("#setup").elements.knowledge.value };
  show(await call("POST", "requests", { body, key }));
});

const judge = exclusive(async (grade) => {
  if (performance.now() < seenAt) return;
  const name = nameOf(request.venue);
  $("#saved").textContent = "Not saved yet";
  const progress = await call("PUT", judgment(request.position), { body: { grade }, key });
  show(progress, `Saved: ${name}, ${GRADES[grade]}`);
});

const undo = exclusive(async () => {
  if (request.last == null) return;
  show(await call("DELETE", judgment(request.last), { key }), "Taken back");
  seenAt = 0;
});

const mayLeave = (loss) => !request?.venue || confirm(`This pool is not finished, and ${loss}.`);

function onKey(event) {
  const typing = event.target.matches("input, textarea, select");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!$("#setup").hidden || !request) return;
  // By position too, as the digits of some keyboards need Shift.
  const digit = /^[123]$/.exec(event.key) ?? /(?<=^Digit)[123]$/.exec(event.code);
  if (digit && request.venue) judge(digit[0] - 1);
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
  $("#feedback").onsubmit = async (event) => {
    event.preventDefault();
    const body = { text: $("#comment").value };
    request = await call("PUT", `requests/${request.query_id}/comment`, { body, key });
    $("#commented").textContent = "Saved";
  };
  $("#leave").onclick = () => {
    if (!mayLeave("only your own link leads back to it")) return;
    for (const storage of [sessionStorage, localStorage]) storage.removeItem("key");
    location.reload();
  };
  $("#resume").onfocus = ({ target }) => target.select();
}

start();
