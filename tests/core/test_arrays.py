import numpy as np

from streamer.arrays import LANES, grown


def test_a_table_that_is_large_enough_is_not_copied():
    table = np.ones((4, 3))
    assert grown(table, 4, 2) is table


def test_growing_keeps_the_contents_and_pads_with_zeros():
    table = np.arange(1, 13, dtype=np.int16).reshape(2, 3, 2)
    larger = grown(table, 5)
    assert (larger.shape, larger.dtype) == ((LANES, 3, 2), np.int16)
    assert (larger[:2] == table).all()
    assert not larger[2:].any()


def test_growing_row_by_row_seldom_copies():
    table, sizes = np.zeros(0), set()
    for rows in range(10_000):
        table = grown(table, rows)
        sizes.add(len(table))
    assert len(sizes) < 30
