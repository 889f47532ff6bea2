"""Reads single records of the input again, by their `source`."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from streamer.cluster.seeker import Seeker
from streamer.transport.kafka.client import Away, OutOfRange
from streamer.transport.kafka.link import Link

NEAR = 200  # offsets; reading on through so many is cheaper than another fetch
FETCH_BYTES = 64 << 10  # a broker sends one whole batch in any case


class Original(NamedTuple):
    payload: bytes
    key: bytes | None


class Recall:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._seeker = Seeker(link, max_partition_fetch_bytes=FETCH_BYTES, fetch_max_wait_ms=5)
        # Only the input: a label must not lead the learner into any other topic.
        topic = re.escape(link.endpoint.topic)
        self._source = re.compile(rf"{topic}:([0-9]{{1,9}}):([0-9]{{1,18}})")
        self._lock = threading.Lock()

    def fetch(self, sources: Iterable[str]) -> dict[str, Original]:
        """Those that the topic still holds."""
        wanted: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for match in filter(None, map(self._source.fullmatch, sources)):
            wanted[int(match[1])][int(match[2])] = match[0]
        if not wanted:
            return {}
        with self._lock:
            return self._link.persist(lambda: self._fetch(wanted))

    def close(self) -> None:
        self._seeker.close()
        self._link.close()

    def _fetch(self, wanted: dict[int, dict[int, str]]) -> dict[str, Original]:
        link, seeker, found = self._link, self._seeker, {}
        partitions = link.topic().partitions & wanted.keys()
        if not partitions:
            return {}
        begins = link.ask(lambda admin: admin.offsets(partitions, end=False))
        ends = link.ask(lambda admin: admin.offsets(partitions, end=True))
        for partition in partitions:
            sources = wanted[partition]
            held = sorted(at for at in sources if begins[partition] <= at < ends[partition])
            for offset in held:
                if offset == held[0] or offset > seeker.offset + NEAR:
                    seeker.seek(partition, offset)
                try:
                    for message in seeker.until(offset + 1, max(1, offset + 1 - seeker.offset)):
                        if message.offset in sources and message.value is not None:
                            found[sources[message.offset]] = Original(message.value, message.key)
                except OutOfRange:
                    raise Away("a record expired while it was being read") from None
        return found
