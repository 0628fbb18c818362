"""Merging the links of a spanning tree in order, into a line on which each group is a stretch."""

import numpy as np

from densiscope.api import Floats, Ints, Pairs, checkpoint, compiled_in_place

_LINKS_AT_ONCE = 1 << 19


def merge_in_order(links: Pairs) -> tuple[Ints, Floats]:
    """The line of points, and the length of the link that joins each place to the one before."""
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
    """Union-find, in which a root holds minus its group's size and comes first in its stretch.

    Each link's ends become the two roots that it joins, and its offset the size of the first.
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
    for link in range(len(ahead) - 1, -1, -1):
        place = places[ahead[link]] + offsets[link]
        places[behind[link]], line[place], gaps[place] = place, behind[link], lengths[link]
