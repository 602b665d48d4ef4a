// Calls to the server, the token that they may need, and the showing of what went wrong.

import { $, button, el, fill } from "./dom.js";

// Secrets travel in the address's fragment, which browsers send to no server, and leave it at once.
const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
const hasSecret = () => /^#(.*&)?(token|key)=/.test(location.hash);
if (hasSecret()) history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => hasSecret() && location.reload());
if (given.has("token")) localStorage.setItem("token", given.get("token"));
export const givenKey = given.get("key");

export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, { body, key } = {}) {
  const token = localStorage.getItem("token");
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...(token && { authorization: `Bearer ${encodeURI(token)}` }),
    ...(key && { "x-participant": encodeURI(key) }),
  };
  const reply = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => {
      throw new Refusal("the server does not answer; try again when it is back");
    },
  );
  if (reply.status === 401) {
    await askForToken(Boolean(token));
    return call(method, path, { body, key });
  }
  const isJson = reply.headers.get("content-type")?.includes("json");
  if (reply.ok) return isJson ? reply.json() : reply.blob();
  throw new Refusal(isJson ? (await reply.json()).detail : `error ${reply.status}`, reply.status);
}

export function get(path, query = {}) {
  const known = Object.entries(query).filter(([, value]) => value != null);
  return call("GET", known.length ? `${path}?${new URLSearchParams(known)}` : path);
}

let asking = null;

function askForToken(wasWrong) {
  return (asking ??= new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, autocomplete: "off" });
    const onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem("token", input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
    const form = el(
      "form",
      { onsubmit },
      el("h1", {}, wasWrong ? "That token is not right" : "This server needs a token"),
      el("label", {}, "Token, from whoever runs it", input),
      el("button", { class: "primary" }, "Enter"),
    );
    const dialog = el("dialog", { onclose: () => dialog.isConnected && dialog.showModal() }, form);
    document.body.append(dialog);
    dialog.showModal();
  }));
}

export function complain(message) {
  const box = $("#problem");
  box.hidden = !message;
  if (!message) return;
  const sentence = message[0].toUpperCase() + message.slice(1) + ".";
  fill(
    box,
    sentence,
    button("×", () => complain(null), { "aria-label": "Dismiss" }),
  );
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault();
  complain(event.reason.message);
});

/** What is being served. It also fills in the header and the credits, and shows the page. */
export async function openCollection() {
  const collection = await get("collection");
  const size = `${collection.venues.toLocaleString("en")} venues`;
  fill($("#collection"), el("b", {}, collection.name), el("span", {}, size));
  collection.placed = collection.cities.some((city) => city.lat != null);
  fill($("#credits"), !collection.placed && collection.credits.join(" "));
  $("main").classList.toggle("mapless", !collection.placed);
  $("main").hidden = false;
  return collection;
}
