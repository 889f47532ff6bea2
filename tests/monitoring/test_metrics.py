from datetime import datetime
from types import SimpleNamespace
from urllib.error import HTTPError

import msgspec
import pytest

from streamer.daemon.status import Tally
from streamer.model.model import Model
from streamer.model.view import Branch
from streamer.monitoring.metrics import (
    MAX_BRANCHES,
    MAX_LABEL_CHARACTERS,
    MAX_PARTITIONS,
    DaemonCollector,
)
from streamer.options import ModelOptions
from tests.support.daemon import sample
from tests.support.live import HOSTILE, Live, tickets_with_a_new_kind
from tests.support.prometheus import check_with_promtool, eventually, fetch, free_address


def collected(status_changes, figures_changes):
    """The samples of each metric, for a daemon in a condition that is slow to bring about."""
    status = msgspec.structs.replace(Tally(30).status(None, {}), **status_changes)
    figures = msgspec.structs.replace(Model(ModelOptions()).figures(), **figures_changes)
    model = SimpleNamespace(figures=lambda: figures)
    handle = SimpleNamespace(status=lambda: status, call=lambda function: function(model))
    return {family.name: family.samples for family in DaemonCollector(handle, None).collect()}


def test_records_are_counted_and_accuracy_is_absent_until_there_are_labels(tmp_path):
    with Live(tmp_path).running() as daemon:
        daemon.feed([{"text": "no label"}])
        daemon.feed(b"{broken\n")
        check_with_promtool(daemon.scrape())
        assert daemon.series("streamer_accuracy") == []
        assert daemon.series("streamer_branches_added_total") == [({}, 0)]

        daemon.feed(sample(1000))
        accuracy = eventually(lambda: daemon.series("streamer_accuracy"), "accuracy")
        assert {labels["level"] for labels, _ in accuracy} == {"1", "2", "leaf"}
        assert all(0.5 < value <= 1 for _, value in accuracy)
        outcomes = {k["outcome"]: value for k, value in daemon.series("streamer_records_total")}
        assert outcomes == {"predicted": 1001, "rejected": 1, "late_label": 0}
        assert daemon.series("streamer_labels_total") == [({}, 1000)]


def test_a_new_branch_has_an_info_series_with_safe_labels_and_no_record_text(tmp_path):
    records = tickets_with_a_new_kind()
    for record in records:
        if "label" in record:
            record["label"] = record["label"].replace("account", HOSTILE)
    with Live(tmp_path).running() as daemon:
        daemon.feed(records)
        [(labels, _)] = eventually(lambda: daemon.series("streamer_branch_info"), "the branch")
        [(_, time)] = daemon.series("streamer_branch_discovered_timestamp_seconds")
        exposition = daemon.scrape()
    assert labels["parent"] == HOSTILE.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")
    assert labels["console"] == daemon.url
    assert time == pytest.approx(datetime.fromisoformat(labels["discovered"]).timestamp(), abs=1)
    assert "passkey" not in exposition and "synthetic-" not in exposition
    assert all(line.startswith(("#", "streamer_")) for line in exposition.splitlines())
    check_with_promtool(exposition)


def test_a_new_class_that_finds_the_tree_full_is_reported(tmp_path):
    with Live(tmp_path, max_classes=11).running() as daemon:
        assert daemon.series("streamer_discovery_refused_timestamp_seconds") == []
        daemon.feed(tickets_with_a_new_kind())
        eventually(lambda: daemon.series("streamer_discovery_refused_timestamp_seconds"), "it")


def test_a_daemon_without_its_broker_is_alive_but_not_ready_and_says_why(tmp_path):
    nowhere = f"kafka://{free_address()}/tickets"
    with Live(tmp_path, input=nowhere).running(until="healthz") as daemon:
        with pytest.raises(HTTPError, match="503") as refusal:
            fetch(f"http://{daemon.metrics}/readyz")
        assert refusal.value.read().decode().strip() not in ("", "ready")
        assert daemon.series("streamer_ready") == [({}, 0)]
        # The tree is not known to be the latest, and alerts take this metric's word for that.
        assert daemon.series("streamer_branches_added_total") == []


def test_series_are_capped():
    label = "x" * 1000
    branches = tuple(Branch(i, f"{label}/new-{i}", label, None) for i in range(500))
    lag = {f"tickets:{partition}": 1 for partition in range(5000)}
    samples = collected({"lag": lag, "offsets": lag}, {"awaiting_review": branches})
    assert len(samples["streamer_consumer_lag_records"]) == MAX_PARTITIONS
    assert len(samples["streamer_consumer_offset"]) == MAX_PARTITIONS
    shown = [sample.labels for sample in samples["streamer_branch_info"]]
    assert [int(labels["class_id"]) for labels in shown] == list(range(MAX_BRANCHES))
    assert len(shown[0]["label"]) == MAX_LABEL_CHARACTERS and shown[0]["label"].endswith("/new-0")


def test_a_scorer_reports_its_traffic_and_leaves_the_rest_to_the_learner():
    names = collected({"role": "scorer"}, {}).keys()
    assert {"streamer_records", "streamer_consumer_lag_records", "streamer_ready"} <= names
    assert not any(word in name for name in names for word in ("accuracy", "branch", "checkpoint"))
