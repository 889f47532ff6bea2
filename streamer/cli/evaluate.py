"""`streamer evaluate`."""

import os
import sys
from pathlib import Path

import click
import msgspec

from streamer import settings
from streamer.cli.flags import setting_flags
from streamer.disk import attempting
from streamer.evaluation.scenarios import SCENARIOS
from streamer.options import ModelOptions
from streamer.records.fields import FieldNames

EPILOG = "\b\nScenarios:\n" + "\n".join(f"  {name:<11}{text}" for name, text in SCENARIOS.items())


def _scenarios(context: click.Context, option: click.Parameter, text: str) -> list[str]:
    choice = click.Choice([*SCENARIOS, "all"])
    names = [choice.convert(name.strip(), option, context) for name in text.split(",")]
    return list(SCENARIOS if "all" in names else dict.fromkeys(names))


def _seeds(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    return [click.IntRange(0)(seed, option, context) for seed in text.split(",")]


@click.command("evaluate", epilog=EPILOG)
@click.argument("file")
@click.option(
    "--scenarios",
    default="accuracy,discover,quiet",
    show_default=True,
    metavar="A,B",
    callback=_scenarios,
    help="Which to run, or all.",
)
@click.option(
    "--seeds",
    default="0,1,2",
    show_default=True,
    metavar="N,N",
    callback=_seeds,
    help="Each seed hides other classes and shuffles the stream anew.",
)
@click.option("--noise", metavar="LABEL", help="The label of records that belong to no class.")
@click.option("--json", "json_path", metavar="FILE", help="Write JSON; - for standard output.")
@click.option("--html", "html_path", metavar="FILE", help="Write a page with plots.")
def command(
    file: str,
    scenarios: list[str],
    seeds: list[int],
    noise: str | None,
    json_path: str | None,
    html_path: str | None,
    **flags: str | None,
) -> None:
    """Replay a labelled FILE (JSON Lines, .gz too, or -) to see how the model would do on it."""
    chosen = settings.gather(flags, os.environ)
    options, fields = ModelOptions(**chosen["model"]), FieldNames(**chosen["fields"])
    _check_destinations(file, [path for path in (json_path, html_path) if path is not None])
    from streamer.evaluation import dataset, page, terminal  # NumPy takes a while to load
    from streamer.evaluation.evaluate import evaluate

    data = dataset.read(file, fields, options, noise)
    report = evaluate(Path(file).name, data, options, scenarios, seeds, _announce)
    if "-" not in (json_path, html_path):
        terminal.show(report)
    if json_path is not None:
        _write(json_path, msgspec.json.encode(report) + b"\n")
    if html_path is not None:
        _write(html_path, page.page(report).encode())


command.params += setting_flags({"model", "fields"})


def _check_destinations(file: str, paths: list[str]) -> None:
    """Before the work, which may take minutes."""
    places = [Path(path).resolve() for path in paths]
    if len(set(places)) < len(places) or (file != "-" and Path(file).resolve() in places):
        raise click.UsageError("FILE, --json and --html must all differ")
    for path, place in zip(paths, places, strict=True):
        if place.is_dir() or not place.parent.is_dir():
            raise click.UsageError(
                f"cannot write {path}: it must be a file in a directory that exists"
            )


def _announce(run: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"Running {run}", err=True)


def _write(path: str, content: bytes) -> None:
    with attempting(f"write {path}"), click.open_file(path, "wb") as file:
        file.write(content)
