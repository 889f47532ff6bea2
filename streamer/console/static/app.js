// Picks the page that the address names, and keeps it up to date.

import { ApiError, api, token } from "./api.js";
import { classPage } from "./class.js";
import { h, show } from "./dom.js";
import { clock, count, sentence } from "./format.js";
import { overviewPage } from "./overview.js";
import { accuracyPage, activityPage, topicsPage } from "./reports.js";
import { trialPage } from "./trial.js";
import { empty, heading, hint, submitted } from "./widgets.js";

const POLL_MS = 1000;
const NOTICE_MS = 8000;
const RATE_SAMPLES = 5;
const PAGES = {
  classes: classPage,
  accuracy: accuracyPage,
  topics: topicsPage,
  activity: activityPage,
  try: trialPage,
};

const [main, pulse, trouble, notice] = ["main", "#pulse", "#trouble", "#notice"].map((part) =>
  document.querySelector(part),
);

let page; // {title, load() -> data, render(data) -> content}
let data = null;
let statuses = []; // the latest few, for the rate
let turn = 0; // only the latest refresh may draw
let noticeTimer;

const app = {
  refresh,
  keepFocus,
  draw: () => show(main, page.render(data)),
  notify: (message) => say("done", message),
  complain: (message) => say("failed", message),
};

function say(kind, message) {
  show(notice, h(`p.${kind}`, message));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => show(notice), NOTICE_MS);
}

async function refresh() {
  const mine = ++turn;
  const [status, loaded] = await Promise.allSettled([api("status"), page.load()]);
  if (mine !== turn) return;
  const error = status.reason ?? loaded.reason;
  if (error && !(error instanceof ApiError)) throw error;
  showHealth(status.value, error);
  if (error?.status === 401) {
    show(main, signIn());
  } else if (error?.status === 404) {
    show(
      main,
      h(
        "div.card",
        empty("There is no such class", [
          sentence(error.message),
          " ",
          h("a", { href: "#/" }, "See all classes"),
        ]),
      ),
    );
  } else if (!error) {
    data = { ...loaded.value, status: status.value };
    app.draw();
    const waiting = data.view?.figures.awaiting_review.length;
    document.title = `${waiting ? `(${waiting} new) ` : ""}${page.title} · streamer`;
  }
}

function showHealth(status, error) {
  const lost = error && error.status !== 401 && error.status !== 404;
  let problem = null;
  if (status?.unready) problem = `Records are not flowing: ${status.unready}.`;
  else if (lost)
    problem = `${sentence(error.message)} ${data ? `This page is as of ${clock(data.status.time)}. ` : ""}Trying again…`;
  show(trouble, problem && h("p", problem));
  if (!status) return show(pulse, lost && h("span.bad", "Disconnected"));
  statuses = [...statuses.filter(({ started }) => started === status.started), status].slice(
    -RATE_SAMPLES,
  );
  const [first] = statuses;
  const rate = (status.counts.predicted - first.counts.predicted) / (status.time - first.time);
  const flow =
    rate > 0
      ? ` · ${rate < 10 ? rate.toFixed(1) : count(rate)} records/s`
      : rate === 0
        ? " · no records arriving"
        : "";
  show(pulse, status.unready ? h("span.bad", "Not ready") : h("span.good", `Live${flow}`));
}

function signIn() {
  async function tryToken(fields) {
    token.set(fields.token);
    await api("status").then(open, () => app.complain("That is not the console's token."));
  }
  return h(
    "form.card.sign-in",
    { id: "sign-in" },
    submitted(tryToken),
    heading("This console needs its token"),
    hint(
      "It is the value of STREAMER_CONSOLE_TOKEN where the daemon runs. This tab remembers it until it closes.",
    ),
    h("input", {
      type: "password",
      name: "token",
      required: "",
      autocomplete: "current-password",
      "aria-label": "Token",
    }),
    h("button.primary", "Open the console"),
  );
}

async function open() {
  const [, name, id] =
    location.hash.match(/^#\/(accuracy|topics|activity|try|classes(?=\/\d+$))\/?(\d*)$/) ?? [];
  page = (PAGES[name] ?? overviewPage)(app, id);
  data = null;
  const current = name && name !== "classes" ? `#/${name}` : "#/";
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === current ? "page" : null;
  show(main);
  show(notice);
  await refresh();
  main.querySelector("textarea, [type=password]")?.focus();
  keepFocus();
}

/** If what had the focus is gone, Tab carries on from the page's heading. */
function keepFocus() {
  if (!main.contains(document.activeElement))
    main.querySelector("h1")?.focus({ preventScroll: true });
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.focus();
});
open().finally(() => setTimeout(poll, POLL_MS));
