"""Feeding a model without a daemon."""

import json
from itertools import islice

import numpy as np

from streamer.checkpoint import format
from streamer.demo.tickets import tickets
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.records.decode import Decoder


def new_model(**options):
    small = {"topics": 16, "max_words": 4096, "detector": "off"}
    return Model(ModelOptions(**small | options), clock=lambda: 1_000_000_000.0)


def decoded(rows):
    payloads = [json.dumps(row).encode() for row in rows]
    return Decoder().decode(payloads, [f"test:{i}" for i in range(len(rows))])


def feed(model, rows):
    return model.process(decoded(rows))


def labels_of(predictions):
    return [predictions.label(row) for row in range(len(predictions))]


def predicted(model, *texts):
    return labels_of(model.predict(decoded([{"text": text} for text in texts])))


def some_tickets(count, **settings):
    return list(islice(tickets(**settings), count))


def stored(state):
    return format.decode(format.encode(state))


def restored(model):
    copy = Model(model.options, model.clock)
    copy.restore(stored(model.state()))
    return copy


def assert_same_predictions(first, second):
    assert labels_of(first) == labels_of(second)
    for name in ("class_ids", "confidence", "ancestors", "novelty", "topics"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)
