// A question in the address's fragment, so that it can be shared and Back returns to the last one.
// Browsers send the fragment to no server.

const LISTS = { likes: "like", dislikes: "dislike", categories: "category" };
const TEXTS = "city time query system group trip_type duration season user_id".split(" ");

const withoutBlanks = (_, value) => (value === null || value.length === 0 ? undefined : value);

/** `#at=60.17,24.94&time=2026-05-02T19:00&like=Sushi&rate=ID:4` */
export function fragmentOf(question) {
  const pairs = [
    ["at", question.lat != null && `${question.lat},${question.lon}`],
    ...TEXTS.map((name) => [name, question[name]]),
    ["intent", question.intent && JSON.stringify(question.intent, withoutBlanks)],
    ...Object.entries(LISTS).flatMap(([list, name]) => question[list].map((one) => [name, one])),
    ...Object.entries(question.ratings).map(([id, rating]) => ["rate", `${id}:${rating}`]),
  ];
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return `#${text.replaceAll("%2C", ",").replaceAll("%3A", ":")}`;
}

/** The reverse. Whatever is malformed is left out. */
export function questionOf(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const ratings = given.getAll("rate").map((text) => /^(.+):([0-4])$/s.exec(text));
  return {
    ...parsePoint(given.get("at") ?? ""),
    ...Object.fromEntries(TEXTS.map((name) => [name, given.get(name)])),
    ...Object.fromEntries(Object.entries(LISTS).map(([list, name]) => [list, given.getAll(name)])),
    intent: parseObject(given.get("intent")),
    ratings: Object.fromEntries(ratings.filter(Boolean).map(([, id, n]) => [id, Number(n)])),
  };
}

function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

/** `{lat, lon}` of two numbers in degrees, or else null. */
export function parsePoint(text) {
  const found = /^\s*([-+]?\d+(?:\.\d+)?)\s*[,; ]\s*([-+]?\d+(?:\.\d+)?)\s*$/.exec(text);
  const [, lat, lon] = (found ?? []).map(Number);
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : null;
}
