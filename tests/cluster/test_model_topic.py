"""The model topic, written and read in this process."""

import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest
from kafka.admin import ConfigResource

from streamer.checkpoint.format import Damaged
from streamer.cluster import editions
from streamer.cluster.editions import Edition, Notices, Shelf
from streamer.cluster.publisher import Publisher
from streamer.cluster.transactions import Outgoing, Superseded, Transactor
from streamer.transport.kafka.client import Away
from streamer.transport.kafka.link import Link
from tests.support.cluster import Cluster
from tests.support.prometheus import eventually

MEGABYTE = 1 << 20


def noise(seed, megabytes=3):
    return np.random.default_rng(seed).bytes(megabytes * MEGABYTE)


class Bench:
    def __init__(self, cluster, stack):
        self.cluster, self._stack = cluster, stack
        self.topic = cluster.names.model.topic
        self.link = self._own(Link(cluster.names.model, threading.Event(), lambda trouble: None))

    def publisher(self):
        publisher = self._own(Publisher(self.cluster.names.model, threading.Event()))
        publisher.take_over(self.link)
        return publisher

    def latest(self, kind):
        with closing(Notices(self.link)) as notices:
            notices.catch_up()
        return notices.get(kind, Edition)

    def content(self, edition):
        with closing(Shelf(self.link)) as shelf:
            return shelf.fetch(edition).read()

    def _own(self, part):
        return self._stack.enter_context(closing(part))


@pytest.fixture
def bench(topics, tmp_path):
    with Cluster(topics, tmp_path, partitions=1) as cluster, ExitStack() as stack:
        yield Bench(cluster, stack)


def test_half_an_edition_is_never_seen_and_a_superseded_writer_cannot_finish_it(bench):
    first = bench.publisher()
    first.publish("weights", lambda: [noise(1)], None).result()
    half_sent, go_on = threading.Event(), threading.Event()

    def halting():
        yield noise(2, 8)
        half_sent.set()
        go_on.wait()
        yield noise(3)

    unfinished = first.publish("weights", halting, None)
    try:
        assert half_sent.wait(60)
        assert bench.content(bench.latest("weights")) == noise(1)
        first.announce(lambda: [b"a tree does not wait for weights"])
        assert bench.content(bench.latest("tree")).startswith(b"a tree")
        second = bench.publisher()
    finally:
        go_on.set()
    with pytest.raises(Superseded):
        unfinished.result()
    with pytest.raises(Superseded):
        first.announce(lambda: [b"late"], [Outgoing(bench.cluster.events, None, None, b"{}")])
    assert not bench.cluster.committed(bench.cluster.events)
    assert bench.content(bench.latest("weights")) == noise(1)
    second.publish("weights", lambda: [noise(4)], None).result()
    assert bench.content(bench.latest("weights")) == noise(4)
    assert bench.latest("weights").version > bench.latest("tree").version


def test_a_piece_that_does_not_match_its_checksum_is_refused(bench):
    bench.publisher().publish("weights", lambda: [noise(1)], None).result()
    edition = bench.latest("weights")
    edition.checksums[2] ^= 1
    with pytest.raises(Damaged, match="piece 2"):
        bench.content(edition)


@pytest.mark.parametrize("committed", [True, False])
def test_a_transaction_whose_answer_is_lost_takes_effect_once(bench, monkeypatch, committed):
    with closing(Transactor(bench.link, "test", "me", 60)) as transactor:
        transactor.take_over()
        raw = transactor._producer.raw
        commit = raw.commit_transaction

        def unanswered():
            if committed:
                commit()
            raise Away("no answer")

        monkeypatch.setattr(raw, "commit_transaction", unanswered)
        transactor.commit(lambda send: send([Outgoing(bench.cluster.events, 0, None, b"{}")]))
    assert len(bench.cluster.committed(bench.cluster.events)) == 1


def test_the_topic_shrinks_to_its_latest_editions(bench, topics):
    hasty = {"segment.bytes": 2 * MEGABYTE, "min.compaction.lag.ms": 0}
    with topics.admin() as admin:
        admin.alter_configs(
            [ConfigResource("topic", bench.topic, {k: str(v) for k, v in hasty.items()})]
        )
    for run in range(3):  # each learner clears up after the one before
        publisher = bench.publisher()
        for seed in range(4):
            publisher.publish("weights", lambda: [noise(run + seed)], None).result()  # noqa: B023
    publisher.publish("state", lambda: [noise(9)], None).result()

    messages = bench.cluster.committed(bench.topic)
    live = {m.key(): m.value() for m in messages if m.partition() != editions.NOTICES}
    assert sum(len(value or b"") for value in live.values()) == 6 * MEGABYTE
    assert max(len(m.value() or b"") for m in messages) < 1_000_000

    def on_disk():
        logs = topics.broker.folder.glob(f"data/{bench.topic}-*/*.log")
        return sum(path.stat().st_size for path in logs)

    eventually(lambda: on_disk() < 13 * MEGABYTE, "the broker to compact 39 MB")
    assert bench.content(bench.latest("weights")) == noise(5)
    assert bench.content(bench.latest("state")) == noise(9)
