import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from streamer.daemon.handle import Unavailable
from streamer.monitoring import reading
from streamer.monitoring.reading import Reading


class Gate:
    """A handle whose model is reached only while `open` is set."""

    def __init__(self):
        self.open, self.calls = threading.Event(), 0
        self.open.set()

    def call(self, function):
        self.calls += 1
        self.open.wait()
        return function(None)


def counter():
    numbers = count(1)
    return lambda model: next(numbers)


def test_many_readers_share_one_visit_to_the_model(monkeypatch):
    monkeypatch.setattr(reading, "FRESH_SECONDS", 3600)
    shared = Reading(Gate(), counter())
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: shared.get(), range(100))) == {1}


def test_a_costly_value_is_kept_longer(monkeypatch):
    monkeypatch.setattr(reading, "FRESH_SECONDS", 0)
    monkeypatch.setattr(reading, "MODEL_SHARE", 1e-9)
    gate = Gate()
    costly = Reading(gate, lambda model: sum(range(1_000_000)))
    assert costly.get() == costly.get()
    assert gate.calls == 1


def test_a_held_up_model_gives_its_last_value_and_is_asked_only_once(monkeypatch):
    monkeypatch.setattr(reading, "FRESH_SECONDS", 0)
    monkeypatch.setattr(reading, "MODEL_SHARE", float("inf"))
    gate = Gate()
    value = Reading(gate, counter())
    assert value.get() == 1
    gate.open.clear()
    assert [value.get() for _ in range(5)] == [1] * 5
    assert gate.calls <= 2
    gate.open.set()
    assert any(value.get() > 1 for _ in range(1000))


def test_a_held_up_model_with_no_last_value_is_unavailable(monkeypatch):
    monkeypatch.setattr(reading, "LONG_WAIT_SECONDS", 0.01)
    gate = Gate()
    gate.open.clear()
    with pytest.raises(Unavailable):
        Reading(gate, counter()).get()
    gate.open.set()
