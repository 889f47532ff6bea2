"""`streamer check`."""

import os

import click

from streamer import settings
from streamer.cli.flags import setting_flags
from streamer.errors import StreamerError
from streamer.printable import printable


@click.command("check", params=setting_flags())
def command(**flags: str | None) -> None:
    """Check the settings, the brokers and the topics, and say what to fix.

    Give it the settings of `streamer run`. It changes nothing, so a daemon may be running.
    """
    chosen = settings.load(flags, os.environ)
    from streamer.cluster.check import check

    faults = 0
    for subject, sound, detail in check(chosen):
        click.echo(f"{'ok ' if sound else 'FIX'}  {subject}: {printable(detail)}")
        faults += not sound
    if faults:
        raise StreamerError(f"{faults} thing{'s' * (faults > 1)} to fix")
