"""The table of discovery figures: `streamer evaluate` on each labelled stream, side by side.

    python -m benchmarks.discovery [--data A,B] [--scenarios A,B] [FLAGS]

Other flags go to `streamer evaluate`, such as `--seeds 3,4,5` or `--detector thesis`. It runs one
seed unless told otherwise. The figures do not depend on the machine's speed.
"""

import json
import subprocess
from statistics import fmean

import click

from streamer.evaluation.results import described
from tests import needs
from tests.support.daemon import STREAMER

OPEN = ("f1", "new_accuracy", "known_accuracy", "right_parent", "delay", "false_alerts")
CLOSED = ("alerts", "known_accuracy")
SHOWN = {
    "accuracy": ("accuracy", "calibration_error"),
    "split": ("accuracy",),
    **dict.fromkeys(("discover", "mixed"), OPEN),
    **dict.fromkeys(("quiet", "surge", "drift"), CLOSED),
    "unlabelled": ("adjusted_rand", "groups", "classes", "alerts"),
}


def scores(name: str, flags: list[str]) -> dict[str, dict[str, float]]:
    noise = ["--noise", needs.NOISE[name]] if name in needs.NOISE else []
    arguments = [str(needs.data_file(name)), "--json", "-", "--seeds", "0", *noise, *flags]
    report = json.loads(subprocess.check_output([*STREAMER, "evaluate", *arguments]))
    return {scenario: result["scores"] for scenario, result in report["scenarios"].items()}


def cell(score: str, value: float | None) -> str:
    return "-" if value is None else described({score: value})[0][1]


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option("--data", default="reuters6,newsgroups,clinc150,eth80,scenes15", show_default=True)
@click.option("--scenarios", default="discover,mixed,quiet,surge", show_default=True)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def main(data: str, scenarios: str, flags: tuple[str, ...]) -> None:
    names = data.split(",")
    results = [scores(name, ["--scenarios", scenarios, *flags]) for name in names]
    rows = [["Scenario", "Score", *names, "Mean"], ["---"] * (len(names) + 3)]
    for scenario in results[0]:
        for score in SHOWN[scenario]:
            values = [result[scenario].get(score) for result in results]
            present = [value for value in values if value is not None]
            cells = [cell(score, value) for value in (*values, fmean(present) if present else None)]
            rows.append([f"`{scenario}`", f"`{score}`", *cells])
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
