"""A radix sort from the top bits down, which stops at runs that fit in a leaf.

It is several times faster than a full sort, and keeps tied keys in row order.
"""

import numpy as np

from densiscope.api import Array, Ints, in_parallel
from densiscope.index.tree.machine import LANES, inline, kernel, leading_zeros

_DIGIT_BITS = 11
_BLOCK = 1 << 17
_FEW = 4096


def sort_to_leaves(keys: Array, row_bits: int) -> Array:
    """Order `keys` by the bits above `row_bits`. The array passed in is used as scratch."""
    blocks = -(-len(keys) // _BLOCK)
    slots = np.zeros((blocks, 1 << _DIGIT_BITS), np.int64)
    in_parallel(_tally_blocks, blocks, keys, slots, grain=1)
    ends = np.cumsum(slots.T).reshape(-1, blocks).T
    slots = np.ascontiguousarray(ends - slots)
    bounds = np.append(0, ends[-1])
    ordered = np.empty_like(keys)
    in_parallel(_deal_blocks, blocks, keys, slots, ordered, grain=1)

    def sort_buckets(first: int, last: int) -> None:
        pending = np.empty(((bounds[last] - bounds[first]) // LANES + 1, 2), np.int64)
        scratch = pending, np.empty(1 << _DIGIT_BITS, np.int64), keys
        _sort_buckets(bounds[first : last + 1], row_bits, *scratch, ordered)

    # A few keys are sorted sooner than another thread would wake.
    in_parallel(sort_buckets, len(bounds) - 1, grain=64 if len(keys) > _FEW else len(bounds))
    return ordered


@inline
def _tally(keys: Array, shift: int, counts: Ints) -> None:
    for index in range(len(keys)):
        counts[keys[index] >> np.uint64(shift) & np.uint64(len(counts) - 1)] += 1


@inline
def _deal(keys: Array, shift: int, slots: Ints, into: Array) -> None:
    for index in range(len(keys)):
        digit = keys[index] >> np.uint64(shift) & np.uint64(len(slots) - 1)
        slot = slots[digit]
        slots[digit] = slot + 1
        into[np.uintp(slot)] = keys[index]


@kernel
def _tally_blocks(first: int, last: int, keys: Array, counts: Ints) -> None:
    for block in range(first, last):
        _tally(keys[block * _BLOCK : (block + 1) * _BLOCK], 64 - _DIGIT_BITS, counts[block])


@kernel
def _deal_blocks(first: int, last: int, keys: Array, slots: Ints, into: Array) -> None:
    for block in range(first, last):
        _deal(keys[block * _BLOCK : (block + 1) * _BLOCK], 64 - _DIGIT_BITS, slots[block], into)


@kernel
def _sort_buckets(
    bounds: Ints, row_bits: int, pending: Ints, digit_slots: Ints, spare: Array, keys: Array
) -> None:
    depth = 0
    for bucket in range(len(bounds) - 1):
        if bounds[bucket + 1] - bounds[bucket] > LANES:
            pending[depth, 0], pending[depth, 1] = bounds[bucket], bounds[bucket + 1]
            depth += 1
    while depth:
        depth -= 1
        start, stop = pending[depth, 0], pending[depth, 1]
        run, copy = keys[start:stop], spare[start:stop]
        differing = np.uint64(0)
        for index in range(len(run)):
            copy[index] = run[index]
            differing |= run[index] ^ run[0]
        unsorted_bits = 64 - leading_zeros(differing) - row_bits
        if unsorted_bits <= 0:
            continue
        # Aim at about 16 keys a bucket.
        digit_bits = min(_DIGIT_BITS, unsorted_bits, 60 - leading_zeros(len(run)))
        shift = row_bits + unsorted_bits - digit_bits
        slots = digit_slots[: 1 << digit_bits]
        slots[:] = 0
        _tally(copy, shift, slots)
        for digit in range(len(slots)):
            size, slots[digit] = slots[digit], start
            if size > LANES:
                pending[depth, 0], pending[depth, 1] = start, start + size
                depth += 1
            start += size
        _deal(copy, shift, slots, keys)
