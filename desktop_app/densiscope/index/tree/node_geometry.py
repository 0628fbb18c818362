"""The tree's arrays, and the distances and the traversal that all queries share.

Comparisons use a *gauge* in place of the distance: the squared distance under L2, and the distance
under other norms. For an Lp norm other than L1, L2 and L∞, the SIMD code computes only the largest
gap on any axis. That is a lower bound, so the pairs that pass it are measured again, and
`lp_bounds` has closer bounds. The gauge between separated points is infinite, so a radius must be
finite.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Array, Floats, Ints
from densiscope.index.tree.lp_bounds import least_box_norm
from densiscope.index.tree.separation_axes import (
    SeparationAxes,
    box_gap,
    nodes_separated,
    points_differ,
    points_separated,
    separate_from_box,
    separate_from_point,
    separated_from_node,
)
from densiscope.index.tree.simd import (
    LANES,
    STRIP,
    Mask,
    Strip,
    below,
    count_bits,
    inline,
    keep_rolled,
    kernel,
    leading_zeros,
    load_like,
    load_strip,
    lowest_bit,
    spread_like,
    store,
    strip_of,
)

SCRATCH = LANES + STRIP
"""The width of a row of scratch lanes, so that a strip can begin at any lane."""

_FEW_POINTS = 1  # For so few points, testing a leaf's box first does not save time.


class Tree(NamedTuple):
    """The KD-tree as flat arrays.

    Nodes are in depth-first order, so a node's first child is the next node.
    """

    p: float | None  # None means 2, so that numba compiles separate, faster kernels for L2.
    fits: Array | None  # The polynomials that approximate a general power.
    coordinates: Floats  # [axis, point], padded so that lanes can be loaded from any point.
    origin: Floats
    offsets: Array  # The coordinates less the origin, as float32.
    rows: Ints
    start: Ints  # A node holds the points from `start` up to `stop`.
    stop: Ints
    after: Ints  # The first node beyond a node's subtree.
    parent: Ints
    sibling: Ints
    leaves: Ints  # The nodes that are leaves.
    leaves_before: Ints  # For each node, the number of leaves among the earlier nodes.
    boxes: Floats  # [node, axis, low or high], tight around the points.
    leaf_boxes: Array  # [2 * axis + low or high, place in `leaves`], as padded float32 offsets.
    diameter: Floats  # Infinite if any two of its points are separated.
    float32_error: Floats  # For each leaf, the most that float32 can misjudge a short distance.
    separation_axes: SeparationAxes | None


@inline
def _or_two(p: float | None) -> float:
    return 2.0 if p is None else p


@inline
def norm(tree: Tree) -> float:
    """Return the p of the tree's Lp norm."""
    return _or_two(tree.p)


@inline
def is_leaf(tree: Tree, node: int) -> Any:
    return tree.after[node] == node + 1


@inline
def all_points(tree: Tree, leaf: int) -> Mask:
    """Return the mask of all the points in a leaf."""
    return ~np.uint64(0) >> np.uint64(64 - (tree.stop[leaf] - tree.start[leaf]))


@inline
def advance(tree: Tree, home: int, node: int, branch: int, enter: bool) -> tuple[int, int]:
    """Take one step of a traversal: into `node` if `enter`, and otherwise past its subtree.

    A traversal starts with `node = branch = home` and ends when `node` is NONE. After `home` it
    visits the subtree of its sibling, then that of its parent's sibling, and so on. So near nodes
    come first, and no stack is needed. `branch` is the top of the subtree that is being visited.
    """
    node = node + 1 if enter else tree.after[node]
    if node == tree.after[branch]:
        node = branch = tree.sibling[home if branch == home else tree.parent[branch]]
    return node, branch


@inline
def gauge_of(tree: Tree, distance: float) -> float:
    return distance * distance if norm(tree) == 2 else distance


@inline
def distance_of(tree: Tree, gauge: float) -> float:
    return np.sqrt(gauge) if norm(tree) == 2 else gauge


@inline
def with_axis(gauge: Any, gap: Any, p: float) -> Any:
    """Add the gap along one more axis to a gauge. It works on floats and on SIMD vectors."""
    if p == 2:
        return gauge + gap * gap
    if p == 1:
        return gauge + abs(gap)
    return max(gauge, abs(gap))


@inline
def _is_general(p: float) -> bool:
    """Whether p is other than 1, 2 and infinity, so that the norm needs real powers."""
    return p != 2 and p != 1 and p != np.inf


@kernel
def _general_norm(one: Any, other: Any, p: float, widest: float) -> float:
    """The Lp norm of a difference, scaled by its widest gap so that no power can overflow."""
    total = 0.0
    for axis in range(len(other)):
        keep_rolled()
        total += (abs(one[axis] - other[axis]) / widest) ** p
    return widest * total ** (1 / p)  # type: ignore[no-any-return]


@inline
def between(first: Floats, second: Floats, p: float) -> float:
    """The distance between two positions."""
    gauge = 0.0
    for axis in range(len(first)):
        keep_rolled()
        gauge = with_axis(gauge, first[axis] - second[axis], p)
    if p == 2:
        return np.sqrt(gauge)  # type: ignore[no-any-return]
    return _general_norm(first, second, p, gauge) if _is_general(p) and gauge > 0 else gauge


@inline
def distance(tree: Tree, point: int, other: int) -> float:
    if points_separated(tree.separation_axes, point, other):
        return np.inf
    return between(tree.coordinates[:, point], tree.coordinates[:, other], norm(tree))


@inline
def displacement(tree: Tree, point: int, other: int) -> float:
    """Return the most by which the two points' distances to any third point can differ."""
    return (
        np.inf
        if points_differ(tree.separation_axes, point, other)
        else distance(tree, point, other)
    )


@inline
def exact_gauge(tree: Tree, point: int, other: int, from_lanes: float) -> float:
    """Return the gauge between two points: the SIMD result `from_lanes`, if that is exact."""
    return distance(tree, point, other) if _is_general(norm(tree)) else from_lanes


@inline
def lanes_are_exact(tree: Tree) -> bool:
    return not _is_general(norm(tree))


@kernel
def _farthest_box_norm(box: Floats, other: Floats, p: float, widest: float) -> float:
    total = 0.0
    for axis in range(len(box)):
        keep_rolled()
        total += (box_gap(box, other, axis, True) / widest) ** p
    return widest * total ** (1 / p)  # type: ignore[no-any-return]


@inline
def _between_boxes(tree: Tree, node: int, other: int, farthest: bool) -> float:
    if nodes_separated(tree.separation_axes, node, other, farthest):
        return np.inf
    box, other_box = tree.boxes[np.uintp(node)], tree.boxes[np.uintp(other)]
    gauge = 0.0
    for axis in range(len(box)):
        keep_rolled()
        gauge = with_axis(gauge, box_gap(box, other_box, axis, farthest), norm(tree))
    if _is_general(norm(tree)) and gauge > 0:
        if farthest:
            return _farthest_box_norm(box, other_box, norm(tree), gauge)
        return least_box_norm(tree.fits, norm(tree), box, other_box, gauge)
    return gauge


@inline
def box_gauge(tree: Tree, node: int, other: int) -> float:
    """A lower bound on the gauge between any point of one node and any of the other."""
    return _between_boxes(tree, node, other, False)


@inline
def point_gauge(tree: Tree, point: int, node: int) -> float:
    """A lower bound on the gauge between a point and any point of a node."""
    if separated_from_node(tree.separation_axes, point, node):
        return np.inf
    box, position = tree.boxes[np.uintp(node)], tree.coordinates[:, np.uintp(point)]
    gauge = 0.0
    for axis in range(len(box)):
        keep_rolled()
        gap = max(box[axis, 0] - position[axis], position[axis] - box[axis, 1])
        gauge = with_axis(gauge, max(gap, 0.0), norm(tree))
    return gauge


@inline
def wholly_within(tree: Tree, node: int, other: int, radius: float) -> bool:
    """True only if every point of one node is within `radius` of every point of the other."""
    if tree.diameter[node] + tree.diameter[other] > 2 * radius:
        return False
    return _between_boxes(tree, node, other, True) <= gauge_of(tree, radius)


@inline
def _to_box(tree: Tree, start: int, node: int, zeros: Any) -> Any:
    """Return the gauges from the points at `start` and after to the box of `node`.

    `zeros` is a vector of zeros, whose length decides how many points are measured.
    """
    box = tree.boxes[np.uintp(node)]
    gauges = zeros
    for axis in range(len(box)):
        keep_rolled()
        positions = load_like(tree.coordinates, axis, start, zeros)
        low, high = spread_like(box[axis, 0], zeros), spread_like(box[axis, 1], zeros)
        gauges = with_axis(gauges, positions - min(max(positions, low), high), norm(tree))
    return separate_from_box(tree.separation_axes, start, node, gauges)


@inline
def strip_to_box(tree: Tree, start: int, node: int) -> Strip:
    return _to_box(tree, start, node, strip_of(0.0))


@inline
def _to_point(tree: Tree, point: int, start: int, zeros: Any) -> Any:
    """Like `_to_box`, but measures to one point."""
    gauges = zeros
    for axis in range(len(tree.coordinates)):
        keep_rolled()
        position = spread_like(tree.coordinates[axis, np.uintp(point)], zeros)
        positions = load_like(tree.coordinates, axis, start, zeros)
        gauges = with_axis(gauges, positions - position, norm(tree))
    return separate_from_point(tree.separation_axes, point, start, gauges)


@inline
def strip_to_point(tree: Tree, point: int, start: int) -> Strip:
    return _to_point(tree, point, start, strip_of(0.0))


@inline
def strips_of(among: Mask) -> Any:
    """Return the places at which to load strips so that they cover the mask `among`."""
    return range(lowest_bit(among), LANES - leading_zeros(among), STRIP)


@inline
def nearer_than(
    tree: Tree, point: int, start: int, among: Mask, limit: float, gauges: Floats
) -> Mask:
    """Return the points of the mask `among` whose gauge from `point` may be below `limit`.

    The mask belongs to the leaf at `start`. The gauges are left in the first row of `gauges`.
    """
    found = np.uint64(0)
    for place in strips_of(among):
        strip = strip_to_point(tree, point, start + place)
        store(gauges, 0, place, strip)
        found |= below(strip, strip_of(limit)) << np.uint64(place)
    return found & among


@inline
def reaching(tree: Tree, leaf: int, among: Mask, node: int, limits: Floats, row: int) -> Mask:
    """Return the points of the mask `among`, in `leaf`, that may have a neighbour in `node`.

    Each point has its own limit on the gauge, in `limits[row]`.
    """
    if count_bits(among) <= _FEW_POINTS:
        return among
    found = np.uint64(0)
    for place in strips_of(among):
        strip = strip_to_box(tree, tree.start[leaf] + place, node)
        found |= below(strip, load_strip(limits, row, place)) << np.uint64(place)
    return found & among


@kernel
def cut_masks(tree: Tree, words: Array, masks: Array) -> None:
    """Convert a bit array over the points into a 64-bit mask for each node.

    An inner node's mask is zero only if those of all its leaves are.
    """
    for node in range(len(masks) - 1, -1, -1):
        if is_leaf(tree, node):
            word, offset = tree.start[node] >> 6, np.uint64(tree.start[node] & 63)
            spill = words[word + 1] << np.uint64(1) << np.uint64(63) - offset
            masks[node] = (words[word] >> offset | spill) & all_points(tree, node)
        else:
            masks[node] = masks[node + 1] | masks[tree.after[node + 1]]


@kernel
def leaf_minima(first: int, last: int, tree: Tree, values: Array, minima: Array) -> None:
    """Write the lowest of each leaf's values into `minima`."""
    for node in range(first, last):
        if is_leaf(tree, node):
            own = values[tree.start[node] : tree.stop[node]]
            lowest = own[0]
            for place in range(len(own)):
                lowest = min(lowest, own[place])
            minima[node] = lowest


@kernel
def merge_minima(tree: Tree, minima: Array) -> None:
    """Complete `minima` for the inner nodes, from those of the leaves."""
    for node in range(len(minima) - 1, -1, -1):
        if not is_leaf(tree, node):
            minima[node] = min(minima[node + 1], minima[tree.after[node + 1]])


@kernel
def scatter(first: int, last: int, values: Array, places: Ints, arranged: Array) -> None:
    for index in range(np.uintp(first), np.uintp(last)):
        arranged[np.uint32(places[index])] = values[index]
