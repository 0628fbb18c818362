"""Finding the lowest value within a radius. Values are unsigned here, so NONE is the highest."""

import numpy as np

from densiscope.api import NONE, Array
from densiscope.index.tree.float32_filter import RadiusTest, near_box, neighbours, radius_test
from densiscope.index.tree.node_geometry import (
    Tree,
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

_NO_VALUE = np.iinfo(np.uint32).max


@inline
def _highest(values: Array, among: Mask) -> int:
    highest = np.uint32(0)
    while among and highest != _NO_VALUE:
        highest = max(highest, values[lowest_bit(among)])
        among = without_lowest(among)
    return highest  # type: ignore[return-value]


@inline
def _reached(tree: Tree, ours: RadiusTest, asking: Mask, theirs: RadiusTest, among: Mask) -> Mask:
    """Return the `asking` points of our leaf that have a neighbour `among` those of their leaf."""
    reached = np.uint64(0)
    if count_bits(among) < count_bits(asking):
        for place in places_in(among):
            reached |= neighbours(tree, ours, np.uintp(theirs.start) + place, asking)
    else:
        for place in places_in(asking):
            reached |= bit(
                place, neighbours(tree, theirs, np.uintp(ours.start) + place, among) != 0
            )
    return reached


@inline
def _lower_from_leaf(
    tree: Tree,
    home: int,
    leaf: int,
    radius: float,
    asking: Mask,
    valued: Mask,
    values: Array,
    own: Array,
) -> None:
    """Lower `own`, the values of the leaf `home`, to those of their neighbours in `leaf`.

    A leaf has few distinct values, so it is quickest to take all the points of a value together.
    """
    ours, theirs = radius_test(tree, home, radius), radius_test(tree, leaf, radius)
    if leaf != home:
        asking &= near_box(tree, ours, leaf)
        valued &= near_box(tree, theirs, home) if asking else asking
    offered = values[theirs.start :]
    while valued:
        value, alike, higher = offered[lowest_bit(valued)], np.uint64(0), np.uint64(0)
        for place in places_in(valued):
            alike |= bit(place, offered[place] == value)
        for place in places_in(asking):
            higher |= bit(place, own[place] > value)
        for place in places_in(_reached(tree, ours, higher, theirs, alike)):
            own[place] = value
        valued &= ~alike


@kernel
def find_lowest(
    first: int,
    last: int,
    tree: Tree,
    radius: float,
    asking: Array,
    valued: Array,
    values: Array,
    minima: Array,
    lowest: Array,
) -> None:
    """For each asking point, write the lowest value within `radius` into `lowest`.

    `asking` and `valued` hold one mask for each node. `lowest` starts as a copy of `values`.
    """
    limit = gauge_of(tree, radius)
    for home in range(first, last):
        if not (is_leaf(tree, home) and asking[home]):
            continue
        start = tree.start[home]
        own = lowest[start : tree.stop[home]]
        worst = _highest(own, asking[home])
        ours = radius_test(tree, home, radius)
        walk = begin_walk(tree, home, ours.outer)
        while walk.node != NONE:
            node = walk.node
            floor = minima[node]
            enter = floor < worst and box_gauge(tree, home, node) <= limit
            if enter and wholly_within(tree, home, node, radius):
                for place in range(len(own)):
                    if asking[home] & bit(place):
                        own[place] = min(own[place], floor)
                worst, enter = floor, False
            elif enter and is_leaf(tree, node):
                _lower_from_leaf(tree, home, node, radius, asking[home], valued[node], values, own)
                worst = _highest(own, asking[home])
            walk = walk_on(tree, home, ours.outer, walk, enter)
