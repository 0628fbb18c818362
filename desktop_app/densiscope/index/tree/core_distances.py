"""Core distances: how far away each point's k-th neighbour is, without listing the neighbours."""

import numpy as np

from densiscope.api import NONE, Floats, Ints
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.node_geometry import (
    Tree,
    advance,
    all_points,
    box_gauge,
    displacement,
    distance_of,
    exact_gauge,
    gauge_of,
    is_leaf,
    lanes_are_exact,
    nearer_than,
    point_gauge,
    reaching,
)
from densiscope.index.tree.simd import (
    STRIP,
    Mask,
    below,
    count_bits,
    highest,
    inline,
    kernel,
    load,
    load_strip,
    lowest_bit,
    spread,
    store,
    with_entry,
    without_lowest,
)

_GAUGES, _REACH = 0, 1  # The rows of scratch lanes.
_USUAL_CHANGES = 3.5  # The first range to try, in typical changes from one point to the next.
_GAUGE, _WEIGHT = 0, 1  # The columns of a list of candidates.


@inline
def _add_to_shortlist(
    tree: Tree, point: int, place: int, start: int, offered: Mask, lists: Floats, lanes: Floats
) -> None:
    """Add the `offered` points of the leaf at `start` to the shortlist of `point`.

    A shortlist holds a point's smallest gauges so far, sorted. `place` is its row in `lists`.
    """
    shortlist = load_strip(lists, place, 0)
    while offered:
        theirs = lowest_bit(offered)
        offered = without_lowest(offered)
        gauge = exact_gauge(tree, point, start + theirs, lanes[_GAUGES, np.uintp(theirs)])
        shortlist = with_entry(shortlist, gauge)
    store(lists, place, 0, shortlist)
    lanes[_REACH, np.uintp(place)] = lists[np.uintp(place), STRIP - 1]


@inline
def _search_own_leaf(tree: Tree, home: int, k: int, lists: Floats, lanes: Floats) -> None:
    """Start each shortlist of the home leaf with the nearest points in that same leaf."""
    start, everyone, guess = tree.start[home], all_points(tree, home), np.inf
    store(lanes, _REACH, 0, spread(0.0))
    for place in range(tree.stop[home] - start):
        store(lists, place, 0, load_strip(lists, len(lists) - 1, 0))
        # The previous point's answer usually narrows the leaf to a few candidates.
        near = nearer_than(tree, start + place, start, everyone, guess, lanes)
        enough = lanes_are_exact(tree) and count_bits(near) >= k
        _add_to_shortlist(
            tree, start + place, place, start, near if enough else everyone, lists, lanes
        )
        guess = 1.7 * lanes[_REACH, place]


@kernel
def find_with_shortlists(
    first: int, last: int, tree: Tree, k: int, lists: Floats, lanes: Floats, cores: Floats
) -> None:
    """Find all core distances for a `k` of at most `STRIP`, a leaf at a time.

    `lists` is scratch space with a shortlist for each place in a leaf, and one more that stays
    empty. `lanes` is scratch space of two rows.
    """
    lists[-1, :] = np.inf
    lists[-1, : STRIP - k] = 0  # So that the k-th entry is the last.
    for home in range(first, last):
        if not is_leaf(tree, home):
            continue
        start = tree.start[home]
        _search_own_leaf(tree, home, k, lists, lanes)
        widest = highest(load(lanes, _REACH, 0))
        node, branch = advance(tree, home, home, home, False)
        while node != NONE:
            gap = box_gauge(tree, home, node)
            enter = gap < widest
            if enter and is_leaf(tree, node):
                their_start, theirs = tree.start[node], all_points(tree, node)
                active = below(spread(gap), load(lanes, _REACH, 0))
                active = reaching(tree, home, active, node, lanes, _REACH)
                improved = False
                while active:
                    place = lowest_bit(active)
                    active = without_lowest(active)
                    point, reach = start + place, lanes[_REACH, np.uintp(place)]
                    offered = nearer_than(tree, point, their_start, theirs, reach, lanes)
                    if offered:
                        _add_to_shortlist(tree, point, place, their_start, offered, lists, lanes)
                        improved = True
                if improved:
                    widest = highest(load(lanes, _REACH, 0))
            node, branch = advance(tree, home, node, branch, enter)
        for place in range(tree.stop[home] - start):
            cores[start + place] = distance_of(tree, lanes[_REACH, place])


@inline
def _keep_between(source: Floats, count: int, low: float, high: float, kept: Floats) -> int:
    """Copy the candidates whose gauge is strictly between two limits. Returns how many."""
    size = np.uintp(0)
    for place in range(np.uintp(count)):
        gauge = source[place, _GAUGE]
        kept[size, _GAUGE], kept[size, _WEIGHT] = gauge, source[place, _WEIGHT]
        size += np.uintp((low < gauge) & (gauge < high))
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _select(candidates: Floats, count: int, need: float, otherwise: float, spare: Floats) -> float:
    """Return the least gauge at which the candidates' total weight reaches `need`.

    It uses quickselect, and returns `otherwise` if they weigh too little.
    """
    answer = otherwise
    while count:
        a, b = candidates[count // 4, _GAUGE], candidates[count // 2, _GAUGE]
        pivot = max(min(a, b), min(max(a, b), candidates[3 * count // 4, _GAUGE]))
        weight = 0.0
        for place in range(np.uintp(count)):
            # Multiplying avoids a branch that could not be predicted.
            weight += candidates[place, _WEIGHT] * (candidates[place, _GAUGE] <= pivot)
        if weight >= need:
            answer, count = pivot, _keep_between(candidates, count, -1.0, pivot, spare)
        else:
            need, count = need - weight, _keep_between(candidates, count, pivot, np.inf, spare)
        candidates = spare
    return answer


@inline
def _core_gauge(
    tree: Tree,
    point: int,
    home: int,
    low: float,
    high: float,
    need: float,
    weights: Floats,
    lanes: Floats,
    room: Floats,
) -> float:
    """Return the gauge of a point's core distance, given that it lies from `low` to `high`.

    Only the neighbours in that range are gathered. If the true gauge is below the range the result
    is -1, and if it is above, `high`.
    """
    candidates, spare = room[0], room[1]
    count, inner, gathered = 0, 0.0, 0.0
    node = branch = home
    while node != NONE:
        enter = point_gauge(tree, point, node) < high
        if enter and is_leaf(tree, node):
            start = tree.start[node]
            offered = nearer_than(tree, point, start, all_points(tree, node), high, lanes)
            if lanes_are_exact(tree) and not len(weights):
                inside = offered & below(load(lanes, _GAUGES, 0), spread(low))
                inner += count_bits(inside)
                offered &= ~inside
            while offered:
                place = lowest_bit(offered)
                offered = without_lowest(offered)
                gauge = exact_gauge(tree, point, start + place, lanes[_GAUGES, np.uintp(place)])
                weight = weights[np.uintp(start + place)] if len(weights) else 1.0
                is_candidate = (low <= gauge) & (gauge < high) & (weight > 0)
                # Always write, and count by arithmetic: a branch here could not be predicted.
                slot = np.uintp(count)
                candidates[slot, _GAUGE], candidates[slot, _WEIGHT] = gauge, weight
                count += is_candidate
                gathered += weight * is_candidate
                inner += weight * (gauge < low)
            if inner >= need:
                break
            if inner + gathered >= 3 * need:
                high = _select(candidates, count, need - inner, high, spare)
                count, gathered = _keep_between(candidates, count, -1.0, high, candidates), 0.0
                for kept in range(count):
                    gathered += candidates[kept, _WEIGHT]
        node, branch = advance(tree, home, node, branch, enter)
    return -1.0 if inner >= need else _select(candidates, count, need - inner, high, spare)


@kernel
def find_by_selection(
    first: int,
    last: int,
    tree: Tree,
    leaf_of: Ints,
    points: Ints,
    need: float,
    weights: Floats,
    lanes: Floats,
    room: Floats,
    cores: Floats,
) -> None:
    """Find the core distances of `points` for any count or weight, one point at a time.

    With empty `weights`, every point weighs 1. `lanes` is scratch space of one row, and `room` is
    scratch space for two lists of candidates.
    """
    usual_change = np.inf
    for line in range(first, last):
        point, known, apart = points[line], 0.0, np.inf
        if line > first:
            known, apart = cores[line - 1], displacement(tree, point, points[line - 1])
            if apart == 0 or apart < known == np.inf:
                cores[line] = known
                continue
        # Two points' core distances differ by no more than the distance between them. In many
        # dimensions they differ by far less, so a narrower range is tried first.
        change = min(apart, _USUAL_CHANGES * usual_change)
        if known == np.inf:
            known, change = 0.0, apart
        while True:
            low = gauge_of(tree, max(known / TIE_MARGIN - change * TIE_MARGIN, 0.0))
            high = gauge_of(tree, (known + change) * TIE_MARGIN)
            gauge = _core_gauge(tree, point, leaf_of[point], low, high, need, weights, lanes, room)
            if change == apart or low <= gauge < high:
                break
            change = apart
        cores[line] = distance_of(tree, max(gauge, low))
        if line > first and cores[line] < np.inf:
            moved = abs(cores[line] - known)
            usual_change = moved if usual_change == np.inf else 0.75 * usual_change + 0.25 * moved
