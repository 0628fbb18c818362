"""Finding the k nearest points, a leaf at a time.

Each point gathers candidates by their float32 gauges, and shrinks its search radius, its *reach*,
as they arrive. Only the few that remain are measured exactly. They are sorted without branches, by
counting for each candidate how many others precede it.

Each stage handles all of a leaf's points before the next stage begins. The stages of one point
depend on each other, whereas the processor can overlap the same stage for many points.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, Neighbours, ranked
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.float32_filter import (
    float32_gauges,
    greatest_distance,
    measure_two,
    outer_gauge,
    radius_test,
    reaching_box,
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
    lanes_are_exact,
    norm,
)
from densiscope.index.tree.separation_axes import unseparated_from_point
from densiscope.index.tree.simd import (
    LANES,
    STRIP,
    Lanes32,
    Mask,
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
    spread32,
    store,
    strip_of,
    without_lowest,
)

_ranked = inline(ranked)
_RANK, _TIE, _DISTANCE, _PLACE = range(4)  # What is worked out for each candidate in a sort.
_GROWTH, _SPARE = 2, 8  # A list is cut down when it has over _GROWTH * k + _SPARE entries.
# To sort more ties than this takes longer than `core_distances` takes for a point.
_MOST_TIES, _MORE_TIES_PER_AXIS = 128, 24
# `_tighten` steps through float32 bit patterns, where equal steps are about equal ratios.
_DOUBLING, _COARSE_STEP, _FINE_STEP = 1 << 23, 1 << 19, 1 << 12
_JUST_UNDER = 1 - 2 * _FINE_STEP / _DOUBLING
_LEAST, _GREATEST, _INFINITE = np.array([1e-30, 1e36, np.inf], np.float32).view(np.int32).tolist()


class Scratch(NamedTuple):
    """What one thread keeps for the points of one leaf. Each array is indexed by their places."""

    candidates: Ints
    gauges: Array  # The candidates' float32 gauges.
    sizes: Ints
    skipped: Ints  # How many candidates were dropped for being too near to be listed.
    comparisons: Ints  # How many its sorts have taken.
    to_leaf: Array  # The float32 gauges to the points of the leaf that is being offered.
    offered: Array  # The mask of that leaf's points that may be in reach.
    trials: Ints  # The gauge that `_tighten` tries next, as a bit pattern.
    limits: Ints  # The lowest gauge that it found to have k candidates, likewise.
    reach: Floats  # The point's current search radius.
    outer: Array  # That radius as a float32 gauge, in a matrix of one row.
    last_row: Ints  # Where the reach is 0, the row of the k-th copy.
    originals: Ints  # The point whose answer it shares: itself, unless it is a copy.
    sorting: Floats
    order: Ints  # The candidates, nearest first.


def scratch_for(k: int) -> Scratch:
    room = _GROWTH * k + _SPARE + LANES
    sizes, skipped, comparisons, trials, limits, last_row, originals = np.empty(
        (7, LANES), np.int64
    )
    return Scratch(
        np.empty((LANES, room), np.int32),
        np.zeros((LANES, room + LANES), np.float32),
        sizes,
        skipped,
        comparisons,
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
def _shrink_reach(tree: Tree, home: int, place: int, reach: float, scratch: Scratch) -> None:
    """Lower a point's reach to `reach`, with a margin for ties."""
    reach = scratch.reach[place] = min(scratch.reach[place], reach * TIE_MARGIN)
    scratch.outer[0, place] = outer_gauge(tree, home, reach)


@inline
def _count_below(limit: Lanes32, place: int, scratch: Scratch) -> int:
    """Count a point's candidates, kept or newly offered, whose gauge is below `limit`."""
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
def _drop_outside(place: int, low: np.float32, high: np.float32, scratch: Scratch) -> None:
    """Drop a point's candidates whose gauge is below `low` or above `high`."""
    candidates, gauges, kept = scratch.candidates[place], scratch.gauges[place], np.uintp(0)
    for entry in range(np.uintp(scratch.sizes[place])):
        keep_rolled()
        gauge = gauges[entry]
        candidates[kept], gauges[kept] = candidates[entry], gauge
        kept += np.uintp(not (gauge < low) | (gauge > high))
    scratch.sizes[place] = kept


@inline
def _tighten(
    tree: Tree, home: int, crowded: Mask, k: int, guess: float, last_step: int, scratch: Scratch
) -> None:
    """Shrink the reach of the `crowded` points, and drop their candidates beyond it.

    For each point, a binary search within a factor of 4 of `guess` looks for a gauge that has just
    over k candidates below it.
    """
    for place in places_in(crowded):
        first_trial = np.float32(min(guess, scratch.outer[0, place] / 2)).view(np.int32)
        scratch.trials[place], scratch.limits[place] = (
            min(max(first_trial, _LEAST), _GREATEST),
            _INFINITE,
        )
    step = _DOUBLING
    while step >= last_step:
        keep_rolled()
        for place in places_in(crowded):
            trial = scratch.trials[place]
            count = _count_below(spread32(np.int32(trial).view(np.float32)), place, scratch)
            too_few = count - k >> 63  # All ones or all zeros: a branch could not be predicted.
            scratch.limits[place] += trial - scratch.limits[place] & ~too_few
            scratch.trials[place] += (2 * step & too_few) - step
        step >>= 1
    for place in places_in(crowded):
        limit = np.int32(scratch.limits[place]).view(np.float32)
        _shrink_reach(tree, home, place, greatest_distance(tree, home, limit), scratch)
    for place in places_in(crowded):
        outer = spread32(scratch.outer[0, place])
        scratch.offered[place] &= ~below(outer, load_like(scratch.to_leaf, place, 0, outer))
        _drop_outside(place, np.float32(-np.inf), scratch.outer[0, place], scratch)


@inline
def _skip_nearer(tree: Tree, home: int, among: Mask, unlisted: int, scratch: Scratch) -> None:
    """Drop candidates that are surely among a point's `unlisted` nearest, and count them."""
    for place in places_in(among):
        test = radius_test(tree, home, scratch.reach[place] * _JUST_UNDER)
        size = scratch.sizes[place]
        if test.outer < np.inf and _count_below(spread32(test.outer), place, scratch) <= unlisted:
            _drop_outside(place, test.inner, np.float32(np.inf), scratch)
        scratch.skipped[place] = size - scratch.sizes[place]


@inline
def _given_up(tree: Tree, to_sort: Mask, scratch: Scratch) -> Mask:
    """Return the points that have too many ties to sort, and empty their lists."""
    given_up, most_ties = np.uint64(0), _MOST_TIES + _MORE_TIES_PER_AXIS * len(tree.origin)
    for place in places_in(to_sort):
        scratch.comparisons[place] += scratch.sizes[place] * scratch.sizes[place]
        if scratch.comparisons[place] > most_ties * most_ties:
            scratch.sizes[place], given_up = 0, given_up | bit(place)
    return given_up


@inline
def _sort(tree: Tree, home: int, among: Mask, scratch: Scratch) -> None:
    """Measure exactly the candidates of the points in the mask `among`, and rank them."""
    for place in places_in(among):
        point, entries = np.uintp(tree.start[home]) + place, scratch.sorting[place]
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            other: Any = np.uint32(scratch.candidates[place, entry])
            gap = entries[_DISTANCE, entry] = distance(tree, point, other)
            # A candidate just out of reach must not win a tie with another just within it.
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
    """Cut lists down to k by exact distances, where float32 cannot decide, as among ties."""
    _sort(tree, home, among, scratch)
    for place in places_in(among):
        entries, candidates, kept = scratch.sorting[place], scratch.candidates[place], 0
        reach = scratch.reach[place]
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            if entries[_PLACE, entry] == k - 1 and entries[_DISTANCE, entry] <= reach:
                _shrink_reach(tree, home, place, entries[_DISTANCE, entry], scratch)
                scratch.last_row[place] = tree.rows[candidates[entry]]
            candidates[kept] = candidates[entry]
            scratch.gauges[place, kept] = gauge_of(tree, entries[_DISTANCE, entry])
            kept += entries[_PLACE, entry] < k
        scratch.sizes[place] = k


@inline
def _offer_leaf(
    tree: Tree,
    home: int,
    active: Mask,
    start: int,
    among: Mask,
    k: int,
    guess: float,
    scratch: Scratch,
) -> tuple[Mask, Mask]:
    """Offer the points `among` the leaf at `start` as candidates to some points of `home`.

    Returns the points whose lists grew long, and those whose lists are still too long.
    """
    gaining = crowded = overfull = np.uint64(0)
    own_start: Any = np.uintp(tree.start[home])
    while active:
        measured, active = measure_two(tree, tree.offsets, own_start, active, start)
        for place, gauges in measured:
            store(scratch.to_leaf, place, 0, gauges)
            near = among & ~below(spread32(scratch.outer[0, place]), gauges)
            offered = unseparated_from_point(tree.separation_axes, own_start + place, start, near)
            scratch.offered[place] = offered
            gaining |= bit(place, offered != 0)
    for place in places_in(gaining):
        size = scratch.sizes[place] + count_bits(scratch.offered[place])
        is_unlimited = scratch.outer[0, place] == np.inf
        crowded |= bit(place, (size > _GROWTH * k) | (size >= k) & is_unlimited)
    # The more axes, the more candidates lie within one step.
    last_step = _COARSE_STEP >> min(len(tree.origin) // 8, 5)
    _tighten(tree, home, crowded, k, guess, last_step, scratch)
    for place in places_in(gaining):
        end = np.uintp(scratch.sizes[place])
        for theirs in places_in(scratch.offered[place]):
            scratch.candidates[place, end] = np.uintp(start) + theirs
            scratch.gauges[place, end] = scratch.to_leaf[place, theirs]
            end += np.uintp(1)
        scratch.sizes[place], scratch.offered[place] = end, 0
        overfull |= bit(place, scratch.sizes[place] > _GROWTH * k + _SPARE)
    return crowded, overfull


@inline
def _without_copies(tree: Tree, home: int, asking: Mask, originals: Ints) -> Mask:
    """Remove from the mask `asking` each copy of an earlier point, and note its original.

    A copy has the same neighbours, so it needs no search of its own.
    """
    start, unseen = tree.start[home], asking
    while unseen:
        place = lowest_bit(unseen)
        unseen, originals[place] = without_lowest(unseen), place
        alike = unseen & ~below(spread32(0.0), float32_gauges(tree, start + place, start))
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
    """Whether every point of the mask `among` already has k copies in rows before `first_row`."""
    while among and last_row[lowest_bit(among)] < first_row:
        among = without_lowest(among)
    return not among


@inline
def _write(
    asking: Mask,
    seeking: Mask,
    line: int,
    unlisted: int,
    radius: float,
    scratch: Scratch,
    answer: Neighbours,
) -> None:
    """Copy the sorted candidates of the asking points into `answer`, from row `line` on.

    The first `unlisted` of each point's are left out.
    """
    for place in places_in(seeking):
        for entry in range(np.uintp(scratch.sizes[place])):
            keep_rolled()
            scratch.order[place, np.uintp(int(scratch.sorting[place, _PLACE, entry]))] = entry
    for place in places_in(asking):
        original = np.uintp(scratch.originals[place])
        points, distances = answer.points[line], answer.distances[line]
        order = scratch.order[
            original, unlisted - scratch.skipped[original] : scratch.sizes[original]
        ]
        size = min(len(order), len(points))
        for slot in range(np.uintp(size)):
            keep_rolled()
            chosen = np.uint32(order[slot])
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
    k: int,
    radius: float,
    asking: Array,
    among: Array,
    first_line: Ints,
    first_row: Ints,
    scratch: Scratch,
    answer: Neighbours,
) -> None:
    """Find the `k` nearest neighbours of the asking points in nodes `first` to `last`.

    `asking` and `among` hold a mask for each node. `first_line` gives each leaf's first row in
    `answer`, and `first_row` each node's lowest row of the data.

    `answer` may have a single column, for the k-th nearest alone. A point with too many ties then
    gets no answer, as if it had too few neighbours.
    """
    unlisted, outer = k - answer.points.shape[1], scratch.outer
    for home in range(first, last):
        if not (is_leaf(tree, home) and asking[home]):
            continue
        start, seeking = (
            tree.start[home],
            _without_copies(tree, home, asking[home], scratch.originals),
        )
        scratch.sizes[:], scratch.reach[:], outer[:] = 0, radius, outer_gauge(tree, home, radius)
        scratch.offered[:], scratch.last_row[:], widest = 0, len(tree.rows), radius
        scratch.skipped[:], scratch.comparisons[:] = 0, 0
        box = tree.boxes[home]
        guess = gauge_of(tree, between(box[:, 0], box[:, 1], norm(tree)) / 3.5)
        node = branch = home
        while node != NONE:
            enter = among[node] != 0 and box_gauge(tree, home, node) <= gauge_of(tree, widest)
            if enter and widest == 0:  # Else a pile of copies would take quadratic time.
                enter = not _only_later_copies(first_row[node], seeking, scratch.last_row)
            if enter and is_leaf(tree, node):
                active = seeking & reaching_box(
                    tree, start, node, load_like(outer, 0, 0, spread32(0.0))
                )
                crowded, overfull = _offer_leaf(
                    tree, home, active, tree.start[node], among[node], k, guess, scratch
                )
                if crowded:
                    if unlisted:
                        seeking &= ~_given_up(tree, overfull, scratch)
                    _keep_best(tree, home, overfull & seeking, k, scratch)
                    widest = _widest(scratch.reach, seeking)
                    guess = gauge_of(tree, widest) if widest < radius else 4 * guess
            node, branch = advance(tree, home, node, branch, enter)
        crowded = np.uint64(0)
        for place in places_in(seeking):
            crowded |= bit(place, scratch.sizes[place] > k + k // 2 or unlisted > 0)
        _tighten(tree, home, crowded, k, np.inf, _FINE_STEP if unlisted else _COARSE_STEP, scratch)
        if unlisted and lanes_are_exact(tree):
            _skip_nearer(tree, home, seeking, unlisted, scratch)
        if unlisted:
            seeking &= ~_given_up(tree, seeking, scratch)
        _sort(tree, home, seeking, scratch)
        _write(asking[home], seeking, first_line[home], unlisted, radius, scratch, answer)
