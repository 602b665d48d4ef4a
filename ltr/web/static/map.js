// A map that needs no other server: a canvas of the venues, with pins and controls above it.

import { get } from "./api.js";
import { button, debounce, el, fill, nameOf } from "./dom.js";
import { listen } from "./gestures.js";
import { paint } from "./paint.js";
import { CONTROLS, View, clamp, lengthText, project, roundLength } from "./view.js";

const HELP = "Map. The arrow keys move it, plus and minus zoom, and Enter chooses its middle.";
const PIN_PIXELS = 26;

export class VenueMap {
  /** Called with the place of a click, and with the venue of a pin. */
  onPick = null;
  onPin = null;

  #view = new View();
  #venues = [];
  #pins = [];
  #you = null;
  #partial = false;
  #waiting = false;
  #canvas = el("canvas", { tabindex: 0, role: "application", "aria-label": HELP });
  #layer = el("div", { class: "pins" });
  #dot = el("div", { class: "you", role: "img", "aria-label": "You", hidden: true });
  #scale = el("div", { class: "scale" });

  constructor(root, collection) {
    this.root = root;
    this.collection = collection;
    this.tiles = collection.tiles?.url;
    if (!collection.placed) return;
    const kinds = collection.classes.map((name, at) => el("li", { class: `kind-${at}` }, name));
    const credits = [...collection.credits, collection.tiles?.credit].filter(Boolean).join(" ");
    this.notes = el(
      "div",
      { class: "notes" },
      el("div", {}, this.#scale, el("ul", { class: "legend" }, kinds)),
      credits && el("p", { class: "credit" }, credits),
    );
    fill(
      root,
      this.#canvas,
      el("div", { class: "sight" }),
      this.#layer,
      this.#dot,
      this.#controls(),
      this.notes,
    );
    listen(this.#canvas, this.#view, this.#moved, (place) => this.onPick?.(place));
    new ResizeObserver(this.#moved).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.#redraw);
    this.#load({}).then((complete) => {
      this.#partial = !complete;
      this.#moved();
    });
  }

  /** Mark where the person is. */
  setYou(place) {
    this.#you = place?.lat == null ? null : place;
    this.#redraw();
  }

  /** Mark venues: with their ranks if they have them, and else with their names. */
  setPins(venues) {
    this.#pins = venues
      .filter((venue) => venue.lat != null)
      .map((venue) => {
        const name = el("span", {}, nameOf(venue));
        const node = venue.rank
          ? button([venue.rank, name], () => this.onPin(venue), { class: "pin", tabindex: -1 })
          : el("div", { class: "pin alone chosen" }, name);
        return { venue, node };
      });
    fill(this.#layer, this.#pins.map((pin) => pin.node).reverse());
    this.#redraw();
  }

  highlight(chosen) {
    for (const { venue, node } of this.#pins) node.classList.toggle("chosen", venue === chosen);
  }

  /** Show the person and all the pins. */
  fit(closest) {
    const places = [this.#you, ...this.#pins.map((pin) => pin.venue)].filter(Boolean);
    this.#measure();
    if (places.length && this.notes)
      this.#view.fit(places, this.notes.lastChild.offsetHeight, closest);
    this.#moved();
  }

  /** Bring a place into view, if it is not. */
  reveal(place) {
    if (place?.lat == null || this.#view.shows(place)) return;
    Object.assign(this.#view, project(place));
    this.#moved();
  }

  #controls() {
    const control = (sign, label, action) =>
      button(sign, action, { "aria-label": label, title: label });
    const zoom = (steps) => () => {
      this.#view.zoomBy(steps);
      this.#moved();
    };
    const streets = () => {
      this.tiles = this.tiles ? null : this.collection.tiles.url;
      this.#redraw();
    };
    return el(
      "div",
      { class: "controls" },
      control("+", "Zoom in", zoom(1)),
      control("−", "Zoom out", zoom(-1)),
      control("◎", "Show all pins", () => this.fit()),
      this.collection.tiles && control("▦", "Streets on or off", streets),
    );
  }

  async #load(box) {
    const { lat, lon, name, kind, complete } = await get("map", box);
    this.#venues = name.map((text, at) => ({
      ...project({ lat: lat[at], lon: lon[at] }),
      name: text,
      kind: kind[at],
    }));
    this.#redraw();
    return complete;
  }

  /** A collection too large to send whole is fetched for the view and a margin around it. */
  #loadView = debounce(() => {
    const { width, height } = this.#view;
    const low = this.#view.placeAt(-width / 2, 1.5 * height);
    const high = this.#view.placeAt(1.5 * width, -height / 2);
    this.#load({ south: low.lat, west: low.lon, north: high.lat, east: high.lon });
  }, 300);

  #moved = () => {
    if (this.#partial) this.#loadView();
    this.#redraw();
  };

  #redraw = () => {
    if (this.#waiting || !this.collection.placed) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.#draw();
    });
  };

  #measure() {
    Object.assign(this.#view, { width: this.root.clientWidth, height: this.root.clientHeight });
  }

  #draw() {
    this.#measure();
    const view = this.#view;
    const you = this.#you && project(this.#you);
    const metres = roundLength(110 * view.metresPerPixel);
    this.#scale.textContent = lengthText(metres);
    this.#scale.style.width = `${metres / view.metresPerPixel}px`;
    this.#dot.hidden = !you;
    const spots = you ? [put(this.#dot, view.pixel(you))] : [];
    for (const { venue, node } of this.#pins) {
      const spot = put(node, freeSpot(view.pixel(project(venue)), venue.rank ? spots : []));
      node.classList.toggle("low", spot[1] < 48);
      node.style.setProperty("--along", clamp(spot[0] / view.width, 0, 1));
      spots.push(spot);
    }
    const style = getComputedStyle(this.root);
    const colours = ["other", ...this.collection.classes.keys()].map((k) =>
      style.getPropertyValue(`--kind-${k}`),
    );
    const taken = spots.map(([x, y]) => [x - 14, y - 14, x + 14, y + 14]);
    taken.push([0, view.height - this.notes.offsetHeight, view.width, view.height]);
    taken.push([view.width - CONTROLS, 0, view.width, 170]);
    const scene = { venues: this.#venues, tiles: this.tiles, redraw: this.#redraw };
    paint(this.#canvas, view, { ...scene, you, colours, taken });
  }
}

function put(node, [x, y]) {
  node.style.translate = `${x}px ${y}px`;
  return [x, y];
}

/** A pin that would cover another steps aside along a spiral, so that each can be read and hit. */
function freeSpot([x, y], spots) {
  for (let step = 0; step < 60; step++) {
    const reach = 7 * Math.sqrt(step);
    const spot = [x + reach * Math.cos(2.4 * step), y + reach * Math.sin(2.4 * step)];
    if (spots.every(([a, b]) => Math.hypot(a - spot[0], b - spot[1]) >= PIN_PIXELS)) return spot;
  }
  return [x, y];
}
