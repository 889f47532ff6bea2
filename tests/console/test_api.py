import json

import pytest

from streamer.console.api import MAX_RECORDS
from streamer.monitoring.web import MAX_BODY_BYTES
from tests.support.daemon import sample
from tests.support.live import Live, tickets_with_a_new_kind
from tests.support.prometheus import eventually

REFUND = {"text": "Please refund my money"}


def test_classify_answers_like_the_stream_and_learns_nothing(taught):
    before = taught.api("classify", REFUND)
    answers = taught.api("classify", [{"id": "a", "label": "never/seen"} | REFUND] * 200)
    assert before["label"] == "billing/refund"
    assert before.keys() == taught.job.predictions()[-1].keys()
    assert [answer["id"] for answer in answers] == ["a"] * 200
    assert taught.api("classify", REFUND) == before
    assert "never" not in taught.classes()


def test_explain_names_the_deciding_word(taught):
    explanation = taught.api("explain", REFUND)
    assert explanation["label"] == "billing/refund"
    assert "refund" in explanation["words"][0]["word"]


def test_a_late_label_finds_its_record_and_an_unknown_id_is_refused(taught):
    record = sample(1500)[-1]
    label = {"id": record["id"], "label": record["kind"]}
    found, lost = taught.api("labels", [label, {"id": "nobody", "label": "billing/refund"}])
    assert found == {"learned": True, "error": None}
    assert not lost["learned"] and lost["error"]
    assert taught.request("/api/labels", {"id": "nobody", "label": "billing"}).status == 400


def test_rejects_are_listed_with_their_causes(taught):
    taught.feed(b'{"counts": {"card": -1}}\n')
    assert "count is not between 0" in taught.api("rejects")[0]["cause"]


def test_a_change_shows_in_the_very_next_answer_and_is_an_event(taught):
    refund = taught.class_id("billing/refund")
    taught.api(f"classes/{refund}")
    answer = taught.api("curate", {"action": "rename", "class_id": refund, "name": "money-back"})
    assert taught.classes()["billing/money-back"]["class_id"] == refund
    assert taught.api(f"classes/{refund}")["row"]["name"] == "money-back"
    assert eventually(lambda: taught.api("events"), "the event")[:1] == answer["events"]
    taught.api("curate", {"action": "undo"})
    assert taught.classes()["billing/refund"]["class_id"] == refund


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("classes/9999", None, 404, "no class 9999"),
        ("classes/" + "9" * 40, None, 404, "Not found"),
        ("curate", None, 405, "not allowed"),
        ("curate", {"action": "explode"}, 400, "explode"),
        ("curate", {"action": "rename", "class_id": 1}, 400, "name"),
        ("curate", {"action": "dismiss", "class_id": 10**30}, 404, "no class"),
        ("curate", {"action": "merge", "class_id": 1, "into": 1}, 409, "itself"),
        ("classify", b"", 400, "not valid"),
        ("classify", b'{"text": "\xff"}', 400, "UTF-8"),
        ("classify", b"[" * 100_000, 400, "not valid"),
        ("classify", [], 400, "not 0"),
        ("classify", [REFUND] * (MAX_RECORDS + 1), 400, "not 1,001"),
        ("classify", [REFUND, {"counts": {"a": -1}}], 400, "record 1"),
        ("classify", {"id": "t1", "label": "billing"}, 400, "no content"),
        ("explain", [REFUND], 400, "one record"),
        ("labels", REFUND, 400, "not a late label"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_refused_with_its_cause(taught, route, body, status, cause):
    reply = taught.request(f"/api/{route}", body)
    assert reply.status == status
    assert cause in reply.body["error"]


def test_a_body_is_taken_up_to_the_limit_and_refused_unread_past_it(taught):
    largest = json.dumps(REFUND).encode().ljust(MAX_BODY_BYTES)
    assert taught.request("/api/classify", largest).status == 200
    assert taught.request("/api/classify", b"", Content_Length=MAX_BODY_BYTES + 1).status == 413


def test_records_use_the_daemons_field_names(tmp_path):
    with Live(tmp_path, fields_text="body").running() as daemon:
        daemon.feed([{"body": "rain", "label": "wet"}, {"body": "sun", "label": "dry"}] * 20)
        assert daemon.api("classify", {"body": "rain"})["label"] == "wet"
        assert daemon.api("status")["fields"]["text"] == "body"


def test_a_dismissed_group_does_not_alert_again_even_after_a_kill(tmp_path):
    daemon = Live(tmp_path, checkpoint_seconds=3600)  # only the journal can remember it
    with daemon.running():
        daemon.feed(tickets_with_a_new_kind())
        class_id = daemon.new_branch()["class_id"]
        daemon.api("curate", {"action": "dismiss", "class_id": class_id})
        dismissed_at = daemon.job.written()
        daemon.feed(sample(4000, seed=1, warm_up=0, new_kind_from=0))
        assert class_id not in {p["class_id"] for p in daemon.job.predictions()[dismissed_at:]}
    with daemon.running():
        daemon.feed(sample(8000, seed=2, new_kind_from=3500))
        assert daemon.series("streamer_branch_info") == []
        assert daemon.api(f"classes/{class_id}")["row"]["status"] == "dismissed"
    alerts = {e["event_id"] for e in daemon.job.events() if e["type"] == "class_discovered"}
    assert len(alerts) == 1


def test_without_keep_text_no_answer_holds_a_records_text(tmp_path):
    records = tickets_with_a_new_kind()
    with Live(tmp_path, keep_text="false").running() as daemon:
        daemon.feed(records)
        routes = ["view", "events", f"classes/{daemon.new_branch()['class_id']}"]
        shown = json.dumps([daemon.api(route) for route in routes])
    assert "class_discovered" in shown
    assert not any(record["text"][:25] in shown for record in records)
