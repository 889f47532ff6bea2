// The pieces that several pages use.

import { h } from "./dom.js";
import { ago, clock, count, percent, sentence } from "./format.js";

const STATUS_NAMES = { new: "new", unnamed: "unnamed", retired: "silent", dismissed: "dismissed" };

export const heading = (...content) => h("h1", { tabindex: -1 }, content);

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const empty = (title, advice) => h("div.empty", h("strong", title), h("p", advice));

export const hint = (...content) => h("p.hint", content);

export const badge = (status) =>
  STATUS_NAMES[status] && h(`span.badge.${status}`, STATUS_NAMES[status]);

export const classLink = (id, text) => h("a", { href: `#/classes/${id}` }, h("bdi", text));

export const words = (list) =>
  h(
    "ul.words",
    list.map((word) => h("li", word)),
  );

export const moment = (time) => h("time", { title: clock(time) }, ago(time));

export const tile = (name, value, note) =>
  h("div.tile", h("span", name), h("strong", value), h("small", note));

/** A column whose name ends in "#" holds numbers. */
export function table(columns, rows) {
  const header = (name) =>
    h(name.endsWith("#") ? "th.number" : "th", { scope: "col" }, name.replace("#", ""));
  return h("div.scroll", h("table", h("thead", h("tr", columns.map(header))), h("tbody", rows)));
}

export const numberCell = (text) => h("td.number", text);

export function confusionTable(confusions) {
  const row = (pair) =>
    h(
      "tr",
      h("td", classLink(pair.class_id, pair.label)),
      h("td", classLink(pair.predicted_id, pair.predicted)),
      numberCell(count(pair.records)),
    );
  return table(["Labelled", "Predicted as", "Records#"], confusions.map(row));
}

export function eventList(events) {
  if (!events.length) {
    return empty(
      "No events since the daemon started",
      "New classes, curation and drift appear here.",
    );
  }
  const item = (event) =>
    h(
      event.type === "class_discovered" ? "li.discovery" : "li",
      h("span.kind", sentence(event.type.replaceAll("_", " ")).slice(0, -1)),
      h("span", event.label != null && classLink(event.class_id, event.label)),
      moment(event.time),
      h("small", particulars(event)),
    );
  return h("ol.events", events.map(item));
}

function particulars(event) {
  if (event.top_words) return event.top_words.slice(0, 8).join(", ");
  if (event.error_after != null)
    return `errors rose from ${percent(event.error_before)} to ${percent(event.error_after)}`;
  return [
    event.former_label && `was ${event.former_label}`,
    event.into && `into ${event.into}`,
    event.undone,
    event.reason !== "curation" && event.reason,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A submit handler that gets the form's fields, and leaves the page where it is. */
export const submitted = (handle) => ({
  onsubmit(event) {
    event.preventDefault();
    handle(Object.fromEntries(new FormData(event.target)), event.target);
  },
});
