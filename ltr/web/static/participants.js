// Who is judging. A tab has one participant, and a browser remembers all who have not left it.
// A new tab carries on as the one who joined or was chosen last, and offers the others.

import { call } from "./api.js";
import { $, button, el, fill } from "./dom.js";

const MOST = 12;

/** The browser's keys, the latest first. Some may be of another study at the same address. */
const remembered = () => localStorage.getItem("key")?.split(" ").filter(Boolean) ?? [];
const without = (key) => remembered().filter((other) => other !== key);
const store = (keys) => localStorage.setItem("key", keys.slice(0, MOST).join(" "));

/** Where a key's holder left off; null if the key is not of this study. */
export const standingOf = (key) =>
  call("GET", "participant", { key }).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

/** The key that this tab opens with, if any. The tab's own is "" once its participant has left. */
export async function openingKey() {
  const own = sessionStorage.getItem("key");
  if (own !== null) return own || null;
  for (const key of remembered()) if (await standingOf(key)) return key;
  return null;
}

/** Make a participant this tab's and, with `latest`, the one that new tabs open as. */
export function remember(key, { latest = false } = {}) {
  sessionStorage.setItem("key", key);
  if (latest) store([key, ...without(key)]);
  else if (!remembered().includes(key)) store([...remembered().slice(0, MOST - 1), key]);
}

/** Leave the tab to a new participant, and the browser with no way back but one's own link. */
export function leave(key) {
  store(without(key));
  sessionStorage.setItem("key", "");
  location.reload();
}

/** Where others use this browser too, say who is judging, and offer to carry on as one of them. */
export async function showOthers(key, own, beforeChange) {
  const keys = without(key);
  const standings = await Promise.all(keys.map(standingOf));
  const offers = keys.flatMap((other, at) => {
    const change = async () => {
      await beforeChange();
      remember(other, { latest: true });
      location.reload();
    };
    return standings[at] ? [[" ", button(nameOf(standings[at]), change, { class: "quiet" })]] : [];
  });
  const who = own ? ["Judging as ", el("b", {}, nameOf(own)), ". "] : "";
  fill($("#others"), offers.length > 0 && [who, "Switch to", offers]);
}

/** People do not know their numbers, but they know what they said that they like. */
const nameOf = ({ user_id: id, likes }) => (likes.length ? `${id} (${likes[0].slice(0, 20)})` : id);
