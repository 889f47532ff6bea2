"""When weights are published, and that they are enough for a scorer."""

import json

import numpy as np

from streamer.checkpoint import format
from streamer.cluster import editions
from streamer.cluster.options import ClusterOptions
from streamer.cluster.schedule import WeightsSchedule
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.records.decode import Decoder
from tests.support.daemon import sample


def decoded(records):
    return Decoder().decode([json.dumps(r).encode() for r in records], ["test"] * len(records))


def test_weights_follow_a_birth_at_once_and_predict_as_the_learner_does():
    records, model = sample(6000, new_kind_from=3500), Model(ModelOptions())
    model.process(decoded(records[:3500]))
    schedule = WeightsSchedule(ClusterOptions(warm_up_records=0), model, clock=lambda: 0.0)
    for start in range(3500, len(records), 50):
        assert not schedule.due(1.0, wanted=False)
        events = model.process(decoded(records[start : start + 50])).events
        if births := [event for event in events if event["type"] == "class_discovered"]:
            break
    assert schedule.due(1.0, wanted=False)

    weights = format.decode(format.encode(editions.weights_of(model)))
    later = decoded(records[-500:])
    said, meant = editions.model_from(model.options, weights).predict(later), model.predict(later)
    assert births[0]["class_id"] in said.class_ids
    np.testing.assert_array_equal(said.class_ids, meant.class_ids)
    np.testing.assert_allclose(said.confidence, meant.confidence, atol=1e-3)
