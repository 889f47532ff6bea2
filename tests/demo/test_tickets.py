from itertools import islice

from streamer.demo.phrases import NEW_KIND
from streamer.demo.tickets import KNOWN_KINDS, tickets


def first(n, *args, **options):
    return list(islice(tickets(*args, **options), n))


def test_a_seed_fixes_the_stream():
    assert first(50, 1) == first(50, 1) != first(50, 2)


def test_labels_are_true_and_thin_out_after_the_warm_up():
    stream = first(1200, warm_up=200)
    assert {ticket["label"] for ticket in stream[:200]} == set(KNOWN_KINDS)
    assert all(ticket.get("label", ticket["kind"]) == ticket["kind"] for ticket in stream)
    assert 60 < sum("label" in ticket for ticket in stream[200:]) < 140


def test_the_new_kind_starts_on_time_and_is_never_labelled():
    new = [(i, t) for i, t in enumerate(first(800, new_kind_from=300)) if t["kind"] == NEW_KIND]
    assert 300 <= new[0][0] < 350
    assert not any("label" in ticket for _, ticket in new)


def test_passing_words_do_not_come_back():
    stream = first(3000, passing_words=2)
    early, late = (
        {word for ticket in part for word in ticket["text"].split()[-2:]}
        for part in (stream[:300], stream[-300:])
    )
    assert len(early) > 300
    assert not early & late
