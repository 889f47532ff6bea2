"""A report on the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamer.evaluation.results import Report
from streamer.evaluation.tables import introduction, summary, tables

SHOWN_ROWS = 20
PIPE_WIDTH = 160


def show(report: Report) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    console.print("\n".join(summary(report)), end="\n\n")
    for name, result in report.scenarios.items():
        console.print(Text.assemble((name, "bold"), "  ", introduction(result)))
        for number, (title, columns, rows) in enumerate(tables(result)):
            shown = rows[:SHOWN_ROWS] if number else rows
            table = Table(
                *(Column(column, overflow="fold") for column in columns),
                title=f"  {title}" if number else None,
                title_justify="left",
                box=box.SIMPLE_HEAD,
            )
            for row in shown:
                table.add_row(*map(Text, row))
            console.print(table)
            if len(shown) < len(rows):
                console.print(f"  {len(rows) - len(shown)} more are in --html and --json.\n")
