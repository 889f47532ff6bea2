"""The daemon's place in its consumer group.

Partitions are read outside the group, from the checkpoint's offsets, so no rebalance can take
any away. Membership shows lag tools the offsets, and shows a second instance that it is one.
"""

import re
import time
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from threading import Event

from streamer.background import in_background
from streamer.errors import StreamerError
from streamer.transport.kafka.client import Away, Offsets
from streamer.transport.kafka.control import Member
from streamer.transport.kafka.link import CLOSE_SECONDS, RETRY_SECONDS, Link

_CLIENT_ID = re.compile(r"streamer-([0-9a-f]+)-(\d{1,20})")
_GHOST_SESSIONS = 3  # a killed member can stay listed for two sessions, if it was joining


class Group:
    def __init__(self, link: Link, identity: str) -> None:
        """`identity` belongs to the state, so a restart need not wait for its own ghost."""
        self._link = link
        self._identity = identity
        self._born = time.time_ns() // 1_000_000
        self._client_id = f"streamer-{identity}-{self._born}"
        self._first_seen: dict[str, float] = {}
        self._offsets: Offsets = {}
        self._leaving = Event()
        self._attendance: Future[None] | None = None

    def check(self, link: Link) -> None:
        """Give way to anyone who was in the group first, and proves to be alive."""
        now = time.monotonic()
        seen, self._first_seen = self._first_seen, {}  # an outage restarts the count
        others = link.ask(lambda admin: admin.members()) - {self._client_id}
        if self._attendance:
            if self._attendance.done():
                self._attendance.result()
            others = set(filter(self._is_older, others))
        self._first_seen = {other: seen.get(other, now) for other in others}
        patience = _GHOST_SESSIONS * link.endpoint.options.session_seconds
        in_use = f"the consumer group {link.endpoint.group} is in use"
        for other, since in self._first_seen.items():
            if now - since > patience:
                raise StreamerError(
                    f"{link.name}: {in_use} by {other!r}; stop that program, give this one "
                    "another --kafka-group, or share the work with --role scorer"
                )
        if not self._attendance and not all(map(self._has_our_state, others)):
            raise Away(in_use)

    def join(self) -> None:
        self._attendance = in_background(self._attend)

    def commit(self, offsets: Offsets) -> None:
        self._offsets = offsets

    def leave(self) -> None:
        self._leaving.set()
        if self._attendance:
            wait([self._attendance], CLOSE_SECONDS)

    def _has_our_state(self, client_id: str) -> bool:
        match = _CLIENT_ID.fullmatch(client_id)
        return bool(match and match[1] == self._identity)

    def _is_older(self, client_id: str) -> bool:
        match = _CLIENT_ID.fullmatch(client_id)
        return bool(match and (int(match[2]), match[1]) < (self._born, self._identity))

    def _attend(self) -> None:
        while not self._leaving.is_set():
            with suppress(Away):
                member = Member(self._link.endpoint, self._client_id)
                with closing(member):
                    self._pass_on_offsets(member)
            self._leaving.wait(RETRY_SECONDS)

    def _pass_on_offsets(self, member: Member) -> None:
        committed: Offsets = {}
        leaving = False
        while not leaving:
            leaving, offsets = self._leaving.is_set(), self._offsets
            try:
                if member.attend(0 if leaving else 0.2) and offsets != committed:
                    member.commit(offsets)
                    committed = offsets
            except Away:
                self._leaving.wait(RETRY_SECONDS)
