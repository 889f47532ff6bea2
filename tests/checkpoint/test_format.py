import io
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy
from msgspec import msgpack

from streamer.checkpoint import format
from streamer.errors import StreamerError
from tests.support.daemon import timeless

STATE = {"name": "é", "table": np.arange(12, dtype=np.float32).reshape(3, 4), "seen": [1, None]}

arrays = st_numpy.arrays(
    st.sampled_from([np.bool_, np.uint8, np.int32, np.uint64, np.float16, np.float32, np.float64]),
    st_numpy.array_shapes(min_dims=0, min_side=0, max_side=4),
    elements={"allow_nan": False, "allow_infinity": False},
)
plain = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
values = st.recursive(
    plain | st.floats(allow_nan=False, allow_infinity=False) | arrays,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=8,
)


def sealed(outline, version=format.VERSION):
    head = format.PREAMBLE.pack(format.MAGIC, version, len(outline)) + outline
    return head + 2 * format.CHECKSUM.pack(zlib.crc32(head))


@given(values)
def test_state_comes_back_as_it_was(value):
    assert timeless(format.decode(format.encode({"x": value}))) == timeless({"x": value})


def test_views_scalars_and_generator_states_come_back():
    generator = np.random.default_rng(0).bit_generator.state
    state = {"view": STATE["table"].T[::2], "scalar": np.float32(0.1), "generator": generator}
    back = format.decode(format.encode(state))
    assert np.array_equal(back["view"], state["view"])
    assert back["view"].flags.writeable and back["view"].flags.c_contiguous
    assert type(back["scalar"]) is np.float32 and back["generator"] == generator


def test_every_altered_byte_and_every_cut_is_noticed():
    content = format.encode(STATE)
    for at in range(len(content)):
        altered = content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]
        for damaged in (altered, content[:at]):
            with pytest.raises(format.Damaged):
                format.decode(damaged)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("holding", [float, np.float32, lambda x: np.array([1, x]), lambda x: [x]])
def test_a_non_finite_number_is_refused_by_its_place(bad, holding):
    with pytest.raises(format.NotFinite, match=r"state\.topics\.prior"):
        format.encode({"topics": {"prior": holding(bad)}})


def test_a_copied_frame_does_not_follow_the_live_state():
    state = {"table": np.zeros(3), "words": ["a"]}
    frame = format.Frame.of(state, copy=True)
    state["table"] += 1
    state["words"].append("b")
    back = format.decode(b"".join(frame.pieces()))
    assert not back["table"].any() and back["words"] == ["a"]


def test_frames_follow_one_another():
    file = io.BytesIO(format.encode(STATE) + format.encode({"second": 2}))
    format.read(file)
    assert format.read(file) == {"second": 2}


def test_a_later_format_is_refused_but_not_called_damaged():
    with pytest.raises(StreamerError, match="later release") as refusal:
        format.decode(sealed(msgpack.encode({}), format.VERSION + 1))
    assert not isinstance(refusal.value, format.Damaged)


@pytest.mark.parametrize("description", [("O", [1]), ("<f4", [2**40]), ("<f4", [-1]), ("?!", [])])
def test_only_numeric_arrays_that_are_really_there_are_built(description):
    outline = msgpack.encode({"x": msgpack.Ext(format.ARRAY, msgpack.encode(description))})
    with pytest.raises(format.Damaged):
        format.decode(sealed(outline))
