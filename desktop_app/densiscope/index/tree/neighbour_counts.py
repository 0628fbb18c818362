"""Counting neighbours, a leaf at a time, and stopping as soon as a point has enough."""

from math import ceil

import numpy as np

from densiscope.api import NONE, Array, Floats
from densiscope.index.tree.float32_filter import near_box, neighbours, radius_test
from densiscope.index.tree.node_geometry import (
    Tree,
    all_points,
    box_gauge,
    gauge_of,
    is_leaf,
    wholly_within,
)
from densiscope.index.tree.radius_walk import begin_walk, walk_on
from densiscope.index.tree.simd import (
    Mask,
    bit,
    count_bits,
    inline,
    kernel,
    lowest_bit,
    places_in,
    without_lowest,
)


@inline
def _weight_of(points: Mask, start: int, weights: Floats) -> float:
    total = 0.0
    while points:
        total += weights[start + lowest_bit(points)]
        points = without_lowest(points)
    return total


@kernel
def weigh_nodes(tree: Tree, weights: Floats, masses: Floats) -> None:
    """Write the total weight of each node's points into `masses`."""
    for node in range(len(masses) - 1, -1, -1):
        if is_leaf(tree, node):
            masses[node] = _weight_of(all_points(tree, node), tree.start[node], weights)
        else:
            masses[node] = masses[node + 1] + masses[tree.after[node + 1]]


@kernel
def count_neighbours(
    first: int,
    last: int,
    tree: Tree,
    radius: float,
    enough: float,
    cap: int,
    weights: Floats | None,
    wanted: Array | None,
    masses: Array,
    counts: Array,
) -> None:
    """Count the neighbours of the points in nodes `first` to `last`, into `counts`.

    A count that reaches `enough` is written as `cap`. `masses` holds each node's total count or
    weight. If `wanted` gives a mask for each node, only those points get a correct count.
    """
    limit = gauge_of(tree, radius)
    for home in range(first, last):
        if not is_leaf(tree, home):
            continue
        start = tree.start[home]
        own = counts[start : tree.stop[home]]
        own[:] = 0
        short = all_points(tree, home) if wanted is None else wanted[home]
        shared = 0.0  # From the nodes that are in reach of the whole leaf.
        ours = radius_test(tree, home, radius)
        walk = begin_walk(tree, home, ours.outer)
        while walk.node != NONE and short and shared < enough:
            node = walk.node
            enter = box_gauge(tree, home, node) <= limit
            if enter and wholly_within(tree, home, node, radius):
                shared += masses[node]
                enter = False
            elif enter and is_leaf(tree, node):
                test, theirs = radius_test(tree, node, radius), all_points(tree, node)
                asking = short if node == home else short & near_box(tree, ours, node)
                needed = enough - shared if weights is not None else ceil(enough - shared)
                for place in places_in(asking):
                    found = neighbours(tree, test, np.uintp(start) + place, theirs)
                    if weights is None:
                        own[place] += count_bits(found)
                    else:
                        own[place] += _weight_of(found, test.start, weights)
                    short &= ~bit(place, own[place] >= needed)
            walk = walk_on(tree, home, ours.outer, walk, enter)
        for place in range(np.uintp(len(own))):
            total = own[place] + shared
            own[place] = cap if total >= enough else total
