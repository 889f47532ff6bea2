"""What other threads see of a running daemon."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from streamer.daemon.status import Event, Status
from streamer.errors import StreamerError

if TYPE_CHECKING:
    from streamer.classes.commands import Command
    from streamer.model.model import Model
    from streamer.records.decode import Decoder

T = TypeVar("T")


class Unavailable(StreamerError):
    """The daemon is stopping, or could not get to a request in time."""


class Handle(Protocol):
    """Safe on any thread. An error raised by a request reaches its caller, not the daemon."""

    decoder: "Decoder"  # reads records as the input does, with the configured field names

    def status(self) -> Status:
        """Never waits."""

    def call(self, function: Callable[["Model"], T]) -> T:
        """Run a function that changes nothing. It has the model to itself, between batches."""

    def curate(self, command: "Command") -> list[Event]:
        """Change the tree. The change is durable when this returns."""

    def label(self, payloads: list[bytes]) -> list[str | None]:
        """Learn late labels, each a JSON record. They are durable when this returns.

        Gives, for each, the cause of its refusal or None.
        """
