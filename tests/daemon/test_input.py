"""Input as people really send it, and input that is no good."""

import base64
import gzip
import json
import unicodedata

import pytest

from streamer.daemon.rejects import RejectWriter
from streamer.daemon.status import Tally
from streamer.errors import StreamerError
from streamer.records.records import Reject
from streamer.transport.files import FileSink
from streamer.transport.interface import Messages
from tests import needs
from tests.support.daemon import STREAMER, Job, json_lines, read_lines, sample

TEXTS = sample(2100)  # more than a batch, so that a shifted boundary would show
CLEAN = [
    {"id": str(at), **content, **label}
    for at, ticket in enumerate(TEXTS)
    for content in [
        {"text": ticket["text"] + " café"},
        {"counts": {"crème": 2, ticket["kind"]: 1}},
        {"indices": [3, 10 + len(ticket["kind"])], "values": [2, 1]},
    ][at % 3 : at % 3 + 1]
    for label in [{"label": "7" if at % 50 == 1 else ticket["kind"] + "é"} if at % 4 else {}]
]


def each(change):
    return lambda: json_lines([record | change(record) for record in CLEAN])


def decomposed():
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in CLEAN)
    return unicodedata.normalize("NFD", lines).encode()


def shouted(record):
    late = int(record["id"]) > 500  # a label is written back as it was first seen
    return {"label": f"  {record['label'].upper()} "} if late and "label" in record else {}


VARIANTS = {
    "byte-order mark": lambda: b"\xef\xbb\xbf" + json_lines(CLEAN),
    "CRLF": lambda: json_lines(CLEAN).replace(b"\n", b"\r\n"),
    "blank lines": lambda: b"\n" + json_lines(CLEAN).replace(b"\n", b"\n \r\n\n"),
    "no final newline": lambda: json_lines(CLEAN).rstrip(),
    "numeric ids": each(lambda record: {"id": int(record["id"])}),
    "numeric labels": each(lambda record: {"label": 7} if record.get("label") == "7" else {}),
    "null labels": each(lambda record: {"label": record.get("label")}),
    "empty labels": each(lambda record: {"label": record.get("label", "")}),
    "counts such as 2.0": lambda: json_lines(CLEAN).replace(b": 2,", b": 2.0,"),
    "repeated indices": lambda: (
        json_lines(CLEAN).replace(b"[3, ", b"[3, 3, ").replace(b"[2, 1]", b"[1, 1, 1]")
    ),
    "unsorted indices": each(
        lambda record: {key: record[key][::-1] for key in ("indices", "values") if key in record}
    ),
    "decomposed Unicode": decomposed,
    "case and spaces in labels": each(shouted),
    "unknown fields": each(lambda record: {"meta": {"text": [1, None]}}),
}


def answers(job):
    assert job.rejects() == []
    return [prediction | {"source": None} for prediction in job.predictions()]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return answers(Job(tmp_path_factory.mktemp("clean"), CLEAN).run())


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_result_as_clean_input(tmp_path, expected, name):
    content = VARIANTS[name]()
    assert content != json_lines(CLEAN)
    assert answers(Job(tmp_path, content).run()) == expected


def test_empty_text_is_a_record(tmp_path):
    job = Job(tmp_path, [*TEXTS[:50], {"id": "empty", "text": ""}]).run()
    assert answers(job)[-1]["id"] == "empty"


RENAMED = [{"id": t["id"], "body": t["text"], "label": "a"} for t in TEXTS]
WRONG_FORMATS = {
    "CSV": (b"id,text,label\n" + b"1,hello,a\n" * 100_000, "one JSON object a line"),
    "one JSON array": (json.dumps(TEXTS).encode(), "one JSON array"),
    "one enormous JSON array": (json.dumps(TEXTS * 15).encode(), "one JSON array"),
    "indented JSON": (json.dumps(TEXTS[0], indent=2).encode(), "a line of its own"),
    "CR line endings": (json_lines(TEXTS).replace(b"\n", b"\r"), "a line of its own"),
    "UTF-16": (json_lines(TEXTS).decode().encode("utf-16"), "UTF-16"),
    "gzip by another name": (gzip.compress(json_lines(TEXTS), mtime=0), "gzipped"),
    "other field names": (json_lines(RENAMED), "--fields-text"),
}


@pytest.mark.parametrize("name", WRONG_FORMATS)
def test_a_wrong_format_fails_fast_every_time_and_spoils_nothing(tmp_path, name):
    content, advice = WRONG_FORMATS[name]
    job = Job(tmp_path, content)
    for _ in range(2):
        with pytest.raises(StreamerError, match=rf"no usable record .*input\.jsonl:1: .*{advice}"):
            job.run()
    assert len(job.rejects()) < 10_000
    job.input.write_bytes(json_lines(TEXTS[:100]))
    assert job.run().written() == 100


def test_an_array_with_an_element_on_each_line_is_a_wrong_format(tmp_path):
    elements = b",\n".join(json_lines(TEXTS[:50]).splitlines())
    with pytest.raises(StreamerError, match="one JSON array"):
        Job(tmp_path, b"[\n%b\n]\n" % elements).run()


def test_once_its_field_is_named_a_refused_file_is_read_whole(tmp_path):
    job = Job(tmp_path, RENAMED)
    with pytest.raises(StreamerError):
        job.run()
    assert len(answers(job.run(fields_text="body"))) == len(RENAMED)


def test_labels_in_an_unknown_field_are_remarked_on(tmp_path, caplog):
    Job(tmp_path, [{"text": t["text"], "category": t["kind"]} for t in TEXTS[:20]]).run()
    assert "--fields-label" in caplog.text


def test_a_wrong_format_on_a_pipe_exits_1_and_keeps_what_was_read(tmp_path):
    job = Job(tmp_path, input="-")
    assert job.execute(stdin=b"a,b\n1,2\n").returncode == 1
    assert len(job.rejects()) == 2


def test_rejects_keep_their_bytes_and_the_stream_goes_on(tmp_path):
    bad = [b"\xff\xfe not text", b'{"text": "cut', b"[1]\r", b'{"id": "nothing else"}']
    content = json_lines(TEXTS[:2]) + b"\n".join(bad) + b"\n" + json_lines(TEXTS[2:4])
    job = Job(tmp_path, content).run()
    assert [base64.b64decode(reject["base64"]) for reject in job.rejects()] == bad
    assert [r["source"] for r in job.rejects()] == [f"input.jsonl:{n}" for n in (3, 4, 5, 6)]
    assert job.written() == 4


def test_a_reject_too_long_for_its_destination_comes_in_parts(tmp_path):
    sink, payload = FileSink(tmp_path / "rejects"), bytes(range(11, 256)) * 50
    sink.max_value_bytes = 2000
    sink.start(None, False)
    RejectWriter(sink, Tally(1), True).write(Messages([payload], ["t:0:1"], None), [Reject(0, "x")])
    sink.close()
    parts = read_lines(tmp_path / "rejects")
    assert max(map(len, (tmp_path / "rejects").read_bytes().splitlines())) <= 2000
    assert [(p["part"], p["parts"]) for p in parts] == [(n, 9) for n in range(1, 10)]
    assert b"".join(base64.b64decode(part["base64"]) for part in parts) == payload


def test_too_many_rejects_stop_the_run_and_none_is_dropped(tmp_path):
    job = Job(tmp_path, (json_lines(TEXTS[:1]) + b"bad\n" * 9) * 3000)
    with pytest.raises(StreamerError, match="has passed 1,024 bytes"):
        job.run(max_rejects_bytes=1024)
    first = job.rejects()
    assert len(first) < 27_000
    (job.state / "rejects.jsonl").unlink()
    assert len(first + job.run().rejects()) == 27_000 and job.written() == 3000


def test_without_keep_text_no_record_text_is_stored_or_logged(tmp_path):
    records = [t | {"text": t["text"] + " zanzibar"} for t in sample(5000, new_kind_from=3000)]
    bad = b'{"text": "zanzibar"\n{"counts": {"zanzibar": -1}}\n' + b"zanzibar" * 10**6
    job = Job(tmp_path, json_lines(records) + bad, keep_text="false")
    logged = job.execute().stderr
    assert [sorted(reject) for reject in job.rejects()] == [["cause", "source"]] * 3
    stored = [path.read_bytes() for path in (*job.state.iterdir(), job.flags["events"])]
    assert b"zanzibar" not in b"".join([logged, *stored])


def test_an_enormous_line_is_refused_under_a_memory_cap_and_not_lost(tmp_path):
    megabytes = 400  # more than the cap
    job = Job(tmp_path, input="-")
    capped = [needs.program("prlimit"), f"--data={350 * 2**20}", *STREAMER]
    with job.started(capped) as process:
        with open(process.stdin.fileno(), "wb", closefd=False) as pipe:
            pipe.writelines([json_lines(TEXTS[:5]), *[b"xyz" * (2**20 // 3)] * megabytes, b"\n"])
            pipe.write(json_lines(TEXTS[5:10]))
        process.stdin.close()
        assert process.wait(120) == 0, process.stderr.read()
    assert job.written() == 10
    path = job.state / "rejects.jsonl"
    with path.open("rb") as rejects:
        opening = rejects.read(200).partition(b'"base64":"')[0]
    assert b"stdin:6" in opening and b"the limit is" in opening
    assert path.stat().st_size == len(opening + b'"base64":""}\n') + 2**20 // 3 * megabytes * 4
    path.unlink()


def test_an_over_long_line_can_be_rebuilt_from_its_reject(tmp_path):
    line = json.dumps({"text": "long " * 10**6}).encode()
    job = Job(tmp_path, json_lines(TEXTS[:5]) + line + b"\n" + json_lines(TEXTS[5:10])).run()
    assert [base64.b64decode(reject["base64"]) for reject in job.rejects()] == [line]
    assert job.predictions()[5]["source"] == "input.jsonl:7"


def test_a_label_that_is_really_an_id_is_stopped_by_the_class_limit(tmp_path):
    job = Job(tmp_path, [t | {"label": t["id"]} for t in TEXTS[:100]], max_classes=20).run()
    assert job.written() == 100 and len(job.rejects()) == 80
    assert "unique id" in job.rejects()[0]["cause"]


def test_a_bad_line_added_to_a_good_file_is_only_a_reject(tmp_path):
    job = Job(tmp_path, TEXTS[:10]).run()
    job.input.write_bytes(json_lines(TEXTS[:10]) + b"bad\n")
    assert len(job.run().rejects()) == 1
