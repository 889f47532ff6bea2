"""The `streamer` command. Each subcommand is the `command` of the module named after it."""

import importlib
import os
from typing import Any

import click

from streamer.errors import StreamerError
from streamer.printable import printable

# Summaries live here so that `streamer --help` imports none of the commands.
COMMANDS = {
    "run": "Classify a stream, learn from it, and report new classes.",
    "demo": "Watch a new class being found in a synthetic stream.",
    "evaluate": "Replay a labelled file to see how the model would do on it.",
    "classes": "List, rename, merge, move or dismiss the classes of a running daemon.",
    "inspect": "Print the tree and topics of a state directory.",
    "kafka": "Create the Kafka topics that the settings call for.",
    "check": "Check the settings, the brokers and the topics, and say what to fix.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"streamer.cli.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # Before NumPy loads. Its sums round differently on more threads, and a replay must repeat
        # them exactly. The matrices are small, so the others would only spin.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        try:
            return super().invoke(ctx)
        except StreamerError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(error.exit_status)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="solhs-streamer")
def main() -> None:
    """Classify a stream online, and get told when a new class appears."""
