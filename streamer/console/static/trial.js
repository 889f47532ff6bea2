// Try a text, and see which words decided its class.

import { api } from "./api.js";
import { bar } from "./charts.js";
import { h } from "./dom.js";
import { percent, sentence } from "./format.js";
import { card, classLink, empty, heading, hint, submitted, table } from "./widgets.js";

const MAX_WORDS = 12;
const LEAST_WEIGHT = 0.01;

export function trialPage(app) {
  let explanation = null;

  async function explain(record) {
    try {
      explanation = await api("explain", record);
      app.draw();
    } catch (error) {
      app.complain(sentence(error.message));
    }
  }

  function submitOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }

  const render = ({ status }) => [
    h(
      "section.title",
      heading("Try a text"),
      hint("See where a text would go, and why. Nothing is learned or stored."),
    ),
    h(
      "div.columns.even",
      h(
        "form.card",
        submitted(({ text }) => explain(asRecord(text, status.fields))),
        h("h2", h("label", { for: "text" }, "Text")),
        h("textarea", {
          id: "text",
          name: "text",
          rows: 7,
          required: "",
          dir: "auto",
          onkeydown: submitOnEnter,
        }),
        h(
          "div.spread",
          hint("Enter classifies; Shift+Enter starts a new line."),
          h("button.primary", "Classify"),
        ),
      ),
      h("div.stack", { "aria-live": "polite" }, verdict(explanation)),
    ),
  ];

  return { title: "Try a text", load: async () => ({}), render };
}

/** A JSON object is a whole record, which is how a stream of counts is tried. */
function asRecord(text, fields) {
  try {
    if (text.trimStart().startsWith("{")) return JSON.parse(text);
  } catch {
    // a text that only begins like JSON
  }
  return { [fields.text]: text };
}

function verdict(explanation) {
  if (!explanation)
    return h(
      "div.card",
      empty(
        "No text yet",
        'Type or paste a text, or a whole record such as {"counts": {"17": 3, "204": 1}}.',
      ),
    );
  const { class_id, label, confidence, words, alternatives } = explanation;
  if (label == null)
    return h("div.card", empty("No class to give yet", "The model has not learned any class."));
  const deciding = words
    .filter(({ weight }) => Math.abs(weight) >= LEAST_WEIGHT)
    .sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight))
    .slice(0, MAX_WORDS)
    .sort((a, b) => b.weight - a.weight);
  const strongest = Math.max(...words.map(({ weight }) => Math.abs(weight))) || 1;
  const evidence = ({ word, weight }) =>
    h(
      "tr",
      h("td", h("bdi", word)),
      h(
        "td.share",
        bar(Math.abs(weight) / strongest, weight < 0 ? "against" : "plain"),
        h("span", `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`),
      ),
    );
  const others = alternatives
    .filter(([, chance]) => chance >= 0.001)
    .map(([other, chance]) => `${other} ${percent(chance)}`)
    .join(", ");
  return [
    card(
      "Class",
      h("p.verdict", classLink(class_id, label), h("span", `confidence ${percent(confidence)}`)),
      others && hint(`Next: ${others}`),
    ),
    card(
      "The words that decided it",
      deciding.length
        ? table(["Word", "For (+) or against (−)"], deciding.map(evidence))
        : words.length
          ? empty("No one word", "Leaving out any one of them changes next to nothing.")
          : empty("No word is known", "The model has seen none of them, so this is only a guess."),
    ),
  ];
}
