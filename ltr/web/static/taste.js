// A person's taste: things that they like, and their ratings of a few varied venues.

import { call, get } from "./api.js";
import { ChipList } from "./chips.js";
import { button, dotted, el, fill, nameOf, siteLink } from "./dom.js";
import { searchBox } from "./search.js";

/** The position is the API's rating. */
const SCALE = ["Hate it", "Dislike", "Neutral", "Like", "Love it"];
const EXAMPLES = 4;

export class TasteForm {
  onChange = null;

  /** Each venue on show, and the ratings given, by id. */
  #venues = new Map();
  #ratings = new Map();
  #offered = 0;
  #examples = el("ul", { class: "examples" });

  /** Examples come from the city of `place`, a PlaceForm. */
  constructor(root, place, { dislikes = false } = {}) {
    this.place = place;
    this.lists = { likes: new ChipList("Things you like", "Your likes", "Modern art, Thai food") };
    if (dislikes) this.lists.dislikes = new ChipList("Things to avoid", "Your dislikes", "Seafood");
    for (const list of Object.values(this.lists)) list.onChange = () => this.onChange?.();
    const own = (venue) => {
      this.#show([...this.#venues.values(), venue]);
      this.#examples.querySelector(`[name="${CSS.escape(`rate ${venue.venue_id}`)}"]`).focus();
    };
    fill(
      root,
      el("h2", {}, "Your taste"),
      Object.values(this.lists).map((list) => list.nodes),
      el(
        "div",
        { class: "row spread" },
        el("h3", {}, "How do these appeal to you?"),
        button("Show others", () => this.offer(), { class: "quiet" }),
      ),
      this.#examples,
      searchBox("Rate a venue that you know", "Search by name", place, own),
    );
  }

  /** The fields of a request. */
  get value() {
    const lists = Object.entries(this.lists).map(([name, list]) => [name, list.value]);
    return { ...Object.fromEntries(lists), ratings: Object.fromEntries(this.#ratings) };
  }

  /** The reverse of `value`. A rating of a venue that the collection lacks is left out. */
  async restore(taste) {
    const ids = Object.keys(taste.ratings);
    const rated = ids.length ? await call("POST", "venues", { body: ids }) : [];
    for (const [name, list] of Object.entries(this.lists)) list.value = taste[name];
    this.#ratings = new Map(rated.map(({ venue_id: id }) => [id, taste.ratings[id]]));
    this.#show([...this.#venues.values(), ...rated]);
  }

  /** Take what is typed but not yet added. */
  commit() {
    for (const list of Object.values(this.lists)) list.commit();
  }

  /** Put new examples in place of those that are not rated. */
  async offer(start = this.#offered) {
    const venues = await get("examples", { city: this.place.city.name, start, count: EXAMPLES });
    if (start && !venues.length) return this.offer(0);
    this.#offered = start + EXAMPLES;
    this.#show([...[...this.#ratings.keys()].map((id) => this.#venues.get(id)), ...venues]);
  }

  #show(venues) {
    this.#venues = new Map(venues.map((venue) => [venue.venue_id, venue]));
    fill(
      this.#examples,
      [...this.#venues.values()].map((venue) => this.#example(venue)),
    );
  }

  #example(venue) {
    const id = venue.venue_id;
    const mark = () => {
      for (const [at, radio] of radios.entries()) radio.checked = at === this.#ratings.get(id);
      clear.hidden = !this.#ratings.has(id);
    };
    const rate = (rating) => {
      // Choosing the same rating again takes it back.
      if (rating == null || rating === this.#ratings.get(id)) this.#ratings.delete(id);
      else this.#ratings.set(id, rating);
      mark();
      this.onChange?.();
    };
    const radios = SCALE.map((_, rating) =>
      el("input", {
        type: "radio",
        name: `rate ${id}`,
        onclick: () => rate(rating),
        onkeydown: (event) => {
          if (![" ", "Delete", "Backspace"].includes(event.key)) return;
          event.preventDefault();
          rate(event.key === " " ? rating : null);
        },
        // Some browsers make a click of the space bar's release.
        onkeyup: (event) => event.key === " " && event.preventDefault(),
      }),
    );
    const takeBack = () => {
      radios[this.#ratings.get(id)].focus();
      rate(null);
    };
    const clear = button("Clear", takeBack, {
      class: "quiet",
      "aria-label": `Clear the rating of ${nameOf(venue)}`,
    });
    mark();
    const about = dotted(venue.english_name, venue.kinds.slice(0, 2).join(", "), siteLink(venue));
    return el(
      "li",
      {},
      el("div", {}, el("bdi", {}, nameOf(venue)), el("small", {}, about)),
      clear,
      el(
        "div",
        { class: "choices", role: "radiogroup", "aria-label": nameOf(venue) },
        radios.map((radio, at) => el("label", {}, radio, SCALE[at])),
      ),
    );
  }
}
