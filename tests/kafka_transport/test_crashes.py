"""The real daemon dies by SIGKILL between topics. `Pipeline.finish` audits what it delivered."""

import signal

import pytest

from streamer.demo.tickets import tickets
from tests.soak import soak
from tests.support import killer
from tests.support.pipeline import Pipeline
from tests.support.prometheus import eventually

# A start that has anything to recover takes a checkpoint before it reads, so these aim at the
# second. A kill "before fsync" on a new checkpoint comes after the outputs were flushed.
CHECKPOINT_STEPS = [
    ("before", "fsync", "checkpoint.tmp", 1),
    ("before", "fsync", "checkpoint.tmp", 2),
    ("before", "replace", "checkpoint.tmp", 2),
    ("after", "replace", "checkpoint.tmp", 2),
    ("before", "unlink", "checkpoint-*", 2),
    ("before", "unlink", "journal-*", 2),
]


def test_a_kill_between_each_pair_of_checkpoint_steps(pipeline):
    for step in CHECKPOINT_STEPS:
        pipeline.start(killer.launcher(*step), checkpoint_seconds=0.05)
        eventually(lambda: pipeline.feed(100) or pipeline.process.poll(), f"a kill {step}")
        assert pipeline.process.returncode == -signal.SIGKILL, pipeline.log()
    pipeline.start().finish()


@pytest.mark.parametrize(
    ("moment", "kafka_client"), [("before", "kafka-python"), ("after", "confluent-kafka")]
)
def test_a_birth_that_only_the_journal_holds_is_announced_under_one_id(
    topics, tmp_path, moment, kafka_client
):
    stream = tickets(new_kind_from=4000)
    with Pipeline(topics, tmp_path, stream=stream, kafka_client=kafka_client) as pipeline:
        pipeline.feed(4000)
        pipeline.start().finish()
        pipeline.feed(6000)
        pipeline.start(killer.launcher(moment, "fsync", "journal-*"), checkpoint_seconds=3600)
        assert pipeline.process.wait(90) == -signal.SIGKILL
        assert topics.size(pipeline.events) == 0
        pipeline.start().finish()
        assert [event["type"] for event in topics.read_all(pipeline.events)] == ["class_discovered"]


def test_a_short_soak(topics, tmp_path):
    totals = soak(topics, tmp_path, kills=4, broker_restarts=1, rate=500, period=3000)
    assert totals["class_discovered"] and totals["rejects"]
