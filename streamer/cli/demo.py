"""`streamer demo`."""

import sys
import tempfile
from pathlib import Path

import click

from streamer import logs
from streamer.daemon import process


@click.command("demo")
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the tickets.")
def command(seed: int) -> None:
    """Watch a new class being found in a synthetic stream of support tickets.

    It needs no broker and leaves nothing behind. On a terminal it stays up, with its console,
    until Ctrl-C.
    """
    logs.configure("warning", "text")
    stop = process.prepare()
    from streamer.demo.show import play  # after the signals: NumPy takes a while to load

    with tempfile.TemporaryDirectory(prefix="streamer-demo-") as folder:
        play(Path(folder), seed, sys.stdout.isatty(), stop)
