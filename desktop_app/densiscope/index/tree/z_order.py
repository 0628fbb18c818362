"""Sorting the points in Z-order, which does most of the work of building the tree.

Each point gets a key. Its top bits say on which side of each successive cut through space the point
lies, and its low bits hold the row. The keys only choose the splits: boxes are measured afterwards,
so a poor grid costs time but never exactness. With groups or times, the rows are first divided into
*cells*, one for each group and period, and only then cut through space.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Floats, Ints, in_parallel
from densiscope.index.separation import Separation
from densiscope.index.tree.simd import LANES, bit, inline, kernel, leading_zeros

_TABLE_BITS = 11
_TABLE_SIZE = 1 << _TABLE_BITS
_CELLS = _TABLE_SIZE**2
_SAMPLE_SIZE = 1024
_CACHED_ROWS = 512
_SPARE_CELL_BITS = 5  # Leaving some numbers unused saves a sort to rank the cells.
_DIGIT_BITS = 11
_BLOCK = 1 << 17
_FEW = 4096


class Grid(NamedTuple):
    axes: Ints  # The axes that get at least one cut.
    low: Floats
    cells_per_unit: Floats
    tables: Array  # [axis, fine or coarse, part of a cell number] -> its bits of the key.
    has_cells: bool  # Whether the keys already hold cell numbers in their top bits.


def sorted_keys(
    points: Floats, row_bits: int, separation: Separation | None, scratch: Floats
) -> Array:
    """Return the points' keys in order. `scratch` needs a float for each point."""
    keys, cell_bits = scratch[: len(points)].view(np.uint64), 0
    if separation:
        cells = separation.cells(1 << min(row_bits + _SPARE_CELL_BITS, 31))
        cell_bits = max(1, int(cells.max()).bit_length())
        np.left_shift(cells.view(np.uint64), 64 - cell_bits, out=keys)
    in_parallel(_write_keys, len(points), points, _grid(points, row_bits, cell_bits), keys)
    return _sort_to_leaves(keys, row_bits)


def _grid(points: Floats, row_bits: int, cell_bits: int) -> Grid:
    sample = np.sort(points[:: max(1, len(points) // _SAMPLE_SIZE)], axis=0)
    # A far outlier must not squeeze all the other points into one cell.
    trim = len(sample) // 100
    inner_low, inner_high = sample[trim], sample[-1 - trim]
    reach = 16 * (inner_high - inner_low)
    low = np.maximum(sample[0], inner_low - reach)
    spans = np.maximum(np.minimum(sample[-1], inner_high + reach) - low, 1e-290)

    # Each cut halves whichever side is then the widest.
    depths = np.arange(2 * _TABLE_BITS)
    widths = spans[:, None] / 2.0**depths
    cuts = np.argsort(-widths.ravel(), kind="stable")[: 64 - row_bits - cell_bits]
    axes, cut_axes = np.unique(cuts // len(depths), return_inverse=True)
    tables = np.zeros((len(axes), 2, _TABLE_SIZE), np.uint64)
    _fill_tables(cut_axes, cuts % len(depths), tables)
    return Grid(axes, low[axes], _CELLS / spans[axes], tables >> cell_bits, cell_bits > 0)


@kernel
def _fill_tables(cut_axes: Ints, cut_depths: Ints, tables: Array) -> None:
    """Fill the lookup tables that turn a grid position on each axis into its bits of the key."""
    for cut in range(len(cut_axes)):
        half, place = divmod(2 * _TABLE_BITS - 1 - cut_depths[cut], _TABLE_BITS)
        table = tables[cut_axes[cut], half]
        for part in range(_TABLE_SIZE):
            table[part] |= bit(63 - cut, part >> place & 1)


@kernel
def _write_keys(first: int, last: int, points: Floats, grid: Grid, keys: Array) -> None:
    for start in range(first, last, _CACHED_ROWS):
        own = keys[start : min(start + _CACHED_ROWS, last)]
        for place in range(len(own)):
            own[place] = (own[place] if grid.has_cells else np.uint64(0)) | np.uint64(start + place)
        for index in range(len(grid.axes)):
            positions = points[start:, grid.axes[index]]
            low, scale = grid.low[index], grid.cells_per_unit[index]
            fine, coarse = grid.tables[index, 0], grid.tables[index, 1]
            for place in range(len(own)):
                cell = np.uint32(min(max((positions[place] - low) * scale, 0.0), _CELLS - 1.0))
                own[place] |= fine[cell & _TABLE_SIZE - 1] | coarse[cell >> _TABLE_BITS]


def _sort_to_leaves(keys: Array, row_bits: int) -> Array:
    """Sort `keys` by the bits above `row_bits`, until each unsorted run fits in a leaf.

    This radix sort from the top bits down is several times faster than a full sort, and keeps tied
    keys in row order. The array passed in is overwritten.
    """
    blocks = -(-len(keys) // _BLOCK)
    slots = np.zeros((blocks, 1 << _DIGIT_BITS), np.int64)
    in_parallel(_tally_blocks, blocks, keys, slots, grain=1)
    ends = np.cumsum(slots.T).reshape(-1, blocks).T
    slots = np.ascontiguousarray(ends - slots)
    bounds = np.append(0, ends[-1])
    ordered = np.empty_like(keys)
    in_parallel(_distribute_blocks, blocks, keys, slots, ordered, grain=1)

    def sort_buckets(first: int, last: int) -> None:
        pending = np.empty(((bounds[last] - bounds[first]) // LANES + 1, 2), np.int64)
        scratch = pending, np.empty(1 << _DIGIT_BITS, np.int64), keys
        _sort_buckets(bounds[first : last + 1], row_bits, *scratch, ordered)

    # A few keys are sorted sooner than another thread would wake.
    in_parallel(sort_buckets, len(bounds) - 1, grain=64 if len(keys) > _FEW else len(bounds))
    return ordered


@inline
def _tally(keys: Array, shift: int, counts: Ints) -> None:
    """Count the keys by their digit at `shift`."""
    for index in range(len(keys)):
        counts[keys[index] >> np.uint64(shift) & np.uint64(len(counts) - 1)] += 1


@inline
def _distribute(keys: Array, shift: int, slots: Ints, into: Array) -> None:
    """Copy each key into the next free slot for its digit at `shift`."""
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
def _distribute_blocks(first: int, last: int, keys: Array, slots: Ints, into: Array) -> None:
    for block in range(first, last):
        _distribute(
            keys[block * _BLOCK : (block + 1) * _BLOCK], 64 - _DIGIT_BITS, slots[block], into
        )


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
        _distribute(copy, shift, slots, keys)
