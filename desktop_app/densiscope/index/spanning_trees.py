"""Minimum spanning trees: building them by Borůvka's method, and ordering their points."""

from collections.abc import Callable

import numpy as np

from densiscope.api import Floats, Ints, Pairs, checkpoint, compiled_in_place
from densiscope.index.pair_chunks import joined, shortest_first

_LINKS_AT_ONCE = 1 << 19


def spanning_tree(count: int, shortest_links: Callable[[Ints], tuple[Ints, Floats]]) -> Pairs:
    """Return the links of a minimum spanning tree over `count` points, shortest first.

    In each round, every group of points takes its shortest link to another group.
    `shortest_links(groups)` gives a target and a length for each point. Within each group, the
    least of those lengths must be the group's shortest link.
    """
    groups = np.arange(count, dtype=np.int32)
    group_count = count
    links: list[Pairs] = []
    while group_count > 1:
        targets, lengths = shortest_links(groups)
        least = np.full(group_count, np.inf)
        np.minimum.at(least, groups, lengths)
        if (is_alone := np.isinf(least)).all():
            links.append(bridges(groups))
            break
        sources = np.empty(group_count, np.int32)
        winners = np.flatnonzero(lengths == least[groups])
        sources[groups[winners]] = winners
        roots = _cycle_minima(groups[np.where(is_alone, sources, targets[sources])])
        # Each new group's links form one cycle of equal lengths. The root's link is dropped.
        is_root = roots == np.arange(group_count)
        kept = sources[~is_root]
        links.append(Pairs(kept, targets[kept], lengths[kept]))
        groups = (np.cumsum(is_root, dtype=np.int32) - 1)[roots][groups]
        group_count = int(is_root.sum())
    return shortest_first(joined(links))


def bridges(groups: Ints) -> Pairs:
    """Return links of infinite length that chain the groups together. Groups count from 0."""
    members = np.empty(groups.max() + 1, np.int32)
    members[groups] = np.arange(len(groups))
    return Pairs(members[:-1], members[1:], np.full(len(members) - 1, np.inf))


def _cycle_minima(successors: Ints) -> Ints:
    """For each item, the lowest member of the cycle that following `successors` leads to."""
    lowest = np.arange(len(successors), dtype=np.int32)
    ahead = successors
    while True:
        checkpoint()
        lowest = np.minimum(lowest, lowest[ahead])
        ahead = ahead[ahead]
        roots: Ints = lowest[ahead]
        if (roots == roots[successors]).all():
            return roots


def merge_in_order(links: Pairs) -> tuple[Ints, Floats]:
    """Order the points as the leaves of the single-linkage dendrogram of the sorted `links`.

    In this *line*, the points that are connected at any length are consecutive. Also returns the
    *gaps*: the length at which each point in the line joins the one before it.
    """
    count = len(links.source) + 1
    ahead, behind, offsets = np.array([links.source, links.target, links.source], np.int32)
    chunks = [slice(start, start + _LINKS_AT_ONCE) for start in range(0, count, _LINKS_AT_ONCE)]
    parents = np.full(count, -1, np.int32)
    for some in chunks:
        checkpoint()
        _unite(ahead[some], behind[some], offsets[some], parents)
    places = np.zeros(count, np.int32)
    line, gaps = np.full(count, parents.argmin(), np.int32), np.full(count, np.inf)
    for some in reversed(chunks):
        checkpoint()
        _lay_out(ahead[some], behind[some], offsets[some], links.distance[some], places, line, gaps)
    return line, gaps


@compiled_in_place
def _unite(ahead: Ints, behind: Ints, offsets: Ints, parents: Ints) -> None:
    """Merge the two ends of each link by union-find, and note how the groups are laid out.

    In `parents`, a root holds minus the size of its group. The larger group goes first in the line.
    Each link's ends are overwritten with the roots of the first and second group, and its offset
    with the size of the first.
    """
    for link in range(len(ahead)):
        first, second = ahead[link], behind[link]
        while parents[first] >= 0:
            first = parents[first]
        while parents[second] >= 0:
            second = parents[second]
        if parents[first] > parents[second]:
            first, second = second, first
        ahead[link], behind[link], offsets[link] = first, second, -parents[first]
        parents[first] += parents[second]
        parents[second] = first


@compiled_in_place
def _lay_out(
    ahead: Ints,
    behind: Ints,
    offsets: Ints,
    lengths: Floats,
    places: Ints,
    line: Ints,
    gaps: Floats,
) -> None:
    """Undo the merges from last to first, and give the root of each second group its position."""
    for link in range(len(ahead) - 1, -1, -1):
        place = places[ahead[link]] + offsets[link]
        places[behind[link]], line[place], gaps[place] = place, behind[link], lengths[link]
