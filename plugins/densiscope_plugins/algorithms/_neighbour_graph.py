"""The graph that links each of a few thousand points to its nearest, as a guide to clusters."""

import numpy as np

from densiscope.api import Floats, Ints, Neighbours
from densiscope_plugins.transforms._fuzzy_graph import fuzzy_graph
from densiscope_plugins.transforms._layout import lay_out

_NEIGHBOURS = 10  # Few enough to lie within a small cluster.
_NEIGHBOURS_IN_A_LAYOUT = 15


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


def merged_by_links(labels: Ints, near: Ints, count: int) -> Ints:
    """Merge clusters down to `count`, first those with the most links for their sizes."""
    for left in range(labels.max() + 1, count, -1):
        pairs = labels[:, None] * left + labels[near]
        links = np.bincount(pairs.ravel(), minlength=left**2).reshape(left, left)
        links += links.T
        degrees = np.maximum(links.sum(axis=1), 1)
        ties = links / np.outer(degrees, degrees)
        np.fill_diagonal(ties, -1)
        kept, gone = divmod(int(ties.argmax()), left)  # The matrix is symmetric, so kept < gone.
        labels = np.where(labels == gone, kept, labels - (labels > gone))
    return labels


def umap_layout(points: Floats, seed: int) -> Floats:
    """Lay distinct points out in a plane, where the thin places between clusters become gaps."""
    from sklearn.neighbors import NearestNeighbors

    if len(points) <= _NEIGHBOURS_IN_A_LAYOUT:
        return points
    order = np.random.default_rng(seed).permutation(len(points))
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS_IN_A_LAYOUT).fit(points[order])
    distances, near = search.kneighbors(points[order])
    layout = lay_out(fuzzy_graph(Neighbours(near, distances)), min_dist=0, axes=2)
    return layout[np.argsort(order)]
