import json
import re
import subprocess

import pytest
import yaml

from tests import needs
from tests.support.cluster import Cluster
from tests.support.daemon import ROOT
from tests.support.live import Live, tickets_with_a_new_kind
from tests.support.prometheus import DEPLOY, check_with_promtool, eventually, fetch, prometheus

RULES = DEPLOY / "prometheus" / "rules.yml"
RULE_TESTS = DEPLOY / "prometheus" / "rules_test.yml"
PANELS = json.loads((DEPLOY / "grafana" / "dashboards" / "streamer.json").read_text())["panels"]
METRIC = r"[\w:]*streamer_[\w:]+"


def rules():
    return [
        rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]
    ]


@pytest.mark.parametrize(
    "command",
    [
        ["promtool", "test", "rules", RULE_TESTS],
        ["promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml"],
        ["amtool", "check-config", DEPLOY / "alertmanager" / "alertmanager.yml"],
    ],
    ids=lambda command: command[-1].name,
)
def test_the_tools_pass_the_files(command):
    result = subprocess.run(
        [needs.program(command[0]), *command[1:]], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_has_a_firing_test_a_silent_test_and_a_runbook_entry():
    tests = yaml.safe_load(RULE_TESTS.read_text())["tests"]
    cases = {(c["alertname"], bool(c["exp_alerts"])) for t in tests for c in t["alert_rule_test"]}
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    for rule in rules():
        if name := rule.get("alert"):
            assert {(name, True), (name, False)} <= cases
            assert f"\n## {name}\n" in runbook
            assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"


def queries(panels):
    return [
        target["expr"].replace("$job", "streamer").replace("$__rate_interval", "1m")
        for panel in panels
        for target in panel.get("targets", [])
    ]


def exported(*addresses):
    expositions = "".join(fetch(f"http://{address}/metrics") for address in addresses)
    return set(re.findall(r"^# TYPE (streamer_(?!process_)\w+)", expositions, re.MULTILINE))


def await_only_the_new_class(server):
    """A healthy stream that has gone quiet must leave no other alert even pending."""
    server.wait_for('ALERTS{alertname="StreamerNewClass", alertstate="firing"}')
    eventually(lambda: len(server.query("ALERTS")) == 1, "one alert alone")


def test_every_panel_has_data_for_one_process(tmp_path, broker, topics):
    topic = topics.new("tickets")
    topics.produce(topic, tickets_with_a_new_kind())
    with (
        Live(tmp_path / "daemon", input=broker.url(topic)).running() as daemon,
        prometheus(tmp_path, [daemon.metrics], [RULES]) as server,
    ):
        for query in queries(PANELS):
            server.wait_for(query)
        await_only_the_new_class(server)


def test_panels_rules_and_docs_match_a_learner_and_a_scorer(tmp_path, topics):
    in_rows = [panel for row in PANELS for panel in row.get("panels", [])]
    named = {name for rule in rules() for name in re.findall(METRIC, rule["expr"])}
    with Cluster(topics, tmp_path, partitions=1, cluster_warm_up_records=1000) as cluster:
        learner, [scorer] = cluster.launch(scorers=1)
        targets = [learner.metrics, scorer.metrics]
        with prometheus(tmp_path, targets, [RULES]) as server:
            cluster.feed(tickets_with_a_new_kind())
            for query in [*queries(PANELS + in_rows), *(name for name in named if ":" in name)]:
                server.wait_for(query)
            await_only_the_new_class(server)
        names = exported(*targets)
        check_with_promtool(learner.get("/metrics"))
        check_with_promtool(scorer.get("/metrics"))
    assert {name for name in named if ":" not in name} <= names
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert names == set(re.findall(r"^\| `(streamer_\w+)", manual, re.MULTILINE))
