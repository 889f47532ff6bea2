"""The vocabulary's loops. Its index is open addressing: each cell holds a slot, or -1."""

from libc.math cimport log1pf, sqrt
from libc.stdint cimport int64_t, uint16_t, uint64_t

from dispatch cimport prefetch
from words cimport PAIR

import numpy as np

from streamer.kernels.sparse import check_pointers

cdef enum:
    UNKNOWN = -1
    TURNED_AWAY = -2
    AHEAD = 16  # words whose memory is requested before it is needed
    SMALL = 64  # whole counts below this have their logarithm in a table

cdef float[SMALL] damped
for whole in range(SMALL):
    damped[whole] = log1pf(whole)


cdef Py_ssize_t mask_of(const int[::1] index, const uint64_t[::1] keys) except -1:
    if index.shape[0] & (index.shape[0] - 1) or index.shape[0] <= keys.shape[0]:
        raise ValueError("the index must be a power of two, and longer than the keys")
    return index.shape[0] - 1


cdef inline Py_ssize_t home(uint64_t key, Py_ssize_t mask) noexcept nogil:
    return (key >> 8) & mask  # the lowest bits are flags


cdef inline Py_ssize_t cell_of(
    const int *index, Py_ssize_t mask, const uint64_t *keys, size_t n_keys, uint64_t key
) noexcept nogil:
    """The cell that holds `key`, or the empty one where it belongs."""
    cdef Py_ssize_t cell = home(key, mask)
    for _ in range(mask):
        if <size_t>index[cell] >= n_keys or keys[index[cell]] == key:
            break
        cell = (cell + 1) & mask
    return cell


def build_index(const uint64_t[::1] keys):
    """An index, at most a quarter full, of the slots whose key is not 0."""
    result = np.full(4 << int(max(1, keys.shape[0]) - 1).bit_length(), -1, np.int32)
    cdef int[::1] index = result
    cdef Py_ssize_t slot, mask = mask_of(index, keys)
    with nogil:
        for slot in range(keys.shape[0]):
            if slot + AHEAD < keys.shape[0]:
                prefetch(&index[home(keys[slot + AHEAD], mask)])
            if keys[slot]:
                index[cell_of(&index[0], mask, &keys[0], keys.shape[0], keys[slot])] = slot
    return result


def find(const int[::1] index, const uint64_t[::1] keys, const uint64_t[::1] hashes):
    """Each hash's slot or -1, and how many are -1. Twin: `dict.get`."""
    cdef Py_ssize_t i, missing = 0, mask = mask_of(index, keys), n = hashes.shape[0]
    result = np.empty(n, np.int32)
    cdef int[::1] slots = result
    with nogil:
        for i in range(n):
            if i + AHEAD < n:
                prefetch(&index[home(hashes[i + AHEAD], mask)])
                prefetch(&keys[0] + max(0, index[home(hashes[i + AHEAD // 2], mask)]))
            slots[i] = index[cell_of(&index[0], mask, &keys[0], keys.shape[0], hashes[i])]
            missing += slots[i] < 0
    return result, missing


def turn_away(uint16_t[::1] door, const uint64_t[::1] hashes, int[::1] slots):
    """Set the slot of each unknown pair to -2, unless `door` remembers it from lately."""
    cdef Py_ssize_t i, cell
    cdef uint16_t mark
    if slots.shape[0] != hashes.shape[0] or door.shape[0] == 0:
        raise ValueError("there must be a slot for each hash, and a door")
    with nogil:
        for i in range(hashes.shape[0]):
            if (slots[i] == UNKNOWN) & hashes[i] & PAIR:
                cell, mark = ((hashes[i] >> 32) * door.shape[0]) >> 32, hashes[i] >> 8
                if door[cell] != mark:
                    door[cell], slots[i] = mark, TURNED_AWAY


def insert(
    int[::1] index, uint64_t[::1] keys, const int[::1] vacant, const uint64_t[::1] hashes,
    int[::1] slots,
):
    """Fill in the slots that are -1, giving new words the `vacant` ones in order while they last.

    Returns where in `hashes` each new word first is, and how many entries are still -1.
    """
    cdef Py_ssize_t i, cell, taken = 0, missing = 0, mask = mask_of(index, keys)
    cdef Py_ssize_t room = min(vacant.shape[0], hashes.shape[0])
    if slots.shape[0] != hashes.shape[0]:
        raise ValueError(f"{hashes.shape[0]} hashes but {slots.shape[0]} slots")
    check_slots(vacant[:room], 0, keys.shape[0])
    result = np.empty(room, np.intp)
    cdef Py_ssize_t[::1] firsts = result
    with nogil:
        for i in range(hashes.shape[0]):
            if slots[i] != UNKNOWN:
                continue
            cell = cell_of(&index[0], mask, &keys[0], keys.shape[0], hashes[i])
            if index[cell] < 0 and taken < room and hashes[i]:
                index[cell], keys[vacant[taken]], firsts[taken] = vacant[taken], hashes[i], i
                taken += 1
            slots[i] = index[cell]
            missing += slots[i] < 0
    return result[:taken], missing


cdef int check_slots(const int[::1] slots, int lowest, Py_ssize_t n_slots) except -1:
    cdef Py_ssize_t i
    cdef int low = lowest, high = -1
    for i in range(slots.shape[0]):
        low, high = min(low, slots[i]), max(high, slots[i])
    if low < lowest or high >= n_slots:
        raise ValueError(f"a slot is outside a vocabulary of {n_slots} words")
    return 0


def drop_unknown(
    const int[::1] indptr, const int[::1] slots, const float[::1] counts, const float[::1] weights
):
    """The same four arrays, without the entries whose slot is negative."""
    cdef Py_ssize_t row, i, kept = 0, n = slots.shape[0]
    check_pointers(indptr, n)
    if counts.shape[0] != n or weights.shape[0] != n:
        raise ValueError("the arrays differ in length")
    new_indptr = np.zeros(indptr.shape[0], np.int32)
    columns = np.empty(n, np.int32), np.empty(n, np.float32), np.empty(n, np.float32)
    cdef int[::1] ends = new_indptr, kept_slots = columns[0]
    cdef float[::1] kept_counts = columns[1], kept_weights = columns[2]
    with nogil:
        for row in range(1, indptr.shape[0]):
            for i in range(indptr[row - 1], indptr[row]):
                kept_slots[kept], kept_counts[kept] = slots[i], counts[i]
                kept_weights[kept] = weights[i]
                kept += slots[i] >= 0
            ends[row] = kept
    return new_indptr, columns[0][:kept], columns[1][:kept], columns[2][:kept]


def count(const int[::1] slots, float[::1] frequency, int64_t[::1] last_seen, int64_t now):
    """Twin: `np.add.at(frequency, slots, 1); last_seen[slots] = now`, for the known slots."""
    cdef Py_ssize_t i
    check_slots(slots, TURNED_AWAY, min(frequency.shape[0], last_seen.shape[0]))
    with nogil:
        for i in range(slots.shape[0]):
            if slots[i] >= 0:
                frequency[slots[i]] += 1
                last_seen[slots[i]] = now


def weigh(
    const int[::1] indptr, const int[::1] slots, const float[::1] counts,
    const float[::1] rarity, float unknown_rarity,
):
    """Twin: `log1p(counts) * rarity[slots]`, rows scaled to unit length. Slots may be unknown."""
    cdef Py_ssize_t row, i
    cdef double squares
    cdef float scale, value
    if slots.shape[0] != counts.shape[0]:
        raise ValueError(f"{slots.shape[0]} words but {counts.shape[0]} values")
    check_slots(slots, TURNED_AWAY, rarity.shape[0])
    check_pointers(indptr, slots.shape[0])
    result = np.empty(slots.shape[0], np.float32)
    cdef float[::1] weights = result
    with nogil:
        for row in range(indptr.shape[0] - 1):
            squares = 0
            for i in range(indptr[row], indptr[row + 1]):
                value = counts[i]
                if 0 <= value < <int>SMALL and value == <int>value:
                    value = damped[<int>value]
                else:
                    value = log1pf(value)
                weights[i] = value * (rarity[slots[i]] if slots[i] >= 0 else unknown_rarity)
                squares += <double>weights[i] * weights[i]
            scale = 1 / sqrt(squares) if squares > 1e-60 else 0
            for i in range(indptr[row], indptr[row + 1]):
                weights[i] *= scale
    return result
