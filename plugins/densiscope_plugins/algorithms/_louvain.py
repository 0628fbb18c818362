"""The Louvain method: the communities of a weighted graph, at a given resolution."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_SWEEPS = 30
_LEAST_GAIN = 1e-9  # Rounding error must not move a node back and forth.


def renumbered(labels: Ints) -> Ints:
    """Return the labels as 0, 1, 2 and so on, in the same order."""
    return np.unique(labels, return_inverse=True)[1]


def membership(labels: Ints) -> csr_array:
    """Return a matrix with a row for each node, and a 1 in the column of its community."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)))


def between_communities(graph: csr_array, labels: Ints) -> csr_array:
    """Return the graph that has a node for each community."""
    members = membership(labels)
    return (members.T @ graph @ members).tocsr()


def _shares_inside(graph: csr_array, labels: Ints) -> tuple[float, float]:
    """The share of the links' weight that is inside communities, and that share by chance."""
    shares = between_communities(graph, labels) / graph.sum()
    return float(shares.trace()), float(np.square(shares.sum(axis=1)).sum())


def modularity(graph: csr_array, labels: Ints) -> float:
    inside, by_chance = _shares_inside(graph, labels)
    return inside - by_chance


def cut_ratio(graph: csr_array, labels: Ints) -> float:
    """The weight of the links between two or more communities, over that weight by chance."""
    inside, by_chance = _shares_inside(graph, labels)
    return (1 - inside) / (1 - by_chance)


def louvain(graph: csr_array, resolution: float, random: np.random.Generator) -> Ints:
    """Label the nodes of a symmetric graph. A higher resolution gives smaller communities.

    Nodes move to the community that raises the modularity most. The communities then move as whole
    nodes, and last the single nodes move again.
    """
    checkpoint()
    count, degrees = graph.shape[0], graph.sum(axis=1).astype(float)
    links = graph.indptr.astype(np.int32), graph.indices.astype(np.int32), graph.data.astype(float)
    order, cost = random.permutation(count), float(resolution / degrees.sum())

    def after_moves(labels: Ints) -> Ints:
        labels, totals = labels.astype(np.int64), np.bincount(labels, degrees, count).astype(float)
        _move_nodes(*links, degrees, cost, order, labels, totals, np.zeros(count))
        return renumbered(labels)

    labels = after_moves(np.arange(count))
    if labels.max() + 1 == count:
        return labels
    return after_moves(louvain(between_communities(graph, labels), resolution, random)[labels])


@kernel
def _move_nodes(
    starts: Ints,
    neighbours: Ints,
    weights: Floats,
    degrees: Floats,
    cost: float,
    order: Ints,
    labels: Ints,
    totals: Floats,
    pulls: Floats,
) -> None:
    """Move nodes until none gains. `totals` has each community's degree, and `pulls` is scratch."""
    for _ in range(_MOST_SWEEPS):
        moves = 0
        for node in order:
            for link in range(starts[node], starts[node + 1]):
                if neighbours[link] != node:
                    pulls[labels[neighbours[link]]] += weights[link]
            best, node_cost = labels[node], cost * degrees[node]
            totals[best] -= degrees[node]
            best_gain = pulls[best] - node_cost * totals[best]
            for link in range(starts[node], starts[node + 1]):
                community = labels[neighbours[link]]
                gain = pulls[community] - node_cost * totals[community]
                if pulls[community] > 0 and gain > best_gain + _LEAST_GAIN:
                    best, best_gain = community, gain
                pulls[community] = 0
            moves += best != labels[node]
            labels[node] = best
            totals[best] += degrees[node]
        if not moves:
            break
