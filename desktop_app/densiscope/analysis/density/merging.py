"""Replaying the growth of clusters as eps rises."""

from typing import NamedTuple

import numpy as np

from densiscope.api import NONE, Floats, Ints, checkpoint, compiled
from densiscope.index.tree import precompiling

_EVENTS_AT_ONCE = 1 << 19
_SMALL = 3000


class Merges(NamedTuple):
    """`line` lists the points so that every cluster, at every eps, is one stretch of it."""

    levels: Floats  # The eps of each event, rising.
    largest: Ints  # The size of the largest cluster after 0, 1, ... events.
    line: Ints
    places: Ints  # Each point's place in the line.
    gaps: Floats  # The eps that joins each place to the one before.


def merge_in_order(
    source: Ints, target: Ints, links: Floats, anchor: Ints, joins: Floats
) -> Merges:
    """An event is a link between two core points, or a point joining the cluster of its anchor."""
    count = len(anchor)
    if count > _SMALL:
        precompiling.wait("all")
    levels = np.concatenate([joins, links])
    order = np.argsort(levels)
    levels = levels[order]
    checkpoint()
    first, second = (np.append(anchor, end).astype(np.int32)[order] for end in (source, target))
    parent, head, tail = np.tile(np.arange(count, dtype=np.int32), (3, 1))
    following, gaps = np.full(count, NONE, np.int32), np.full(count, np.inf)
    sizes, grown = np.zeros(count, np.int32), np.zeros(len(levels) + 1, np.int32)
    for start in range(0, len(levels), _EVENTS_AT_ONCE):
        checkpoint(start / len(levels))
        some = slice(start, start + _EVENTS_AT_ONCE)
        events = first[some], second[some], levels[some], grown[1:][some]
        _replay(*events, parent, sizes, head, tail, following, gaps)
    line, places = np.empty((2, count), np.int32)
    _walk(int(head[parent == np.arange(count)][0]), following, line)
    places[line] = np.arange(count)
    return Merges(levels, np.maximum.accumulate(grown), line, places, gaps[line])


@compiled
def _replay(
    first: Ints,
    second: Ints,
    levels: Floats,
    grown: Ints,
    parent: Ints,
    sizes: Ints,
    head: Ints,
    tail: Ints,
    following: Ints,
    gaps: Floats,
) -> None:
    """Union-find, in which each root also keeps its points as a linked list."""
    for event in range(len(levels)):
        a, b = first[event], second[event]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a == b:
            sizes[a] += 1
        else:
            if sizes[a] < sizes[b]:
                a, b = b, a
            parent[b] = a
            sizes[a] += sizes[b]
            following[tail[a]], gaps[head[b]] = head[b], levels[event]
            tail[a] = tail[b]
        grown[event] = sizes[a]


@compiled
def _walk(point: int, following: Ints, line: Ints) -> None:
    for place in range(len(line)):
        line[place] = point
        point = following[point]
