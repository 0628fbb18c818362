"""Groups and times in the tree: axes that add nothing to a distance, or else make it infinite.

Each function takes None for a tree with no such axes. That is a type of its own to numba, so the
kernels of such a tree hold none of this code.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Floats
from densiscope.index.tree.simd import (
    Mask,
    at_most,
    infinite_beyond,
    inline,
    keep_rolled,
    load_like,
    spread,
    spread_like,
)


class Gates(NamedTuple):
    """Two points are parted if they differ by more than its limit on any of these axes."""

    coordinates: Floats  # [axis, point], padded like the tree's.
    boxes: Floats  # [node, axis, low or high]
    limits: Floats
    first_mixed: int  # On the axes before this one, no leaf has points that differ.


@inline
def box_gap(box: Floats, other: Floats, axis: int, farthest: bool) -> float:
    """Along one axis, between the nearest or the farthest sides of two boxes."""
    near, far = int(farthest), 1 - int(farthest)
    gap: float = max(box[axis, near] - other[axis, far], other[axis, near] - box[axis, far])
    return max(gap, 0.0)


@inline
def points_parted(gates: Gates | None, point: int, other: int) -> bool:
    parted = False
    if gates is not None:
        for axis in range(len(gates.limits)):
            keep_rolled()
            values = gates.coordinates[axis]
            parted |= abs(values[np.uintp(point)] - values[np.uintp(other)]) > gates.limits[axis]
    return parted


@inline
def points_differ(gates: Gates | None, point: int, other: int) -> bool:
    """False only if the two are parted from just the same points."""
    differ = False
    if gates is not None:
        for axis in range(len(gates.limits)):
            keep_rolled()
            differ |= gates.coordinates[axis, point] != gates.coordinates[axis, other]
    return differ


@inline
def nodes_parted(gates: Gates | None, node: int, other: int, farthest: bool) -> bool:
    """True only if all pairs across two nodes are parted. With `farthest`, if any pair is."""
    parted = False
    if gates is not None:
        box, other_box = gates.boxes[np.uintp(node)], gates.boxes[np.uintp(other)]
        for axis in range(len(gates.limits)):
            keep_rolled()
            parted |= box_gap(box, other_box, axis, farthest) > gates.limits[axis]
    return parted


@inline
def parted_from_node(gates: Gates | None, point: int, node: int) -> bool:
    parted = False
    if gates is not None:
        box, position = gates.boxes[np.uintp(node)], gates.coordinates[:, np.uintp(point)]
        for axis in range(len(gates.limits)):
            keep_rolled()
            gap = max(box[axis, 0] - position[axis], position[axis] - box[axis, 1])
            parted |= gap > gates.limits[axis]
    return parted


@inline
def gated_to_box(gates: Gates | None, start: int, node: int, gauges: Any) -> Any:
    """`gauges` from the points at `start` on to a leaf, made infinite where they are parted.

    Like `gated_to_point`, it is for leaves that have passed one of the tests of nodes above.
    """
    if gates is not None:
        box = gates.boxes[np.uintp(node)]
        for axis in range(gates.first_mixed, len(gates.limits)):
            keep_rolled()
            positions = load_like(gates.coordinates, axis, start, gauges)
            low, high = spread_like(box[axis, 0], gauges), spread_like(box[axis, 1], gauges)
            gaps = max(low - positions, positions - high)
            gauges = infinite_beyond(gauges, gaps, gates.limits[axis])
    return gauges


@inline
def gated_to_point(gates: Gates | None, point: int, start: int, gauges: Any) -> Any:
    if gates is not None:
        for axis in range(gates.first_mixed, len(gates.limits)):
            keep_rolled()
            position = spread_like(gates.coordinates[axis, np.uintp(point)], gauges)
            gaps = abs(load_like(gates.coordinates, axis, start, gauges) - position)
            gauges = infinite_beyond(gauges, gaps, gates.limits[axis])
    return gauges


@inline
def near_in_gates(gates: Gates | None, start: int, node: int, among: Mask) -> Mask:
    """Those `among` the points from `start` on that are not parted from all of a leaf."""
    if gates is not None and gates.first_mixed < len(gates.limits):
        among &= at_most(gated_to_box(gates, start, node, spread(0.0)), spread(0.0))
    return among


@inline
def within_gates(gates: Gates | None, point: int, start: int, among: Mask) -> Mask:
    """Those `among` the points from `start` on that are not parted from `point`."""
    if gates is not None and gates.first_mixed < len(gates.limits):
        among &= at_most(gated_to_point(gates, point, start, spread(0.0)), spread(0.0))
    return among
