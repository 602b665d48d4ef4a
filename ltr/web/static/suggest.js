// The Suggest page.

import { call, openCollection } from "./api.js";
import { ChipList } from "./chips.js";
import {
  $,
  button,
  debounce,
  distanceText,
  dotted,
  el,
  fill,
  nameOf,
  select,
  siteLink,
  timeText,
} from "./dom.js";
import { forecastChart } from "./forecast.js";
import { IntentChips } from "./intent.js";
import { fragmentOf, questionOf } from "./link.js";
import { VenueMap } from "./map.js";
import { PlaceForm } from "./place.js";
import { forgive } from "./problem.js";
import { TasteForm } from "./taste.js";

const STEP = 10;
const MOST = 100;
const TRIP = {
  group: ["Company", "alone", "friends", "family"],
  trip_type: ["Purpose", "holiday", "business"],
  duration: ["Length", "night out", "day trip", "weekend trip", "longer"],
  season: ["Season", "spring", "summer", "autumn", "winter"],
};
/** What each system goes by, in a visitor's words. */
const SYSTEMS = {
  model: "What people have judged",
  blend: "A bit of everything",
  full: "Your interests and what is busy",
  popularity: "What is busy",
  interestingness: "Your interests",
  nearby: "What is close by",
  distance: "Distance alone",
  "profile-only": "Your taste",
};

async function start() {
  const collection = await openCollection();
  const map = new VenueMap($("#map"), collection);
  const place = new PlaceForm($("#place"), collection, map);
  const taste = new TasteForm($("#taste"), place, { dislikes: true });
  const kinds = new ChipList("Kinds of place", "Kinds wanted", "museum", collection.kinds);
  fill($("#options"), kinds.nodes, optionFields(collection));
  const understood = new IntentChips($("#understood"), collection.needs);
  const fields = [$("#query"), ...$("#options").querySelectorAll("[name]")];
  const memory = `suggest ${collection.name} ${collection.venues}`;
  const cards = new Map();
  let count = STEP;
  let latest = 0;

  function read() {
    const options = Object.fromEntries(fields.map((field) => [field.name, field.value || null]));
    const wishes = { categories: kinds.value, intent: understood.value };
    return { ...place.value, ...taste.value, ...options, ...wishes };
  }

  /** `how` is pushState for a change, to which Back can then return, or else replaceState. */
  function remember(how) {
    const fragment = fragmentOf({ ...read(), city: place.city.name });
    if (fragment !== location.hash) history[how](null, "", fragment);
    sessionStorage.setItem(memory, fragment); // for a return from the Judge page
  }

  async function follow(fragment) {
    if (fragment) {
      const question = questionOf(fragment);
      place.restore(question);
      kinds.value = question.categories;
      understood.value = question.intent;
      for (const field of fields) {
        field.value = question[field.name] ?? "";
        if (field.selectedIndex < 0) field.selectedIndex = 0;
      }
      await taste.restore(question);
    }
    remember("replaceState");
    await ask();
  }

  function change() {
    remember("pushState");
    return ask();
  }

  async function ask(wanted = STEP) {
    const question = { ...read(), count: (count = wanted) };
    const turn = ++latest;
    $("#answer").setAttribute("aria-busy", "true");
    try {
      const answer = await call("POST", "suggestions", { body: question });
      if (turn === latest) show(question, answer);
    } catch (error) {
      if (turn !== latest) return;
      understood.show({});
      list([], "No suggestions."); // the old list would pass for the answer to this question
      throw error;
    } finally {
      if (turn === latest) $("#answer").removeAttribute("aria-busy");
    }
  }

  function show(question, { intent, suggestions, notes }) {
    forgive();
    understood.show(intent);
    const said = [intent.day, intent.time].filter(Boolean).join(", ");
    const when = said || (question.time ? timeText(question.time) : "any time");
    const summary = suggestions.length
      ? `For ${when}.`
      : "No open venue is in reach. Try another place or time, or ask for less.";
    list(suggestions, summary, notes);
    if (question.count > STEP) return;
    // The list is a panel of its own on a desktop, and part of the page on a phone.
    $("#answer").scrollTo(0, 0);
    const covered = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
    if ($("#answer").getBoundingClientRect().top < covered) $("#answer").scrollIntoView();
  }

  function list(suggestions, summary, notes = []) {
    $("#summary").textContent = summary;
    fill(
      $("#notes"),
      notes.map((note) => el("li", {}, note)),
    );
    cards.clear();
    for (const venue of suggestions) cards.set(venue, card(venue, choose));
    fill($("#results"), [...cards.values()]);
    $("#more").hidden = suggestions.length < count || count >= MOST;
    map.setPins(suggestions);
    if (suggestions.length) map.fit();
  }

  function choose(chosen, reveal) {
    for (const [venue, node] of cards) node.classList.toggle("chosen", venue === chosen);
    map.highlight(chosen);
    if (reveal) map.reveal(chosen);
  }

  const soon = debounce(change, 150);
  for (const form of [place, taste, kinds, understood]) form.onChange = soon;
  $("#query").oninput = () => (understood.value = null); // new words are read afresh
  for (const field of fields) field.onchange = soon;
  addEventListener("popstate", () => follow(location.hash));
  place.onCity = () => taste.offer(0);
  map.onPick = (point) => place.move(point);
  map.onPin = (venue) => {
    choose(venue);
    cards.get(venue).scrollIntoView({ block: "nearest" });
  };
  $("#more").onclick = async () => {
    const known = cards.size;
    await ask(count + STEP);
    const all = [...cards.values()];
    (all[known] ?? all.at(-1))?.querySelector("button").focus();
  };
  $("#question").onsubmit = async (event) => {
    event.preventDefault();
    taste.commit();
    kinds.commit();
    await change();
    $("#answer-title").focus();
    $("#answer").scrollIntoView();
  };
  await Promise.all([follow(location.hash || sessionStorage.getItem(memory)), taste.offer(0)]);
}

function optionFields({ systems, groups, exports: organiser }) {
  const trip = Object.entries(groups.includes("context") ? TRIP : {});
  const person = el("input", { name: "user_id", placeholder: "Their id", autocomplete: "off" });
  const plain = (name) => [name, SYSTEMS[name] ? `${SYSTEMS[name]} (${name})` : name];
  return [
    select("Rank by", "system", Object.keys(systems).map(plain)),
    trip.map(([name, [label, ...values]]) => select(label, name, [["", "any"], ...values])),
    organiser && el("label", {}, "As a person of the dataset", person),
  ];
}

function card(venue, choose) {
  const told = venue.reasons.some((reason) => reason.includes(venue.rating?.toFixed(1)));
  const facts = [
    venue.kinds.slice(0, 3).join(", "),
    venue.distance_km != null && distanceText(venue.distance_km),
    venue.rating != null && !told && `★\u00a0${venue.rating.toFixed(1)}`,
  ];
  const hours = venue.probably_shut
    ? el("b", { class: "shut" }, "Probably shut")
    : `Hours ${venue.hours ?? "unknown"}`;
  const events = { onpointerenter: () => choose(venue), onfocusin: () => choose(venue) };
  return el(
    "li",
    { class: "result", ...events },
    el("span", { class: "rank" }, venue.rank),
    el(
      "div",
      {},
      el(
        "h3",
        {},
        button(el("bdi", {}, nameOf(venue)), () => choose(venue, true)),
      ),
      el("p", { class: "hint", dir: "auto" }, venue.english_name),
      el("p", { class: "hint" }, dotted(...facts)),
      el("p", { class: "hint", dir: "auto" }, venue.address),
      el("p", { class: "hint" }, dotted(hours, siteLink(venue))),
      el(
        "ul",
        { class: "reasons" },
        venue.reasons.map((reason) => el("li", {}, reason)),
      ),
      venue.forecast && forecastChart(venue.forecast, venue.forecast_hour),
    ),
  );
}

start();
