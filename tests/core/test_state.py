from streamer.state import Stateful


class Inner(Stateful):
    saved = ("count",)

    def __init__(self):
        self.count, self.scratch = 0, "fresh"


class Outer(Stateful):
    saved = ("inner", "names")

    def __init__(self):
        self.inner, self.names = Inner(), []


def test_only_the_named_attributes_are_saved():
    outer = Outer()
    outer.inner.count, outer.names = 3, ["a"]
    assert outer.state() == {"inner": {"count": 3}, "names": ["a"]}


def test_parts_are_restored_in_place():
    outer = Outer()
    inner = outer.inner
    outer.restore({"inner": {"count": 3}, "names": ["a"]})
    assert outer.inner is inner
    assert (inner.count, inner.scratch, outer.names) == (3, "fresh", ["a"])
