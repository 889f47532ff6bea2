// One class: what is in it, and what to do about it.

import { api } from "./api.js";
import { arrivalsChart } from "./charts.js";
import { curationForms } from "./curation.js";
import { h } from "./dom.js";
import { count, percent, plural } from "./format.js";
import {
  badge,
  card,
  classLink,
  confusionTable,
  empty,
  heading,
  hint,
  moment,
  tile,
  words,
} from "./widgets.js";

const MAX_CHILDREN = 100;
const MEANINGS = {
  new: "These records fit no known class.",
  unnamed: "This group formed before any label arrived.",
  retired: "This branch has fallen silent. It wakes if its records return.",
  dismissed: "This group was dismissed. It takes no records and raises no alerts.",
};

export function classPage(app, id) {
  let held = null; // words and examples stay as they are while someone reads them

  async function load() {
    const [view, detail] = await Promise.all([api("view"), api(`classes/${id}`)]);
    return { view, detail };
  }

  function portrait(class_id, { top_words = [], examples = [] }, status) {
    if (held?.class_id !== class_id || !held.examples.length)
      held = { class_id, top_words, examples };
    function onclick() {
      held = null;
      app.draw();
    }
    return [
      card(
        "Distinctive words",
        held.top_words.length
          ? words(held.top_words)
          : empty("No words to show", "None stands out for this group."),
      ),
      h(
        "section.card",
        h("div.spread", h("h2", "Examples"), h("button.slight", { onclick }, "Show the latest")),
        exampleList(held.examples, status.excerpt_characters),
      ),
    ];
  }

  function render({ view, status, detail: { row, description, periods, arrivals, confusions } }) {
    const question = row.status === "new" || row.status === "unnamed" ? "What is it?" : "Change it";
    const family = view.classes.filter((other) => `${other.label}/`.startsWith(`${row.label}/`));
    const children = family.filter((other) => other.parent_id === row.class_id);
    return [
      h(
        "section.title",
        h("div.spread.ways", h("a", { href: "#/" }, "← All classes"), nextLink(view, row)),
        heading(h("bdi", row.label), badge(row.status)),
        hint(
          row.class_id !== Number(id) && `Class ${id} was merged into this one. `,
          `${MEANINGS[row.status] ?? ""} Class ${row.class_id}`,
          row.discovered_time && [", found ", moment(row.discovered_time)],
          ".",
        ),
      ),
      h(
        `div.columns.${row.status}`,
        h(
          "div.stack",
          figures(
            row,
            family,
            view.classes.find((other) => other.label === description.nearest),
          ),
          row.discovered && portrait(row.class_id, description, status),
          children.length > 0 &&
            card(
              "Classes below it",
              words(children.slice(0, MAX_CHILDREN).map((one) => classLink(one.class_id, one.name))),
              children.length > MAX_CHILDREN &&
                hint(`Showing ${MAX_CHILDREN} of ${count(children.length)}. The tree has the rest.`),
            ),
          confusions.length > 0 && card("Confused with", confusionTable(confusions)),
          !row.discovered &&
            card("Arrivals, as a share of all records", arrivalsChart(periods, arrivals)),
        ),
        h(
          "div.stack.actions",
          h(
            row.status === "new" ? "section.card.attention" : "section.card",
            h("h2", question),
            curationForms(app, view, row, description.nearest),
          ),
          row.discovered &&
            card("Arrivals, as a share of all records", arrivalsChart(periods, arrivals)),
        ),
      ),
    ];
  }

  return { title: `Class ${id}`, load, render };
}

/** Leads round all the classes that await review, in the order in which they were found. */
function nextLink(view, row) {
  const others = view.figures.awaiting_review.filter((one) => one.class_id !== row.class_id);
  const next = others.find((one) => one.class_id > row.class_id) ?? others[0];
  const text = `Next to review (${count(others.length)} more) →`;
  return next && h("a", { href: `#/classes/${next.class_id}` }, text);
}

function figures(row, family, nearest) {
  const total = (key) => family.reduce((sum, member) => sum + member[key], 0);
  const scope = family.length > 1 ? "routed here or below" : "routed here";
  return h(
    "div.tiles",
    tile("Records", count(total("predicted")), scope),
    tile("Recent traffic", percent(total("traffic")), "of all records"),
    row.scored > 0 &&
      tile("Accuracy", percent(row.accuracy), `on the latest ${plural(row.scored, "label")}`),
    nearest &&
      h(
        "div.tile.wide",
        h("span", "Nearest known class"),
        h("strong", classLink(nearest.class_id, nearest.label)),
      ),
  );
}

function exampleList(list, limit) {
  const marked = (text) => (text && [...text].length >= limit ? `${text}…` : text);
  if (!list.length)
    return empty("No examples are kept", "The discovery event lists this group's records by id.");
  return [
    h(
      "ol.examples",
      list.map(({ id, text, words = [] }) =>
        h("li", h("p", { dir: "auto" }, marked(text) || words.join(", ")), h("code", id)),
      ),
    ),
    !list.some(({ text }) => text) &&
      hint("These records have no text, or none is kept, so each shows its most telling words."),
  ];
}
