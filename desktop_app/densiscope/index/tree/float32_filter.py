"""Testing which points of a leaf are within a radius, in float32 wherever that is certain.

Rounding to float32 moves a point by at most `ROUNDING` times its distance from the tree's origin.
So the error in a distance d, with one point in a given leaf, is at most that leaf's `float32_error`
plus `ROUNDING` times d. The arithmetic adds a few such roundings for each axis. If any pair is that
close to the radius, the leaf is measured again in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Array
from densiscope.index.tree.lp_bounds import classify_neighbours, may_reach_box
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
from densiscope.index.tree.separation_axes import unseparated_from_box, unseparated_from_point
from densiscope.index.tree.simd import (
    LANES,
    STRIP,
    Lanes32,
    Mask,
    any_up_to,
    below,
    bit,
    count_bits,
    inline,
    keep_rolled,
    load_like,
    lowest_bit,
    negative,
    prefetch,
    spread32,
    strip_of,
    without_lowest,
)

ROUNDING = 1.01 * 2.0**-24
LEAST_ERROR = 1e-15  # Covers gaps that are too small for float32 to square.
_LONGEST = 1e18  # The longest radius whose square safely fits float32.


class RadiusTest(NamedTuple):
    """A radius, with the float32 thresholds that apply to the points of one leaf."""

    start: int
    radius: float
    inner: np.float32  # A float32 gauge below this is within the radius for certain.
    outer: np.float32  # A float32 gauge above this is beyond it for certain.
    doubt: np.uint32  # The bit pattern of `outer - inner`.


@inline
def _margin(tree: Tree, leaf: int, radius: float) -> float:
    """Return the most that float32 can misjudge a distance of `radius` from a point of `leaf`."""
    return tree.float32_error[leaf] + radius * 2 * ROUNDING * (len(tree.origin) + 4)  # type: ignore[no-any-return]


@inline
def outer_gauge(tree: Tree, leaf: int, radius: float) -> np.float32:
    """Return the float32 gauge above which a point of `leaf` is surely beyond `radius`."""
    reach = radius + _margin(tree, leaf, radius)
    return np.float32(gauge_of(tree, reach) if reach < _LONGEST else np.inf)


@inline
def greatest_distance(tree: Tree, leaf: int, gauge: np.float32) -> float:
    """Return the greatest true distance that a float32 `gauge` from a point of `leaf` can mean."""
    reach: float = distance_of(tree, float(gauge)) + tree.float32_error[leaf]
    reach += _margin(tree, leaf, reach)
    return reach if lanes_are_exact(tree) else reach * len(tree.origin) ** (1 / norm(tree))


@inline
def radius_test(tree: Tree, leaf: int, radius: float) -> RadiusTest:
    inner = np.float32(gauge_of(tree, max(radius - _margin(tree, leaf, radius), 0.0)))
    outer = outer_gauge(tree, leaf, radius)
    doubt = np.float32(outer - inner).view(np.uint32) if outer < np.inf else ~np.uint32(0)
    return RadiusTest(tree.start[leaf], radius, inner, outer, np.uint32(doubt))


@inline
def float32_gauges(tree: Tree, point: int, start: int) -> Lanes32:
    """Return the float32 gauges from `point` to the leaf at `start`, ignoring groups and times."""
    gauges = spread32(0.0)
    for axis in range(len(tree.offsets)):
        keep_rolled()
        positions = load_like(tree.offsets, axis, start, gauges)
        gaps = positions - spread32(tree.offsets[axis, np.uintp(point)])
        gauges = with_axis(gauges, gaps, norm(tree))
    return gauges


@inline
def measure_two(
    tree: Tree, offsets: Array, own_start: int, places: Mask, start: int
) -> tuple[Any, Mask]:
    """Measure from the points at the two lowest `places` to the leaf at `start`.

    The places count from column `own_start` of `offsets`. Returns a place and its float32 gauges
    for each of the two, and the remaining places. A last odd place is repeated. Two points take
    little longer than one, since the slow part is loading the leaf.
    """
    rest = without_lowest(places)
    first, second = np.uintp(lowest_bit(places)), np.uintp(lowest_bit(rest if rest else places))
    first_gauges = second_gauges = spread32(0.0)
    # Each call fetches a quarter of the next leaf, which is usually the next to be measured.
    ahead = start + LANES + STRIP - 1 + STRIP * (count_bits(places) // 2 % 4)
    for axis in range(len(tree.offsets)):
        keep_rolled()
        prefetch(tree.offsets, axis, ahead)
        positions = load_like(tree.offsets, axis, start, first_gauges)
        first_gaps = positions - spread32(offsets[axis, np.uintp(own_start) + first])
        second_gaps = positions - spread32(offsets[axis, np.uintp(own_start) + second])
        first_gauges = with_axis(first_gauges, first_gaps, norm(tree))
        second_gauges = with_axis(second_gauges, second_gaps, norm(tree))
    return ((first, first_gauges), (second, second_gauges)), without_lowest(rest)


@inline
def reaching_box(tree: Tree, start: int, node: int, outer: Lanes32) -> Mask:
    """Return the points from `start` on that may be within their `outer` gauge of `node`."""
    box, gauges = tree.boxes[np.uintp(node)], spread32(0.0)
    for axis in range(len(box)):
        keep_rolled()
        positions = load_like(tree.offsets, axis, start, gauges)
        low, high = (
            spread32(box[axis, 0] - tree.origin[axis]),
            spread32(box[axis, 1] - tree.origin[axis]),
        )
        gauges = with_axis(gauges, positions - min(max(positions, low), high), norm(tree))
    return unseparated_from_box(tree.separation_axes, start, node, ~below(outer, gauges))


@inline
def near_box(tree: Tree, test: RadiusTest, node: int) -> Mask:
    """Return the points of the tested leaf that may have a neighbour in `node`."""
    if _can_use_polynomials(tree, test):
        box = tree.boxes[np.uintp(node)]
        near = may_reach_box(tree.fits, tree.offsets, tree.origin, test, box)
        return unseparated_from_box(tree.separation_axes, test.start, node, near)
    return reaching_box(tree, test.start, node, spread32(test.outer))


@inline
def neighbours(tree: Tree, test: RadiusTest, point: int, among: Mask) -> Mask:
    """Return the points of the mask `among`, in the tested leaf, within the radius of `point`."""
    if _can_use_polynomials(tree, test):
        sure, doubtful = classify_neighbours(
            tree.fits, norm(tree), tree.offsets, test, point, among
        )
        sure = unseparated_from_point(tree.separation_axes, point, test.start, sure)
        return sure | _measure_each(tree, test, point, doubtful)
    excess = float32_gauges(tree, point, test.start) - spread32(test.inner)
    found = among & negative(excess)
    if any_up_to(excess, test.doubt) and among:
        found = _in_float64(tree, test, point, among)
    found = unseparated_from_point(tree.separation_axes, point, test.start, found)
    return found if lanes_are_exact(tree) else _measure_each(tree, test, point, found)


@inline
def _can_use_polynomials(tree: Tree, test: RadiusTest) -> Any:
    """Whether the norm is a general Lp, and float32 is precise enough here to sum its powers."""
    return not lanes_are_exact(tree) and test.outer < 2 * test.inner < _LONGEST


@inline
def _measure_each(tree: Tree, test: RadiusTest, point: int, among: Mask) -> Mask:
    """Measure each point of the mask `among` exactly, and return those within the radius."""
    unchecked = among
    while unchecked:
        place = lowest_bit(unchecked)
        unchecked = without_lowest(unchecked)
        among &= ~bit(place, distance(tree, point, test.start + place) > test.radius)
    return among


@inline
def _in_float64(tree: Tree, test: RadiusTest, point: int, among: Mask) -> Mask:
    limit, beyond = strip_of(gauge_of(tree, test.radius)), np.uint64(0)
    for place in strips_of(among):
        beyond |= below(limit, strip_to_point(tree, point, test.start + place)) << np.uint64(place)
    return among & ~beyond
