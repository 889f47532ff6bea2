"""Recent records and what was predicted for them, kept for labels that come late."""

import bisect
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct, structs

from streamer.arrays import Floats, Ints, grown
from streamer.batch import Batch
from streamer.kernels import tally
from streamer.state import State, Stateful

SMALL_PAGE = 256  # records; a page takes in more until it has this many
RECORD_BYTES = 150  # beside its words and its id's text: table rows, a string and an index entry


class Page(Struct):
    """Consecutive records. Words and counts are in the narrowest type that holds them exactly."""

    first: int  # the first one's number in the stream
    size_bytes: int
    ids: list[str]
    ends: Any
    words: Any
    counts: Any
    guesses: Any
    labels: Any  # -1 until there is one
    serials: Any  # the scoreboard's number for each label

    @property
    def stop(self) -> int:
        return self.first + len(self.ids)

    def extend(self, later: "Page") -> None:
        later.ends = later.ends + len(self.words)
        self.ids += later.ids
        self.size_bytes += later.size_bytes
        for name in ("ends", "words", "counts", "guesses", "labels", "serials"):
            setattr(self, name, np.concatenate((getattr(self, name), getattr(later, name))))


Place = tuple[Page, int]  # a record's page, and its row there


class RecentRecords(Stateful):
    """Holds `max_records`, or as many as fit in `max_bytes`. Of equal ids, the latest counts."""

    def __init__(self, max_records: int, max_bytes: int) -> None:
        self.max_records = max_records
        self.max_bytes = max_bytes
        self._pages: list[Page] = []
        self._bytes = 0
        self._reused = np.zeros(0, np.int64)  # per slot, the first record with its present word
        # Filled only when a late label asks, so that a stream without any pays nothing.
        self._numbers: dict[str, int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        if not self._pages:
            return 0
        return min(self.max_records, self._pages[-1].stop - self._pages[0].first)

    def add(
        self,
        first: int,
        batch: Batch,
        ids: Sequence[str],
        guesses: Ints,
        labels: Ints,
        serials: np.ndarray,
    ) -> None:
        if not self.max_records:
            return
        words = batch.words.astype(np.uint16 if batch.n_words <= 2**16 else np.int32)
        small = tally.narrowed(batch.counts)
        counts = batch.counts.copy() if small is None else small
        size = words.nbytes + counts.nbytes + len("".join(ids)) + RECORD_BYTES * len(ids)
        page = Page(
            first, size, list(ids), batch.indptr[1:].copy(), words, counts, guesses, labels, serials
        )
        last = self._pages[-1] if self._pages else None
        if last and len(last.ids) < SMALL_PAGE and last.size_bytes < self.max_bytes // 64:
            last.extend(page)
        else:
            self._pages.append(page)
        self._bytes += size

    def trim(self) -> None:
        """Call it once the late labels that came among the added records have been looked up."""
        pages = self._pages
        while pages and (
            self._bytes > self.max_bytes or pages[-1].stop - pages[0].stop >= self.max_records
        ):
            self._bytes -= pages.pop(0).size_bytes
        if len(self._numbers) > 2 * len(self) + SMALL_PAGE:
            self._numbers, self._indexed = {}, 0

    def find(self, record_id: str, before: int) -> Place | None:
        """The latest record of this id that is numbered below `before`, which must never fall."""
        if not self._pages:
            return None
        oldest = max(self._pages[0].first, before - self.max_records)
        self._indexed = max(self._indexed, oldest)
        while self._indexed < before:
            page, row = self._place(self._indexed)
            stop = min(before, page.stop)
            ids = page.ids[row : stop - page.first]
            self._numbers.update(zip(ids, range(self._indexed, stop), strict=True))
            self._indexed = stop
        number = self._numbers.get(record_id, -1)
        return self._place(number) if number >= oldest else None

    def contents(self, places: Sequence[Place]) -> tuple[Ints, Ints, Floats]:
        """Row pointers, words and counts, without the words that have since lost their slots."""
        spans = [(p, slice(p.ends[row - 1] if row else 0, p.ends[row])) for p, row in places]
        words = np.concatenate([page.words[span] for page, span in spans], dtype=np.int32)
        counts = np.concatenate([page.counts[span] for page, span in spans], dtype=np.float32)
        lengths = [span.stop - span.start for _, span in spans]
        indptr = np.cumsum([0, *lengths])
        if len(self._reused):
            numbers = np.repeat([page.first + row for page, row in places], lengths)
            kept = (words >= len(self._reused)) | (self._reused.take(words, mode="clip") <= numbers)
            indptr = np.concatenate(([0], np.cumsum(kept)))[indptr]
            words, counts = words[kept], counts[kept]
        return indptr.astype(np.int32), words, counts

    def forget_words(self, slots: Ints, next_record: int) -> None:
        self._reused = grown(self._reused, int(slots.max()) + 1)
        self._reused[slots] = next_record

    def state(self) -> State:
        return {"pages": [structs.asdict(page) for page in self._pages], "reused": self._reused}

    def restore(self, state: State) -> None:
        self._pages = [Page(**page) for page in state["pages"]] if self.max_records else []
        self._bytes = sum(page.size_bytes for page in self._pages)
        self._reused = state["reused"]

    def _place(self, number: int) -> Place:
        page = self._pages[bisect.bisect(self._pages, number, key=attrgetter("first")) - 1]
        return page, number - page.first
