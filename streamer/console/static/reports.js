// The pages that only report: accuracy, topics and activity.

import { api } from "./api.js";
import { accuracyChart, bar, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { count, percent, plural } from "./format.js";
import {
  card,
  classLink,
  confusionTable,
  empty,
  eventList,
  heading,
  hint,
  moment,
  numberCell,
  table,
  tile,
} from "./widgets.js";

const MAX_ROWS = 100;

const title = (name, about) => h("section.title", heading(name), hint(about));

export const accuracyPage = () => ({
  title: "Accuracy",
  load: async () => ({ view: await api("view") }),
  render: ({ view }) => [
    title(
      "Accuracy",
      "Each labelled record is predicted first and learned afterwards, so these figures are for unseen records.",
    ),
    view.figures.scored
      ? accuracy(view)
      : h(
          "div.card",
          empty(
            "No label has been scored yet",
            'Give some records a "label", or send one later as {"id": "t1", "label": "billing/refund"}.',
          ),
        ),
  ],
});

function accuracy({ figures, periods, classes, confusions }) {
  const { leaf, ...levels } = figures.accuracy;
  const scored = classes
    .filter((row) => row.scored)
    .sort((a, b) => a.accuracy - b.accuracy || b.scored - a.scored);
  const upperLevels = Object.entries(levels).slice(0, -1); // the deepest is the whole label
  const line = (row) =>
    h(
      "tr",
      h("td", classLink(row.class_id, row.label)),
      h("td.share", bar(row.accuracy), h("span", percent(row.accuracy))),
      numberCell(count(row.scored)),
    );
  return [
    h(
      "div.tiles",
      tile("Whole label", percent(leaf), `on the latest ${plural(figures.scored, "label")}`),
      upperLevels.map(([level, value]) =>
        tile(
          `Level ${level}`,
          percent(value),
          level === "1" ? "the first name is right" : `the first ${level} names are right`,
        ),
      ),
      tile(
        "Late labels",
        count(figures.late_labels),
        `${count(figures.unmatched_labels)} more found no record`,
      ),
    ),
    card("Over time", accuracyChart(periods)),
    h(
      "div.columns.even",
      card(
        "By class, the weakest first",
        hint("These reach further back than the figures above."),
        table(["Class", "Accuracy", "Recent labels#"], scored.slice(0, MAX_ROWS).map(line)),
        scored.length > MAX_ROWS &&
          hint(`Showing ${MAX_ROWS} of ${count(scored.length)}. The class tree has the rest.`),
      ),
      card(
        "Most confused pairs",
        confusions.length
          ? confusionTable(confusions)
          : empty("No confusion", "No recent label was predicted as another class."),
      ),
    ),
  ];
}

export const topicsPage = () => ({
  title: "Topics",
  load: async () => ({ all: await api("topics") }),
  render({ all }) {
    const topics = all.filter((topic) => topic.words.length).slice(0, MAX_ROWS);
    const line = (topic) =>
      h(
        "tr",
        numberCell(topic.topic),
        h("td.share", bar(topic.share / topics[0].share), h("span", percent(topic.share))),
        h("td", sparkline(topic.trend)),
        h(
          "td.topic",
          topic.words.map((word) => [h("bdi", word), " "]),
        ),
      );
    return [
      title(
        "Topics",
        "Words that occur together, learned without labels. The largest topics come first.",
      ),
      h(
        "div.card",
        topics.length
          ? table(["Topic#", "Share", "Trend", "Words"], topics.map(line))
          : empty("No topics yet", "They form once a few hundred records have arrived."),
      ),
    ];
  },
});

export const activityPage = () => ({
  title: "Activity",
  async load() {
    const [events, rejects] = await Promise.all([api("events"), api("rejects")]);
    return { events, rejects };
  },
  render({ events, rejects }) {
    const line = (reject) =>
      h(
        "tr",
        h("td", moment(reject.time)),
        h("td", h("code", reject.source)),
        h("td", reject.cause),
      );
    return [
      title(
        "Activity",
        "The latest events and rejects since the daemon started. Their destinations hold all of them.",
      ),
      h(
        "div.columns.even",
        card("Events", eventList(events)),
        card(
          "Rejects",
          rejects.length
            ? table(["When", "Source", "Cause"], rejects.map(line))
            : empty(
                "Nothing was rejected",
                "A record that cannot be read appears here with its cause.",
              ),
        ),
      ),
    ];
  },
});
