// Shows one request of the report at a time. The address names it, as #request=216.
// Every text of the data goes into the page as text, never as markup.
(async () => {
  const byId = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(byId("cases").textContent), (c) => c.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(unpacked).json();
  const places = new Map(data.cases.map((each, at) => [each.id, at]));
  // The requests with nothing relevant come first, and then the others from the worst up.
  const worst = data.cases.filter((each) => !each.relevant).length;
  const form = byId("lookup");
  const field = form.elements.request;
  let current = 0;

  function make(name, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes);
    element.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return element;
  }

  const size = (number) => (number < 10 ? number.toPrecision(2) : number.toFixed());
  const signed = (number) => (number < 0 ? "−" : "+") + size(Math.abs(number));
  const count = (number) => number.toLocaleString("en");
  const some = (shown, total) => `(${shown < total ? `${shown} of ` : ""}${count(total)})`;
  const quoted = (word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const named = (at) => make("bdi", data.venues[at][0]);

  function described(at, notes) {
    const facts = [data.venues[at][1], ...[notes].flat().map((note) => make("span.fact", note))];
    return [named(at), " ", make("span.note", facts.filter(Boolean).map((fact, place) => [place > 0 && "\u00a0· ", fact]))];
  }

  function heading(request) {
    const [ours, theirs] = request.values.map((value) => value?.toFixed(2) ?? "none");
    const baseline = data.baseline ? `, and ${theirs} from the baseline, ${data.baseline}` : "";
    return [
      make("h3", "Request ", make("bdi", request.id)),
      request.context && make("p.context", make("bdi", request.context)),
      make("p", `${data.measure} is ${ours} from ${data.system}${baseline}.`),
    ];
  }

  function verdict(request) {
    const [tone, headline] = request.headline;
    const story = request.story.split(/\{(\d+)\}/).map((part, at) => (at % 2 ? named(part) : part));
    const gaps = request.gaps.map(([at, gap]) => make(
      "li", data.features[at][1], " (", make("code", data.features[at][0]), ` ${signed(gap)})`));
    return make(
      `div.verdict.${tone}`,
      make("p", make("b", headline), " ", story),
      gaps.length > 0 && [make("p", "What most lifted other venues above the right ones:"), make("ul", gaps)]);
  }

  function person(request) {
    const lists = [
      ...request.examples.map(([kind, total, venues]) => [kind, total, venues.map((each) => described(...each))]),
      ...request.titles.map(([kind, titles]) => [kind, titles.length, titles.map((title) => make("bdi", title))]),
    ];
    return lists.length > 0 && make("aside", lists.map(([kind, total, items]) => {
      const list = make("ul", items.map((item) => make("li", item)));
      list.tabIndex = 0;
      return make("div", make("h4", `${kind} ${some(items.length, total)}`), list);
    }));
  }

  function reason([at, value, part]) {
    const [name, meaning] = data.features[at];
    const chip = make(
      part > 0 ? "span.reason.up" : "span.reason.down",
      make("b", signed(part)), ` ${name} `, make("span.note", value === null ? "unknown" : `= ${value}`));
    chip.title = meaning;
    return chip;
  }

  function venue([at, rank, [tone, mark], notes, reasons]) {
    return make(
      "li",
      make("span.rank", rank || "–"),
      make("div", described(at, notes)),
      make(`span.mark.${tone}`, mark),
      make("div.reasons", reasons.map(reason)));
  }

  function ranking({ top, missed, allMissed }) {
    const [first, others] = data.headings;
    return make(
      "div.ranking",
      top.length > 0 && [make("h4", first), make("ol.top", top.map(venue))],
      missed.length > 0 && [
        make("h4", others, allMissed > 1 && ` ${some(missed.length, allMissed)}`),
        make("ol.others", missed.map(venue))]);
  }

  function glossary(request) {
    const reasons = [...request.top, ...request.missed].flatMap((row) => row.at(-1));
    const used = [...new Set(reasons.map(([at]) => at))].sort((a, b) => a - b);
    return make("ul.meanings", used.map((at) => make("li", make("code", data.features[at][0]), " ", data.features[at][1])));
  }

  function explaining(request) {
    if (data.command === "") return [];
    const command = data.command === null
      ? `ltr.explain(experiment, ${JSON.stringify(request.id)}, "a venue's name", system=${JSON.stringify(data.system)})`
      : `${data.command} --explain ${quoted(request.id)}`;
    const which = data.command === null ? "a venue's score" : "the first venue's score (or add --venue NAME)";
    return [make("p.note", `For all the features of ${which}:`), make("pre", command)];
  }

  function show(at) {
    const request = data.cases[(current = at)];
    field.value = request.id;
    form.elements.worse.disabled = at === 0;
    form.elements.better.disabled = at === data.cases.length - 1;
    form.elements.status.value = at < worst
      ? `${count(at + 1)} of ${count(worst)} ${data.unanswerable}`
      : `${count(at + 1 - worst)} of ${count(data.cases.length - worst)}, from the worst`;
    const columns = make("div.columns", ranking(request), person(request));
    const parts = [heading(request), verdict(request), columns, glossary(request), explaining(request)];
    byId("case").replaceChildren(...make("div", parts).children);
  }

  // The request that was on the page must not pass for the one that was asked for.
  function showNone(what) {
    form.elements.status.value = `No ${data.isSample ? "request of this sample" : "tested request"} has ${what}.`;
    byId("case").replaceChildren(make("p.note", "There is no such request to show."));
  }

  function go(at) {
    history.replaceState(null, "", `#request=${encodeURIComponent(data.cases[at].id)}`);
    show(at);
  }

  // Words without case or accents, each between spaces.
  const spaced = (text) => ` ${text.normalize("NFKD").replace(/\p{M}|['’]/gu, "").toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)?.join(" ") ?? ""} `;
  const shape = (id) => id.replace(/\d+/g, "0");
  let texts, sought;

  // The requests that have these words in their context; else in a venue's name; else among both.
  function having(text) {
    const venues = (each) => [...each.top, ...each.missed].map(([at]) => spaced(data.venues[at].join(" ")));
    texts ??= data.cases.map((each) => [spaced(each.context), ...venues(each)]);
    // A number must be whole, and a word may be a beginning. Some scripts have no spaces to go by.
    const pattern = (words) => (/^[a-z\d]/.test(words) ? " " : "") + words + (/\d$/.test(words) ? " " : "");
    const phrase = spaced(text).trim();
    // A number keeps to the word before it: alone, that of "venue 23" is also a time of day.
    const words = phrase.split(/ (?!\d)/).map(pattern);
    const inOneText = (own) => own.some((each) => each.includes(pattern(phrase)));
    const inAny = (own) => words.every((word) => own.some((each) => each.includes(word)));
    const ways = [(own) => inAny(own.slice(0, 1)), inOneText, inAny];
    const found = ways.map((fits) => [...texts.keys()].filter((at) => phrase && fits(texts[at])));
    return found.find((each) => each.length) ?? [];
  }

  function find(text) {
    if (places.has(text)) return go(places.get(text));
    if (/\d/.test(text) && data.cases.some((each) => shape(each.id) === shape(text))) {
      return showNone(`the id “${text}”`);
    }
    const found = having(text);
    if (!found.length) return showNone(`the id or the words “${text}”`);
    const next = text === sought ? (found.indexOf(current) + 1) % found.length : 0;
    sought = text;
    go(found[next]);
    field.value = text;
    const again = found.length > 1 ? "; Find gives the next" : "";
    form.elements.status.value = `${count(next + 1)} of ${count(found.length)} with these words${again}`;
  }

  function follow() {
    const id = new URLSearchParams(location.hash.slice(1)).get("request");
    if (id === null) return;
    if (places.has(id)) {
      show(places.get(id));
    } else {
      field.value = id;
      showNone(`the id “${id}”`);
    }
    form.closest("section").scrollIntoView();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    find(field.value.trim());
  });
  form.elements.worse.addEventListener("click", () => go(current - 1));
  form.elements.better.addEventListener("click", () => go(current + 1));
  addEventListener("hashchange", follow);
  // A link to the request that the address has already changes no hash.
  addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && follow());
  form.hidden = data.cases.length < 2;
  show(worst % data.cases.length);
  follow();
})();
