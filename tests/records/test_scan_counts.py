"""The scan of `counts` must agree with msgspec on every input."""

import json
import os
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.kernels import scan
from streamer.records.characters import ASCII_ROLES
from tests.records.twin import counts_by_msgspec, decode, rows, words_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 20_000))
SEEDS = [
    rb'{"refund": 2, "card": 1.5, "a-rather-long-word": 3e2, "": 7, "zero": 0}',
    rb'{"\u00e9":1,"e\u0301":2,"\ud83d\ude00":3,"q\"\\\/\b\f\n\r\t":4,"\u0000":5E-1}',
    '{"größe":1,"東京":2.25,"😀":1e+1,"a":1,"b":2}'.encode(),
    b"[0, 3,\t0.5 ,\r\n1e1,0.0]",
]
SPLINTERS = [
    *(bytes([byte]) for byte in b'{}[]",:\\.-+eE019abu \t\x00\x80\xc3\xed\xf4\xff'),
    *(rb"\ud800", rb"\udc00", rb"\u0061", b"null", b"true", b'"a":1,', b"1e999", b"-0", b"9" * 30),
]


def mutated(rng):
    data = bytearray(rng.choice(SEEDS))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice((0, 0, 1, 1, 4))] = rng.choice([*SPLINTERS, b""])
    return bytes(data)


def check_against_msgspec(payloads):
    records = decode(*payloads)
    found = dict(zip(records.positions, rows(records.terms), strict=True))
    assert len(found) + len(records.rejects) == len(payloads)
    for position, payload in enumerate(payloads):
        wanted = counts_by_msgspec(payload)
        assert found.get(position) == (wanted and pytest.approx(wanted, rel=1e-5)), payload
    return len(found)


def raw_scan(*contents):
    return scan.scan(contents, ASCII_ROLES, 0, 1000, 1e12, 1e4)


counts = st.integers(0, 10**13) | st.floats(-1, 1e4) | st.integers(0, 9)
layouts = st.fixed_dictionaries(
    {"ensure_ascii": st.booleans(), "indent": st.sampled_from([None, 0, "\t"])}
)


@given(st.dictionaries(st.text(max_size=15), counts) | st.lists(counts), layouts)
def test_any_counts_in_any_layout(value, layout):
    check_against_msgspec([json.dumps({"counts": value}, **layout).encode()])


def test_mutated_counts():
    rng = random.Random(0)
    accepted = sum(
        check_against_msgspec([b'{"counts":%b}' % mutated(rng) for _ in range(500)])
        for _ in range(ROUNDS // 500)
    )
    assert 0.05 < accepted / ROUNDS < 0.9


def test_the_scan_stays_in_bounds_on_json_that_nobody_checked():
    rng = random.Random(1)
    cut = (mutated(rng)[: rng.randrange(90)] for _ in range(ROUNDS))
    contents = [np.frombuffer(content, np.uint8).copy() for content in cut]
    verdicts, _, (indptr, hashes, *_) = raw_scan(*contents)
    assert not np.diff(indptr)[verdicts == scan.Verdict.DECLINED].any()
    assert indptr[-1] == len(hashes) > 0


def test_ordinary_counts_need_no_second_look():
    verdicts, *_ = raw_scan(*SEEDS)
    assert scan.Verdict.DECLINED not in verdicts


def test_the_last_of_a_repeated_key_holds():
    assert words_of(rb'{"counts": {"a": 1, "b": 2, "\u0061": 5, "b": 0}}') == {"a": 5}


def test_long_words_are_told_apart_but_shown_short():
    terms = decode({"counts": {"é" * 500 + "a": 1, "é" * 500 + "b": 1}}).terms
    assert terms.spell(np.arange(2)) == ["é" * 32 + "…"] * 2
    assert len(set(terms.hashes)) == 2


def test_hashes_never_change():
    """Stored models hold them."""
    terms = decode({"text": "refund"}, {"indices": [17], "values": [1]}, {"text": "東京"}).terms
    pair = decode({"text": "internationalisation pays"}).terms
    assert [*terms.hashes.tolist(), *pair.hashes.tolist()] == [
        14252807067875945210,
        16459776735495776034,
        17204029210964790498,
        562562518418957614,
        6745073345029605547,
        11634127547671641906,
    ]


def test_a_million_words_have_a_million_hashes():
    indices = np.arange(10**6).reshape(-1, 1000).tolist()
    terms = decode(*({"indices": row, "values": [1] * 1000} for row in indices)).terms
    assert len(np.unique(terms.hashes)) == 10**6


def test_the_kernel_refuses_bad_arguments():
    with pytest.raises(ValueError, match="differ in length"):
        raw_scan((np.zeros(2, np.uint64), np.zeros(3)))
    with pytest.raises(ValueError, match="must cover ASCII"):
        scan.scan(["text"], b"\0", 0, 1, 1, 1)
    with pytest.raises(IndexError):
        scan.spell(b"a\xff", np.array([2]), 64)
