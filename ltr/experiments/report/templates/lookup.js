// Shows one request of the report at a time. The address names it, as #request=216.
// Every text of the data goes into the page as text, never as markup.
(async () => {
  const byId = (id) => document.getElementById(id);
  const bytes = Uint8Array.from(atob(byId("cases").textContent), (c) => c.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(unpacked).json();
  const places = new Map(data.cases.map((each, at) => [each.id, at]));
  const form = byId("lookup");
  const field = form.elements.request;
  let current = 0;

  function make(name, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes);
    element.append(...children.flat(2).filter((child) => child || child === 0));
    return element;
  }

  const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toPrecision(2);
  const count = (number) => number.toLocaleString("en");
  const quoted = (word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const separated = (items) => items.map((item, at) => [at ? " · " : "", item]);

  function heading(request) {
    const [ours, theirs] = request.values.map((value) => value?.toFixed(2) ?? "none");
    const baseline = data.baseline ? `, and ${theirs} from ${data.baseline}` : "";
    const relevant = request.relevant === 1 ? "1 venue is" : `${count(request.relevant)} venues are`;
    return [
      make("h3", "Request ", make("bdi", request.id)),
      request.context && make("p.context", make("bdi", request.context)),
      make("p", `${data.measure} is ${ours} from ${data.system}${baseline}. ${relevant} relevant.`),
    ];
  }

  function verdict(request) {
    const missed = request.ranking.filter((row) => row[4]);
    const unranked = missed.filter(([, rank]) => !rank).length;
    const gaps = request.gaps.map(([at, gap]) => [make("code", data.features[at][0]), ` ${signed(gap)}`]);
    return [
      gaps.length > 0 && make(
        "p.verdict", "Wrong venues beat the relevant ones below them mostly by ", separated(gaps).flat(2), "."),
      unranked > 0 && make(
        "p.verdict", `Of the missed venues below, ${unranked} never reached the ranking: `,
        "they were no candidates, or the system leaves them out."),
    ];
  }

  function person(request) {
    const lists = request.examples.map(([kind, total, venues]) => {
      const unit = kind.endsWith("iked") ? "rated " : "visits: ";
      const names = venues.map(([at, number]) => make(
        "li", make("bdi", data.venues[at][0]), " ",
        make("span.note", [data.venues[at][1], unit + number].filter(Boolean).join(" · "))));
      return [kind, total, names];
    });
    for (const [kind, titles] of request.titles) {
      lists.push([kind, titles.length, titles.map((title) => make("li", make("bdi", title)))]);
    }
    return lists.length > 0 && make("aside", lists.map(([kind, total, names]) => {
      const list = make("ul", names);
      list.tabIndex = 0;
      return make("div", make("h4", `${kind} (${names.length < total ? `${names.length} of ` : ""}${count(total)})`), list);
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

  function venue([at, rank, theirs, grade, , reasons]) {
    const [name, kinds] = data.venues[at];
    const baseline = data.baseline && (theirs ? `baseline's rank ${theirs}` : "not in the baseline");
    return make(
      "li",
      make("span.rank", rank || "–"),
      make("div", make("bdi", name), " ", make("span.note", [kinds, baseline].filter(Boolean).join(" · ")),
        make("div.reasons", reasons.map(reason))),
      make(grade >= data.level ? "span.grade.relevant" : "span.grade", grade ?? "?"));
  }

  function ranking(request) {
    const [top, missed] = [0, 1].map((flag) => request.ranking.filter((row) => row[4] === flag));
    const all = request.relevant - top.filter((row) => row[3] >= data.level).length;
    const some = missed.length < all ? `${missed.length} of ${count(all)}` : all;
    return make(
      "div.ranking",
      make("h4", "Ranked first, with each one's grade"), make("ol.top", top.map(venue)),
      missed.length > 0 && [make("h4", `Relevant, but missed (${some})`), make("ol.others", missed.map(venue))]);
  }

  function glossary(request) {
    const reasons = [...request.ranking.flatMap((row) => row[5]), ...request.gaps];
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
    form.elements.status.value = `${count(at + 1)} of ${count(data.cases.length)}, from the worst`;
    const columns = make("div.columns", ranking(request), person(request));
    const parts = [heading(request), verdict(request), columns, glossary(request), explaining(request)];
    byId("case").replaceChildren(...make("div", parts).children);
  }

  function go(at) {
    history.replaceState(null, "", `#request=${encodeURIComponent(data.cases[at].id)}`);
    show(at);
  }

  function find(text) {
    // An id, or else the next request whose context or listed venues have these words.
    const wanted = text.trim().toLowerCase();
    const has = (words) => words.toLowerCase().includes(wanted);
    const fits = (each) => has(each.context) || each.ranking.some(([at]) => has(data.venues[at][0]));
    const order = data.cases.map((_, step) => (current + 1 + step) % data.cases.length);
    const at = places.get(text.trim()) ?? order.find((next) => fits(data.cases[next]));
    if (at === undefined) {
      form.elements.status.value = `No tested request has the id or the words “${text}”.`;
    } else {
      go(at);
      field.value = text;
    }
  }

  function follow() {
    const id = new URLSearchParams(location.hash.slice(1)).get("request");
    if (id === null) return;
    if (places.has(id)) show(places.get(id));
    else form.elements.status.value = `No tested request has the id “${id}”.`;
    form.closest("section").scrollIntoView();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    find(field.value);
  });
  form.elements.worse.addEventListener("click", () => go(current - 1));
  form.elements.better.addEventListener("click", () => go(current + 1));
  addEventListener("hashchange", follow);
  // A link to the request that the address has already changes no hash.
  addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && follow());
  form.hidden = data.cases.length < 2;
  show(0);
  follow();
})();
