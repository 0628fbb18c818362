"""The size of the largest cluster, border points included, as eps rises."""

from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, compiled_in_place
from densiscope.index.pair_chunks import rising_order

_EVENTS_AT_ONCE = 1 << 19  # Progress and Cancel are checked between chunks.


class Growth(NamedTuple):
    levels: Floats  # The eps of each event, rising.
    largest: Ints  # The size of the largest cluster after 0, 1, ... events.


def follow_growth(gaps: Floats, anchors: Ints, joins: Floats) -> Growth:
    """Return the size of the largest cluster after each event, in order of eps.

    An event is a merge or a join. Two neighbouring places on a density tree's line merge at their
    eps in `gaps`. A point joins the cluster at its place in `anchors` at its eps in `joins`.
    """
    count = len(joins)
    levels = np.concatenate([joins, gaps[1:]])
    order = rising_order(levels)
    events = np.append(anchors, -np.arange(1, count)).astype(np.int32)[order]
    grown = np.zeros(len(levels) + 1, np.int32)
    leftward, sizes = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    for start in range(0, len(levels), _EVENTS_AT_ONCE):
        checkpoint(start / len(levels))
        some = slice(start, start + _EVENTS_AT_ONCE)
        _count_members(events[some], grown[1:][some], leftward, sizes)
    return Growth(levels[order], np.maximum.accumulate(grown))


@compiled_in_place
def _count_members(events: Ints, grown: Ints, leftward: Ints, sizes: Ints) -> None:
    """Apply events to a union-find forest, and write each affected cluster's size to `grown`.

    A join is given as its anchor's place, and a merge as minus its gap's place. `leftward` leads to
    a cluster's first place, which holds its size in `sizes`.
    """
    for number in range(len(events)):
        event = events[number]
        first = event if event >= 0 else -event - 1
        while leftward[first] != first:
            leftward[first] = leftward[leftward[first]]
            first = leftward[first]
        if event >= 0:
            sizes[first] += 1
        else:
            leftward[-event] = first
            sizes[first] += sizes[-event]
        grown[number] = sizes[first]
