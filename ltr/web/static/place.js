// Choosing where and when: by a city, a click on the map, a venue's name, or coordinates.

import { get } from "./api.js";
import { button, el, fill, select } from "./dom.js";
import { parsePoint } from "./link.js";
import { Refusal } from "./problem.js";
import { searchBox } from "./search.js";

export class PlaceForm {
  onChange = null;
  /** Called when the city changes. */
  onCity = null;

  /** `{lat, lon}`, where the venues have coordinates. */
  point = null;
  /** The last whole time in the box, or "" for any time. */
  #time = "";

  constructor(root, collection, map, { timeRequired = false } = {}) {
    this.map = map;
    this.cities = collection.cities;
    this.city = this.cities[0];
    this.box = el("input", { name: "point", autocomplete: "off", onchange: () => this.#typed() });
    this.time = el("input", {
      type: "datetime-local",
      name: "time",
      min: "1900-01-01T00:00",
      max: "2200-12-31T23:59",
      required: timeRequired,
      onchange: () => {
        // On the way to 2026, the year is 0002, 0020 and 0202.
        if (!this.time.validity.valid) return;
        this.#time = this.time.value;
        this.onChange?.();
      },
      onblur: () => this.time.validity.valid || this.#setTime(this.#time),
    });
    const names = this.cities
      .map((city, at) => [at, city.name])
      .sort((a, b) => a[1]?.localeCompare(b[1]));
    const cities = select("City", "city", names);
    this.list = cities.lastChild;
    this.list.value = 0;
    this.list.onchange = () => this.setCity(this.cities[this.list.value]);
    const now = () => {
      this.#setNow();
      this.onChange?.();
    };
    fill(
      root,
      el("h2", {}, "Place and time"),
      this.cities.length > 1 && cities,
      collection.placed && [
        searchBox("Near a venue", "Search by name, or click the map", this, (v) => this.#near(v)),
        el(
          "div",
          { class: "row" },
          el("label", {}, "Latitude, longitude", this.box),
          button("Random", () => this.wander(), { "aria-label": "Random place" }),
        ),
      ],
      el("div", { class: "row" }, el("label", {}, "Local time", this.time), button("Now", now)),
    );
    this.#setNow();
    this.#put(this.city);
    map.fit(15);
  }

  /** The fields of a request. */
  get value() {
    const place = this.point ?? { city: this.city.name };
    return { ...place, time: this.#time || null };
  }

  /** The reverse of `value`. Without coordinates, the place is the middle of the city. */
  restore({ lat, lon, city, time }) {
    this.#show(this.cities.find((known) => known.name === city) ?? this.cities[0]);
    this.#put(lat == null || this.city.lat == null ? this.city : { lat, lon });
    this.#setTime(time?.slice(0, 16) ?? "");
  }

  setCity(city) {
    this.#show(city);
    this.#setNow();
    this.move(city);
  }

  move(place) {
    this.#put(place);
    this.map.reveal(this.point);
    this.onChange?.();
  }

  async wander() {
    this.move(await get("random-place", { city: this.city.name }));
  }

  #near(venue) {
    if (venue.lat == null) throw new Refusal("the place of that venue is not known");
    this.#show(this.cities.find((city) => city.name === venue.city) ?? this.city);
    this.move(venue);
  }

  #show(city) {
    if (city === this.city) return;
    this.city = city;
    this.list.value = this.cities.indexOf(city);
    this.onCity?.();
  }

  #put({ lat, lon }) {
    this.point = lat == null ? null : { lat: Number(lat.toFixed(5)), lon: Number(lon.toFixed(5)) };
    this.box.value = this.point ? `${this.point.lat}, ${this.point.lon}` : "";
    this.box.setCustomValidity("");
    this.map.setYou(this.point);
  }

  #typed() {
    const point = parsePoint(this.box.value);
    if (point) return this.move(point);
    this.box.setCustomValidity("Write latitude and longitude in degrees, as 60.17, 24.94.");
    this.box.reportValidity();
  }

  #setNow() {
    // Swedish dates are written as the input takes them.
    const there = new Date().toLocaleString("sv", { timeZone: this.city.timezone ?? undefined });
    this.#setTime(there.slice(0, 16).replace(" ", "T"));
  }

  #setTime(text) {
    this.time.value = text;
    if (!this.time.validity.valid) this.time.value = "";
    this.#time = this.time.value;
  }
}
