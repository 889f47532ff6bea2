"""Runs the benchmarks one after another, each in a process of its own.

The figures mean something only on a machine that is otherwise idle. The data sets are read from
the folder named by LABELLED_DATA. For its own options, run a part's command directly.
"""

import subprocess
import sys

import click

# Each command is a module of this package, and its arguments.
USUAL = {
    "topics": ["topics race threads arithmetic"],
    "daemon": ["daemon race start"],
    "kafka": ["kafka"],
    "one_record": ["one_record"],
    "classifiers": ["daemon classifiers"],
    "evaluate": ["daemon evaluate"],
    "console": ["console"],
    "cluster": ["cluster"],
}
LONG = {
    "growth": ["topics growth", "daemon growth"],
    "endurance": ["endurance"],
    "false_alerts": ["false_alerts"],
    "models": ["models"],
    "discovery": ["discovery"],
    "unlabelled": ["unlabelled"],
}
PARTS = USUAL | LONG


@click.command(
    help=__doc__, epilog=f"By default: {', '.join(USUAL)}.\n\nOnly when named: {', '.join(LONG)}."
)
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    failed = []
    for part in parts or USUAL:
        for command in PARTS[part]:
            arguments = ["-m", *f"benchmarks.{command}".split()]
            click.secho(f"\n$ python {' '.join(arguments)}", bold=True)
            if subprocess.run([sys.executable, *arguments]).returncode:
                failed.append(command)
    if failed:
        raise click.ClickException(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
