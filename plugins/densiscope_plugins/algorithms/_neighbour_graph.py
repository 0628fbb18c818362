"""The graph that links each of a few thousand points to its nearest, as a guide to clusters."""

import warnings

import numpy as np

from densiscope.api import Floats, Ints

_NEIGHBOURS = 10  # Few enough to lie within a small cluster.


def nearest_others(points: Floats) -> Ints:
    """A matrix with the nearest other points of each point."""
    from sklearn.neighbors import NearestNeighbors

    if len(points) < 2:
        return np.zeros((len(points), 1), int)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(points) - 1))
    return np.asarray(search.fit(points).kneighbors(return_distance=False))


def cohesion(labels: Ints, near: Ints) -> float:
    """How much more often than by chance near points share a cluster. It is 1 at most."""
    by_chance = np.square(np.bincount(labels) / len(labels)).sum()
    if by_chance == 1:
        return 0.0
    together = np.mean(labels[near] == labels[:, None])
    return round(float((together - by_chance) / (1 - by_chance)), 6)


def spectral_layout(near: Ints, axes: int, seed: int) -> Floats:
    """The graph's leading eigenvectors, each row scaled to length 1 (Ng, Jordan and Weiss 2002)."""
    from scipy import sparse
    from scipy.sparse.linalg import lobpcg

    count, starts = len(near), np.arange(0, near.size + 1, near.shape[1])
    links = sparse.csr_array((np.ones(near.size), near.ravel(), starts), (count, count))
    links = links + links.T
    scales = sparse.diags_array(links.sum(axis=1) ** -0.5)
    guess = np.random.default_rng(seed).normal(size=(count, axes))
    # Lanczos' method misses repeated eigenvalues, and a graph in several pieces has those.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # A rough layout is good enough for a start.
        vectors = lobpcg(scales @ links @ scales, guess, tol=1e-4, maxiter=200)[1]
    layout: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return layout
