from hypothesis import given
from hypothesis import strategies as st

from streamer.model import steps
from tests.support.model import decoded

KINDS = {"u": {"text": "a"}, "l": {"text": "a", "label": "x"}, "t": {"id": "1", "label": "x"}}


@given(st.text("ult", max_size=40), st.integers(1, 6), st.integers(1, 4))
def test_steps_cover_a_batch_in_order_within_their_limits(kinds, most_records, most_labels):
    records = decoded([KINDS[kind] for kind in kinds])
    remaining, order = steps.Steps(records), []
    while remaining:
        start, stop, late = remaining.take(most_records, most_labels)
        assert stop - start <= most_records
        assert sum(map(bool, records.labels[start:stop])) + len(late) <= most_labels
        own = records.positions[start:stop]
        assert [after for after, _ in late] == [sum(p < t.position for p in own) for _, t in late]
        order += sorted(own + [label.position for _, label in late])
    assert order == list(range(len(kinds)))


def test_steps_grow_with_the_stream_but_stay_short_when_watchful_or_wide():
    assert [steps.labels_per_step(n) for n in (0, 640, 10**6)] == [1, 20, 256]
    assert [steps.records_per_step(n, 30, False) for n in (0, 6400, 10**6)] == [8, 100, 2048]
    assert steps.records_per_step(10**6, 30, True) == 128
    assert steps.records_per_step(10**6, 5000, False) * 5000 <= steps.MOST_CELLS
