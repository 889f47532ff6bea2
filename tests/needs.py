"""What tests need from outside the repository. A missing part skips a test, but fails it in CI."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

DATA = Path(os.environ.get("LABELLED_DATA", Path(__file__).parents[2] / "shared" / "data"))
NOISE = {"clinc150": "oos"}  # the label of a data set's records that belong to no class


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or missing(f"{name} on PATH")


def data_file(name):
    path = DATA / f"{name}.jsonl.gz"
    return path if path.exists() else missing(f"{path.name} in the folder named by LABELLED_DATA")


def records(name):
    with gzip.open(data_file(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
