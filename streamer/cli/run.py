"""`streamer run`."""

import logging
import os
import pkgutil
import sys

import click

from streamer import logs, settings
from streamer.cli.flags import setting_flags
from streamer.daemon import process
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

RUNNERS = {
    "single": "streamer.daemon.run:run",
    "learner": "streamer.cluster.run:run_learner",
    "scorer": "streamer.cluster.scorer:run_scorer",
}


@click.command("run", params=setting_flags())
def command(**flags: str | None) -> None:
    """Classify a stream, learn from it, and report new classes.

    Inputs and destinations are a path (.gz too), - or kafka://host:port/topic. A file ends the
    run; Kafka runs until SIGTERM or Ctrl-C. A flag such as --max-words can also be given as
    STREAMER_MAX_WORDS, or as max_words in the TOML file.
    """
    chosen = settings.load(flags, os.environ)
    logs.configure(chosen.run.log_level, chosen.run.log_format)
    stop = process.prepare()
    run = pkgutil.resolve_name(RUNNERS[chosen.run.role])  # after the signals: NumPy is slow to load

    try:
        run(chosen, stop)
    except StreamerError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)
    except MemoryError:
        log.error("out of memory; the last checkpoint stands")
        sys.exit(1)
    except Exception:
        log.exception("stopped by a fault in streamer itself; the last checkpoint stands")
        sys.exit(1)
