"""The k nearest points, a leaf at a time. Each asking point keeps a sorted list."""

from typing import Any

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, Neighbours, ranked
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.geometry import (
    Tree,
    advance,
    box_gauge,
    distance,
    gauge_of,
    gauges_to_box,
    gauges_to_point,
    is_leaf,
)
from densiscope.index.tree.machine import (
    Lanes,
    Mask,
    at_most,
    bits_below,
    count_bits,
    inline,
    kernel,
    load,
    lowest_bit,
    spread,
    without_lowest,
)

_ranked = inline(ranked)


@inline
def _precedes(tree: Tree, gap: float, point: int, others: Neighbours, place: int) -> Any:
    other_gap = others.distances[np.uintp(place)]
    if gap * TIE_MARGIN < other_gap:
        return True
    if other_gap * TIE_MARGIN < gap:
        return False
    rank, other_rank = _ranked(gap), _ranked(other_gap)
    if rank != other_rank:
        return rank < other_rank
    return tree.rows[point] < tree.rows[others.points[place]]


@inline
def _move(source: Neighbours, place: int, target: Neighbours, slot: int) -> None:
    target.points[np.uintp(slot)] = source.points[np.uintp(place)]
    target.distances[np.uintp(slot)] = source.distances[np.uintp(place)]


@inline
def _sort_offers(
    tree: Tree, point: int, start: int, offered: Mask, radius: float, batch: Neighbours
) -> int:
    """Put those of a leaf's points that are within `radius` in `batch`. Returns how many."""
    count = 0
    while offered:
        other = start + lowest_bit(offered)
        offered = without_lowest(offered)
        gap = distance(tree, point, other)
        batch.points[np.uintp(count)], batch.distances[np.uintp(count)] = other, gap
        count += gap <= radius
    # Sorting is a loop of its own, so that its mispredicted branches wait for no square root.
    for place in range(1, count):
        other, gap, slot = batch.points[np.uintp(place)], batch.distances[np.uintp(place)], place
        while slot and _precedes(tree, gap, other, batch, slot - 1):
            _move(batch, slot - 1, batch, slot)
            slot -= 1
        batch.points[np.uintp(slot)], batch.distances[np.uintp(slot)] = other, gap
    return count


@inline
def _merge(tree: Tree, batch: Neighbours, count: int, best: Neighbours) -> None:
    """Merge the sorted `batch` into the sorted list `best`, in place and in one pass."""
    k = kept = len(best.points)
    while count:
        gap, other = batch.distances[count - 1], batch.points[count - 1]
        while kept and _precedes(tree, gap, other, best, kept - 1):
            kept -= 1
            if kept + count < k:
                _move(best, kept, best, kept + count)
        count -= 1
        if kept + count < k:
            _move(batch, count, best, kept + count)


@inline
def _nearest_few(gauges: Lanes, among: Mask, k: int, guess: float) -> Mask:
    """At least `k` of the nearest points `among`, and seldom many more."""
    if count_bits(among) <= 2 * k or not 0 < guess < np.inf:
        return among
    while count_bits(among & at_most(gauges, spread(guess))) < k:
        guess *= 1.3
    return among & at_most(gauges, spread(guess))


@inline
def _widest(reach: Floats, among: Mask) -> float:
    widest = 0.0
    while among:
        widest = max(widest, reach[0, lowest_bit(among)])
        among = without_lowest(among)
    return widest


@inline
def _only_later_copies(tree: Tree, first_row: int, found: Ints) -> bool:
    """Whether every list in `found` ends in a row before `first_row`.

    If the lists hold only exact duplicates, no row from `first_row` on can then improve them.
    """
    line = 0
    while line < len(found) and tree.rows[found[line, -1]] < first_row:
        line += 1
    return line == len(found)


@kernel
def find_nearest(
    first: int,
    last: int,
    tree: Tree,
    radius: float,
    asking: Array,
    among: Array,
    first_line: Ints,
    first_row: Ints,
    reach: Floats,
    batch: Neighbours,
    answer: Neighbours,
) -> None:
    """Find the nearest neighbours of the asking points in nodes `first` to `last`.

    `asking` and `among` hold a mask a node, and `first_line` each leaf's place in the answer.

    `reach` is one row of scratch lanes, for the gauge within which each point still looks. `batch`
    is scratch too, with room for a leaf.
    """
    k, guess = answer.points.shape[1], 0.0
    for home in range(first, last):
        if not (is_leaf(tree, home) and asking[home]):
            continue
        lines = slice(first_line[home], first_line[home] + count_bits(asking[home]))
        found, gaps = answer.points[lines], answer.distances[lines]
        found[:], gaps[:] = NONE, np.inf
        reach[:] = widest = gauge_of(tree, radius)
        node = branch = home
        while node != NONE:
            enter = among[node] != 0 and box_gauge(tree, home, node) <= widest
            if enter and widest == 0 < radius:  # Else a pile of copies would take quadratic time.
                enter = not _only_later_copies(tree, first_row[node], found)
            if enter and is_leaf(tree, node):
                hopeful = asking[home] & at_most(gauges_to_box(tree, home, node), load(reach, 0, 0))
                while hopeful:
                    place = lowest_bit(hopeful)
                    hopeful = without_lowest(hopeful)
                    point, line = tree.start[home] + place, bits_below(asking[home], place)
                    gauges = gauges_to_point(tree, point, tree.start[node])
                    waiting = among[node] & at_most(gauges, spread(reach[0, place]))
                    while waiting:
                        # Offering the nearest first saves most of the insertions.
                        offered = _nearest_few(gauges, waiting, k, guess)
                        count = _sort_offers(tree, point, tree.start[node], offered, radius, batch)
                        _merge(tree, batch, count, Neighbours(found[line], gaps[line]))
                        reach[0, place] = gauge_of(tree, min(radius, gaps[line, -1] * TIE_MARGIN))
                        waiting &= ~offered & at_most(gauges, spread(reach[0, place]))
                    guess = 0.8 * reach[0, place] if node == home else guess
                widest = _widest(reach, asking[home])
            node, branch = advance(tree, home, node, branch, enter)
