"""From a scorer's batch to the learner's, without a broker."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.cluster import editions, parcels
from streamer.cluster.forwarding import Forwarder, RecentSources
from streamer.cluster.inbox import Progress
from streamer.cluster.throttle import LEAST_SHARE, STEP_SECONDS, Throttle
from streamer.cluster.topics import MESSAGE_BYTES
from streamer.records.decode import Decoder
from streamer.records.fields import FieldNames
from streamer.transport.interface import Messages, Position


class Collected(list):
    def send(self, values, keys):
        self += values


def forwarded(records, share):
    payloads = [json.dumps(record).encode() for record in records]
    sources = [f"in:0:{offset}" for offset in range(len(records))]
    position = Position({"in:0": len(records)}, {"topic_id": "x"})
    sink = Collected()
    Forwarder(sink, FieldNames(), 100, keys=False).forward(
        Messages(payloads, sources, position), Decoder().decode(payloads, sources), share
    )
    assert max(map(len, sink)) <= MESSAGE_BYTES
    return list(map(parcels.decode, sink))


def test_every_label_is_forwarded_and_no_reject_is():
    records = [
        {"text": "a b", "label": "x"},
        {"no": 1},
        {"id": "r", "text": "c"},
        {"id": "r", "label": "y"},
    ]
    (parcel,) = forwarded(records, share=1e-9)
    assert parcel.sources == ["in:0:0", "in:0:3"] and parcel.sampled == [False, False]
    assert json.loads(parcel.payloads[1]) == {"id": "r", "label": "y", "source": "in:0:2"}
    assert (parcel.reached, parcel.unlabelled) == ({"in:0": 4}, 1)


def test_the_sample_does_not_depend_on_content():
    short, long = ([{"text": text}] * 3000 for text in ("a", "quite other words " * 9))
    chosen = [[s for parcel in forwarded(r, 0.2) for s in parcel.sources] for r in (short, long)]
    assert chosen[0] == chosen[1] and len(chosen[0]) == pytest.approx(600, abs=75)


@pytest.mark.parametrize("period", [2, 3, 7, 10, 16, 100])
def test_a_stream_with_a_rhythm_is_sampled_evenly(period):
    sources = [f"tickets:3:{offset}" for offset in range(100_000)]
    taken = parcels.in_sample(sources, 0.1)
    counts = np.array([*Counter(np.flatnonzero(taken) % period).values()])
    expected = 10_000 / period
    assert len(counts) == period and np.abs(counts - expected).max() < 4.5 * expected**0.5
    assert not (parcels.in_sample(sources, 0.01) & ~taken).any()


def test_a_large_batch_is_split_and_only_its_end_says_how_far_it_reached():
    sent = forwarded([{"text": "w" * size} for size in (400_000, 400_000, 900_000, 10)], 1)
    assert [parcel.reached for parcel in sent] == [{}, {"in:0": 4}]
    assert [payload is None for p in sent for payload in p.payloads] == [False, False, True, False]


def test_a_scorer_remembers_a_bounded_number_of_ids():
    recent = RecentSources(100)
    for number in range(1050):
        recent.add([str(number)], [f"in:0:{number}"])
    known = [number for number in range(1050) if recent.find(str(number))]
    assert 100 <= len(known) < 200 and known[-1] == 1049


@given(st.data())
def test_each_record_is_new_once_however_scorers_overlap(data):
    """A scorer starts at or before all that was acknowledged, and may outlive its successor."""
    progress, seen, cursors = Progress(), [], [0]
    for _ in range(60):
        if data.draw(st.integers(0, 5)) == 0:
            cursors.append(data.draw(st.integers(0, max(cursors))))
        scorer = data.draw(st.integers(0, len(cursors) - 1))
        if progress.is_new(f"in:0:{cursors[scorer]}"):
            seen.append(cursors[scorer])
        cursors[scorer] += 1
    assert seen == list(range(max(cursors)))


def test_an_input_that_is_created_anew_is_not_taken_for_a_replay():
    progress = Progress("old", {"in:0": 500})
    progress.advance("new", {})
    assert progress.is_new("in:0:0")


@given(st.lists(st.integers(0, 2 * MESSAGE_BYTES), max_size=4))
def test_pieces_join_to_the_whole(sizes):
    parts = [bytes([at]) * size for at, size in enumerate(sizes)]
    pieces = list(editions.cut(parts))
    assert b"".join(pieces) == b"".join(parts)
    assert all(0 < len(piece) <= MESSAGE_BYTES for piece in pieces)


def simulate(rates, capacity, backlog_seconds=0):
    """Gives the share, and the backlog in seconds, after each second of those input rates."""
    now = 1000.0 + backlog_seconds
    throttle = Throttle(1.0, lambda: now)
    queue = [(rates[0] / 10, 1.0, 1000 + tick / 10) for tick in range(10 * backlog_seconds)]
    history, budget = [], 0.0
    for rate in rates:
        for _ in range(10):
            now += 0.1
            queue.append((rate / 10, throttle.share, now))
            budget += capacity / 10
            while queue and budget > 0:
                offered, share, sent = queue.pop(0)
                throttle.note(offered, share, sent)
                budget -= offered * min(share, throttle.share)
            budget = min(budget, 0)
            throttle.adjust(behind=bool(queue))
        history.append((throttle.share, len(queue) / 10))
    return np.array(history).T


def test_a_light_stream_is_learned_whole_through_bursts_and_a_long_absence():
    shares, _ = simulate([100] * 20 + [4000] * 3 + [100] * 60, capacity=1000)
    assert shares.min() == 1
    shares, backlog = simulate([100] * 500, capacity=1000, backlog_seconds=3600)
    assert shares.min() == 1 and backlog[-1] == 0


def test_a_heavy_stream_is_sampled_to_fit_and_taken_whole_again_afterwards():
    shares, backlog = simulate([20_000] * 600 + [100] * 120, capacity=1000)
    assert backlog.max() < 25
    assert 0.03 < shares[100:600].mean() < 0.06 and shares.min() > LEAST_SHARE
    assert shares[-1] == 1


def test_a_stall_is_not_taken_for_a_heavy_stream():
    now = 0.0
    throttle = Throttle(1.0, lambda: now)
    for pause in (60, STEP_SECONDS):
        now += pause
        throttle.note(10, 1.0, 5.0)
        throttle.adjust(behind=True)
    assert throttle.share == 1
