"""Connected components among marked points, by a union-find that all threads share.

First each leaf's marked points are split into connected *parts*, then parts are joined across
leaves. A set's root is always its lowest row, so the threads' timing cannot change the answer.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import NONE, Array, Ints
from densiscope.index.tree.float32_filter import RadiusTest, near_box, neighbours, radius_test
from densiscope.index.tree.node_geometry import (
    Tree,
    box_gauge,
    gauge_of,
    is_leaf,
)
from densiscope.index.tree.simd import (
    Mask,
    bit,
    inline,
    kernel,
    lowest_bit,
    swap_if,
    without_lowest,
)


class Forest(NamedTuple):
    """The state of the union-find."""

    marked: Array  # A mask for each node.
    leaders: Array  # For each leaf, a mask of each part's lowest row.
    part: Array  # For each marked point, the mask of its part.
    link: Ints  # For each marked point, the next one toward its root.
    member: Ints  # A marked point of each node in which all are known to be joined, else NONE.


@inline
def _root(forest: Forest, point: int) -> int:
    link = forest.link
    above = link[np.uintp(point)]
    while link[np.uintp(above)] != above:
        above = link[np.uintp(above)]
        link[np.uintp(point)] = above  # Any ancestor is valid, whichever thread writes last.
    return above  # type: ignore[no-any-return]


@inline
def _join(tree: Tree, forest: Forest, point: int, other: int) -> None:
    while True:
        point, other = _root(forest, point), _root(forest, other)
        if tree.rows[point] > tree.rows[other]:
            point, other = other, point
        if point == other or swap_if(forest.link, other, other, point):
            return


@inline
def _known_joined(forest: Forest, point: int, other: int) -> bool:
    return point != NONE and other != NONE and _root(forest, point) == _root(forest, other)


@inline
def _grow_part(tree: Tree, test: RadiusTest, unplaced: Mask) -> Mask:
    """Return the points of the mask `unplaced` that are connected to its first point."""
    part = frontier = bit(lowest_bit(unplaced))
    while frontier and part != unplaced:
        reached = np.uint64(0)
        while frontier and (part | reached) != unplaced:
            reached |= neighbours(tree, test, test.start + lowest_bit(frontier), unplaced)
            frontier = without_lowest(frontier)
        frontier = reached & ~part
        part |= reached
    return part


@kernel
def find_parts(first: int, last: int, tree: Tree, radius: float, forest: Forest) -> None:
    """Split the marked points of each leaf into connected parts."""
    for leaf in range(first, last):
        forest.member[leaf], forest.leaders[leaf] = NONE, 0
        if not is_leaf(tree, leaf):
            continue
        start, unplaced = tree.start[leaf], forest.marked[leaf]
        test, tight = radius_test(tree, leaf, radius), tree.diameter[leaf] <= radius
        while unplaced:
            part = unplaced if tight else _grow_part(tree, test, unplaced)
            unplaced &= ~part
            leader = _record_part(tree, forest, start, part)
            forest.leaders[leaf] |= bit(leader - start)
            if part == forest.marked[leaf]:
                forest.member[leaf] = leader


@inline
def _record_part(tree: Tree, forest: Forest, start: int, part: Mask) -> int:
    """Link every point of a part to the one with the lowest row, its leader, and return that."""
    row_and_point = np.int64(1) << 62
    rest = part
    while rest:
        point = start + lowest_bit(rest)
        row_and_point = min(row_and_point, np.int64(tree.rows[np.uintp(point)]) << 32 | point)
        rest = without_lowest(rest)
    leader = row_and_point & 0xFFFFFFFF
    rest = part
    while rest:
        point = np.uintp(start + lowest_bit(rest))
        forest.link[point], forest.part[point] = leader, part
        rest = without_lowest(rest)
    return leader  # type: ignore[return-value]


@inline
def _join_leaves(tree: Tree, forest: Forest, home: int, leaf: int, radius: float) -> None:
    """Join the parts of two leaves that have a pair of points within `radius`."""
    start, their_start = tree.start[home], tree.start[leaf]
    test = radius_test(tree, leaf, radius)
    asking = forest.marked[home] & near_box(tree, radius_test(tree, home, radius), leaf)
    theirs = forest.marked[leaf] & near_box(tree, test, home) if asking else asking
    while asking and theirs:
        first = start + lowest_bit(asking)
        ours = asking & forest.part[first]
        asking &= ~ours
        apart = theirs
        if _known_joined(forest, first, forest.member[leaf]):
            continue
        while ours and apart:
            found = neighbours(tree, test, start + lowest_bit(ours), apart)
            ours = without_lowest(ours)
            while found:
                other = their_start + lowest_bit(found)
                _join(tree, forest, first, other)
                apart &= ~forest.part[other]
                found &= apart


@inline
def _common_member(tree: Tree, forest: Forest, node: int) -> int:
    """Return a marked point of `node` if all of them are known to be joined, and otherwise NONE."""
    if is_leaf(tree, node):
        start, leaders = tree.start[node], forest.leaders[node]
        member = start + lowest_bit(leaders)
        while leaders and _known_joined(forest, member, start + lowest_bit(leaders)):
            leaders = without_lowest(leaders)
        return NONE if leaders else member
    left, right = node + 1, tree.after[node + 1]
    if not forest.marked[left]:
        return forest.member[right]  # type: ignore[no-any-return]
    if not forest.marked[right] or _known_joined(forest, forest.member[left], forest.member[right]):
        return forest.member[left]  # type: ignore[no-any-return]
    return NONE


@kernel
def join_parts(first: int, last: int, tree: Tree, radius: float, forest: Forest) -> None:
    """Join each leaf to those after it.

    Going from the last node to the first means that the nodes ahead are already done, so that a
    whole branch which is in the same set can be skipped at once.
    """
    limit, end = gauge_of(tree, radius), len(tree.start)
    for home in range(end - 1 - first, end - 1 - last, -1):
        if not forest.marked[home]:
            continue
        node = home + 1 if is_leaf(tree, home) else end
        while node < end:
            enter = (
                forest.marked[node] != 0
                and box_gauge(tree, home, node) <= limit
                and not _known_joined(forest, forest.member[home], forest.member[node])
            )
            if enter and is_leaf(tree, node):
                _join_leaves(tree, forest, home, node, radius)
                forest.member[home] = _common_member(tree, forest, home)
            node = node + 1 if enter else tree.after[node]
        forest.member[home] = _common_member(tree, forest, home)


@kernel
def list_roots(tree: Tree, forest: Forest, roots: Ints) -> int:
    """Write each component's root into `roots`, and return how many there are.

    It also points every part's leader straight at its root.
    """
    count = 0
    for leaf in range(len(tree.start)):
        leaders = forest.leaders[leaf]
        while leaders:
            leader = tree.start[leaf] + lowest_bit(leaders)
            leaders = without_lowest(leaders)
            if _root(forest, leader) == leader:
                roots[count] = leader
                count += 1
    return count


@kernel
def copy_root_labels(first: int, last: int, tree: Tree, forest: Forest, labels: Ints) -> None:
    """Give every marked point the label of its component's root."""
    for leaf in range(first, last):
        start, leaders = tree.start[leaf], forest.leaders[leaf]
        while leaders:
            leader = start + lowest_bit(leaders)
            leaders = without_lowest(leaders)
            label, rest = labels[forest.link[leader]], forest.part[leader]
            while rest:
                labels[np.uintp(start + lowest_bit(rest))] = label
                rest = without_lowest(rest)
