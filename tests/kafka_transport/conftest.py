import pytest

from tests.support.pipeline import Pipeline


@pytest.fixture
def pipeline(topics, tmp_path, kafka_client):
    with Pipeline(topics, tmp_path, kafka_client=kafka_client) as pipeline:
        yield pipeline
