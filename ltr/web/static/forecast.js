// How busy a venue will be through the day, as 24 bars.
// They are shares of the day's peak: check-ins are a sample of the visitors, and may be totals over
// years, so the forecast's own numbers are no head count.

import { el, svg } from "./dom.js";

const HEIGHT = 30;
const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;

/** The bar of `hour` stands out. */
export function forecastChart(forecast, hour) {
  const peak = Math.max(...forecast);
  if (peak <= 0) return el("p", { class: "hint" }, "No visits are forecast for this day.");
  const share = (at) => `${Math.round((100 * forecast[at]) / peak)}%`;
  const bars = forecast.map((value, at) => {
    const height = Math.max((HEIGHT * value) / peak, 1);
    const shape = { x: 12 * at, y: HEIGHT - height, width: 10, height, rx: 1.5 };
    return svg(
      "rect",
      { ...shape, class: at === hour && "now" },
      svg("title", {}, `${clock(at)}: ${share(at)} of the peak`),
    );
  });
  const ticks = [0, 6, 12, 18].map((at) => svg("text", { x: 12 * at, y: HEIGHT + 11 }, clock(at)));
  const caption =
    forecast[hour] === peak
      ? "the day's peak"
      : `${share(hour)} of the ${clock(forecast.indexOf(peak))} peak`;
  return el(
    "figure",
    { class: "forecast" },
    svg("svg", { viewBox: `0 0 288 ${HEIGHT + 13}`, "aria-hidden": "true" }, bars, ticks),
    el("figcaption", {}, `Forecast for ${clock(hour)}: ${caption}`),
  );
}
