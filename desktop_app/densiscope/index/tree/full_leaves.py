"""Cutting small nodes so that their leaves come out full.

Z-order leaves are about half full, and a leaf costs as much to measure as a full leaf does. With
many axes a query measures hundreds of leaves, so filling them saves far more time than it takes.
"""

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.index.tree.simd import LANES, inline, keep_rolled, kernel

CACHE_LINE = 16
"""The float32 values in a cache line. A leaf that begins a line takes half the loads to measure."""

_FEWEST_AXES = 5
_LARGEST_NODE = 8 * LANES  # Above it, Z-order's cuts are better, since they fall between clusters.
_SAMPLE_SIZE = 32


def largest_to_fill(axes: int) -> int:
    """Return the size up to which a node is cut by `cut_to_fill`."""
    return _LARGEST_NODE if axes >= _FEWEST_AXES else 0


@inline
def _most_varied_axis(coordinates: Floats, start: int, stop: int) -> int:
    """Return the axis along which a sample of the points varies most."""
    best_axis, most, step = 0, 0.0, (stop - start) // _SAMPLE_SIZE
    for axis in range(len(coordinates)):
        values, total, squares = coordinates[axis, start:], 0.0, 0.0
        for place in range(_SAMPLE_SIZE):
            offset = values[np.uintp(place * step)] - values[0]
            total, squares = total + offset, squares + offset * offset
        variation = squares - total / _SAMPLE_SIZE * total
        if variation > most:
            best_axis, most = axis, variation
    return best_axis


@kernel
def cut_to_fill(coordinates: Floats, rows: Ints, start: int, stop: int) -> int:
    """Split points near the median of their most varied axis, with whole leaves in the first part.

    The points are reordered in place, by Hoare's selection. Returns where the second part begins.
    """
    side = coordinates[_most_varied_axis(coordinates, start, stop)]
    cut = start + (stop - start + LANES - 1) // (2 * LANES) * LANES
    cut -= cut % CACHE_LINE
    low, high = start, stop - 1
    while low < cut <= high:
        pivot, left, right = side[cut], low, high
        while left <= right:
            while side[np.uintp(left)] < pivot:
                left += 1
            while side[np.uintp(right)] > pivot:
                right -= 1
            if left <= right:
                one, other = np.uintp(left), np.uintp(right)
                rows[one], rows[other] = rows[other], rows[one]
                for values in coordinates:
                    keep_rolled()
                    values[one], values[other] = values[other], values[one]
                left, right = left + 1, right - 1
        low, high = left if right < cut else low, right if cut < left else high
    return cut
