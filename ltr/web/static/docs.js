// The API page: the server's OpenAPI description, for people to read and try.

import { call, get } from "./api.js";
import { $, button, el, fill, table } from "./dom.js";

/** Text in which `backticks` mark code. */
const prose = (text = "") =>
  text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    const onclick = () => (document.getElementById(name).open = true);
    return [el("a", { href: `#${name}`, onclick }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((one, at) => [at ? " or " : "", ...typeOf(one)]);
  if (schema.enum) return [schema.enum.map((value) => JSON.stringify(value)).join(", ")];
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  if (schema.additionalProperties?.type) return ["map to ", ...typeOf(schema.additionalProperties)];
  const range =
    "minimum" in schema && "maximum" in schema ? ` ${schema.minimum} to ${schema.maximum}` : "";
  return [(schema.format ?? schema.type ?? "any") + range];
}

function fieldRow(name, schema, required, description) {
  const usual = schema.default != null && ` Default: ${JSON.stringify(schema.default)}.`;
  return [
    [el("code", {}, name), required && el("small", {}, "required")],
    typeOf(schema),
    [...prose(description), usual],
  ];
}

function operation(path, method, about) {
  const json = (part) => part?.content?.["application/json"]?.schema;
  const [status, reply] = Object.entries(about.responses)[0];
  const rows = (about.parameters ?? []).map((p) =>
    fieldRow(p.name, p.schema, p.required, `In the ${p.in}. ${p.description ?? ""}`),
  );
  return el(
    "details",
    {},
    el(
      "summary",
      {},
      el("b", { class: "method" }, method.toUpperCase()),
      el("code", {}, path),
      el("span", {}, prose(about.description)),
    ),
    rows.length > 0 && table(["Parameter", "Type", "Meaning"], rows),
    el(
      "p",
      {},
      about.requestBody && ["Takes ", ...typeOf(json(about.requestBody)), ". "],
      `Gives ${status}`,
      json(reply) && [" and ", ...typeOf(json(reply))],
      ".",
    ),
    path in EXAMPLES && trial(path),
  );
}

const EXAMPLES = {
  "/api/suggestions": ({ lat, lon, name }) => ({
    ...(lat == null ? { city: name } : { lat, lon }),
    time: "2027-05-01T19:00",
    likes: ["Art museums"],
    count: 2,
  }),
  "/api/trec-2015": ({ lat, lon, name }) => ({
    id: 1,
    body: { location: { name, lat, lng: lon }, person: { preferences: [] }, season: "Summer" },
  }),
};

function trial(path) {
  const body = el("textarea", { rows: 10, spellcheck: "false", "aria-label": "Request" });
  const reply = el("pre", { tabindex: 0, "aria-label": "Reply" });
  const send = async () => {
    const answer = await call("POST", path.replace("/api/", ""), { body: JSON.parse(body.value) });
    reply.textContent = JSON.stringify(answer, null, 2);
  };
  const box = el("div", { class: "trial" });
  const open = async () => {
    body.value = JSON.stringify(EXAMPLES[path]((await get("collection")).cities[0]), null, 2);
    fill(box, body, button("Send", send, { class: "primary" }), reply);
    body.focus();
  };
  return fill(box, button("Try it", open));
}

function message(name, { description, properties, required = [] }) {
  const rows = Object.entries(properties).map(([field, s]) =>
    fieldRow(field, s, required.includes(field), s.description),
  );
  return el(
    "details",
    { id: name },
    el("summary", {}, el("code", {}, name), el("span", {}, prose(description))),
    table(["Field", "Type", "Meaning"], rows),
  );
}

async function start() {
  const { paths, components } = await (await fetch("openapi.json")).json();
  const groups = {};
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, about] of Object.entries(methods))
      (groups[about.tags[0]] ??= []).push(operation(path, method, about));
  }
  fill(
    $("#operations"),
    Object.entries(groups).map(([tag, nodes]) => [el("h2", {}, tag), ...nodes]),
  );
  fill(
    $("#schemas"),
    Object.entries(components.schemas).map((entry) => message(...entry)),
  );
}

start();
