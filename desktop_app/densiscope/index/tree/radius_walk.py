"""Visiting the nodes near a leaf, with the boxes of many leaves tested at once.

A *bundle* is a largest subtree that has at most `LANES` leaves. The walk goes through the nodes
above the bundles as `advance` does. Within a bundle it skips the inner nodes: a single SIMD test
finds the leaves that may be in reach, and no branch has to be predicted.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.index.tree.node_geometry import Tree, advance, is_leaf, norm, with_axis
from densiscope.index.tree.separation_axes import SeparationAxes
from densiscope.index.tree.simd import (
    LANES,
    Mask,
    below,
    bit,
    inline,
    keep_rolled,
    load_like,
    lowest_bit,
    spread32,
    without_lowest,
)


class Walk(NamedTuple):
    """Where a walk from a home leaf has got to."""

    node: Any  # The node to look at now, or NONE at the end.
    waiting: Mask  # The leaves of the current bundle that are still to come.
    upper: int  # The current bundle, or the current node above the bundles.
    branch: int  # As for `advance`.
    first_bundle: int  # The bundle that holds the home leaf.


@inline
def _most_leaves(separation_axes: SeparationAxes | None) -> int:
    """The SIMD test knows nothing of groups and times, so with them each leaf is its own bundle."""
    return LANES if separation_axes is None else 1


@inline
def _leaf_count(tree: Tree, node: int) -> Any:
    return tree.after[np.uintp(node)] - node + 1 >> 1


@inline
def _near_leaves(tree: Tree, home: int, bundle: int, outer: np.float32) -> Mask:
    """Return the leaves of `bundle` whose float32 gauge from the leaf `home` is within `outer`."""
    boxes, first = tree.leaf_boxes, tree.leaves_before[np.uintp(bundle)]
    own, gauges = np.uintp(tree.leaves_before[np.uintp(home)]), spread32(0.0)
    for low in range(0, len(boxes), 2):
        keep_rolled()
        above = load_like(boxes, low, first, gauges) - spread32(boxes[low + 1, own])
        beneath = spread32(boxes[low, own]) - load_like(boxes, low + 1, first, gauges)
        gauges = with_axis(gauges, max(max(above, beneath), spread32(0.0)), norm(tree))
    all_leaves = ~np.uint64(0) >> np.uint64(LANES - _leaf_count(tree, bundle))
    return all_leaves & ~below(spread32(outer), gauges)


@inline
def begin_walk(tree: Tree, home: int, outer: np.float32) -> Walk:
    bundle: Any = np.int64(home)
    while bundle and _leaf_count(tree, tree.parent[bundle]) <= _most_leaves(tree.separation_axes):
        bundle = np.int64(tree.parent[bundle])
    own = bit(tree.leaves_before[home] - tree.leaves_before[bundle])
    waiting = _near_leaves(tree, home, bundle, outer) & ~own
    return Walk(np.int64(home), waiting, bundle, bundle, bundle)


@inline
def walk_on(tree: Tree, home: int, outer: np.float32, walk: Walk, enter: bool) -> Walk:
    """Take a step: into the current node if `enter`, and otherwise past its subtree."""
    node, waiting, upper, branch, first_bundle = walk
    if enter and not is_leaf(tree, node):
        if _leaf_count(tree, node) > _most_leaves(tree.separation_axes):
            return Walk(node + 1, waiting, node + 1, branch, first_bundle)
        waiting = _near_leaves(tree, home, node, outer)
    if waiting:
        leaf = tree.leaves[np.uintp(tree.leaves_before[np.uintp(upper)] + lowest_bit(waiting))]
        return Walk(np.int64(leaf), without_lowest(waiting), upper, branch, first_bundle)
    upper, branch = advance(tree, first_bundle, upper, branch, False)
    return Walk(upper, waiting, upper, branch, first_bundle)
