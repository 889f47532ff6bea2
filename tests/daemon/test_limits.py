"""Records at and past every limit, through the real process, with memory and CPU time capped."""

import json
from itertools import product

import pytest

from tests import needs
from tests.support.daemon import STREAMER, Job, json_lines, sample

GOOD = sample(400)
LABEL = GOOD[0]["label"]
CAPS = [f"--data={2**30}", "--cpu=30"]  # many times what any case needs


def line(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def distinct_words():
    return " ".join(map("".join, product("abcdefghijklmn", repeat=5)))


# Each case: its lines, and part of the cause for which each is rejected, if it is.
CASES = {
    "the longest text": (lambda: line({"text": "ab " * 1_390_000, "label": "x"}) * 4, None),
    "one endless word": (lambda: line({"text": "a" * 4_000_000, "label": "x"}), None),
    "one endless key": (lambda: line({"counts": {"a" * 4_000_000: 1}}), None),
    "a pile of marks": (lambda: line({"text": "a" + "\u0301\u0316" * 900_000}), None),
    "a pile of marks in a key": (lambda: line({"counts": {"\u0301\u0316" * 900_000: 1}}), None),
    "the largest count": (lambda: line({"counts": {"my": 1e12}, "label": LABEL}), None),
    "a larger count": (lambda: line({"counts": {"my": 1e300}}), "a count is not between"),
    "ligatures": (lambda: line({"text": "\ufdfa" * 1_390_000}) * 2, "expands to more than"),
    "too many words": (lambda: line({"text": distinct_words()}) * 4, "distinct words"),
    "too wide a vector": (lambda: line({"counts": [1] * 2_000_000}) * 4, "distinct words"),
    "the same in strings": (lambda: line({"counts": ["1"] * 1_000_000}) * 4, "distinct words"),
    "too deep a label": (lambda: line({"text": "a", "label": "a/" * 17}), "levels deep"),
    "an endless label": (lambda: line({"text": "a", "label": "a/" * 10**6}), "label is longer"),
    "endless nesting": (lambda: b'{"counts":%b%b}\n' % (b"[" * 10**6, b"]" * 10**6), "nested"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_stream_goes_on_and_the_model_is_unharmed(tmp_path, name):
    make, cause = CASES[name]
    lines = make()
    job = Job(tmp_path, json_lines(GOOD[:300]) + lines + json_lines(GOOD[300:]))
    finished = job.execute([needs.program("prlimit"), *CAPS, *STREAMER])
    assert finished.returncode == 0, finished.stderr.decode()
    count = lines.count(b"\n")
    assert [cause in reject["cause"] for reject in job.rejects()] == [True] * count * bool(cause)
    assert job.written() == len(GOOD) + (0 if cause else count)
    later = zip(job.predictions()[-100:], GOOD[300:], strict=True)
    assert sum(answer["label"] == ticket["kind"] for answer, ticket in later) >= 90
