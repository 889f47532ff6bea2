// The first page: what awaits review, the vital signs, and the class tree.

import { api } from "./api.js";
import { accuracyChart } from "./charts.js";
import { undoLine } from "./curation.js";
import { h } from "./dom.js";
import { ago, count, percent, plural } from "./format.js";
import { treeCard } from "./tree.js";
import { card, classLink, eventList, heading, hint, moment, tile, words } from "./widgets.js";

const REVIEW_CARDS = 3;
const REVIEW_LINKS = 30;
const RECENT_EVENTS = 5;

export function overviewPage(app) {
  const tree = treeCard(app);

  async function load() {
    const [view, events] = await Promise.all([api("view"), api("events")]);
    const newest = view.figures.awaiting_review.slice(-REVIEW_CARDS).reverse();
    const details = await Promise.all(newest.map((branch) => api(`classes/${branch.class_id}`)));
    return { view, events, details };
  }

  const render = ({ view, events, details, status }) => [
    review(view.figures.awaiting_review, details),
    vitals(view, status),
    h(
      "div.columns",
      tree(view.classes),
      h(
        "div.stack",
        card("Accuracy", accuracyChart(view.periods)),
        card("Recent events", eventList(events.slice(0, RECENT_EVENTS)), undoLine(app, view)),
      ),
    ),
  ];

  return { title: "Classes", load, render };
}

function review(branches, details) {
  const waiting = branches.length;
  const earlier = branches.slice(0, -REVIEW_CARDS).reverse();
  const title = waiting
    ? `${plural(waiting, "new class awaits", "new classes await")} review`
    : "Nothing awaits review";
  const branch = ({ row, description }) =>
    h(
      "article.card.attention",
      { id: `review-${row.class_id}` },
      h(
        "div.spread",
        h("h2", h("bdi", row.label.slice(0, -row.name.length), h("span.whole", row.name))),
        h(
          "a.button.primary",
          { href: `#/classes/${row.class_id}`, "aria-label": `Review ${row.label}` },
          "Review",
        ),
      ),
      hint(
        "Found ",
        moment(row.discovered_time),
        ` · ${plural(row.predicted, "record")} · ${percent(row.traffic)} of traffic`,
      ),
      words(description.top_words?.slice(0, 8) ?? []),
    );
  return h(
    waiting ? "section.stack" : "section.title",
    heading(title),
    waiting
      ? h("div.grid", details.map(branch))
      : hint("When records arrive that fit no class, their new branch appears here."),
    earlier.length > 0 &&
      h(
        "div.new.earlier",
        hint("Earlier:"),
        words(earlier.slice(0, REVIEW_LINKS).map((one) => classLink(one.class_id, one.label))),
      ),
    earlier.length > REVIEW_LINKS && hint("The tree below shows the rest."),
  );
}

function vitals({ figures, classes }, status) {
  const lags = Object.values(status.lag);
  const saved = status.checkpoint_time
    ? `checkpoint ${ago(status.checkpoint_time)}`
    : "no checkpoint yet";
  return h(
    "div.tiles",
    tile(status.role === "learner" ? "Records sampled" : "Records", count(figures.records), saved),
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
