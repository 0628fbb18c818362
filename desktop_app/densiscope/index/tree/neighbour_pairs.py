"""Queries that return the neighbours themselves: as a list of pairs, or taken from a `Pool`."""

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints
from densiscope.index.tree.float32_filter import near_box, neighbours, radius_test
from densiscope.index.tree.node_geometry import (
    Tree,
    advance,
    all_points,
    box_gauge,
    distance,
    gauge_of,
    is_leaf,
    point_gauge,
)
from densiscope.index.tree.simd import bit, bits_below, kernel, lowest_bit, without_lowest


@kernel
def list_pairs(
    tree: Tree,
    leaf_of: Ints,
    sources: Ints,
    radii: Floats,
    later_only: bool,
    source_list: Ints,
    target_list: Ints,
    distance_list: Floats,
) -> int:
    """List the neighbours of `sources`. Returns how many, or NONE if they do not fit.

    `sources` must be sorted, and `radii` has an entry for each. With `later_only`, only targets
    with a higher number than their source are listed.
    """
    count = taken = 0
    while taken < len(sources):
        home = leaf_of[sources[taken]]
        start, asking, widest, first = tree.start[home], np.uint64(0), 0.0, taken
        while taken < len(sources) and leaf_of[sources[taken]] == home:
            asking |= bit(sources[taken] - start)
            widest = max(widest, radii[taken])
            taken += 1
        node = branch = home
        while node != NONE:
            enter = not (later_only and tree.stop[node] <= start)
            enter = enter and box_gauge(tree, home, node) <= gauge_of(tree, widest)
            if enter and is_leaf(tree, node):
                their_start, theirs = tree.start[node], all_points(tree, node)
                active = asking & near_box(tree, radius_test(tree, home, widest), node)
                while active:
                    place = lowest_bit(active)
                    source, radius = start + place, radii[first + bits_below(asking, place)]
                    active = without_lowest(active)
                    found = neighbours(tree, radius_test(tree, node, radius), source, theirs)
                    while found:
                        target = their_start + lowest_bit(found)
                        found = without_lowest(found)
                        if later_only and target <= source:
                            continue
                        if count == len(source_list):
                            return NONE
                        source_list[count], target_list[count] = source, target
                        distance_list[count] = distance(tree, source, target)
                        count += 1
            node, branch = advance(tree, home, node, branch, enter)
    return count


@kernel
def take(
    tree: Tree, leaf_of: Ints, radius: float, remaining: Array, taken: Ints, point: int
) -> int:
    """Move the points within `radius` of `point` from `remaining` to `taken`. Returns how many.

    `remaining` holds a mask for each node.
    """
    count = 0
    node = branch = home = leaf_of[point]
    while node != NONE:
        enter = remaining[node] != 0 and point_gauge(tree, point, node) <= gauge_of(tree, radius)
        if enter and is_leaf(tree, node):
            found = neighbours(tree, radius_test(tree, node, radius), point, remaining[node])
            remaining[node] &= ~found
            while found:
                taken[count] = tree.start[node] + lowest_bit(found)
                found = without_lowest(found)
                count += 1
            emptied = node
            while emptied and not (remaining[emptied] or remaining[tree.sibling[emptied]]):
                emptied = tree.parent[emptied]
                remaining[emptied] = 0
        node, branch = advance(tree, home, node, branch, enter)
    return count


@kernel
def cover(
    tree: Tree,
    leaf_of: Ints,
    radius: float,
    remaining: Array,
    taken: Ints,
    candidates: Ints,
    first: int,
    last: int,
    takers: Ints,
) -> None:
    """Call `take` for each candidate that is not taken yet, and record its turn in `takers`."""
    for turn in range(first, last):
        point = candidates[turn]
        if takers[point] == NONE:
            for index in range(take(tree, leaf_of, radius, remaining, taken, point)):
                takers[taken[index]] = turn
