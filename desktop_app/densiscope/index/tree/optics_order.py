"""The order of OPTICS, found without measuring from each point to all its neighbours.

A visited point *offers* each other point a reachability: their distance, or its own core distance
if that is larger. At first it makes offers only to near points, and it stays in the queue with a
lower bound on its remaining offers as its key. By the time that key is the smallest, most of the
points that those offers would go to have been visited.

Where those searches rule out little, as with many axes, a point defers all its offers, with its
core distance as its key. The deferred offers are then made together, by `optics_batches`.

The tree itself is the priority queue: each node records which of its points comes first.
"""

from typing import Any, NamedTuple

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, ranked
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.float32_filter import float32_gauges, outer_gauge
from densiscope.index.tree.node_geometry import (
    Tree,
    displacement,
    distance,
    distance_of,
    gauge_of,
    is_leaf,
    point_gauge,
)
from densiscope.index.tree.separation_axes import unseparated_from_point
from densiscope.index.tree.simd import (
    LANES,
    Mask,
    below,
    bit,
    inline,
    keep_rolled,
    kernel,
    load_like,
    lowest_bit,
    negative,
    spread32,
    without_lowest,
)

_ranked = inline(ranked)

# The stages of a visited point: it has made no offers yet, it has made some, it has made all.
_DEFERRED, OFFERING = -2, -1
FINISHED = np.iinfo(np.int32).max
_LAST = np.iinfo(np.int64).max
_SPARE_NODES = 4
_WHOLE_NODE_POINTS_PER_AXIS = 128
_WORK_AT_ONCE = 200_000  # In nodes looked at, times axes.
_BATCH_WORK, _BATCH_WORK_PER_LEAF = 30_000, 20  # What a batch of any size costs, in those nodes.


class State(NamedTuple):
    leaf_of: Ints
    cores: Floats
    unvisited: Array  # A mask for each node. An inner node's is 0 only if all below are.
    keys: Floats  # A point's ranked reachability, or once it is visited, the bound on its offers.
    to_beat: Array  # The float32 gauge above which an offer loses; -1 once visited. One row.
    ties: Ints  # What decides between equal keys: the row, or once it is visited, the stage.
    first: Ints  # For each node, its point that comes first in the queue.
    order: Ints
    places: Ints  # Each visited point's place in the order.
    reachability: Floats
    predecessor: Ints
    stack: Ints
    stack_gauges: Floats
    tally: Ints  # The points that have searched the tree, their work, and the deferred points.


def start(tree: Tree, leaf_of: Ints, cores: Floats, everyone: Array) -> State:
    """Return the state before the first point is visited."""
    count, nodes = len(cores), len(everyone)
    state = State(
        leaf_of,
        cores,
        unvisited=everyone,
        keys=np.full(count, np.inf),
        to_beat=np.full((1, count + LANES), np.inf, np.float32),
        ties=tree.rows.copy(),
        first=np.empty(nodes, np.int32),
        order=np.empty(count, np.int32),
        places=np.empty(count, np.int32),
        reachability=np.full(count, np.inf),
        predecessor=np.full(count, NONE, np.int32),
        stack=np.empty(nodes + 1, np.int32),
        stack_gauges=np.empty(nodes + 1),
        tally=np.zeros(3, np.int64),
    )
    fill_queue(tree, state)
    return state


@inline
def _as_integer(key: float) -> Any:
    return np.float64(key).view(np.int64)


@inline
def _precedes(state: State, point: int, other: int) -> Any:
    ours, theirs = np.uint32(point), np.uint32(other)
    key, their_key = state.keys[ours], state.keys[theirs]
    return (key < their_key) | (key == their_key) & (state.ties[ours] < state.ties[theirs])


@inline
def _find_first(tree: Tree, state: State, node: int) -> None:
    """Work out again which of a node's points comes first in the queue."""
    if is_leaf(tree, node):
        keys = state.keys[tree.start[node] : tree.stop[node]]
        ties = state.ties[tree.start[node] : tree.stop[node]]
        # As whole numbers, keys compare in the same order, and these loops can be vectorised.
        least, tie_and_place = _as_integer(np.inf), _LAST
        for place in range(len(keys)):
            least = min(least, _as_integer(keys[place]))
        for place in range(len(keys)):
            is_least = _as_integer(keys[place]) == least
            own = int(ties[place]) << 8 | place if is_least else _LAST
            tie_and_place = min(tie_and_place, own)
        first = tree.start[node] + (tie_and_place & 0xFF)
    else:
        left, right = state.first[node + 1], state.first[tree.after[node + 1]]
        first = left if _precedes(state, left, right) else right
    state.first[node] = first


@kernel
def fill_queue(tree: Tree, state: State) -> None:
    for node in range(len(state.first) - 1, -1, -1):
        _find_first(tree, state, node)


@inline
def _promote(tree: Tree, state: State, point: int, node: int) -> None:
    """Update the queue from the leaf `node` upward, after a point's key has fallen."""
    while node != NONE and not _precedes(state, state.first[node], point):
        state.first[node] = point
        node = tree.parent[node]


@inline
def _may_accept_offer(
    tree: Tree, state: State, point: int, start: int, stop: int, radius: float, nearest: float
) -> Mask:
    """Return the unvisited points from `start` on that may accept an offer from `point`.

    The mask also has those that may be nearer than `nearest`.
    """
    home, core = state.leaf_of[point], spread32(gauge_of(tree, state.cores[point]))
    gauges = float32_gauges(tree, point, start)
    to_beat = load_like(state.to_beat, 0, start, gauges)
    useless = below(to_beat, max(gauges, core))
    useless &= below(spread32(outer_gauge(tree, home, nearest)), gauges)
    useless |= below(spread32(outer_gauge(tree, home, radius * TIE_MARGIN)), gauges)
    unvisited = ~negative(to_beat) & ~np.uint64(0) >> np.uint64(max(start + LANES - stop, 0))
    return unseparated_from_point(tree.separation_axes, point, start, unvisited & ~useless)


@inline
def offer_from(
    tree: Tree, state: State, point: int, start: int, stop: int, radius: float, nearest: float
) -> float:
    """Make offers to up to 64 points from `start` on. Returns the updated `nearest` distance."""
    waiting = _may_accept_offer(tree, state, point, start, stop, radius, nearest)
    while waiting:
        place = lowest_bit(waiting)
        waiting = without_lowest(waiting)
        other = np.uintp(start + place)
        gap = distance(tree, point, start + place)
        nearest, offer = min(nearest, gap), max(gap, state.cores[point])
        rank = _ranked(offer)
        if rank > state.keys[other] or gap > radius:
            continue
        if rank < state.keys[other] or state.places[point] < state.places[state.predecessor[other]]:
            state.keys[other], state.reachability[other] = rank, offer
            state.predecessor[other] = point
            leaf = state.leaf_of[other]
            state.to_beat[0, other] = outer_gauge(tree, leaf, rank * TIE_MARGIN)
            _promote(tree, state, start + place, leaf)
    return nearest


@inline
def _is_measured_whole(tree: Tree, node: int) -> Any:
    """Whether measuring all of a node's points is quicker than going further down.

    The more axes there are, the fewer boxes could be ruled out.
    """
    most = _WHOLE_NODE_POINTS_PER_AXIS * (len(tree.origin) - 1)
    is_small = tree.stop[node] - tree.start[node] <= most and tree.diameter[node] < np.inf
    return is_small or is_leaf(tree, node)


@inline
def _make_offers(
    tree: Tree, state: State, point: int, served: float, radius: float
) -> tuple[float, int]:
    """Make offers to the nodes at distance `served` or more, nearest first, while that is cheap.

    Returns a lower bound on the offers that remain, and the number of nodes looked at.
    """
    due = max(state.cores[point], served) * TIE_MARGIN**2
    wanted, nearest, spare = 2 * due, np.inf, _SPARE_NODES
    left_out, depth, work = np.inf, 1, 0
    state.stack[0], state.stack_gauges[0] = 0, 0.0
    limit, done = gauge_of(tree, radius), gauge_of(tree, served)
    while depth:
        depth, work = depth - 1, work + 1
        node, gauge = state.stack[depth], state.stack_gauges[depth]
        if not state.unvisited[node] or gauge > limit:
            continue
        needed = gauge <= gauge_of(tree, max(due, min(nearest, wanted)))
        if not (needed or (spare > 0 and gauge <= gauge_of(tree, wanted))):
            left_out = min(left_out, gauge)
        elif not _is_measured_whole(tree, node):
            near, far = node + 1, tree.after[node + 1]
            near_gauge, far_gauge = point_gauge(tree, point, near), point_gauge(tree, point, far)
            if far_gauge < near_gauge:
                near, far, near_gauge, far_gauge = far, near, far_gauge, near_gauge
            state.stack[depth], state.stack_gauges[depth] = far, far_gauge
            state.stack[depth + 1], state.stack_gauges[depth + 1] = near, near_gauge
            depth += 2
        elif gauge >= done:
            for start in range(tree.start[node], tree.stop[node], LANES):
                keep_rolled()
                nearest = offer_from(tree, state, point, start, tree.stop[node], radius, nearest)
                work += 8
            spare += 2 if needed else -1
    return distance_of(tree, left_out) / TIE_MARGIN, work


@inline
def _visit(tree: Tree, state: State, point: int, place: int) -> None:
    """Put a point at `place` in the order, and remove it from the unvisited points."""
    state.order[place], state.places[point] = point, place
    node, state.to_beat[0, point] = state.leaf_of[point], -1
    state.unvisited[node] &= ~bit(point - tree.start[node])
    while node and not (state.unvisited[node] or state.unvisited[tree.sibling[node]]):
        node = tree.parent[node]
        state.unvisited[node] = 0


@kernel
def visit_some(tree: Tree, state: State, radius: float, visited: int) -> tuple[int, bool]:
    """Continue the order for a few milliseconds, or until a batch of offers is due.

    Returns how many points have been visited, and whether a batch is due.
    """
    work, (searched, search_work, deferred) = 0, state.tally
    leaves, is_batch_due = len(state.first) // 2 + 1, False
    while visited < len(state.order) and work * len(tree.coordinates) < _WORK_AT_ONCE:
        # A batch costs each of its points about as much for a leaf as a search does for a node.
        saving = search_work / max(searched, 1) - leaves
        point, should_search = state.first[0], True
        key, stage = state.keys[point], state.ties[point]
        if stage > OFFERING:
            _visit(tree, state, point, visited)
            # A copy of the last point has nothing new to offer. Else a pile takes quadratic time.
            is_copy = visited > 0 and displacement(tree, point, state.order[visited - 1]) == 0
            key, stage = np.inf if is_copy else _ranked(state.cores[point]), _DEFERRED
            visited, deferred, should_search = visited + 1, deferred + (key < np.inf), saving <= 0
        elif deferred * saving > _BATCH_WORK + _BATCH_WORK_PER_LEAF * leaves:
            deferred, is_batch_due = 0, True
            break
        if should_search and key < np.inf:
            is_new = stage == _DEFERRED
            key, looked_at = _make_offers(tree, state, point, 0.0 if is_new else key, radius)
            stage, deferred, searched = OFFERING, deferred - is_new, searched + is_new
            work, search_work = work + looked_at, search_work + looked_at
        state.keys[point], state.ties[point] = key, stage if key < np.inf else FINISHED
        work += 8
        node = state.leaf_of[point]
        while node != NONE:
            _find_first(tree, state, node)
            node = tree.parent[node]
    state.tally[0], state.tally[1], state.tally[2] = searched, search_work, deferred
    return visited, is_batch_due
