import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.model.predictions import Predictions
from streamer.records.encode import encode_predictions
from streamer.records.records import records_from_features


def floats(values):
    return np.array(values, np.float32)


def one(label="billing/refund", name="t1", source="in:0:7", topics=(0.1, 0.9), share=0.5):
    records = replace(records_from_features([{}]), ids=[name], sources=[source])
    class_ids = np.array([-1 if label is None else 1], np.int32)
    ancestors = floats([[share] * 16])
    shares = floats([share]), ancestors, floats([share]), floats([topics])
    return records, Predictions(class_ids, class_ids, ("", label), *shares)


def test_a_prediction_is_one_line_of_the_documented_form():
    records, predictions = one(label="a/b/c", topics=[0.01, 0.22, 0.05, 0.61, 0.11])
    predictions = replace(
        predictions,
        confidence=floats([0.93]),
        novelty=floats([0.04]),
        ancestors=floats([[1, 0.95004, 0.93, 0]]),
    )
    assert encode_predictions(records, predictions) == (
        b'{"id":"t1","label":"a/b/c","class_id":1,"confidence":0.93,'
        b'"ancestors":{"a":1.0,"a/b":0.95},"novelty":0.04,'
        b'"topics":{"3":0.61,"1":0.22,"4":0.11},"source":"in:0:7"}\n'
    )


def test_an_empty_tree_gives_nulls():
    line = json.loads(encode_predictions(*one(label=None), model_version=12))
    assert (line["label"], line["class_id"], line["ancestors"]) == (None, None, {})
    assert line["model_version"] == 12


@given(st.text(min_size=1, max_size=15), st.text(), st.text())
def test_any_text_comes_back_unchanged(label, name, source):
    block = encode_predictions(*one(label, name, source))
    line = json.loads(block)
    assert block.count(b"\n") == 1
    assert (line["label"], line["id"], line["source"]) == (label, name, source)
    assert list(line["ancestors"]) == [label[:i] for i, c in enumerate(label) if c == "/"]


@given(st.floats(width=32))
def test_shares_are_rounded_and_always_from_0_to_1(share):
    line = json.loads(encode_predictions(*one(share=share)))
    assert line["confidence"] == pytest.approx(np.clip(np.nan_to_num(share), 0, 1), abs=5.1e-5)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=70))
def test_the_leading_topics_are_given_best_first(weights):
    topics = floats(weights) / 512
    order = np.argsort(-topics, kind="stable")[:3]
    wanted = [str(t) for i, t in enumerate(order) if topics[t] > (0.02 if i else 0)]
    assert list(json.loads(encode_predictions(*one(topics=topics)))["topics"]) == wanted


def test_arrays_of_the_wrong_length_are_refused():
    records, predictions = one()
    with pytest.raises(ValueError, match="differ in length"):
        encode_predictions(records, replace(predictions, novelty=floats([])))
    with pytest.raises(ValueError, match="2 records but 1 predictions"):
        encode_predictions(records_from_features([{}, {}]), predictions)
