"""A report as one HTML page, which has no script and loads nothing."""

from html import escape
from importlib.resources import files

from streamer.evaluation import plots
from streamer.evaluation.results import Report, Run, ScenarioResult
from streamer.evaluation.tables import Table, introduction, summary, tables

LEGEND = {
    "known": "known classes",
    "new": "hidden classes",
    "found": "true alert",
    "false": "false alert",
}


def page(report: Report) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    notes = "".join(f"<p>{escape(line)}</p>" for line in summary(report))
    links = " ".join(f'<a href="#{name}">{name}</a>' for name in report.scenarios)
    sections = "\n".join(_section(name, result) for name, result in report.scenarios.items())
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>streamer evaluate</title>
<style>{style}</style>
<h1>streamer evaluate</h1>
{notes}<nav>{links}</nav>
{sections}
</html>
"""


def _section(name: str, result: ScenarioResult) -> str:
    parts = [f'<section id="{name}"><h2>{name}</h2><p>{escape(introduction(result))}</p>']
    parts += ['<div class="row">', *map(_table, tables(result)), "</div>"]
    for number, run in enumerate(result.runs):
        title = "Plots" if run.seed is None else f"Plots for seed {run.seed}"
        parts.append(f"<details{'' if number else ' open'}><summary>{title}</summary>")
        parts += ['<div class="row">', *_figures(run), "</div></details>"]
    return "".join([*parts, "</section>"])


def _table(table: Table) -> str:
    head = "".join(f"<th>{column}</th>" for column in table.columns)
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in table.rows)
    body = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
    caption = f"<caption>{table.title}</caption>"
    return f'<div class="table" tabindex="0"><table>{caption}{body}</table></div>'


def _figures(run: Run) -> list[str]:
    figures = []
    if len(run.curve) > 1:
        styles = ["known", "new", "found"] if run.hidden else ["known"]
        styles += ["false"] if run.scores["false_alerts"] else []
        keys = "".join(f'<span class="key {style}">{LEGEND[style]}</span>' for style in styles)
        figures.append((f"Accuracy over the stream {keys}", plots.accuracy_over_time(run)))
    if run.calibration:
        figures.append(("Accuracy by confidence", plots.reliability(run)))
    if run.confusion:
        matrix, shown, total = plots.confusion_matrix(run)
        caption = "Confusion: the percentage of each true class (row) given each label (column)"
        if shown < total:
            caption += f", for the {shown} of {total} classes with most errors"
        figures.append((caption, matrix))
    return [f"<figure><figcaption>{caption}</figcaption>{svg}</figure>" for caption, svg in figures]
