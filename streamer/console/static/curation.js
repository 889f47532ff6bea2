// The forms that change the tree.

import { api } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { hint, submitted } from "./widgets.js";

const MAX_SUGGESTIONS = 200;

let busy = false; // a double click must not act twice

async function curate(app, command, done, form) {
  if (busy) return;
  busy = true;
  try {
    await api("curate", command);
    form?.reset();
    await app.refresh();
    app.keepFocus();
    app.notify(done);
  } catch (error) {
    const unknown = error.status === 0 || error.status >= 500;
    app.complain(
      sentence(error.message) +
        (unknown ? " Check whether the change was made before you try again." : ""),
    );
  } finally {
    busy = false;
  }
}

/** Says what Undo would take back, which may be someone else's action. */
export function undoLine(app, view) {
  function onclick(event) {
    // The button takes Dismiss's place, where the second half of a double click would land.
    if (event.detail < 2) curate(app, { action: "undo" }, `Undone: ${view.undo}.`);
  }
  return (
    view.undo &&
    h(
      "div.undo",
      { id: "undo" },
      hint("Last change: ", h("bdi", view.undo)),
      h("button", { type: "button", onclick }, "Undo"),
    )
  );
}

export function curationForms(app, view, row, nearest) {
  const { class_id } = row;
  const waiting = row.status === "new" || row.status === "unnamed";
  const others = view.classes.filter(
    (other) => other.status !== "dismissed" && !`${other.label}/`.startsWith(`${row.label}/`),
  );

  function withClass(label, act) {
    const wanted = label.trim().normalize().toLowerCase();
    const found = view.classes.find((other) => other.label.toLowerCase() === wanted);
    if (found) act(found);
    else app.complain(`There is no class “${label}”. Pick one from the list.`);
  }

  const rename = ({ name }, form) =>
    curate(app, { action: "rename", class_id, name }, `Renamed ${row.label} to ${name}.`, form);
  const merge = ({ into }, form) =>
    withClass(into, (target) =>
      curate(
        app,
        { action: "merge", class_id, into: target.class_id },
        `Merged ${row.label} into ${target.label}.`,
        form,
      ),
    );
  const moveUnder = (target, form) =>
    curate(
      app,
      { action: "move", class_id, parent: target.class_id },
      `Moved ${row.name} to ${target.label}.`,
      form,
    );
  const move = ({ parent }, form) =>
    parent.trim() === "/"
      ? moveUnder({ class_id: 0, label: "the top level" }, form)
      : withClass(parent, (target) => moveUnder(target, form));
  const dismiss = () =>
    curate(
      app,
      { action: "dismiss", class_id },
      `Dismissed ${row.label}. It will not alert again.`,
    );

  const typed = document.querySelector("input[list]:focus")?.value.trim().toLowerCase() ?? "";
  const suggestions = others
    .filter((other) => other.label.toLowerCase().includes(typed))
    .toSorted((a, b) => (b.label === nearest) - (a.label === nearest))
    .slice(0, MAX_SUGGESTIONS);
  return [
    h(
      "datalist",
      { id: "classes" },
      suggestions.map((other) => h("option", { value: other.label })),
    ),
    action(
      rename,
      waiting ? "It is a real class: name it" : "Rename it",
      h(waiting ? "button.primary" : "button", "Rename"),
      {
        name: "name",
        placeholder: "a name, or a whole path",
      },
    ),
    action(
      merge,
      waiting ? "It is part of a known class" : "Merge it into another class",
      h("button", "Merge"),
      {
        name: "into",
        list: "classes",
        oninput: app.draw,
        placeholder: nearest ? `such as ${nearest}` : "the class to join",
      },
    ),
    action(
      move,
      waiting ? "It belongs under another parent" : "Move it under another parent",
      h("button", "Move"),
      {
        name: "parent",
        list: "classes",
        oninput: app.draw,
        placeholder: "a class, or / for the top level",
      },
    ),
    row.status !== "known" &&
      row.status !== "dismissed" &&
      h(
        "form.action",
        { id: "dismiss" },
        submitted(dismiss),
        h("strong", "It is noise"),
        hint("Stop routing records here, and never alert about this group again."),
        h("button.danger", "Dismiss"),
      ),
    undoLine(app, view),
  ];
}

function action(handle, label, button, field) {
  const input = h("input", field, {
    id: field.name,
    required: "",
    autocomplete: "off",
    spellcheck: "false",
  });
  return h("form.action", submitted(handle), h("label", { for: field.name }, label), input, button);
}
