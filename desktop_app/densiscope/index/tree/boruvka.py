"""Borůvka's spanning tree: in each round, every group takes its shortest link to another."""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import NONE, Floats, Ints, Pairs
from densiscope.index.tree.float32_filter import measure_two, outer_gauge, reaching_box
from densiscope.index.tree.node_geometry import (
    Tree,
    advance,
    all_points,
    box_gauge,
    distance_of,
    exact_gauge,
    is_leaf,
    nearer_than,
    reaching,
)
from densiscope.index.tree.simd import (
    Mask,
    at_most,
    below,
    bit,
    count_bits,
    differing,
    highest,
    inline,
    kernel,
    load,
    lowest_bit,
    spread,
    spread32,
    store,
    without_lowest,
)

_GAUGES, _TO_BEAT = 0, 1  # The rows of scratch lanes.
_FEW_POINTS = 3
_FEW_AXES = 3  # With so few, a first test in float32 saves no time.


class Search(NamedTuple):
    """The state between rounds. All lengths are gauges.

    A link is never shorter than the *floor* of either end, which is its core distance. `groups`,
    `floors` and `bounds` are padded for SIMD loads, and the last two are matrices of one row.
    """

    groups: Ints
    node_group: Ints  # The group of all a node's points, or NONE if they may differ.
    floors: Floats
    node_floor: Floats
    bounds: Floats  # No link from a point to another group is shorter. Each round raises it.
    shortest: Floats  # Each group's best length. Threads race, but it is always a real link's.
    targets: Ints  # Each point's best link, if that has improved on its group's shortest.
    lengths: Floats


@inline
def _try_leaf(
    tree: Tree, search: Search, point: int, start: int, others: Mask, to_beat: float, lanes: Floats
) -> float:
    """Link `point` to the best of `others` if that link is shorter than `to_beat`.

    Returns the length that the next link must beat.
    """
    found = nearer_than(tree, point, start, others, to_beat, lanes)
    lengths = max(load(lanes, _GAUGES, 0), load(search.floors, 0, start))
    found &= below(lengths, spread(to_beat))
    bound, target = search.bounds[0, np.uintp(point)], NONE
    ideal = at_most(lengths, spread(bound))  # A link at the lower bound saves trying the rest.
    while found:
        place = lowest_bit(found & ideal if found & ideal else found)
        other = start + place
        gauge = exact_gauge(tree, point, other, lanes[_GAUGES, np.uintp(place)])
        length = max(gauge, search.floors[0, np.uintp(other)], bound)
        target, to_beat = other if length < to_beat else target, min(length, to_beat)
        found &= ~bit(place) & below(lengths, spread(to_beat if to_beat > bound else 0.0))
    if target != NONE:
        search.targets[point], search.lengths[point] = target, to_beat
        search.shortest[np.uint32(search.groups[point])] = to_beat
    return to_beat


@inline
def _may_link_to(tree: Tree, search: Search, leaf: int, home: int, widest: float) -> Mask:
    """Return the points of `leaf` that may have a link to `home` shorter than `widest`."""
    start = tree.start[leaf]
    least = max(load(search.floors, 0, start), load(search.bounds, 0, start))
    found = all_points(tree, leaf) & below(least, spread(widest))
    if found:
        outer = outer_gauge(tree, leaf, distance_of(tree, widest))
        found &= reaching_box(tree, start, home, spread32(outer))
    return found


@inline
def _may_improve(
    tree: Tree, search: Search, home: int, active: Mask, start: int, theirs: Mask, lanes: Floats
) -> Mask:
    """Return the `active` points of `home` whose link `theirs` may improve, judged in float32."""
    own_start: Any = np.uintp(tree.start[home])
    found = np.uint64(0)
    while active:
        measured, active = measure_two(tree, tree.offsets, own_start, active, start)
        for place, gauges in measured:
            group = search.groups[own_start + place]
            to_beat = min(lanes[_TO_BEAT, place], search.shortest[np.uint32(group)])
            lanes[_TO_BEAT, place] = to_beat if search.bounds[0, own_start + place] < to_beat else 0
            outer = outer_gauge(tree, home, distance_of(tree, to_beat))
            near = theirs & ~below(spread32(outer), gauges)
            if near:
                near &= differing(search.groups, start, group)
                found |= bit(
                    place, near & below(load(search.floors, 0, start), spread(to_beat)) != 0
                )
    return found


@inline
def _try_leaves(
    tree: Tree, search: Search, home: int, leaf: int, least: float, widest: float, lanes: Floats
) -> None:
    """Try to improve the links of the points of `home` with the points of `leaf`."""
    active, theirs = below(spread(least), load(lanes, _TO_BEAT, 0)), all_points(tree, leaf)
    start, their_start = tree.start[home], tree.start[leaf]
    if leaf != home:
        active = reaching(tree, home, active, leaf, lanes, _TO_BEAT)
        if count_bits(active) > _FEW_POINTS:
            theirs = _may_link_to(tree, search, leaf, home, widest)
            if not theirs:
                return
        if len(tree.origin) > _FEW_AXES:
            active = _may_improve(tree, search, home, active, their_start, theirs, lanes)
    while active:
        group = search.groups[np.uintp(start + lowest_bit(active))]
        ours = active & ~differing(search.groups, start, group)
        active &= ~ours
        others = theirs & differing(search.groups, their_start, group)
        while ours and others:
            point, place = start + lowest_bit(ours), np.uintp(lowest_bit(ours))
            ours = without_lowest(ours)
            to_beat = min(lanes[_TO_BEAT, place], search.shortest[np.uint32(group)])
            if search.bounds[0, point] < to_beat:
                to_beat = _try_leaf(tree, search, point, their_start, others, to_beat, lanes)
            lanes[_TO_BEAT, place] = to_beat if search.bounds[0, point] < to_beat else 0.0


@kernel
def find_shortest_links(first: int, last: int, tree: Tree, search: Search, lanes: Floats) -> None:
    """Find the shortest link from each group to another, for the nodes `first` to `last`.

    `lanes` is scratch space of two rows. The second holds, for each point of the home leaf, the
    length that its link must beat, or 0 once it cannot do so.
    """
    for home in range(first, last):
        if not is_leaf(tree, home):
            continue
        own = slice(tree.start[home], tree.stop[home])
        groups, bounds = search.groups[own], search.bounds[0, own]
        store(lanes, _TO_BEAT, 0, spread(0.0))
        for place in range(len(groups)):
            to_beat = search.shortest[np.uint32(groups[place])]
            lanes[_TO_BEAT, place] = to_beat if bounds[place] < to_beat else 0.0
        group, widest = search.node_group[home], highest(load(lanes, _TO_BEAT, 0))
        node = branch = home
        while node != NONE and widest > 0:
            least = search.node_floor[node]
            enter = (group == NONE or search.node_group[node] != group) and least < widest
            if enter:
                least = max(least, box_gauge(tree, home, node))
                enter = least < widest
            if enter and is_leaf(tree, node):
                _try_leaves(tree, search, home, node, least, widest, lanes)
                widest = highest(load(lanes, _TO_BEAT, 0))
            node, branch = advance(tree, home, node, branch, enter)
        for place in range(len(groups)):
            bounds[place] = max(bounds[place], lanes[_TO_BEAT, place])


@inline
def _root(parents: Ints, group: int) -> int:
    while parents[np.uint32(group)] != group:
        above = parents[np.uint32(parents[np.uint32(group)])]
        parents[np.uint32(group)] = group = above
    return group


@kernel
def join_groups(search: Search, sources: Ints, numbers: Ints, links: Pairs) -> int:
    """Add each group's shortest link to `links`, unless it closes a cycle of equal ones.

    `numbers` gets each group's new number, and `sources` is scratch of the same size.
    Returns how many groups are left.
    """
    groups, lengths, shortest = search.groups, search.lengths, search.shortest
    for group in range(len(numbers)):
        numbers[group], sources[group], shortest[group] = group, NONE, np.inf
    for point in range(len(lengths)):
        own = np.uint32(groups[point])
        if lengths[point] < shortest[own]:
            shortest[own], sources[own] = lengths[point], point
    count = len(lengths) - len(numbers)
    for group in range(len(numbers)):
        source = sources[group]
        target = search.targets[source]
        ours, theirs = _root(numbers, group), _root(numbers, groups[target])
        if source != NONE and ours != theirs:
            numbers[max(ours, theirs)] = min(ours, theirs)
            links.source[count], links.target[count] = source, target
            links.distance[count] = lengths[source]
            count += 1
    left = 0
    for group in range(len(numbers)):  # A parent is lower, and so has its new number already.
        is_root = numbers[group] == group
        numbers[group] = left if is_root else numbers[np.uint32(numbers[group])]
        left += is_root
    return left


@kernel
def renumber_leaves(first: int, last: int, tree: Tree, search: Search, numbers: Ints) -> None:
    """Give the points their new group numbers, and mark the leaves that are all one group."""
    for leaf in range(first, last):
        if is_leaf(tree, leaf):
            groups = search.groups[tree.start[leaf] : tree.stop[leaf]]
            mixed, common = 0, numbers[groups[0]]
            for place in range(len(groups)):
                groups[place] = numbers[np.uint32(groups[place])]
                mixed |= groups[place] ^ common
            search.node_group[leaf] = NONE if mixed else common


@kernel
def begin_round(tree: Tree, search: Search, group_count: int) -> None:
    """Mark the inner nodes that are all one group, and drop the links that are now inside one."""
    for node in range(len(tree.start) - 1, -1, -1):
        if not is_leaf(tree, node):
            left, right = search.node_group[node + 1], search.node_group[tree.after[node + 1]]
            search.node_group[node] = left if left == right else NONE
    search.shortest[:group_count] = np.inf
    for point in range(len(search.lengths)):
        if search.lengths[point] < np.inf:
            group = np.uint32(search.groups[point])
            if search.groups[np.uint32(search.targets[point])] == group:
                search.lengths[point] = np.inf
            search.shortest[group] = min(search.shortest[group], search.lengths[point])
