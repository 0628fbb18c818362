"""Each group's shortest link to another group: one round of building a spanning tree."""

from typing import NamedTuple

from densiscope.api import NONE, Floats, Ints
from densiscope.index.tree.geometry import (
    Tree,
    advance,
    all_points,
    box_gauge,
    distance,
    gauge_of,
    is_leaf,
    near_box,
    neighbours,
)
from densiscope.index.tree.machine import inline, kernel, lowest_bit, without_lowest


class Round(NamedTuple):
    groups: Ints
    node_group: Ints  # The group of all a node's points, or NONE if they differ.
    floors: Floats
    node_floor: Floats
    shortest: Floats  # For each group. Threads race on it, but it only ever holds a real link.
    targets: Ints  # For each point that has improved on its group's shortest link.
    lengths: Floats


@inline
def _widest_hope(tree: Tree, state: Round, leaf: int) -> float:
    """The longest link that could still be of use to a point of `leaf`."""
    widest = 0.0
    for point in range(tree.start[leaf], tree.stop[leaf]):
        to_beat = state.shortest[state.groups[point]]
        widest = max(widest, to_beat if state.floors[point] < to_beat else 0.0)
    return widest


@inline
def _try_leaf(tree: Tree, state: Round, point: int, leaf: int) -> None:
    group = state.groups[point]
    to_beat = min(state.shortest[group], state.lengths[point])
    if (
        group == state.node_group[leaf]
        or max(state.floors[point], state.node_floor[leaf]) >= to_beat
    ):
        return
    found = neighbours(tree, point, tree.start[leaf], all_points(tree, leaf), to_beat)
    while found:
        other = tree.start[leaf] + lowest_bit(found)
        found = without_lowest(found)
        floor = max(state.floors[point], state.floors[other])
        if state.groups[other] != group and floor < to_beat:
            length = max(floor, distance(tree, point, other))
            if length < to_beat:
                to_beat = state.shortest[group] = state.lengths[point] = length
                state.targets[point] = other


@kernel
def find_shortest_links(first: int, last: int, tree: Tree, state: Round) -> None:
    for home in range(first, last):
        if not is_leaf(tree, home):
            continue
        group, widest = state.node_group[home], _widest_hope(tree, state, home)
        node = branch = home
        while node != NONE and widest > 0:
            enter = (
                (group == NONE or state.node_group[node] != group)
                and state.node_floor[node] < widest
                and box_gauge(tree, home, node) <= gauge_of(tree, widest)
            )
            if enter and is_leaf(tree, node):
                hopeful = all_points(tree, home) & near_box(tree, home, node, widest)
                while hopeful:
                    _try_leaf(tree, state, tree.start[home] + lowest_bit(hopeful), node)
                    hopeful = without_lowest(hopeful)
                widest = _widest_hope(tree, state, home)
            node, branch = advance(tree, home, node, branch, enter)
