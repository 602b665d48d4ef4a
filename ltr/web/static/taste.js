// A person's taste: things that they like, and their ratings of a few varied venues.

import { get } from "./api.js";
import { button, dotted, el, fill, nameOf, siteLink } from "./dom.js";
import { searchBox } from "./search.js";

const SCALE = [
  ["−−", "Strongly uninterested"],
  ["−", "Uninterested"],
  ["0", "Neutral"],
  ["+", "Interested"],
  ["++", "Strongly interested"],
];
const EXAMPLES = 5;

export class TasteForm {
  onChange = null;

  #likes = new Set();
  /** Each venue on show, by id, with its `given` rating if it has one. */
  #venues = new Map();
  #offered = 0;
  #chips = el("ul", { class: "chips", "aria-label": "Your likes" });
  #examples = el("ul", { class: "examples" });

  /** `city` gives the city from which examples come. */
  constructor(root, city) {
    this.city = city;
    this.input = el("input", {
      name: "like",
      autocomplete: "off",
      maxlength: 500,
      placeholder: "Modern art, Thai food",
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.isComposing || !this.input.value.trim()) return;
        event.preventDefault();
        this.commit();
      },
      onpaste: (event) => {
        const lines = event.clipboardData
          .getData("text")
          .trim()
          .split(/[\r\n]+/);
        if (lines.length < 2) return;
        event.preventDefault();
        this.#like(lines);
      },
    });
    const own = (venue) => {
      this.#venues.set(venue.venue_id, this.#venues.get(venue.venue_id) ?? venue);
      this.#showExamples();
      this.#examples.querySelector(`[name="${CSS.escape(`rate ${venue.venue_id}`)}"]`).focus();
    };
    fill(
      root,
      el("h2", {}, "Your taste"),
      el(
        "div",
        { class: "row" },
        el("label", {}, "Things you like", this.input),
        button("Add", () => this.commit()),
      ),
      this.#chips,
      el(
        "div",
        { class: "row spread" },
        el("h3", {}, "Would these interest you?"),
        button("Show others", () => this.offer(), { class: "quiet" }),
      ),
      this.#examples,
      searchBox("Rate a venue that you know", "Search by name", city, own),
    );
  }

  /** The fields of a request. */
  get value() {
    const ratings = this.state.rated.map((venue) => [venue.venue_id, venue.given]);
    return { likes: [...this.#likes], ratings: Object.fromEntries(ratings) };
  }

  get state() {
    return {
      likes: [...this.#likes],
      rated: [...this.#venues.values()].filter((v) => v.given != null),
    };
  }

  restore({ likes, rated }) {
    this.#venues = new Map(rated.map((venue) => [venue.venue_id, venue]));
    this.#likes = new Set(likes);
    this.#showLikes();
  }

  /** Take what is typed but not yet added. */
  commit() {
    const titles = this.input.value.split(",");
    this.input.value = "";
    this.#like(titles);
  }

  /** Put new examples in place of those that are not rated. */
  async offer(start = this.#offered) {
    const venues = await get("examples", { city: this.city(), start, count: EXAMPLES });
    if (start && !venues.length) return this.offer(0);
    this.#offered = start + EXAMPLES;
    const all = [...venues, ...this.state.rated];
    this.#venues = new Map([...this.state.rated, ...all].map((venue) => [venue.venue_id, venue]));
    this.#showExamples();
  }

  #like(titles) {
    const before = this.#likes.size;
    for (const title of titles) if (title.trim()) this.#likes.add(title.trim().slice(0, 500));
    this.#showLikes();
    if (this.#likes.size > before) this.onChange?.();
  }

  #showLikes() {
    const chip = (title) => {
      const remove = () => {
        this.#likes.delete(title);
        this.#showLikes();
        this.input.focus();
        this.onChange?.();
      };
      return el(
        "li",
        {},
        el("bdi", {}, title),
        button("×", remove, { "aria-label": `Remove ${title}` }),
      );
    };
    fill(this.#chips, [...this.#likes].map(chip));
  }

  #showExamples() {
    fill(
      this.#examples,
      [...this.#venues.values()].map((venue) =>
        el(
          "li",
          {},
          el(
            "div",
            {},
            el("bdi", {}, nameOf(venue)),
            el("small", {}, dotted(venue.kinds.slice(0, 2).join(", "), siteLink(venue))),
          ),
          el(
            "div",
            { class: "choices", role: "radiogroup", "aria-label": nameOf(venue) },
            SCALE.map((step, rating) => this.#choice(venue, rating, ...step)),
          ),
        ),
      ),
    );
  }

  #choice(venue, rating, sign, meaning) {
    const onclick = ({ target }) => {
      // Choosing the same rating again takes it back.
      target.checked = venue.given !== rating;
      venue.given = target.checked ? rating : null;
      this.onChange?.();
    };
    const name = `rate ${venue.venue_id}`;
    const input = el("input", {
      type: "radio",
      name,
      "aria-label": meaning,
      checked: venue.given === rating,
      onclick,
    });
    return el("label", { title: meaning }, input, sign);
  }
}
