"""Which points of a leaf are within a radius: decided in float32 wherever that is certain.

Rounding moves a point by at most `ROUNDING` times its distance from the tree's origin. So a pair
that is d apart, with one point in a given leaf, seems nearer or further by at most that leaf's
`blur` plus `ROUNDING` times d. The arithmetic adds a few such roundings for each axis. If any
pair falls that close to the radius, the leaf is measured again in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.index.tree.lp_bounds import may_reach_box, sort_out_point
from densiscope.index.tree.node_geometry import (
    Tree,
    distance,
    distance_of,
    gauge_of,
    lanes_are_exact,
    norm,
    strip_to_point,
    strips_of,
    with_axis,
)
from densiscope.index.tree.separation_axes import near_in_gates, within_gates
from densiscope.index.tree.simd import (
    Mask,
    Rough,
    any_up_to,
    below,
    bit,
    inline,
    keep_rolled,
    load_like,
    lowest_bit,
    negative,
    rough,
    strip_of,
    without_lowest,
)

ROUNDING = 1.01 * 2.0**-24
LEAST_BLUR = 1e-15  # It covers what is too small for float32 to square.
_LONGEST = 1e18  # Its square fits float32.


class Sieve(NamedTuple):
    """A radius, made ready for the points of one leaf."""

    start: int
    radius: float
    inner: np.float32  # A rough gauge below this is within the radius for certain.
    outer: np.float32  # One above this is not.
    doubt: np.uint32  # The bits of their difference.


@inline
def _margin(tree: Tree, leaf: int, radius: float) -> float:
    return tree.blur[leaf] + radius * 2 * ROUNDING * (len(tree.origin) + 4)  # type: ignore[no-any-return]


@inline
def outer_gauge(tree: Tree, leaf: int, radius: float) -> np.float32:
    """A pair with a point in `leaf` and a rough gauge above this is not within `radius`."""
    reach = radius + _margin(tree, leaf, radius)
    return np.float32(gauge_of(tree, reach) if reach < _LONGEST else np.inf)


@inline
def at_furthest(tree: Tree, leaf: int, gauge: np.float32) -> float:
    """How far apart a pair with a point in `leaf` can be, if its rough gauge is at most this."""
    reach: float = distance_of(tree, float(gauge)) + tree.blur[leaf]
    reach += _margin(tree, leaf, reach)
    return reach if lanes_are_exact(tree) else reach * len(tree.origin) ** (1 / norm(tree))


@inline
def sieve_for(tree: Tree, leaf: int, radius: float) -> Sieve:
    inner = np.float32(gauge_of(tree, max(radius - _margin(tree, leaf, radius), 0.0)))
    outer = outer_gauge(tree, leaf, radius)
    doubt = np.float32(outer - inner).view(np.uint32) if outer < np.inf else ~np.uint32(0)
    return Sieve(tree.start[leaf], radius, inner, outer, np.uint32(doubt))


@inline
def rough_gauges(tree: Tree, point: int, start: int) -> Rough:
    """From `point` to each point of the leaf that begins at `start`, with no regard to gates."""
    gauges = rough(0.0)
    for axis in range(len(tree.offsets)):
        keep_rolled()
        positions = load_like(tree.offsets, axis, start, gauges)
        gaps = positions - rough(tree.offsets[axis, np.uintp(point)])
        gauges = with_axis(gauges, gaps, norm(tree))
    return gauges


@inline
def reaching_box(tree: Tree, start: int, node: int, outer: Rough) -> Mask:
    """The points from `start` on that may have a point of `node` within their `outer` gauge."""
    box, gauges = tree.boxes[np.uintp(node)], rough(0.0)
    for axis in range(len(box)):
        keep_rolled()
        positions = load_like(tree.offsets, axis, start, gauges)
        low, high = rough(box[axis, 0] - tree.origin[axis]), rough(box[axis, 1] - tree.origin[axis])
        gauges = with_axis(gauges, positions - min(max(positions, low), high), norm(tree))
    return near_in_gates(tree.gates, start, node, ~below(outer, gauges))


@inline
def near_box(tree: Tree, sieve: Sieve, node: int) -> Mask:
    """The points of the sieve's leaf that may have a neighbour in `node`."""
    if _powers_tell(tree, sieve):
        box = tree.boxes[np.uintp(node)]
        near = may_reach_box(tree.fits, tree.offsets, tree.origin, sieve, box)
        return near_in_gates(tree.gates, sieve.start, node, near)
    return reaching_box(tree, sieve.start, node, rough(sieve.outer))


@inline
def neighbours(tree: Tree, sieve: Sieve, point: int, among: Mask) -> Mask:
    """Those of the points `among`, in the sieve's leaf, that are within its radius of `point`."""
    if _powers_tell(tree, sieve):
        sure, doubtful = sort_out_point(tree.fits, norm(tree), tree.offsets, sieve, point, among)
        sure = within_gates(tree.gates, point, sieve.start, sure)
        return sure | _one_by_one(tree, sieve, point, doubtful)
    excess = rough_gauges(tree, point, sieve.start) - rough(sieve.inner)
    found = among & negative(excess)
    if any_up_to(excess, sieve.doubt) and among:
        found = _in_float64(tree, sieve, point, among)
    found = within_gates(tree.gates, point, sieve.start, found)
    return found if lanes_are_exact(tree) else _one_by_one(tree, sieve, point, found)


@inline
def _powers_tell(tree: Tree, sieve: Sieve) -> Any:
    """Whether the norm is a general one, and float32 is fine enough to sum its powers."""
    return not lanes_are_exact(tree) and sieve.outer < 2 * sieve.inner < _LONGEST


@inline
def _one_by_one(tree: Tree, sieve: Sieve, point: int, among: Mask) -> Mask:
    unchecked = among
    while unchecked:
        place = lowest_bit(unchecked)
        unchecked = without_lowest(unchecked)
        among &= ~bit(place, distance(tree, point, sieve.start + place) > sieve.radius)
    return among


@inline
def _in_float64(tree: Tree, sieve: Sieve, point: int, among: Mask) -> Mask:
    limit, beyond = strip_of(gauge_of(tree, sieve.radius)), np.uint64(0)
    for place in strips_of(among):
        beyond |= below(limit, strip_to_point(tree, point, sieve.start + place)) << np.uint64(place)
    return among & ~beyond
