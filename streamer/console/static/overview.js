// The first page: what awaits review, the vital signs, and the class tree.

import { api } from "./api.js";
import { accuracyChart, bar } from "./charts.js";
import { undoLine } from "./curation.js";
import { h } from "./dom.js";
import { ago, count, percent, plural } from "./format.js";
import {
  badge,
  card,
  classLink,
  empty,
  eventList,
  heading,
  hint,
  moment,
  numberCell,
  table,
  tile,
  words,
} from "./widgets.js";

const REVIEW_CARDS = 3;
const MAX_ROWS = 300;
const RECENT_EVENTS = 5;

export function overviewPage(app) {
  let filter = "";

  async function load() {
    const [view, events] = await Promise.all([api("view"), api("events")]);
    const newest = view.figures.awaiting_review.slice(-REVIEW_CARDS).reverse();
    const details = await Promise.all(newest.map((branch) => api(`classes/${branch.class_id}`)));
    return { view, events, details };
  }

  function setFilter(event) {
    filter = event.target.value.trim().toLowerCase();
    app.draw();
  }

  const render = ({ view, events, details, status }) => [
    review(view.figures.awaiting_review.length, details),
    vitals(view, status),
    h(
      "div.columns",
      h(
        "section.card",
        h(
          "div.spread",
          h("h2", "Class tree"),
          h("input", {
            type: "search",
            placeholder: "Filter (press /)",
            "aria-label": "Filter classes",
            oninput: setFilter,
          }),
        ),
        tree(view.classes, filter),
      ),
      h(
        "div.stack",
        card("Accuracy", accuracyChart(view.periods)),
        card("Recent events", eventList(events.slice(0, RECENT_EVENTS)), undoLine(app, view)),
      ),
    ),
  ];

  return { title: "Classes", load, render };
}

function review(waiting, details) {
  const title = waiting
    ? `${plural(waiting, "new class awaits", "new classes await")} review`
    : "Nothing awaits review";
  const branch = ({ row, description }) =>
    h(
      "article.card.attention",
      h(
        "div.spread",
        h("h2", h("bdi", row.label)),
        h(
          "a.button.primary",
          { href: `#/classes/${row.class_id}`, "aria-label": `Review ${row.label}` },
          "Review",
        ),
      ),
      hint(
        "Found ",
        moment(row.discovered_time),
        ` · ${plural(row.predicted, "record")} · ${percent(row.traffic)} of recent traffic`,
      ),
      words(description.top_words?.slice(0, 8) ?? []),
    );
  return h(
    waiting ? "section.stack" : "section.title",
    heading(title),
    waiting
      ? h("div.grid", details.map(branch))
      : hint("When records arrive that fit no class, their new branch appears here."),
    waiting > details.length &&
      hint(`These are the latest ${details.length}. Filter the tree by “new” for the rest.`),
  );
}

function vitals({ figures, classes }, status) {
  const lags = Object.values(status.lag);
  const saved = status.checkpoint_time
    ? `checkpoint ${ago(status.checkpoint_time)}`
    : "no checkpoint yet";
  return h(
    "div.tiles",
    tile("Records", count(figures.records), saved),
    tile(
      "Accuracy",
      percent(figures.accuracy.leaf),
      figures.scored ? `on the latest ${plural(figures.scored, "label")}` : "no labels yet",
    ),
    tile(
      "Classes",
      count(classes.filter((row) => row.status !== "dismissed").length),
      `${count(figures.branches_added)} discovered`,
    ),
    tile("Rejected", count(status.counts.rejected), "since the daemon started"),
    lags.length > 0 &&
      tile(
        "Lag",
        count(lags.reduce((a, b) => a + b)),
        `records in ${plural(lags.length, "partition")}`,
      ),
  );
}

/** Each class with its depth, and with its descendants' counts added to its own. */
function withTotals(classes) {
  const rows = new Map();
  for (const row of classes)
    rows.set(row.class_id, { ...row, depth: (rows.get(row.parent_id)?.depth ?? -1) + 1 });
  for (const row of [...rows.values()].reverse()) {
    const parent = rows.get(row.parent_id);
    if (!parent) continue;
    parent.inner = true;
    for (const key of ["predicted", "labelled", "traffic"]) parent[key] += row[key];
  }
  return [...rows.values()];
}

function tree(classes, filter) {
  if (!classes.length) {
    return empty(
      "The tree is empty",
      'Send records with a label, such as "billing/refund". Without labels, groups form once enough records have arrived.',
    );
  }
  const all = withTotals(classes);
  const matching = all.filter(
    (row) => row.status === filter || row.label.toLowerCase().includes(filter),
  );
  if (!matching.length)
    return empty("No class matches", "Filter by part of a label, or by a status such as “new”.");
  const busiest = Math.max(...all.map((row) => row.traffic)) || 1;
  const line = (row) =>
    h(
      `tr.${row.status}${row.inner ? ".inner" : ""}`,
      h(
        "td.name",
        !filter && Array.from({ length: row.depth }, () => h("span.indent")),
        classLink(row.class_id, filter ? row.label : row.name),
        badge(row.status),
      ),
      h("td.share", bar(row.traffic / busiest), h("span", percent(row.traffic))),
      numberCell(count(row.predicted)),
      numberCell(count(row.labelled)),
      numberCell(percent(row.accuracy)),
    );
  return [
    table(
      ["Class", "Recent traffic", "Records#", "Labels#", "Accuracy#"],
      matching.slice(0, MAX_ROWS).map(line),
    ),
    matching.length > MAX_ROWS &&
      hint(`Showing ${MAX_ROWS} of ${count(matching.length)} classes. Filter to find the rest.`),
  ];
}
