"""The k nearest points, a leaf at a time.

Each asking point gathers candidates by their rough gauges, and draws in its reach as they come.
Only the few that are left are measured exactly. Each one's place is then the count of those that
precede it, which takes no branch.

Each stage goes through all of a leaf's points before the next begins. One point's stages wait for
each other, while the processor can overlap one stage of many points.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, Neighbours, ranked
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.float32_filter import (
    at_furthest,
    outer_gauge,
    reaching_box,
    rough_gauges,
)
from densiscope.index.tree.node_geometry import (
    Tree,
    advance,
    between,
    box_gauge,
    displacement,
    distance,
    gauge_of,
    is_leaf,
    norm,
)
from densiscope.index.tree.separation_axes import within_gates
from densiscope.index.tree.simd import (
    LANES,
    STRIP,
    Mask,
    Rough,
    below,
    bit,
    count_bits,
    inline,
    keep_rolled,
    kernel,
    load_like,
    load_strip,
    lowest_bit,
    ones_where_below,
    places_in,
    rough,
    store,
    strip_of,
    without_lowest,
)

_ranked = inline(ranked)
_RANK, _TIE, _DISTANCE, _PLACE = range(4)  # What is worked out for each candidate in a sort.
_GROWTH, _SPARE = 2, 8  # A list is cut down when it has over _GROWTH * k + _SPARE entries.
# A search for a limit moves through the bits of float32, in which equal steps are equal ratios.
_DOUBLING, _FINEST_STEP = 1 << 23, 1 << 19
_LEAST, _GREATEST, _INFINITE = np.array([1e-30, 1e36, np.inf], np.float32).view(np.int32).tolist()


class Scratch(NamedTuple):
    """What one thread keeps for the points of one leaf. Each array is indexed by their places."""

    candidates: Ints
    gauges: Array  # The candidates' rough gauges.
    sizes: Ints
    to_leaf: Array  # The rough gauges to the points of the leaf that is on offer.
    offered: Array  # The mask of those that may be in reach.
    trials: Ints
    limits: Ints
    reach: Floats  # How far the point still looks.
    outer: Array  # The same as rough gauges, in one row of lanes.
    last_row: Ints  # Where the reach is 0, the row of the k-th copy.
    originals: Ints  # The point whose answer it shares: itself, unless it is a copy.
    sorting: Floats
    order: Ints  # The candidates, nearest first.


def scratch_for(k: int) -> Scratch:
    room = _GROWTH * k + _SPARE + LANES
    sizes, trials, limits, last_row, originals = np.empty((5, LANES), np.int64)
    return Scratch(
        np.empty((LANES, room), np.int32),
        np.zeros((LANES, room + LANES), np.float32),
        sizes,
        np.zeros((LANES, LANES), np.float32),
        np.empty(LANES, np.uint64),
        trials,
        limits,
        np.empty(LANES),
        np.zeros((1, LANES), np.float32),
        last_row,
        originals,
        np.zeros((LANES, 4, room + STRIP)),
        np.empty((LANES, room), np.int32),
    )


@inline
def _draw_in(tree: Tree, home: int, place: int, reach: float, scratch: Scratch) -> None:
    reach = scratch.reach[place] = min(scratch.reach[place], reach * TIE_MARGIN)
    scratch.outer[0, place] = outer_gauge(tree, home, reach)


@inline
def _count_below(limit: Rough, place: int, scratch: Scratch) -> int:
    """How many of a point's candidates, and of those on offer, have a gauge below `limit`."""
    size, offered = scratch.sizes[place], scratch.offered[place]
    count = 0
    if offered:
        count = count_bits(offered & below(load_like(scratch.to_leaf, place, 0, limit), limit))
    for first in range(0, size, LANES):
        keep_rolled()
        nearer = below(load_like(scratch.gauges, place, first, limit), limit)
        count += count_bits(nearer << np.uint64(max(first + LANES - size, 0)))
    return count


@inline
def _tighten(tree: Tree, home: int, crowded: Mask, k: int, guess: float, scratch: Scratch) -> None:
    """Draw in the reach of the `crowded` points, and drop their candidates beyond it.

    It seeks a gauge below which each has k and few more, within a factor of 4 from `guess`.
    """
    for place in places_in(crowded):
        first_trial = np.float32(min(guess, scratch.outer[0, place] / 2)).view(np.int32)
        scratch.trials[place], scratch.limits[place] = (
            min(max(first_trial, _LEAST), _GREATEST),
            _INFINITE,
        )
    step = _DOUBLING
    while step >= _FINEST_STEP:
        keep_rolled()
        for place in places_in(crowded):
            trial = scratch.trials[place]
            count = _count_below(rough(np.int32(trial).view(np.float32)), place, scratch)
            too_few = count - k >> 63  # All ones or all zeros: a branch could not be predicted.
            scratch.limits[place] += trial - scratch.limits[place] & ~too_few
            scratch.trials[place] += (2 * step & too_few) - step
        step >>= 1
    for place in places_in(crowded):
        limit = np.int32(scratch.limits[place]).view(np.float32)
        _draw_in(tree, home, place, at_furthest(tree, home, limit), scratch)
    for place in places_in(crowded):
        outer, gauges = rough(scratch.outer[0, place]), scratch.gauges[place]
        scratch.offered[place] &= ~below(outer, load_like(scratch.to_leaf, place, 0, outer))
        candidates, kept = scratch.candidates[place], np.uintp(0)
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            gauge = gauges[entry]
            candidates[kept], gauges[kept] = candidates[entry], gauge
            kept += np.uintp(not gauge > scratch.outer[0, place])
        scratch.sizes[place] = kept


@inline
def _sort(tree: Tree, home: int, among: Mask, scratch: Scratch) -> None:
    """Measure the candidates of the points `among` a leaf, and find each one's place in order."""
    for place in places_in(among):
        point, entries = np.uintp(tree.start[home]) + place, scratch.sorting[place]
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            other: Any = np.uint32(scratch.candidates[place, entry])
            gap = entries[_DISTANCE, entry] = distance(tree, point, other)
            # One that is just out of reach must not win a tie with one that is just within it.
            gap = gap if gap <= scratch.reach[place] else np.inf
            # Ranks are whole numbers and ties are below a half, so one comparison orders by both.
            entries[_RANK, entry] = np.float64(_ranked(gap)).view(np.int64)
            entries[_TIE, entry] = tree.rows[other] * 2.0**-32
    for place in places_in(among):
        size, entries = scratch.sizes[place], scratch.sorting[place]
        for first in range(0, size, STRIP):
            keep_rolled()
            ranks, ties = load_strip(entries, _RANK, first), load_strip(entries, _TIE, first)
            preceding = strip_of(0.0)
            for entry in range(np.uintp(size)):
                keep_rolled()
                rank, tie = strip_of(entries[_RANK, entry]), strip_of(entries[_TIE, entry])
                preceding = preceding + ones_where_below(rank - ranks + tie, ties)
            store(entries, _PLACE, first, preceding)


@inline
def _keep_best(tree: Tree, home: int, among: Mask, k: int, scratch: Scratch) -> None:
    """Cut lists down to k where rough gauges cannot, as among ties."""
    _sort(tree, home, among, scratch)
    for place in places_in(among):
        entries, candidates, kept = scratch.sorting[place], scratch.candidates[place], 0
        reach = scratch.reach[place]
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            if entries[_PLACE, entry] == k - 1 and entries[_DISTANCE, entry] <= reach:
                _draw_in(tree, home, place, entries[_DISTANCE, entry], scratch)
                scratch.last_row[place] = tree.rows[candidates[entry]]
            candidates[kept] = candidates[entry]
            scratch.gauges[place, kept] = gauge_of(tree, entries[_DISTANCE, entry])
            kept += entries[_PLACE, entry] < k
        scratch.sizes[place] = k


@inline
def _offer_leaf(
    tree: Tree,
    home: int,
    hopeful: Mask,
    start: int,
    among: Mask,
    k: int,
    guess: float,
    scratch: Scratch,
) -> None:
    """Offer the points `among` the leaf at `start` to the `hopeful` ones of `home`."""
    crowded = overfull = np.uint64(0)
    for place in places_in(hopeful):
        point, outer = np.uintp(tree.start[home]) + place, scratch.outer[0, place]
        gauges = rough_gauges(tree, point, start)
        store(scratch.to_leaf, place, 0, gauges)
        offered = within_gates(tree.gates, point, start, among & ~below(rough(outer), gauges))
        size, scratch.offered[place] = scratch.sizes[place] + count_bits(offered), offered
        crowded |= bit(place, size > _GROWTH * k or (size >= k and outer == np.inf))
    _tighten(tree, home, crowded, k, guess, scratch)
    for place in places_in(hopeful):
        end = np.uintp(scratch.sizes[place])
        for theirs in places_in(scratch.offered[place]):
            scratch.candidates[place, end] = np.uintp(start) + theirs
            scratch.gauges[place, end] = scratch.to_leaf[place, theirs]
            end += np.uintp(1)
        scratch.sizes[place], scratch.offered[place] = end, 0
        overfull |= bit(place, scratch.sizes[place] > _GROWTH * k + _SPARE)
    _keep_best(tree, home, overfull, k, scratch)


@inline
def _without_copies(tree: Tree, home: int, asking: Mask, originals: Ints) -> Mask:
    """The asking points that are no copy of an earlier one. A copy has the same neighbours."""
    start, unseen = tree.start[home], asking
    while unseen:
        place = lowest_bit(unseen)
        unseen, originals[place] = without_lowest(unseen), place
        alike = unseen & ~below(rough(0.0), rough_gauges(tree, start + place, start))
        while alike:
            other = lowest_bit(alike)
            alike = without_lowest(alike)
            if displacement(tree, start + place, start + other) == 0:
                asking, unseen, originals[other] = asking ^ bit(other), unseen ^ bit(other), place
    return asking


@inline
def _widest(reach: Floats, among: Mask) -> float:
    widest = 0.0
    for place in places_in(among):
        widest = max(widest, reach[place])
    return widest


@inline
def _only_later_copies(first_row: int, among: Mask, last_row: Ints) -> bool:
    """Whether each point `among` a leaf's has its k copies in rows before `first_row`."""
    while among and last_row[lowest_bit(among)] < first_row:
        among = without_lowest(among)
    return not among


@inline
def _write(
    asking: Mask, seeking: Mask, line: int, radius: float, scratch: Scratch, answer: Neighbours
) -> None:
    for place in places_in(seeking):
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            scratch.order[place, np.uintp(int(scratch.sorting[place, _PLACE, entry]))] = entry
    for place in places_in(asking):
        original = np.uintp(scratch.originals[place])
        points, distances = answer.points[line], answer.distances[line]
        size = min(scratch.sizes[original], len(points))
        for slot in range(np.uintp(size)):
            keep_rolled()
            chosen = np.uint32(scratch.order[original, slot])
            points[slot] = scratch.candidates[original, chosen]
            distances[slot] = scratch.sorting[original, _DISTANCE, chosen]
        while size and distances[size - 1] > radius:
            size -= 1
        for slot in range(size, len(points)):
            keep_rolled()
            points[slot], distances[slot] = NONE, np.inf
        line += 1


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
    scratch: Scratch,
    answer: Neighbours,
) -> None:
    """Find the nearest neighbours of the asking points in nodes `first` to `last`.

    `asking` and `among` hold a mask a node, and `first_line` each leaf's place in the answer.
    """
    k, outer = answer.points.shape[1], scratch.outer
    for home in range(first, last):
        if not (is_leaf(tree, home) and asking[home]):
            continue
        start, seeking = (
            tree.start[home],
            _without_copies(tree, home, asking[home], scratch.originals),
        )
        scratch.sizes[:], scratch.reach[:], outer[:] = 0, radius, outer_gauge(tree, home, radius)
        scratch.offered[:], scratch.last_row[:], widest = 0, len(tree.rows), radius
        box = tree.boxes[home]
        guess = gauge_of(tree, between(box[:, 0], box[:, 1], norm(tree)) / 3.5)
        node = branch = home
        while node != NONE:
            enter = among[node] != 0 and box_gauge(tree, home, node) <= gauge_of(tree, widest)
            if enter and widest == 0:  # Else a pile of copies would take quadratic time.
                enter = not _only_later_copies(first_row[node], seeking, scratch.last_row)
            if enter and is_leaf(tree, node):
                hopeful = seeking & reaching_box(
                    tree, start, node, load_like(outer, 0, 0, rough(0.0))
                )
                if hopeful:
                    _offer_leaf(
                        tree, home, hopeful, tree.start[node], among[node], k, guess, scratch
                    )
                    widest = _widest(scratch.reach, seeking)
                    guess = gauge_of(tree, widest) if widest < radius else 4 * guess
            node, branch = advance(tree, home, node, branch, enter)
        crowded = np.uint64(0)
        for place in places_in(seeking):
            crowded |= bit(place, scratch.sizes[place] > k + k // 2)
        _tighten(tree, home, crowded, k, np.inf, scratch)
        _sort(tree, home, seeking, scratch)
        _write(asking[home], seeking, first_line[home], radius, scratch, answer)
