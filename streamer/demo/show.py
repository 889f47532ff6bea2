"""Plays synthetic tickets to a real daemon, and tells the user what comes back."""

import shlex
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from os import mkfifo
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from streamer import settings
from streamer.background import in_background
from streamer.console import text
from streamer.console.client import Client
from streamer.daemon.run import run
from streamer.demo.phrases import NEW_KIND
from streamer.demo.tickets import KNOWN_KINDS, tickets
from streamer.errors import StreamerError
from streamer.model.view import ClassRow

LABELLED, NEW_KIND_FROM, GIVE_UP_AT = 1000, 2000, 10_000  # places in the stream
FOLLOW_UP = 500  # tickets played after the alert, to show where they go
STEP = 20  # tickets sent at a time
BRISK_SECONDS, IDLE_SECONDS = 0.025, 1.0  # between steps, before and after the story is told

Json = dict[str, Any]


class Interrupted(Exception):
    """The daemon has stopped reading."""


class Stream:
    """The daemon's input and outputs, as any other program would use them."""

    def __init__(self, seed: int, inlet: IO[bytes], outlet: IO[bytes], events: Path) -> None:
        self.played = 0
        self._tickets = tickets(seed, warm_up=LABELLED, new_kind_from=NEW_KIND_FROM)
        self._inlet, self._outlet, self._events = inlet, outlet, events

    def step(self) -> Iterator[tuple[Json, Json]]:
        """The next few tickets, each with its prediction."""
        batch = list(islice(self._tickets, STEP))
        self._inlet.write(msgspec.json.Encoder().encode_lines(batch))
        self._inlet.flush()
        answers = list(islice(self._outlet, STEP))
        if len(answers) < STEP:
            raise Interrupted
        self.played += STEP
        return zip(batch, map(msgspec.json.decode, answers), strict=True)

    def alert(self) -> Json | None:
        whole_lines = self._events.read_bytes().split(b"\n")[:-1]
        events = map(msgspec.json.decode, whole_lines)
        return next((event for event in events if event["type"] == "class_discovered"), None)


class Show:
    def __init__(self, stream: Stream, console: str, stay: bool, stop: threading.Event) -> None:
        self._stream, self._console, self._stay, self._stop = stream, console, stay, stop

    def tell(self) -> None:
        _heading("A synthetic stream of support tickets")
        click.echo(f"Console: http://{self._console}/")
        click.echo(f"The first {LABELLED:,} tickets have labels, of {len(KNOWN_KINDS)} kinds.")
        click.echo("After that, only one in ten has.")
        self._play(LABELLED)
        unseen = self._play(NEW_KIND_FROM - LABELLED)
        right = sum(ticket["kind"] == answer["label"] for ticket, answer in unseen)
        click.echo(f"Of the next {len(unseen):,}, {right:,} were routed rightly. For example:\n")
        for ticket, answer in sorted(unseen[-STEP:], key=lambda pair: len(pair[0]["text"]))[:3]:
            click.echo(f"  {answer['label']:<22} {ticket['text']}")

        _heading(f"Ticket {NEW_KIND_FROM:,}: people begin to write about passkeys")
        click.echo("No label will ever say so.")
        alert = self._await_alert()
        later = self._play(FOLLOW_UP)
        kinds = [t["kind"] for t, answer in later if answer["class_id"] == alert["class_id"]]
        caught, new = kinds.count(NEW_KIND), sum(t["kind"] == NEW_KIND for t, _ in later)

        _heading(f"The tree, {FOLLOW_UP} tickets later")
        classes = Client(self._console, None).call("classes", list[ClassRow])
        click.echo("\n".join(text.tree(classes)))
        click.echo(
            f"\nThe new branch took {caught} of the {new} passkey tickets among them, "
            f"and {len(kinds) - caught} others."
        )
        if self._stay:
            self._keep_playing(alert["class_id"])

    def _play(self, count: int) -> list[tuple[Json, Json]]:
        answered: list[tuple[Json, Json]] = []
        while len(answered) < count:
            answered += self._stream.step()
            self._stop.wait(BRISK_SECONDS if self._stay else 0)
        return answered

    def _await_alert(self) -> Json:
        new = 0
        while (alert := self._stream.alert()) is None:
            if self._stream.played >= GIVE_UP_AT:
                raise StreamerError(f"no new class was found in {GIVE_UP_AT:,} tickets")
            new += sum(ticket["kind"] == NEW_KIND for ticket, _ in self._play(STEP))
        _heading(f"ALERT, after {new} such tickets: new class {alert['label']}", colour="yellow")
        click.echo(f"  words    {', '.join(alert['top_words'])}")
        click.echo(f"  nearest  {alert['nearest']}")
        for example in alert["examples"][:3]:
            click.echo(f"  example  {example['text']}")
        return alert

    def _keep_playing(self, class_id: int) -> None:
        _heading("Your turn")
        click.echo(f"Name, merge or dismiss it at http://{self._console}/, or from another shell:")
        rename = ["classes", "rename", str(class_id), "passkey", "--console", self._console]
        click.echo(f"\n  {shlex.join([sys.argv[0], *rename])}\n")
        click.echo("Tickets keep arriving. Press Ctrl-C to stop.")
        while not self._stop.wait(IDLE_SECONDS):
            self._stream.step()


def play(folder: Path, seed: int, stay: bool, stop: threading.Event) -> None:
    """Runs the daemon on this thread, between two named pipes. `stay` goes on until `stop`."""
    address = _free_address()
    paths = {"input": "tickets", "output": "predictions", "events": "events", "state": "state"}
    flags = {name: str(folder / path) for name, path in paths.items()}
    mkfifo(flags["input"])
    mkfifo(flags["output"])

    def present() -> None:
        with (
            suppress(Interrupted, BrokenPipeError),
            open(flags["input"], "wb") as inlet,
            open(flags["output"], "rb") as outlet,
        ):
            stream = Stream(seed, inlet, outlet, Path(flags["events"]))
            Show(stream, address, stay, stop).tell()

    # Nothing waits for this thread if the daemon fails to start, leaving it at a pipe's door.
    told = in_background(present)
    run(settings.load(flags | {"console": address}, {}), stop)
    if not stop.is_set():
        told.result()


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def _heading(words: str, colour: str | None = None) -> None:
    click.secho(f"\n{words}", bold=True, fg=colour)
