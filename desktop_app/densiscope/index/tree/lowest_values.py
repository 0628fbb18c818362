"""Finding the lowest value within a radius. Values are unsigned here, so NONE is the highest."""

import numpy as np

from densiscope.api import NONE, Array
from densiscope.index.tree.float32_filter import near_box, neighbours, radius_test
from densiscope.index.tree.node_geometry import (
    Tree,
    advance,
    box_gauge,
    gauge_of,
    is_leaf,
    wholly_within,
)
from densiscope.index.tree.simd import Mask, bit, inline, kernel, lowest_bit, without_lowest

_NO_VALUE = np.iinfo(np.uint32).max


@inline
def _highest(values: Array, among: Mask) -> int:
    highest = np.uint32(0)
    while among and highest != _NO_VALUE:
        highest = max(highest, values[lowest_bit(among)])
        among = without_lowest(among)
    return highest  # type: ignore[return-value]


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
        node = branch = home
        while node != NONE:
            floor = minima[node]
            enter = floor < worst and box_gauge(tree, home, node) <= limit
            if enter and wholly_within(tree, home, node, radius):
                for place in range(len(own)):
                    if asking[home] & bit(place):
                        own[place] = min(own[place], floor)
                worst, enter = floor, False
            elif enter and is_leaf(tree, node):
                test = radius_test(tree, node, radius)
                active = asking[home] & near_box(tree, ours, node)
                while active:
                    place = lowest_bit(active)
                    active = without_lowest(active)
                    best = own[place]
                    if best <= floor:
                        continue
                    found = neighbours(tree, test, start + place, valued[node])
                    while found and best != floor:
                        best = min(best, values[np.uintp(test.start + lowest_bit(found))])
                        found = without_lowest(found)
                    own[place] = best
                worst = _highest(own, asking[home])
            node, branch = advance(tree, home, node, branch, enter)
