"""Cutting points into a number of clusters along the thin places of their neighbour graph."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import Floats, Ints, Neighbours, checkpoint
from densiscope_plugins.algorithms._centres import fit_centres
from densiscope_plugins.transforms._fuzzy_graph import fuzzy_graph
from densiscope_plugins.transforms._layout import lay_out

_LAID_OUT_NEIGHBOURS = 15
_LINKED_NEIGHBOURS = 10  # Few enough to lie within a small cluster.
_FEWEST_POINTS_A_CLUSTER = 4  # With fewer, the graph is too coarse to show the clusters.
_SMOOTHINGS = 200


def nearest_neighbours(points: Floats) -> Neighbours:
    """The nearest neighbours among a few thousand points. Each list begins with its own point."""
    from scipy.spatial import KDTree

    width = min(_LAID_OUT_NEIGHBOURS, len(points))
    distances, near = KDTree(points).query(points, range(1, width + 1))
    return Neighbours(near.astype(np.int32), distances)


def cohesion(labels: Ints, near: Neighbours) -> float:
    """How much more often than by chance near neighbours share a cluster: 0 to 1, or below 0."""
    by_chance = np.square(np.bincount(labels) / len(labels)).sum()
    if by_chance == 1:
        return 0.0
    together = np.mean(labels[near.points[:, 1 : 1 + _LINKED_NEIGHBOURS]] == labels[:, None])
    return round(float((together - by_chance) / (1 - by_chance)), 6)


def neighbour_cuts(points: Floats, near: Neighbours, count: int, seed: int) -> Iterator[Ints]:
    """Yield labellings with `count` clusters, of distinct points whose order has no pattern.

    They are k-means on a UMAP layout and on a spectral one, or on the points if those are few.
    """
    layouts = [points]
    if count > 1 and len(points) > max(2 * _LAID_OUT_NEIGHBOURS, _FEWEST_POINTS_A_CLUSTER * count):
        layouts = [lay_out(fuzzy_graph(near), 0.0, 2), _spectral_layout(near, count, seed)]
    for layout in layouts:
        yield fit_centres(layout, None, count, seed, starts=5).assign(layout)[0]


def _spectral_layout(near: Neighbours, axes: int, seed: int) -> Floats:
    """The graph's leading eigenvectors, each row scaled to length 1 (Ng, Jordan and Weiss 2002).

    They are found by subspace iteration. Lanczos' method misses repeated eigenvalues, and a graph
    in several pieces has those.
    """
    from scipy import sparse

    count, others = len(near.points), near.points[:, 1 : 1 + _LINKED_NEIGHBOURS]
    starts = np.arange(0, others.size + 1, others.shape[1])
    links = sparse.csr_array((np.ones(others.size), others.ravel(), starts), (count, count))
    links = links + links.T
    scales = sparse.diags_array(links.sum(axis=1) ** -0.5)
    links = scales @ links @ scales
    vectors = np.random.default_rng(seed).normal(size=(count, 2 * axes))
    for step in range(1, _SMOOTHINGS + 1):
        vectors = links @ vectors + vectors / 2  # The shift lets no negative eigenvalue lead.
        if step % 10 == 0:
            checkpoint()
            vectors = np.linalg.qr(vectors)[0]
    vectors = vectors @ np.linalg.eigh(vectors.T @ (links @ vectors))[1][:, -axes:]
    layout: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return layout
