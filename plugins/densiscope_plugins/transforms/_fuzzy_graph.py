"""UMAP's weighted neighbour graph, as a table from which the layout draws each point's links."""

import numpy as np

from densiscope.api import Array, Ints, Neighbours, checkpoint, in_parallel, inline, kernel

SLOTS = 64
"""How many links are drawn for each point. A heavy link is drawn several times."""

_NEWTON_STEPS = 8  # Enough to bring a sum of memberships within 1% of its target.
_LEAST_BANDWIDTH = 1e-3  # As a share of a point's mean distance. Ties would drive it to zero.
_POINTS_AT_ONCE = 1 << 13
_SLOT_STRIDE = 27  # It visits every slot. Slots side by side often hold the same neighbour.
_GOLDEN_RATIO = 0.6180339887498949  # Its multiples spread evenly between whole numbers.


def fuzzy_graph(near: Neighbours) -> Ints:
    """The graph for lists of nearest neighbours, each of which begins with its own point.

    Its entry `[slot, point]` is a neighbour of the point, drawn by the weight of their link.
    """
    others = np.ascontiguousarray(near.points[:, 1:], np.int32)
    count = len(others)
    memberships, weights = np.empty((2, *others.shape), np.float32)

    def measure(start: int, stop: int) -> None:
        memberships[start:stop] = memberships_of(near.distances[start:stop, 1:])

    in_parallel(measure, count, grain=256, report=False)
    in_parallel(_unite, count, others, memberships, weights, report=False)
    degrees = weights.sum(axis=1, dtype=np.float64)
    degrees += np.bincount(others.ravel(), weights.ravel(), count)
    table = np.empty((count, SLOTS), np.int32)
    table[:] = others[:, :1]
    filled = np.arange(1, count + 1) * _GOLDEN_RATIO % 1
    for start in range(0, count, _POINTS_AT_ONCE):
        checkpoint()
        stop = min(start + _POINTS_AT_ONCE, count)
        _draw_links(start, stop, others, weights, SLOTS / degrees, filled, table)
    return np.ascontiguousarray(table.T)


def coarsened(links: Ints, count: int) -> tuple[Ints, Ints]:
    """A graph of the first `count` points, and each point's parent among them.

    A point's parent is one that its links lead to, and a parent has the links of its children.
    """
    parents = np.arange(links.shape[1], dtype=np.int32)
    orphans = parents[count:].copy()
    for turn in range(2 * SLOTS):
        checkpoint()
        offered = parents[links[turn * _SLOT_STRIDE % SLOTS, orphans]]
        parents[orphans[offered < count]] = offered[offered < count]
        orphans = orphans[offered >= count]
    parents[orphans] %= count  # Their links lead to no parent, so any will do.
    children, sizes = np.argsort(parents, stable=True), np.bincount(parents)
    slots = np.arange(SLOTS)[:, None]
    by_turns = children[sizes.cumsum() - sizes + slots % sizes]
    return np.ascontiguousarray(parents[links[slots, by_turns]]), parents


def memberships_of(distances: Array) -> Array:
    """How strongly each neighbour belongs to its point: 1 for the nearest, and log2(k) in all."""
    means = distances.mean(axis=1, keepdims=True)
    relative = (distances / np.where(means > 0, means, 1)).astype(np.float32)
    beyond_nearest = np.maximum(relative - relative[:, :1], 0)
    target = np.float32(np.log2(distances.shape[1] + 1))
    rates = np.zeros((len(distances), 1), np.float32)
    memberships = np.ones_like(relative)
    for _ in range(_NEWTON_STEPS):  # The log of the sum is convex, so no step overshoots.
        total = memberships.sum(axis=1)
        slope = np.einsum("ij,ij->i", memberships, beyond_nearest) / total
        rates[:, 0] += np.log(total / target) / np.maximum(slope, 1e-12)
        rates.clip(0, 1 / _LEAST_BANDWIDTH, out=rates)
        memberships = np.exp(np.maximum(-rates * beyond_nearest, -30))
    return memberships


@kernel
def _unite(start: int, stop: int, others: Ints, memberships: Array, weights: Array) -> None:
    """Weigh each link by the fuzzy union of its two directions, shared among its entries."""
    for point in range(start, stop):
        for place in range(others.shape[1]):
            other, outward, back_place = others[point, place], memberships[point, place], 0
            theirs = others[other]
            for their_place in range(len(theirs)):  # With no early exit, this runs as SIMD.
                back_place += their_place + 1 if theirs[their_place] == point else 0
            weights[point, place] = outward
            if back_place:
                inward = memberships[other, back_place - 1]
                weights[point, place] = (outward + inward - outward * inward) / 2


@inline
def _give_slots(point: int, neighbour: int, slots: float, filled: Array, table: Ints) -> None:
    """Give a neighbour the point's next slots. A fraction of a slot carries over to the next."""
    first = int(filled[point])
    filled[point] += slots
    for slot in range(first, min(int(filled[point]), SLOTS)):
        table[point, (slot + point) % SLOTS] = neighbour


@kernel
def _draw_links(
    start: int,
    stop: int,
    others: Ints,
    weights: Array,
    slots_per_weight: Array,
    filled: Array,
    table: Ints,
) -> None:
    """Enter the links of some points in the table, at both ends, by systematic sampling."""
    for point in range(start, stop):
        for place in range(others.shape[1]):
            other, weight = others[point, place], weights[point, place]
            _give_slots(point, other, weight * slots_per_weight[point], filled, table)
            _give_slots(other, point, weight * slots_per_weight[other], filled, table)
