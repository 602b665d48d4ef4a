// The Suggest page.

import { call, complain, openCollection } from "./api.js";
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
import { VenueMap } from "./map.js";
import { PlaceForm } from "./place.js";
import { TasteForm } from "./taste.js";

const STEP = 10;
const MOST = 100;
const TRIP = {
  group: ["Company", "alone", "friends", "family"],
  trip_type: ["Purpose", "holiday", "business"],
  duration: ["Length", "night out", "day trip", "weekend trip", "longer"],
  season: ["Season", "spring", "summer", "autumn", "winter"],
};

async function start() {
  const collection = await openCollection();
  const map = new VenueMap($("#map"), collection);
  const place = new PlaceForm($("#place"), collection, map);
  const taste = new TasteForm($("#taste"), () => place.city.name);
  const memory = `suggest ${collection.name} ${collection.venues}`;
  const cards = new Map();
  let count = STEP;
  let latest = 0;

  async function ask() {
    const options = Object.fromEntries(fields.map((field) => [field.name, field.value || null]));
    const question = { ...place.value, ...taste.value, ...options, count };
    sessionStorage.setItem(
      memory,
      JSON.stringify([{ ...place.value, city: place.city.name }, taste.state, options]),
    );
    const turn = ++latest;
    $("#answer").setAttribute("aria-busy", "true");
    try {
      const answer = await call("POST", "suggestions", { body: question });
      if (turn === latest) show(question, answer);
    } catch (error) {
      if (turn !== latest) return;
      list([], "No suggestions."); // the old list would pass for the answer to this question
      throw error;
    } finally {
      if (turn === latest) $("#answer").removeAttribute("aria-busy");
    }
  }

  function show(question, { system, suggestions }) {
    complain(null);
    const when = question.time ? timeText(question.time) : "any time";
    const summary = suggestions.length
      ? `For ${when}, ranked by ${system}.`
      : "No open venue is in reach. Try another place, time or system.";
    list(suggestions, summary, question.time);
  }

  function list(suggestions, summary, time) {
    $("#summary").textContent = summary;
    cards.clear();
    for (const venue of suggestions) cards.set(venue, card(venue, time, choose));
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

  fill($("#options"), optionFields(collection));
  const fields = [...$("#options").querySelectorAll("[name]")];
  const remembered = JSON.parse(sessionStorage.getItem(memory));
  if (remembered) {
    place.restore(remembered[0]);
    taste.restore(remembered[1]);
    for (const field of fields) field.value = remembered[2]?.[field.name] ?? field.value;
  }
  place.onChange = taste.onChange = $("#options").onchange = debounce(ask, 150);
  place.onCity = () => taste.offer(0);
  map.onPick = (point) => place.move(point);
  map.onPin = (venue) => {
    choose(venue);
    cards.get(venue).scrollIntoView({ block: "nearest" });
  };
  $("#more").onclick = () => {
    count += STEP;
    return ask();
  };
  $("#question").onsubmit = async (event) => {
    event.preventDefault();
    taste.commit();
    await ask();
    $("#answer-title").focus();
    $("#answer").scrollIntoView();
  };
  await Promise.all([taste.offer(), ask()]);
}

function optionFields({ systems, groups }) {
  const trip = Object.entries(groups.includes("context") ? TRIP : {});
  return [
    select(
      "System",
      "system",
      Object.entries(systems).map(([name, about]) => [
        name,
        `${name}: ${about.replaceAll("`", "")}`,
      ]),
    ),
    trip.map(([name, [label, ...values]]) => select(label, name, [["", "any"], ...values])),
    el(
      "label",
      {},
      "As a person of the dataset",
      el("input", { name: "user_id", placeholder: "Their id", autocomplete: "off" }),
    ),
  ];
}

function card(venue, time, choose) {
  const facts = [
    venue.kinds.slice(0, 3).join(", "),
    venue.distance_km != null && distanceText(venue.distance_km),
    venue.rating != null && `★\u00a0${venue.rating.toFixed(1)}`,
  ];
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
      el("p", { class: "hint" }, dotted(...facts, siteLink(venue))),
      el(
        "ul",
        { class: "reasons" },
        venue.reasons.map((reason) => el("li", {}, reason)),
      ),
      venue.forecast && forecastChart(venue.forecast, Number(time.slice(11, 13))),
    ),
  );
}

start();
