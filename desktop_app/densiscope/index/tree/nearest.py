"""The k nearest points, a leaf at a time. Each asking point keeps a sorted list."""

from typing import Any

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, ranked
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
def _precedes(tree: Tree, gap: float, point: int, other_gap: float, other: int) -> Any:
    if gap * TIE_MARGIN < other_gap:
        return True
    rank, other_rank = _ranked(gap), _ranked(other_gap)
    return rank < other_rank or (rank == other_rank and tree.rows[point] < tree.rows[other])


@inline
def _offer(
    tree: Tree, point: int, start: int, offered: Mask, radius: float, found: Ints, gaps: Floats
) -> float:
    """Insert some points of a leaf into a point's list. Returns the gauge that still matters."""
    last = len(found) - 1
    while offered:
        other = start + lowest_bit(offered)
        offered = without_lowest(offered)
        gap = distance(tree, point, other)
        if gap > radius or not _precedes(tree, gap, other, gaps[last], found[last]):
            continue
        slot = np.uintp(last)
        while slot:
            ahead = slot - np.uintp(1)
            if not _precedes(tree, gap, other, gaps[ahead], found[ahead]):
                break
            found[slot], gaps[slot] = found[ahead], gaps[ahead]
            slot = ahead
        found[slot], gaps[slot] = other, gap
    return gauge_of(tree, min(radius, gaps[last] * TIE_MARGIN))


@inline
def _nearest_few(gauges: Lanes, among: Mask, k: int, guess: float) -> Mask:
    """At least `k` of the nearest points `among`, and seldom many more."""
    if count_bits(among) <= 2 * k or not 0 < guess < np.inf:
        return among
    while count_bits(among & at_most(gauges, spread(guess))) < k:
        guess *= 1.5
    return among & at_most(gauges, spread(guess))


@inline
def _widest(reach: Floats, among: Mask) -> float:
    widest = 0.0
    while among:
        widest = max(widest, reach[0, lowest_bit(among)])
        among = without_lowest(among)
    return widest


@inline
def _only_later_copies(tree: Tree, node: int, found: Ints) -> bool:
    """For lists that are full of copies, whether `node` has no row to improve any of them."""
    line = 0
    while line < len(found) and tree.rows[found[line, -1]] < tree.first_row[node]:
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
    reach: Floats,
    all_found: Ints,
    all_gaps: Floats,
) -> None:
    """`asking` and `among` hold a mask a node, and `first_line` each leaf's place in the answer.

    `reach` is one row of scratch lanes, for the gauge within which each point still looks.
    """
    k, guess = all_found.shape[1], 0.0
    for home in range(first, last):
        if not (is_leaf(tree, home) and asking[home]):
            continue
        lines = slice(first_line[home], first_line[home] + count_bits(asking[home]))
        found, gaps = all_found[lines], all_gaps[lines]
        found[:], gaps[:] = NONE, np.inf
        reach[:] = widest = gauge_of(tree, radius)
        node = branch = home
        while node != NONE:
            enter = among[node] != 0 and box_gauge(tree, home, node) <= widest
            if enter and widest == 0 < radius:  # Else a pile of copies would take quadratic time.
                enter = not _only_later_copies(tree, node, found)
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
                        reach[0, place] = _offer(
                            tree, point, tree.start[node], offered, radius, found[line], gaps[line]
                        )
                        waiting &= ~offered & at_most(gauges, spread(reach[0, place]))
                    guess = 0.7 * reach[0, place] if node == home else guess
                widest = _widest(reach, asking[home])
            node, branch = advance(tree, home, node, branch, enter)
