"""The size of the largest cluster, border points included, as eps rises."""

from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, compiled_in_place
from densiscope.index.streams import rising_order

_EVENTS_AT_ONCE = 1 << 19


class Growth(NamedTuple):
    levels: Floats  # The eps of each event, rising.
    largest: Ints  # The size of the largest cluster after 0, 1, ... events.


def follow_growth(gaps: Floats, anchors: Ints, joins: Floats) -> Growth:
    """An event is a gap of a density tree's line closing, or a point joining a cluster.

    At its eps in `joins`, a point joins the cluster that holds its place in `anchors`.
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
    """An event is an anchor's place, or minus a gap's. A stretch's first place holds its size."""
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
