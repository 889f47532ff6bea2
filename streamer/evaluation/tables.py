"""A report as headings and tables of plain text, shared by the terminal and the page."""

from typing import NamedTuple

from msgspec import structs

from streamer.evaluation.results import Report, ScenarioResult, described
from streamer.evaluation.scoring import FOUND
from streamer.options import ModelOptions
from streamer.printable import printable

SHOWN_WORDS = 6
SHOWN_CONFUSIONS = 5


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def summary(report: Report) -> list[str]:
    defaults = structs.asdict(ModelOptions())
    changed = [f"{k} = {v}" for k, v in structs.asdict(report.options).items() if v != defaults[k]]
    settings = ", ".join(changed) or "default settings"
    first = f"{report.file}: {report.records:,} records of {report.classes:,} classes; {settings}."
    return [printable(line) for line in (first, *report.notes)]


def introduction(result: ScenarioResult) -> str:
    if result.skipped:
        return f"Skipped: {result.skipped}."
    seeds = ", ".join(str(run.seed) for run in result.runs)
    return result.description + (f" Means over seeds {seeds}." if len(result.runs) > 1 else "")


def tables(result: ScenarioResult) -> list[Table]:
    """Those that have rows, the scores first."""
    hidden = [
        [run.seed, one.label, one.records, one.branch or "missed"]
        + ([one.delay, f"{one.accuracy:.2f}"] if one.branch else ["", ""])
        for run in result.runs
        for one in run.hidden
    ]
    false_alerts = [
        [
            run.seed,
            alert.label,
            alert.records,
            f"{alert.mostly} ({alert.purity:.0%})" if alert.mostly else "",
            alert.verdict,
            " ".join(alert.top_words[:SHOWN_WORDS]),
        ]
        for run in result.runs
        for alert in run.alerts
        if alert.verdict != FOUND
    ]
    unseeded = [run for run in result.runs if run.seed is None]
    errors = [cell for run in unseeded for cell in run.confusion if cell[1] not in (cell[0], "")]
    confusions = sorted(errors, key=lambda cell: -cell[2])[:SHOWN_CONFUSIONS]
    candidates: list[tuple[str, str, list]] = [
        ("Scores", "score,value,meaning", described(result.scores)),
        ("Most confused", "label,predicted,records", confusions),
        ("Hidden classes", "seed,class,records,branch,delay,accuracy", hidden),
        ("False alerts", "seed,branch,records,mostly,why,words", false_alerts),
    ]
    return [Table(title, head.split(","), _text(rows)) for title, head, rows in candidates if rows]


def _text(rows: list) -> list[list[str]]:
    return [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
