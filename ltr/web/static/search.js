// A box that finds a venue by its name: an ARIA combobox.

import { get } from "./api.js";
import { debounce, distanceText, dotted, el, fill, nameOf } from "./dom.js";

let boxes = 0;

/** The name by which a venue was found, if that is not its own; or else its English one. */
const otherName = (venue, typed) =>
  nameOf(venue).toLowerCase().includes(typed.trim().toLowerCase())
    ? venue.english_name
    : venue.other_names[0];

/** What tells the branches of a chain apart. */
const whereabouts = ({ address, city, distance_km: km }) =>
  dotted(address ?? city, km != null && `${distanceText(km)} away`);

/** Venues near `place`, a PlaceForm, come first; `chosen` is called with a venue. */
export function searchBox(label, placeholder, place, chosen) {
  const id = `search-${++boxes}`;
  const list = el("ul", { id, role: "listbox", "aria-label": "Venues", hidden: true });
  let venues = [];
  let active = 0;
  let shownFor = "";

  function show(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    input.setAttribute("aria-activedescendant", open && venues.length ? `${id}-${active}` : "");
    const options = venues.map((venue, at) =>
      el(
        "li",
        {
          id: `${id}-${at}`,
          role: "option",
          "aria-selected": String(at === active),
          onclick: () => take(venue),
        },
        el("bdi", {}, nameOf(venue)),
        el("small", {}, dotted(otherName(venue, input.value), venue.kinds[0])),
        el("small", {}, whereabouts(venue)),
      ),
    );
    fill(list, options.length ? options : el("li", { class: "hint" }, "No venue has that name."));
  }

  async function find() {
    const q = input.value;
    const found = q.trim() ? await get("venues", { q, city: place.city.name, ...place.point }) : [];
    if (q !== input.value) return false;
    [venues, active, shownFor] = [found, 0, q];
    show(Boolean(q.trim()) && document.activeElement === input);
    return true;
  }

  function take(venue) {
    input.value = shownFor = "";
    venues = [];
    show(false);
    chosen(venue);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") show(false);
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    // Enter may come before the answer for the last letters typed.
    const stale = shownFor !== input.value || list.hidden;
    if ((stale && !(await find())) || !venues.length) return;
    if (!step) return take(venues[active]);
    if (!stale) active = (active + step + venues.length) % venues.length;
    show(true);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  const input = el("input", {
    role: "combobox",
    "aria-controls": id,
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    autocomplete: "off",
    maxlength: 200,
    placeholder,
    oninput: debounce(() => (list.hidden || shownFor !== input.value) && find(), 120),
    onfocus: find,
    onclick: () => list.hidden && find(),
    onblur: () => show(false),
    onkeydown,
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  return el("div", { class: "search" }, el("label", {}, label, input), list);
}
