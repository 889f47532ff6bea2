"""`streamer classes`."""

import difflib
import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from streamer import settings
from streamer.classes.commands import Command, Dismiss, Merge, Move, Rename, Undo
from streamer.classes.tree import fold
from streamer.console import text
from streamer.console.client import Client
from streamer.errors import StreamerError
from streamer.model.view import ClassDetail, ClassRow
from streamer.printable import printable

TOP_LEVEL = "/"
CONNECTION = {
    "config": ("FILE", "The daemon's TOML file of settings."),
    "console": ("HOST:PORT|URL", "Where its console is."),
    "console_token_file": ("FILE", "A file that holds STREAMER_CONSOLE_TOKEN."),
}
REPORTS = {
    "class_renamed": "Renamed {former_label} to {label}.",
    "class_moved": "Moved {former_label} to {label}.",
    "class_merged": "Merged {label} into {into}.",
    "class_dismissed": "Dismissed {label}.",
    "curation_undone": "Undone: {undone}.",
}

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("classes")
def command() -> None:
    """List and curate the classes of a running daemon, through its console.

    A CLASS is an id or a label; write a label that is a number as /7. The console's address comes
    from --console, STREAMER_CONSOLE, STREAMER_CONSOLE_URL or the daemon's TOML file.
    """


def connected(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that find the console, and passes a Client in their place."""

    @wraps(function)
    def call(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in CONNECTION}
        found = settings.gather(flags, os.environ)["run"]
        address = found.get("console") or found.get("console_url")
        if address is None:
            raise StreamerError("give --console HOST:PORT, the address of the daemon's console")
        function(Client(address, found.get("console_token")), **arguments)

    for name, (metavar, about) in reversed(CONNECTION.items()):
        click.option(f"--{name.replace('_', '-')}", metavar=metavar, help=about)(call)
    return call


@command.command("list")
@json_flag
@connected
def list_classes(client: Client, as_json: bool) -> None:
    """Print the tree."""
    classes = client.call("classes", list[ClassRow])
    click.echo(text.as_json(classes) if as_json else "\n".join(text.tree(classes)))


@command.command()
@click.argument("which", metavar="CLASS")
@json_flag
@connected
def show(client: Client, which: str, as_json: bool) -> None:
    """Print a class's words, examples and nearest known class."""
    detail = client.call(f"classes/{_find(client, which)}", ClassDetail)
    click.echo(text.as_json(detail) if as_json else "\n".join(text.detail(detail)))


@command.command()
@click.argument("which", metavar="CLASS")
@click.argument("name")
@connected
def rename(client: Client, which: str, name: str) -> None:
    """Name a class. A NAME such as a/b also moves it."""
    _curate(client, Rename(_find(client, which), name))


@command.command()
@click.argument("which", metavar="CLASS")
@click.argument("into")
@connected
def merge(client: Client, which: str, into: str) -> None:
    """Make a class part of another."""
    _curate(client, Merge(_find(client, which), _find(client, into)))


@command.command()
@click.argument("which", metavar="CLASS")
@click.argument("parent")
@connected
def move(client: Client, which: str, parent: str) -> None:
    """Put a class under another, or under / for the top level."""
    _curate(client, Move(_find(client, which), 0 if parent == TOP_LEVEL else _find(client, parent)))


@command.command()
@click.argument("which", metavar="CLASS")
@connected
def dismiss(client: Client, which: str) -> None:
    """Drop a discovered group, and never alert about it again."""
    _curate(client, Dismiss(_find(client, which)))


@command.command()
@connected
def undo(client: Client) -> None:
    """Take back the latest change."""
    _curate(client, Undo())


def _curate(client: Client, change: Command) -> None:
    for event in client.call("curate", dict, change)["events"]:
        click.echo(printable(REPORTS[event["type"]].format_map(event)))


def _find(client: Client, which: str) -> int:
    ids = {fold(row.label): row.class_id for row in client.call("classes", list[ClassRow])}
    label = fold(which.strip("/"))
    if which.isascii() and which.isdigit():
        if ids.get(label, int(which)) != int(which):
            raise StreamerError(
                f"{which} is both an id and a label: write /{which} for the label, "
                "or give the other class by its label"
            )
        return int(which)
    if label not in ids:
        close = [known for known in ids if known.endswith(f"/{label}")]
        close = close or difflib.get_close_matches(label, ids, n=1)
        raise StreamerError(
            f"there is no class {which}" + (f"; did you mean {close[0]}?" if close else "")
        )
    return ids[label]
