"""From a new class in Kafka to a page, and from its new name in the browser back to Kafka."""

import json
from contextlib import contextmanager

import yaml
from playwright.sync_api import expect

from streamer.demo.phrases import NEW_KIND
from streamer.monitoring import web
from tests.support.browser import chromium, tab
from tests.support.daemon import sample
from tests.support.live import Live, tickets_with_a_new_kind
from tests.support.prometheus import DEPLOY, alertmanager, eventually, prometheus

FIRING = 'ALERTS{alertname="StreamerNewClass", alertstate="firing"}'


@contextmanager
def pager():
    """Yields a webhook's URL, and the list of the new-class alerts that it receives."""
    alerts = []

    def receive(request, respond):
        received = json.load(request["wsgi.input"])["alerts"]
        alerts.extend(a for a in received if a["labels"]["alertname"] == "StreamerNewClass")
        respond("200 OK", [])
        return []

    with web.listen("127.0.0.1:0", "webhook") as listener, web.serving(receive, listener):
        yield web.url_of(listener), alerts


def example_config(webhook):
    config = yaml.safe_load((DEPLOY / "alertmanager" / "alertmanager.yml").read_text())
    config["receivers"][0]["webhook_configs"][0]["url"] = webhook
    config["route"]["routes"][0]["group_interval"] = "1s"
    return config


def test_a_new_class_pages_once_and_keeps_the_name_given_in_the_browser(tmp_path, broker, topics):
    records, predictions, events = (topics.new(name) for name in ("tickets", "routed", "events"))
    urls = {"input": records, "output": predictions, "events": events}
    # No checkpoint falls within the test, so only the journal can carry the tree over a kill.
    settings = {name: broker.url(topic) for name, topic in urls.items()}
    daemon = Live(tmp_path / "daemon", **settings, checkpoint_seconds=3600)

    def share_given_the_new_name(seed):
        tickets = sample(1000, seed, warm_up=0, new_kind_from=0)
        later = {f"{seed}-{t['id']}": t for t in tickets}
        topics.produce(records, [ticket | {"id": name} for name, ticket in later.items()])
        answers = topics.read(predictions, lambda seen: later.keys() <= {p["id"] for p in seen})
        new = [p for p in answers if later.get(p["id"], {}).get("kind") == NEW_KIND]
        return sum((p["label"], p["class_id"]) == (NEW_KIND, class_id) for p in new) / len(new)

    with (
        pager() as (webhook, alerts),
        alertmanager(tmp_path, example_config(webhook)) as notifier,
        prometheus(
            tmp_path, [daemon.metrics], [DEPLOY / "prometheus/rules.yml"], notifier
        ) as server,
    ):
        with daemon.running():
            topics.produce(records, tickets_with_a_new_kind())
            [alert] = eventually(lambda: alerts, "the page")
            class_id = int(alert["labels"]["class_id"])
            assert alert["status"] == "firing"
            assert alert["labels"]["parent"] == "account"
            assert alert["labels"]["label"] in alert["annotations"]["summary"]

        # Killed with the alert open: it must hold through evaluations that lack its series.
        server.wait_for("max_over_time(up[3s]) == 0")
        assert server.query(FIRING)

        with daemon.running(), chromium() as browser, tab(browser) as page:
            server.wait_for("streamer_branch_info")
            page.goto(alert["annotations"]["console"])
            expect(page.locator(".words")).to_contain_text("passkey")
            assert alerts == [alert]
            page.get_by_label("name it").fill("passkey")
            page.get_by_role("button", name="Rename").click()
            expect(page.get_by_role("heading", level=1)).to_have_text(NEW_KIND)
            eventually(lambda: alerts[-1]["status"] == "resolved", "the alert to resolve")
            assert share_given_the_new_name(seed=1) > 0.5

        with daemon.running():
            assert share_given_the_new_name(seed=2) > 0.5
            assert daemon.series("streamer_branch_info") == []

    assert [(a["status"], a["fingerprint"]) for a in alerts] == [
        (status, alert["fingerprint"]) for status in ("firing", "resolved")
    ]
    unique = {event["event_id"]: event["type"] for event in topics.read_all(events)}
    assert [kind for kind in unique.values() if kind.startswith("class_")] == [
        "class_discovered",
        "class_renamed",
    ]
