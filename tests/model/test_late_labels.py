import sys

import numpy as np
import pytest

from streamer.batch import Batch
from streamer.model import memory
from tests.support.model import (
    decoded,
    feed,
    labels_of,
    new_model,
    predicted,
    restored,
    some_tickets,
    stored,
)


def record(name, text):
    return {"id": name, "text": text}


def late(name, label):
    return {"id": name, "label": label}


def two_classes(**options):
    model = new_model(**options)
    feed(model, [{"text": "refund", "label": "billing"}, {"text": "parcel", "label": "shipping"}])
    return model


def test_late_labels_alone_teach_as_well_as_prompt_ones():
    rows = some_tickets(1500, warm_up=0, label_share=0)
    stream = [line for row in rows for line in (row, late(row["id"], row["kind"]))]
    model = new_model()
    outcome = feed(model, stream)
    right = np.equal(labels_of(outcome.predictions), [row["kind"] for row in rows])
    prompt = new_model()
    feed(prompt, [row | {"label": row["kind"]} for row in rows])
    assert (outcome.rejects, model.figures().late_labels) == ([], 1500)
    assert model.figures().accuracy["leaf"] == right[-1000:].mean()
    assert right[-1000:].mean() >= prompt.figures().accuracy["leaf"] - 0.02


def test_a_late_label_scores_the_prediction_made_at_the_time():
    model = two_classes()
    feed(model, [record("a", "password")])
    feed(model, [{"text": "password", "label": "account"}] * 7)
    assert predicted(model, "password") == ["account"]
    model = restored(model)
    feed(model, [late("a", "account")])
    assert model.detail(model.tree.find("account")).row.accuracy == 6 / 8


def test_a_correction_replaces_the_earlier_label_and_a_repeat_changes_nothing():
    model = two_classes()
    feed(model, [record("a", "refund") | {"label": "shipping"}])
    assert model.figures().accuracy["leaf"] == 0
    feed(model, [late("a", "billing"), late("a", "BILLING")])
    view = model.view()
    assert (view.figures.scored, view.figures.corrected_labels, view.figures.labels) == (3, 1, 4)
    assert view.figures.accuracy["leaf"] == view.periods[0].accuracy == 1 / 3
    assert [row.labelled for row in view.classes] == [2, 1]


def test_an_unmatched_label_is_counted_and_rejected_and_creates_no_class():
    model = two_classes()
    outcome = feed(model, [late("soon", "x"), record("soon", "hello"), late("never", "y")])
    assert [reject.position for reject in outcome.rejects] == [0, 2]
    assert "no recent record" in outcome.rejects[0].cause
    assert (model.figures().unmatched_labels, len(model.tree)) == (2, 3)


def test_a_label_goes_to_the_latest_record_of_its_id_before_it():
    model = new_model()
    feed(model, some_tickets(1000))  # so that one step holds all four lines
    feed(model, [record("k", "zebra"), late("k", "x"), record("k", "quartz"), late("k", "y")])
    figures = model.figures()
    assert (figures.late_labels, figures.corrected_labels) == (2, 0)
    chances = {row.label: row.labelled for row in model.view().classes}
    assert (chances["x"], chances["y"]) == (1, 1)


def test_memory_is_bounded_by_records():
    model = two_classes(late_label_records=300)
    for start in range(0, 3000, 100):
        feed(model, [record(i, "parcel") for i in range(start, start + 100)] + [late(start, "x")])
    outcome = feed(model, [late(2699, "x"), late(2700, "x")])
    assert [reject.position for reject in outcome.rejects] == [0]
    assert model.figures().remembered_records == 300
    assert len(model.ledger.recent.state()["ids"]) == 300


def test_memory_is_bounded_by_bytes():
    model = two_classes(late_label_megabytes=1)
    feed(model, [{"id": i, "counts": [1.5] * 1000} for i in range(600)])
    assert 100 < model.figures().remembered_records < 2**20 / 6000
    assert [r.position for r in feed(model, [late(0, "x"), late(599, "x")]).rejects] == [0]


def test_memory_can_be_switched_off():
    model = two_classes(late_label_records=0)
    assert len(feed(model, [record("a", "parcel"), late("a", "shipping")]).rejects) == 1


def test_a_remembered_record_loses_evicted_words_rather_than_take_their_successors():
    model = new_model(max_words=1024)
    feed(model, [{"id": "a", "counts": {"steady": 300.5, "fleeting": 1}}])
    feed(model, [{"counts": {"steady": 1, f"w{i}": 1}} for i in range(1500)])
    _, words, counts = model.ledger.recent.contents(np.array([0]))
    assert (model.vocabulary.spell(words), counts.tolist()) == (["steady"], [300.5])


@pytest.mark.parametrize(("max_records", "max_bytes"), [(40, 2**20), (1000, 9000), (5, 100)])
def test_the_memory_agrees_with_a_plain_list(max_records, max_bytes, monkeypatch):
    monkeypatch.setattr(memory, "SPARE_IDS", 3)
    random = np.random.default_rng(0)
    recent, seen, oldest = memory.RecentRecords(max_records, max_bytes), [], 0
    for step in range(300):
        first, size = len(seen), int(random.integers(1, 20))
        indptr = np.cumsum([0, *random.integers(6, size=size)], dtype=np.int32)
        words = random.integers(2**24, size=indptr[-1], dtype=np.int32)
        counts = random.choice(np.float32([1, 2, 255, 256, 0.5, 1.5]), len(words))
        ids = [str(name) for name in random.integers(150, size=size)]
        pairs = list(zip(words.tolist(), counts.tolist(), strict=True))
        seen += [(ids[i], pairs[indptr[i] : indptr[i + 1]]) for i in range(size)]
        marks = np.arange(first, len(seen))
        recent.add(first, Batch(indptr, words, counts, counts, 2**24), ids, marks, marks, marks)

        asked = [str(name) for name in random.integers(150, size=30)]
        befores = np.sort(random.integers(first, len(seen) + 1, 30))
        numbers = recent.numbers(asked, befores)
        for name, before, number in zip(asked, befores, numbers, strict=True):
            held = range(max(oldest, before - max_records), before)
            assert number == max((n for n in held if seen[n][0] == name), default=-1)
        numbers = numbers[numbers >= 0]
        assert (recent.outcomes(numbers) == numbers).all()
        assert recent.ids(numbers) == [seen[n][0] for n in numbers]
        _, words, counts = recent.contents(numbers)
        assert list(zip(words, counts, strict=True)) == [p for n in numbers for p in seen[n][1]]

        recent.trim()
        while len(seen) - oldest > max_records or sum(map(cost, seen[oldest:])) > max_bytes:
            oldest += 1
        assert len(recent) == len(seen) - oldest
        if step % 50 == 49:
            state, recent = stored(recent.state()), memory.RecentRecords(max_records, max_bytes)
            recent.restore(state)


def cost(remembered):
    name, pairs = remembered
    return memory.RECORD_BYTES + len(name) + sum(4 if n in (1, 2, 255) else 8 for _, n in pairs)


def test_memory_can_be_switched_on_again():
    state = two_classes(late_label_records=0).state()
    model = new_model()
    model.restore(stored(state))
    assert feed(model, [record("a", "parcel"), late("a", "shipping")]).rejects == []


def test_the_bookkeeping_runs_no_python_for_each_record_or_label():
    def lines_run(size):
        rows = [record(f"{size}-{i}", "parcel") for i in range(size)]
        lessons = [row | {"label": "billing"} for row in rows[::2]]
        records = decoded(lessons + rows + [late(row["id"], "shipping") for row in rows[::2]])
        lines = []

        def trace(frame, event, _):
            name = frame.f_code.co_filename  # river's ADWIN takes one label at a time
            lines.append("/streamer/model/" in name and not name.endswith("drift.py"))
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        model.process(records)
        sys.settrace(earlier)
        return sum(lines)

    model = two_classes()
    model.step_limits = lambda: (2048, 2048)
    model.ledger.history.width = 1024
    _, few, many = map(lines_run, (2, 4, 200))
    assert many < few + 50
