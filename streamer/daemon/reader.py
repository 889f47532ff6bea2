"""The stage before the model: reads and decodes on its own thread, a little way ahead."""

import contextlib
import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from streamer.daemon.status import Tally
from streamer.records.decode import Decoder
from streamer.records.records import Records
from streamer.transport.interface import Messages, Source, Stopped

BATCHES_AHEAD = 2


@dataclass(frozen=True, slots=True)
class Decoded:
    messages: Messages
    records: Records


class Reader:
    def __init__(
        self, source: Source, decoder: Decoder, tally: Tally, stop: threading.Event, key_is_id: bool
    ) -> None:
        self.failure: BaseException | None = None  # what ended the input early
        self._source, self._decoder, self._tally, self._stop = source, decoder, tally, stop
        self._key_is_id = key_is_id
        self._queue: queue.Queue[Decoded | None] = queue.Queue(BATCHES_AHEAD)

    @contextlib.contextmanager
    def reading(self) -> Iterator[Iterator[Decoded]]:
        """Gives the batches of a started source. Afterwards the source is the caller's again."""
        thread = threading.Thread(target=self._read, name="reader", daemon=True)
        thread.start()
        batches = iter(self._queue.get, None)
        try:
            yield batches
        except BaseException:
            self._stop.set()
            raise
        finally:
            for _ in batches:  # the thread may be waiting for room
                pass
            thread.join()

    def _read(self) -> None:
        try:
            while (messages := self._source.read()) is not None:
                self._queue.put(Decoded(messages, self._decode(messages)))
        except Stopped:
            pass
        except BaseException as error:
            self.failure = error
        finally:
            self._queue.put(None)

    def _decode(self, messages: Messages) -> Records:
        keys = messages.keys if self._key_is_id else None
        with self._tally.timing("decode") if messages.payloads else contextlib.nullcontext():
            return self._decoder.decode(messages.payloads, messages.sources, keys)
