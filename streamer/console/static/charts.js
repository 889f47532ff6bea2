// Charts as plain SVG, drawn in a box of 100 by 100 that stretches to fit.

import { h } from "./dom.js";
import { clock, count, percent, plural } from "./format.js";
import { empty } from "./widgets.js";

const BOX = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
const SPARK_POINTS = 16;
const ENOUGH = 50; // labels or records behind a point, so that chance does not look like news

/** A horizontal bar for a share between 0 and 1. */
export function bar(share, kind = "plain") {
  const width = (100 * Math.min(1, share)).toFixed(1);
  return h(`svg.bar.${kind}`, BOX, { "aria-hidden": "true" }, h("rect", { width, height: 100 }));
}

export function sparkline(values) {
  const size = Math.ceil(values.length / SPARK_POINTS);
  const means = [];
  for (let i = 0; i < values.length; i += size) {
    const group = values.slice(i, i + size);
    means.push(group.reduce((a, b) => a + b) / group.length);
  }
  const top = Math.max(...means) || 1;
  const path = trace(means.map((mean) => (0.9 * mean) / top));
  return h("svg.spark", BOX, { "aria-hidden": "true" }, h("path.trace", { d: path }));
}

/** A period with few labels borrows those of the periods before it. */
function pooled(period, last, periods) {
  let [scored, right] = [0, 0];
  for (let i = last; period.scored && i >= 0 && scored < ENOUGH; i--) {
    scored += periods[i].scored;
    right += periods[i].scored * periods[i].accuracy;
  }
  return { ...period, scored, accuracy: scored ? right / scored : null };
}

export function accuracyChart(rawPeriods) {
  const periods = rawPeriods.map(pooled);
  const known = periods.map((period) => period.accuracy).filter((value) => value != null);
  if (!known.length)
    return empty("No accuracy yet", "It is measured on records that have a label.");
  const low = Math.min(0.8, Math.floor(5 * Math.min(...known)) / 5);
  const heights = periods.map(({ accuracy }) =>
    accuracy == null ? null : (accuracy - low) / (1 - low),
  );
  return chart({
    name: `Accuracy over time, lately ${percent(known.at(-1))}`,
    periods,
    range: [low, 1],
    marks: h("path.trace", { d: trace(heights) }),
    describe: ({ accuracy, scored }) => `${percent(accuracy)} of ${plural(scored, "label")}`,
  });
}

export function arrivalsChart(periods, arrivals) {
  if (!arrivals.some(Boolean)) return empty("No arrivals yet", "No record has been routed here.");
  const least = Math.min(ENOUGH, periods[0].records); // the last period may have barely begun
  const shares = arrivals.map((records, i) => records / Math.max(periods[i].records, least));
  const top = Math.ceil(50 * Math.max(...shares)) / 50;
  const step = 100 / shares.length;
  const column = (share, i) => {
    const height = (100 * share) / top;
    return h("rect.column", { x: (i + 0.1) * step, width: 0.8 * step, y: 100 - height, height });
  };
  return chart({
    name: `Share of records over time, lately ${percent(shares.at(-1))}`,
    periods,
    range: [0, top],
    marks: shares.map(column),
    describe: (period, i) => `${count(arrivals[i])} of ${plural(period.records, "record")}`,
  });
}

function chart({ name, periods, range: [low, high], marks, describe }) {
  const step = 100 / periods.length;
  const tip = (period, i) =>
    h(
      "rect.tip",
      { x: i * step, width: step, height: 100 },
      h("title", `${clock(period.time)}: ${describe(period, i)}`),
    );
  const place = (period) => h("span", `${clock(period.time)} · record ${count(period.end)}`);
  return h(
    "figure.chart",
    h(
      "div.scale",
      [high, (low + high) / 2, low].map((value) => h("span", `${Math.round(100 * value)}%`)),
    ),
    h(
      "svg",
      BOX,
      { role: "img", "aria-label": name },
      [0, 50, 100].map((y) => h("line", { x2: 100, y1: y, y2: y })),
      marks,
      periods.map(tip),
    ),
    h("figcaption", place(periods[0]), place(periods.at(-1))),
  );
}

/** A path through heights between 0 and 1. Nulls are passed over. */
function trace(heights) {
  const point = (height, i) =>
    `${((100 * (i + 0.5)) / heights.length).toFixed(1)} ${(100 - 100 * height).toFixed(1)}`;
  const points = heights.flatMap((height, i) => (height == null ? [] : point(height, i)));
  return `M${points.join("L")}h0`;
}
