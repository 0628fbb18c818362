"""Groups and times as extra axes of the tree, which can make a distance infinite.

Two points are *separated* if they are in different groups or too far apart in time. Otherwise these
axes add nothing to their distance.

Each function takes None for a tree without such axes. numba compiles None as a type of its own, so
the kernels of such a tree contain none of this code.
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


class SeparationAxes(NamedTuple):
    """The extra axes. Two points are separated if they differ by more than an axis's limit."""

    coordinates: Floats  # [axis, point], padded like the tree's.
    boxes: Floats  # [node, axis, low or high]
    limits: Floats
    first_mixed: int  # The first axis on which the points of some leaf differ.


@inline
def box_gap(box: Floats, other: Floats, axis: int, farthest: bool) -> float:
    """Return the gap along one axis between the nearest, or the farthest, sides of two boxes."""
    near, far = int(farthest), 1 - int(farthest)
    gap: float = max(box[axis, near] - other[axis, far], other[axis, near] - box[axis, far])
    return max(gap, 0.0)


@inline
def points_separated(separation_axes: SeparationAxes | None, point: int, other: int) -> bool:
    separated = False
    if separation_axes is not None:
        for axis in range(len(separation_axes.limits)):
            keep_rolled()
            values = separation_axes.coordinates[axis]
            separated |= (
                abs(values[np.uintp(point)] - values[np.uintp(other)])
                > separation_axes.limits[axis]
            )
    return separated


@inline
def points_differ(separation_axes: SeparationAxes | None, point: int, other: int) -> bool:
    """Whether two points differ in group or time. If not, the same points are in reach."""
    differ = False
    if separation_axes is not None:
        for axis in range(len(separation_axes.limits)):
            keep_rolled()
            differ |= (
                separation_axes.coordinates[axis, point] != separation_axes.coordinates[axis, other]
            )
    return differ


@inline
def nodes_separated(
    separation_axes: SeparationAxes | None, node: int, other: int, farthest: bool
) -> bool:
    """Whether all pairs across two nodes are surely separated, or with `farthest`, any pair is."""
    separated = False
    if separation_axes is not None:
        box, other_box = (
            separation_axes.boxes[np.uintp(node)],
            separation_axes.boxes[np.uintp(other)],
        )
        for axis in range(len(separation_axes.limits)):
            keep_rolled()
            separated |= box_gap(box, other_box, axis, farthest) > separation_axes.limits[axis]
    return separated


@inline
def separated_from_node(separation_axes: SeparationAxes | None, point: int, node: int) -> bool:
    """Whether a point is surely separated from every point of a node."""
    separated = False
    if separation_axes is not None:
        box, position = (
            separation_axes.boxes[np.uintp(node)],
            separation_axes.coordinates[:, np.uintp(point)],
        )
        for axis in range(len(separation_axes.limits)):
            keep_rolled()
            gap = max(box[axis, 0] - position[axis], position[axis] - box[axis, 1])
            separated |= gap > separation_axes.limits[axis]
    return separated


@inline
def separate_from_box(
    separation_axes: SeparationAxes | None, start: int, node: int, gauges: Any
) -> Any:
    """Return `gauges`, set to infinity for the points that are separated from all of a leaf.

    The gauges run from the points at `start` and after to the leaf `node`. This function and
    `separate_from_point` skip the axes that are constant in each leaf, so the caller must first
    test the leaves with `nodes_separated` or `separated_from_node`.
    """
    if separation_axes is not None:
        box = separation_axes.boxes[np.uintp(node)]
        for axis in range(separation_axes.first_mixed, len(separation_axes.limits)):
            keep_rolled()
            positions = load_like(separation_axes.coordinates, axis, start, gauges)
            low, high = spread_like(box[axis, 0], gauges), spread_like(box[axis, 1], gauges)
            gaps = max(low - positions, positions - high)
            gauges = infinite_beyond(gauges, gaps, separation_axes.limits[axis])
    return gauges


@inline
def separate_from_point(
    separation_axes: SeparationAxes | None, point: int, start: int, gauges: Any
) -> Any:
    """Return `gauges`, set to infinity where a point from `start` on is separated from `point`."""
    if separation_axes is not None:
        for axis in range(separation_axes.first_mixed, len(separation_axes.limits)):
            keep_rolled()
            position = spread_like(separation_axes.coordinates[axis, np.uintp(point)], gauges)
            gaps = abs(load_like(separation_axes.coordinates, axis, start, gauges) - position)
            gauges = infinite_beyond(gauges, gaps, separation_axes.limits[axis])
    return gauges


@inline
def unseparated_from_box(
    separation_axes: SeparationAxes | None, start: int, node: int, among: Mask
) -> Mask:
    """Remove from the mask `among` the points that are separated from all of the leaf `node`."""
    if separation_axes is not None and separation_axes.first_mixed < len(separation_axes.limits):
        among &= at_most(separate_from_box(separation_axes, start, node, spread(0.0)), spread(0.0))
    return among


@inline
def unseparated_from_point(
    separation_axes: SeparationAxes | None, point: int, start: int, among: Mask
) -> Mask:
    """Remove from the mask `among` the points that are separated from `point`."""
    if separation_axes is not None and separation_axes.first_mixed < len(separation_axes.limits):
        among &= at_most(
            separate_from_point(separation_axes, point, start, spread(0.0)), spread(0.0)
        )
    return among
