"""A state that any release has written opens in this one, predicts as it did, and learns on."""

import json
import tarfile

import numpy as np
import pytest

from streamer.checkpoint.store import load_model
from streamer.records.records import records_from_features
from tests.checkpoint.make_released_state import RELEASED, make
from tests.support.daemon import Job, sample


@pytest.mark.parametrize("release", ["now", *sorted(p.name for p in RELEASED.glob("*.tar.xz"))])
def test_a_stored_state_opens_and_goes_on(tmp_path, release):
    archive, job = RELEASED / release, Job(tmp_path, sample(1000, seed=2))
    if release == "now":
        make(archive := tmp_path / "now.tar.xz")
    with tarfile.open(archive) as tar:
        tar.extractall(job.state, filter="data")
    expected = json.loads((job.state / "expected.json").read_text())

    model = load_model(job.state)
    said = model.predict(records_from_features(expected["texts"]))
    assert np.mean(said.class_ids == expected["class_ids"]) >= 0.95
    assert model.tree.label(expected["renamed"]) == "billing/repaid"

    labels = {prediction["label"] for prediction in job.run().predictions()[:100]}
    assert "billing/repaid" in labels and None not in labels
