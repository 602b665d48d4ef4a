// Choosing where and when: by a city, a click on the map, a venue's name, or coordinates.

import { Refusal, get } from "./api.js";
import { button, el, fill, select } from "./dom.js";
import { searchBox } from "./search.js";

const COORDINATES = /^\s*([-+]?\d+(?:\.\d+)?)\s*[,; ]\s*([-+]?\d+(?:\.\d+)?)\s*$/;

export class PlaceForm {
  onChange = null;
  /** Called when the city changes. */
  onCity = null;

  constructor(root, collection, map, { timeRequired = false } = {}) {
    this.map = map;
    this.cities = collection.cities;
    this.city = this.cities[0];
    this.point = el("input", { name: "point", autocomplete: "off", onchange: () => this.#typed() });
    this.time = el("input", {
      type: "datetime-local",
      name: "time",
      min: "1900-01-01T00:00",
      max: "2200-12-31T23:59",
      required: timeRequired,
      onchange: () => this.onChange?.(),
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
        searchBox(
          "Near a venue",
          "Search by name, or click the map",
          () => this.city.name,
          (venue) => this.#near(venue),
        ),
        el(
          "div",
          { class: "row" },
          el("label", {}, "Latitude, longitude", this.point),
          button("Random", () => this.wander(), { "aria-label": "Random place" }),
        ),
      ],
      el("div", { class: "row" }, el("label", {}, "Local time", this.time), button("Now", now)),
    );
    this.#setNow();
    this.#put(this.city);
    map.fit(14.5);
  }

  /** The fields of a request. */
  get value() {
    const place = this.place ?? { city: this.city.name };
    return { ...place, time: this.time.value || null };
  }

  restore({ lat, lon, city, time }) {
    this.#show(this.cities.find((known) => known.name === city) ?? this.city);
    this.#put({ lat, lon });
    this.time.value = time?.slice(0, 16) ?? "";
  }

  setCity(city) {
    this.#show(city);
    this.#setNow();
    this.move(city);
  }

  move(place) {
    this.#put(place);
    this.map.reveal(this.place);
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
    this.place = lat == null ? null : { lat: Number(lat.toFixed(5)), lon: Number(lon.toFixed(5)) };
    this.point.value = this.place ? `${this.place.lat}, ${this.place.lon}` : "";
    this.point.setCustomValidity("");
    this.map.setYou(this.place);
  }

  #typed() {
    const [, lat, lon] = (COORDINATES.exec(this.point.value) ?? []).map(Number);
    if (Math.abs(lat) <= 90 && Math.abs(lon) <= 180) return this.move({ lat, lon });
    this.point.setCustomValidity("Write latitude and longitude in degrees, as 60.17, 24.94.");
    this.point.reportValidity();
  }

  #setNow() {
    // Swedish dates are written as the input takes them.
    const there = new Date().toLocaleString("sv", { timeZone: this.city.timezone ?? undefined });
    this.time.value = there.slice(0, 16).replace(" ", "T");
  }
}
