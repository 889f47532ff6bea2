"""From predictions to JSON Lines."""

from functools import lru_cache
from itertools import accumulate

import msgspec
import numpy as np

from streamer.kernels.lines import prediction_lines
from streamer.model.predictions import Predictions
from streamer.records.records import Records

_json = msgspec.json.Encoder()


def encode_predictions(
    records: Records, predictions: Predictions, model_version: int | str | None = None
) -> bytes:
    """A line for each record, in order."""
    if len(records) != len(predictions):
        raise ValueError(f"{len(records)} records but {len(predictions)} predictions")
    label_ids = predictions.label_ids.tolist()
    paths = {i: _path(predictions.labels[i]) if i >= 0 else b"null" for i in set(label_ids)}
    version = b"" if model_version is None else b',"model_version":' + _json.encode(model_version)
    shares = predictions.confidence, predictions.ancestors, predictions.novelty, predictions.topics
    return prediction_lines(
        _json.encode_lines(records.ids),
        b"\n".join([paths[i] for i in label_ids]),
        _json.encode_lines(records.sources),
        version + b"}\n",
        np.ascontiguousarray(predictions.class_ids, np.int32),
        *(np.ascontiguousarray(share, np.float32) for share in shares),
    )


@lru_cache(maxsize=16_384)
def _path(label: str) -> bytes:
    """The label and then its ancestors from the top, between tabs, which JSON always escapes."""
    ancestors = accumulate(label.split("/")[:-1], "{}/{}".format)
    return b"\t".join(map(_json.encode, [label, *ancestors]))
