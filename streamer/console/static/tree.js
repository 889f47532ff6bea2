// The class tree as a table that folds. No fold or limit hides a class that awaits review.

import { bar } from "./charts.js";
import { h } from "./dom.js";
import { count, percent } from "./format.js";
import { badge, classLink, empty, hint, numberCell, table } from "./widgets.js";

const UNFOLDED_ROWS = 40; // levels start open for as long as they fit in this many
const MAX_ROWS = 300;
const NAMES = new Intl.Collator("en", { numeric: true });

/** Returns a function that draws the card. It remembers the filter and the folds. */
export function treeCard(app) {
  let filter = "";
  const folds = new Map(); // class id -> whether the user left it open

  function setFilter(event) {
    filter = event.target.value.trim().normalize().toLowerCase();
    app.draw();
  }

  function foldButton(row) {
    function onclick() {
      folds.set(row.class_id, !row.open);
      app.draw();
    }
    const name = `Classes below ${row.label}`;
    return h("button.fold", { onclick, "aria-expanded": `${row.open}`, "aria-label": name });
  }

  function line(row, busiest) {
    const inner = row.children.length > 0;
    return h(
      `tr.${row.status}${inner ? ".inner" : ""}`,
      { id: `class-${row.class_id}` },
      h(
        "td.name",
        !filter && [
          Array.from({ length: row.depth }, () => h("span.indent")),
          inner ? foldButton(row) : h("span.indent"),
        ],
        classLink(row.class_id, filter ? row.label : row.name),
        badge(row.status),
        !filter && inner && !row.open && h("small", count(row.children.length)),
      ),
      h("td.share", bar(row.traffic / busiest), h("span", percent(row.traffic))),
      numberCell(count(row.predicted)),
      numberCell(count(row.labelled)),
      numberCell(percent(row.scored ? row.right / row.scored : null)),
    );
  }

  function body(classes) {
    if (!classes.length) {
      return empty(
        "The tree is empty",
        'Send records with a label, such as "billing/refund". Without labels, groups form once enough records have arrived.',
      );
    }
    const all = withTotals(classes);
    const rows = filter ? all.filter((row) => matches(row, filter)) : unfolded(all, folds);
    if (!rows.length)
      return empty("No class matches", "Filter by part of a label, or by a status such as “new”.");
    const shown = rows.filter((row, i) => i < MAX_ROWS || row.holdsNew);
    const busiest = Math.max(...shown.map((row) => row.traffic)) || 1;
    return [
      table(
        ["Class", "Recent traffic", "Records#", "Labels#", "Accuracy#"],
        shown.map((row) => line(row, busiest)),
      ),
      rows.length > shown.length &&
        hint(`Showing ${count(shown.length)} of ${count(rows.length)}. Filter to find the rest.`),
    ];
  }

  const search = { type: "search", placeholder: "Filter (press /)", oninput: setFilter };
  return (classes) =>
    h(
      "section.card",
      h("div.spread", h("h2", "Class tree"), h("input", search, { "aria-label": "Filter classes" })),
      body(classes),
    );
}

const matches = (row, filter) =>
  row.label.toLowerCase().includes(filter) || badge(row.status)?.textContent === filter;

/** Each class with its place in the tree, and with its descendants' counts added to its own. */
function withTotals(classes) {
  const rows = new Map();
  for (const row of classes) {
    const parent = rows.get(row.parent_id);
    rows.set(row.class_id, {
      ...row,
      parent,
      depth: parent ? parent.depth + 1 : 0,
      children: [],
      right: row.scored * row.accuracy,
      holdsNew: row.status === "new",
    });
  }
  for (const row of [...rows.values()].reverse().filter((row) => row.parent)) {
    row.parent.children.push(row);
    row.parent.holdsNew ||= row.holdsNew;
    for (const key of ["predicted", "labelled", "traffic", "scored", "right"])
      row.parent[key] += row[key];
  }
  return byName([...rows.values()].filter((row) => !row.parent));
}

/** These siblings in order, each followed by its descendants. */
const byName = (siblings) =>
  siblings
    .sort((a, b) => NAMES.compare(a.name, b.name))
    .flatMap((row) => [row, ...byName(row.children)]);

function unfolded(rows, folds) {
  const depths = rows.map((row) => row.depth).sort((a, b) => a - b);
  const firstHiddenDepth = depths[UNFOLDED_ROWS] ?? Infinity;
  for (const row of rows) {
    row.open = folds.get(row.class_id) ?? row.depth + 1 < firstHiddenDepth;
    row.visible = row.holdsNew || !row.parent || (row.parent.visible && row.parent.open);
  }
  return rows.filter((row) => row.visible);
}
