import json
from codecs import BOM_UTF8

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.errors import StreamerError
from streamer.records import limits
from streamer.records.decode import Decoder
from streamer.records.fields import FieldNames
from streamer.records.limits import RecordError
from streamer.records.records import LateLabel, records_from_features
from streamer.records.terms import content_of
from tests.records.twin import decode, rows, words_of

CLEAN = {"id": "7", "label": "café/1", "counts": {"1": 3, "3": 2}}
GOOD = {"text": "fine"}


def essence(records):
    terms = records.terms
    return records.ids, records.labels, terms.hashes.tolist(), terms.counts.tolist()


def without_counts(**fields):
    return {"id": "7", "label": "café/1", **fields}


@pytest.mark.parametrize(
    "variant",
    [
        BOM_UTF8 + json.dumps(CLEAN).encode(),
        b" " + json.dumps(CLEAN).encode() + b"\r\n",
        CLEAN | {"id": 7},
        CLEAN | {"id": 7.0},
        CLEAN | {"label": " /cafe\u0301 // 1\t"},
        CLEAN | {"counts": {"3": 2.0, "1": 3, "9": 0}},
        CLEAN | {"counts": {"3": "2", "1": "3.0"}},
        without_counts(indices=["1", "3"], values=["3", "2.0"]),
        CLEAN | {"counts": [0, 3, 0, 2, 0]},
        CLEAN | {"text": None, "indices": None, "source": {"a": [1]}, "other": [{}]},
        CLEAN | {"text": "counts come first"},
        without_counts(indices=[1, 3], values=[3, 2]),
        without_counts(indices=[3, 1.0, 1], values=[2.0, 1, 2], counts=None),
        without_counts(indices=[1, 3], values=[3, 2], counts={}),
    ],
)
def test_variants_equal_the_clean_record(variant):
    assert essence(decode(variant)) == essence(decode(CLEAN))


def test_a_word_is_the_same_in_every_form():
    forms = {"text": "17"}, {"counts": {"17": 1}}, {"counts": [0] * 17 + [1]}
    terms = decode(*forms, {"indices": [17], "values": [1]}).terms
    assert len(terms.hashes) == 4
    assert len(set(terms.hashes)) == 1


@pytest.mark.parametrize(
    ("label", "cleaned"),
    [
        (None, None),
        ("", None),
        (" / ", None),
        (0, "0"),
        (2.0, "2"),
        (1, "1"),
        (True, "true"),
        ("null", "null"),
        ("007", "007"),
        ("1.50", "1.50"),
    ],
)
def test_labels(label, cleaned):
    assert decode(GOOD | {"label": label}).labels == [cleaned]


@pytest.mark.parametrize(
    "empty", [{"text": ""}, {"counts": {}}, {"counts": [0]}, {"indices": [], "values": []}]
)
def test_empty_content_is_a_record(empty):
    assert words_of(empty) == {}


def test_blank_lines_and_tombstones_are_passed_over():
    records = decode(b"", None, b" \r\n", BOM_UTF8 + b"\n", GOOD)
    assert (records.positions, records.sources, records.rejects) == ([4], ["in:4"], [])


def test_the_id_falls_back_to_the_key_and_then_the_source():
    payloads = [b'{"id":"a","text":""}', b'{"text":""}', b'{"id":"","text":""}']
    records = Decoder().decode(payloads, ["s0", "s1", "s2"], [b"k0", b"k\xff", None])
    assert records.ids == ["a", "k\\xff", "s2"]


def test_late_labels():
    records = decode({"id": 2, "label": "a"}, GOOD, {"source": "t:0:9", "label": "b", "text": None})
    assert records.late_labels == [
        LateLabel("2", "a", None, 0),
        LateLabel("t:0:9", "b", "t:0:9", 2),
    ]
    assert records.positions == [1]


BAD = {
    "not JSON": [b"id,text", b'{"text": "cut', b'{"counts": {"secret": NaN}}', b"{} {}"],
    "UTF-8": [b'{"text": "secret\xe9"}'],
    "not a record": [[GOOD], "secret", {"text": 5}, GOOD | {"label": ["secret"]}, {"id": {}}],
    "nested too deeply": [b'{"a":' + b"[" * 100_000],
    "no `label`": [{}, {"id": "a", "body": "secret"}, {"id": "a", "label": ""}],
    "no `id`": [{"label": "secret"}],
    "not numbers": [{"counts": c} for c in (5, "secret", {"secret": "one"}, [None], [[1]], [True])],
    "not between 0 and": [
        {"counts": {"secret": -1}},
        {"counts": [1e13]},
        {"counts": ["nan"]},
        {"indices": [1], "values": ["inf"]},
        {"indices": [1], "values": [-2]},
    ],
    "an index is not": [{"indices": [i], "values": [1]} for i in (-1, 0.5, 2**64, 1e300, "nan")],
    "indices but": [{"indices": [1, 2], "values": [1]}, {"indices": [1]}, {"values": [1]}],
    "larger than": [{"text": "a" * limits.MAX_RECORD_BYTES}],
    "distinct words": [{"counts": [1] * (limits.MAX_DISTINCT_WORDS + 1)}],
    "label is longer": [GOOD | {"label": "a" * (limits.MAX_LABEL_CHARACTERS + 1)}],
    "levels deep": [GOOD | {"label": "a/" * (limits.MAX_LABEL_DEPTH + 1)}],
    "id is longer": [GOOD | {"id": "a" * (limits.MAX_ID_CHARACTERS + 1)}],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_record_is_rejected_with_its_cause_and_its_neighbours_go_on(cause):
    for payload in BAD[cause]:
        records = decode(GOOD, payload, CLEAN)
        [reject] = records.rejects
        assert reject.position == 1
        assert cause in reject.cause
        assert "secret" not in reject.cause
        assert records.positions == [0, 2]
        assert rows(records.terms) == [{"fine": 1}, CLEAN["counts"]]


def test_a_record_at_the_limits_is_taken():
    record = {
        "id": "a" * limits.MAX_ID_CHARACTERS,
        "label": "a/" * limits.MAX_LABEL_DEPTH,
        "counts": [limits.MAX_COUNT] * limits.MAX_DISTINCT_WORDS,
    }
    assert len(words_of(record)) == limits.MAX_DISTINCT_WORDS


def test_enormous_counts_are_scaled_down_in_proportion():
    assert words_of({"counts": {"a": 3e9, "b": 1e9}}) == pytest.approx({"a": 7500, "b": 2500})


def test_fields_can_be_renamed():
    fields = FieldNames(id="ticket", text="body", label="queue")
    records = decode({"ticket": 1, "body": "Hi", "queue": "a", "text": 5}, {}, fields=fields)
    assert (records.ids, records.labels, records.excerpts) == (["1"], ["a"], ["Hi"])
    assert "no `body`" in records.rejects[0].cause
    with pytest.raises(StreamerError, match="both named 'id'"):
        FieldNames(label="id")


def test_excerpts_are_short_and_can_be_turned_off():
    assert decode({"text": "é" * 999}).excerpts == ["é" * limits.MAX_EXCERPT_CHARACTERS]
    assert decode(GOOD, keep_text=False).excerpts == [""]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text(), scalars, max_size=3)
objects = st.dictionaries(st.sampled_from(FieldNames.__struct_fields__), values, max_size=3)
usual = st.sampled_from([GOOD, CLEAN, {"id": 1, "label": "a"}, {"counts": [-1]}])
payloads = (objects | usual).map(lambda o: json.dumps(o).encode()) | st.binary().map(b"{".__add__)


@settings(max_examples=200)
@given(st.lists(payloads, max_size=8))
def test_every_payload_has_one_outcome_whatever_its_neighbours(batch):
    records = decode(*batch)
    others = [item.position for item in records.late_labels + records.rejects]
    assert sorted(records.positions + others) == list(range(len(batch)))
    assert rows(records.terms) == [words_of(batch[position]) for position in records.positions]
    assert np.isfinite(records.terms.counts).all()


@given(st.lists(usual, max_size=12), st.integers(1, 5))
def test_slices_share_everything_out_once(batch, size):
    whole = decode(*batch)
    parts = [whole.slice(start, start + size) for start in range(0, len(whole) or 1, size)]
    for name in ("ids", "labels", "late_labels", "rejects"):
        assert [item for part in parts for item in getattr(part, name)] == getattr(whole, name)
    assert [row for part in parts for row in rows(part.terms)] == rows(whole.terms)


def test_features_from_python():
    records = records_from_features([{1: np.int64(3), "3": 2.0}, "Hi there"], [np.int64(4), None])
    assert rows(records.terms) == [CLEAN["counts"], {"hi": 1, "there": 1, "hi there": 1}]
    assert records.labels == ["4", None]


@pytest.mark.parametrize(
    "bad", [{"a": -1}, {"a": float("nan")}, {"a": "b"}, {"a": None}, [1], 5, "\ud800"]
)
def test_bad_features_raise(bad):
    with pytest.raises(RecordError):
        records_from_features([bad])


@given(st.dictionaries(st.text("ae\u0301é\n") | st.integers(0, 3), st.floats() | st.integers(0, 9)))
def test_counts_that_pass_the_early_check_are_never_refused_later(features):
    try:
        content = content_of(features)
    except RecordError:
        assert not all(0 <= count <= limits.MAX_COUNT / 100 for count in features.values())
    else:
        assert len(records_from_features([content])) == 1
