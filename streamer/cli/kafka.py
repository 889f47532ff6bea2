"""`streamer kafka`."""

import os
from typing import Any

import click

from streamer import settings
from streamer.cli.flags import setting_flags


@click.group("kafka")
def command() -> None:
    """Create the Kafka topics that the settings call for."""


@command.command("init", params=setting_flags())
@click.option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    default=6,
    show_default=True,
    help="For a new input or output topic. The input's are the most scorers that can work.",
)
@click.option(
    "--replication-factor",
    type=click.IntRange(1, 100),
    help="For every new topic.  [default: 3, or the number of brokers if that is less]",
)
def init(partitions: int, replication_factor: int | None, **flags: Any) -> None:
    """Create the topics that are missing, with the right settings.

    Give it the settings of `streamer run`; only --input is required. A topic that exists is
    left as it is. If all addresses are topics, those of a learner and scorers are made too.
    """
    chosen = settings.load(flags, os.environ, optional=("output", "events", "state"))
    from streamer.cluster.setup import create_all

    for line in create_all(chosen, partitions, replication_factor):
        click.echo(line)
