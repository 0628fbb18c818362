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
    LANES,
    Mask,
    bit,
    differing,
    inline,
    kernel,
    lowest_bit,
    places_in,
    swap_if,
    without_lowest,
)


class Forest(NamedTuple):
    """The state of the union-find."""

    marked: Array  # A mask for each node.
    leaders: Array  # For each leaf, a mask of each part's lowest row.
    link: Ints  # From a leader toward its root, and from any other marked point to its leader.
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
        forest.link[start : tree.stop[leaf]] = NONE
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
    rows, link, row_and_place = tree.rows[start:], forest.link[start:], np.int64(1) << 62
    for place in places_in(part):
        row_and_place = min(row_and_place, np.int64(rows[place]) * LANES + np.int64(place))
    leader = start + (row_and_place & LANES - 1)
    for place in places_in(part):
        link[place] = leader
    return leader  # type: ignore[return-value]


@inline
def _part_at(tree: Tree, forest: Forest, leaf: int, place: int) -> tuple[int, Mask]:
    """Return the leader and the mask of the part that holds a marked point of `leaf`."""
    start, leaders = tree.start[leaf], forest.leaders[leaf]
    leader = start + place if leaders & bit(place) else forest.link[start + place]
    led = ~differing(forest.link, start, leader) & forest.marked[leaf] & ~leaders
    return leader, led | bit(leader - start)


@inline
def _join_leaves(tree: Tree, forest: Forest, home: int, leaf: int, radius: float) -> None:
    """Join the parts of two leaves that have a pair of points within `radius`."""
    start, test = tree.start[home], radius_test(tree, leaf, radius)
    asking = forest.marked[home] & near_box(tree, radius_test(tree, home, radius), leaf)
    theirs = forest.marked[leaf] & near_box(tree, test, home) if asking else asking
    while asking and theirs:
        leader, part = _part_at(tree, forest, home, lowest_bit(asking))
        ours, asking, apart = asking & part, asking & ~part, theirs
        if _known_joined(forest, leader, forest.member[leaf]):
            continue
        while ours and apart:
            found = neighbours(tree, test, start + lowest_bit(ours), apart)
            ours = without_lowest(ours)
            while found:
                their_leader, their_part = _part_at(tree, forest, leaf, lowest_bit(found))
                _join(tree, forest, leader, their_leader)
                apart &= ~their_part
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
def list_leaders(tree: Tree, forest: Forest, leaders: Ints, roots: Ints) -> None:
    """Write every part's leader into `leaders`, and the root of its component into `roots`."""
    count = 0
    for leaf in tree.leaves:
        for place in places_in(forest.leaders[leaf]):
            leaders[count] = tree.start[leaf] + np.int64(place)
            roots[count] = _root(forest, leaders[count])
            count += 1


@kernel
def follow_leaders(first: int, last: int, tree: Tree, forest: Forest) -> None:
    """Once the leaders' links are replaced by labels, do the same for the rest of each part."""
    for leaf in range(first, last):
        if is_leaf(tree, leaf):
            own = forest.link[tree.start[leaf] :]
            for place in places_in(forest.marked[leaf] & ~forest.leaders[leaf]):
                own[place] = forest.link[np.uint32(own[place])]
