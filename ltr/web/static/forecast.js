// A venue's expected visitors through the day, as 24 bars.

import { el, svg } from "./dom.js";

const HEIGHT = 30;
const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;
const amount = (visitors) =>
  visitors < 10 ? visitors.toFixed(1) : Math.round(visitors).toLocaleString("en");

/** The bar of `hour` stands out. Each chart has its own scale, which the caption gives. */
export function forecastChart(visitors, hour) {
  const peak = Math.max(...visitors);
  if (peak < 0.05)
    return el("p", { class: "hint" }, "Hardly any visits are forecast for this day.");
  const bars = visitors.map((value, at) => {
    const height = Math.max((HEIGHT * value) / peak, 1);
    const shape = { x: 12 * at, y: HEIGHT - height, width: 10, height, rx: 1.5 };
    return svg(
      "rect",
      { ...shape, class: at === hour && "now" },
      svg("title", {}, `${clock(at)}: ${amount(value)}`),
    );
  });
  const ticks = [0, 6, 12, 18].map((at) => svg("text", { x: 12 * at, y: HEIGHT + 11 }, clock(at)));
  const caption =
    `${amount(visitors[hour])} visitors at ${clock(hour)}; ` +
    `peak at ${clock(visitors.indexOf(peak))}`;
  return el(
    "figure",
    { class: "forecast" },
    svg("svg", { viewBox: `0 0 288 ${HEIGHT + 13}`, "aria-hidden": "true" }, bars, ticks),
    el("figcaption", {}, "Forecast: ", caption),
  );
}
