// What a request was understood to ask for, as chips that can be removed or turned round.

import { button, el, fill } from "./dom.js";

/** What stands before a value, for each field of an intent, in the order that they are shown. */
const FIELDS = {
  wanted: "",
  excluded: "no",
  unsure: "unsure:",
  needs: "needs",
  occasions: "occasion:",
  price: "price:",
  day: "",
  time: "at",
  near: "near",
  unused: "not used:",
};
const OTHER_PRICE = { cheap: "upmarket", moderate: "upmarket", upmarket: "cheap" };

export class IntentChips {
  onChange = null;

  /** The intent as the person has mended it, or null while their words stand as they were read. */
  value = null;

  #shown = {};

  /** `needs` are the names of the needs that the server knows. */
  constructor(list, needs) {
    this.list = list;
    this.needs = needs;
  }

  show(intent) {
    const buttons = () => [...this.list.querySelectorAll("button")];
    const focused = buttons().indexOf(document.activeElement);
    this.#shown = intent;
    fill(
      this.list,
      Object.keys(FIELDS).map((field) =>
        [intent[field] ?? []].flat().map((value) => this.#chip(field, value)),
      ),
    );
    if (focused >= 0) (buttons()[focused] ?? buttons().at(-1) ?? this.list).focus();
  }

  #chip(field, value) {
    const text = `${FIELDS[field]} ${value}`.trim();
    const action = (sign, label, to) =>
      button(sign, () => this.#move(field, value, to), { "aria-label": label, title: label });
    return el(
      "li",
      { class: field },
      el("span", {}, FIELDS[field] && el("i", {}, `${FIELDS[field]} `), el("bdi", {}, value)),
      this.#turns(field, value).map((turn) => action(...turn)),
      action("×", `Remove ${text}`),
    );
  }

  /** Each way to turn a part round: a sign, a label, and the field and value that it then has. */
  #turns(field, value) {
    const wanted = [this.needs.includes(value) ? "needs" : "wanted", value];
    const want = (sign) => [sign, `Ask for ${value}`, wanted];
    const refuse = (sign) => [sign, `Leave out ${value}`, ["excluded", value]];
    if (field === "price") {
      return [["⇄", `Make it ${OTHER_PRICE[value]}`, ["price", OTHER_PRICE[value]]]];
    }
    if (field === "wanted" || field === "needs") return [refuse("⇄")];
    if (field === "excluded") return [want("⇄")];
    return field === "unsure" || field === "unused" ? [want("+"), refuse("−")] : [];
  }

  #move(field, value, [to, given] = []) {
    const intent = { ...this.#shown };
    const isList = (name) => Array.isArray(intent[name]);
    intent[field] = isList(field) ? intent[field].filter((other) => other !== value) : null;
    if (to) intent[to] = isList(to) ? [...intent[to], given] : given;
    this.value = intent;
    this.show(intent);
    this.onChange?.();
  }
}
