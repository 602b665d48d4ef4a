// Calls to the server, and the secrets that they may need.

import { untilAnswered } from "./connection.js";
import { $, el, fill } from "./dom.js";
import { Refusal, complain } from "./problem.js";

const BAD_GATEWAY = 502;
const NOT_ORGANISER = {
  "wrong secret": "that is not the organiser's secret; it must be the server's LTR_ORGANISER_TOKEN",
  "no secret set": "this server has no organiser's secret; restart it with LTR_ORGANISER_TOKEN set",
};

// Secrets travel in the address's fragment, which browsers send to no server, and leave it at once.
// A participant's key is this tab's; the tokens are the browser's.
const SECRETS = { token: localStorage, organiser: localStorage, key: sessionStorage };
const isSecret = (part) => Object.hasOwn(SECRETS, part.split("=")[0]);
const parts = () => location.hash.slice(1).split("&");
const given = new URLSearchParams(parts().filter(isSecret).join("&").replaceAll("+", "%2B"));
for (const [name, value] of given) SECRETS[name].setItem(name, value);
if (given.size) {
  const rest = parts().filter((part) => !isSecret(part));
  history.replaceState(null, "", location.pathname + (rest.length ? `#${rest.join("&")}` : ""));
}
addEventListener("popstate", (event) => {
  if (!parts().some(isSecret)) return;
  event.stopImmediatePropagation();
  location.reload();
});
export const givenKey = given.get("key");

/** An address that lets a participant carry on anywhere, with the server's token if it has one. */
export function ownLink(key) {
  const token = localStorage.getItem("token");
  const secrets = new URLSearchParams({ ...(token && { token }), key });
  return `${location.origin}${location.pathname}#${secrets}`;
}

/**
 * The server's answer, however long it is away. A call's options:
 * - `body` is sent as JSON. If it is a function, each try sends what it then gives.
 * - `key` is a participant's, and `query` goes into the address.
 * - `patience` is the milliseconds after which a try counts as lost.
 * - `once` gives up at the first loss, for work that is too heavy to repeat unasked.
 */
export async function call(method, path, options = {}) {
  const attempt = () => exchange(method, path, options);
  const answer = await (options.once ? attempt() : untilAnswered(attempt));
  if (!answer) throw new Refusal("that did not get through; try again");
  const { status, content, token } = answer;
  if (status === 401) {
    // Another call, or another tab, may have got the right token meanwhile.
    if (token === localStorage.getItem("token")) await askForToken(Boolean(token));
    return call(method, path, options);
  }
  if (status >= 400) throw new Refusal(content.detail ?? `error ${status}`, status);
  return content;
}

/** One try. Null if the reply was lost or cut short, is a proxy's own, or says to come back. */
async function exchange(method, path, { body, key, query = {}, patience }) {
  const [token, organiser] = ["token", "organiser"].map((name) => localStorage.getItem(name));
  const known = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const request = new Request(`api/${path}${known.size ? `?${known}` : ""}`, {
    method,
    headers: {
      ...(body && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${encodeURI(token)}` }),
      ...(organiser && { "x-organiser": encodeURI(organiser) }),
      ...(key && { "x-participant": encodeURI(key) }),
    },
    body: JSON.stringify(typeof body === "function" ? body() : body),
    keepalive: document.hidden && method === "PUT", // the page may be closing
    signal: patience && AbortSignal.timeout(patience),
  });
  try {
    const reply = await fetch(request);
    const isJson = reply.status !== 204 && reply.headers.get("content-type")?.includes("json");
    if (reply.headers.has("retry-after") || (reply.status >= BAD_GATEWAY && !isJson)) return null;
    return { status: reply.status, content: await (isJson ? reply.json() : reply.blob()), token };
  } catch {
    return null;
  }
}

export const get = (path, query) => call("GET", path, { query });

let asking = null;

function askForToken(wasWrong) {
  return (asking ??= new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, autocomplete: "off" });
    const onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem("token", input.value.trim());
      dispatchEvent(new StorageEvent("storage", { key: "token" })); // as the other tabs are told
      dialog.remove();
      asking = null;
      resolve();
    };
    const form = el(
      "form",
      { onsubmit },
      el("h1", {}, wasWrong ? "That token is wrong, or has changed" : "This server needs a token"),
      el("label", {}, "Token, from whoever runs it", input),
      el("button", { class: "primary" }, "Enter"),
    );
    const dialog = el("dialog", { onclose: () => dialog.isConnected && dialog.showModal() }, form);
    document.body.append(dialog);
    dialog.showModal();
  }));
}

/** What is being served, and whether this is its organiser. A secret that fails is told of. */
export async function overview() {
  const collection = await get("collection");
  const cause = NOT_ORGANISER[collection.not_organiser];
  if (cause && localStorage.getItem("organiser")) {
    localStorage.removeItem("organiser"); // every call with it would count as a guess
    complain(cause);
  }
  return collection;
}

/** The overview. It also fills in the header and the credits, and shows the page. */
export async function openCollection() {
  const collection = await overview();
  const size = `${collection.venues.toLocaleString("en")} venues`;
  fill($("#collection"), el("b", {}, collection.name), el("span", {}, size));
  collection.placed = collection.cities.some((city) => city.lat != null);
  fill($("#credits"), !collection.placed && collection.credits.join(" "));
  $("main").classList.toggle("mapless", !collection.placed);
  $("main").hidden = false;
  return collection;
}
