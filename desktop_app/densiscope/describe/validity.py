"""Silhouette and DBCV, from a matrix of distances whose points are sorted by cluster.

`starts` gives the first point of each cluster.
"""

import numpy as np

from densiscope.api import Flags, Floats, Ints, checkpoint


def silhouette_by_cluster(distances: Floats, starts: Ints) -> Floats:
    """Each cluster's mean silhouette (Rousseeuw 1987). A point alone in its cluster scores 0."""
    sizes = np.diff(starts, append=len(distances))
    own = np.arange(len(distances)), np.repeat(np.arange(len(starts)), sizes)
    totals = np.add.reduceat(distances, starts, axis=1)
    inside = totals[own] / (sizes[own[1]] - 1)
    totals[own] = np.inf
    outside = (totals / sizes).min(axis=1)
    each = np.nan_to_num((outside - inside) / np.maximum(inside, outside))
    means: Floats = np.add.reduceat(each, starts) / sizes
    return means


def dbcv_by_cluster(distances: Floats, starts: Ints, dimensions: int) -> Floats:
    """Each cluster's validity (Moulavi et al. 2014), on squared distances as published."""
    reach = np.square(distances / (distances.max() or 1))
    cores, inner = np.empty(len(reach)), np.empty(len(reach), bool)
    sparseness = np.empty(len(starts))
    sizes = np.diff(starts, append=len(reach))
    for cluster, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        checkpoint()
        own = slice(start, start + size)
        cores[own] = _all_points_core_distances(reach[own, own], dimensions)
        mutual = np.maximum(np.maximum(reach[own, own], cores[own]), cores[own, None])
        inner[own], sparseness[cluster] = _inner_tree(mutual)
    floors = np.where(inner, cores, np.inf)
    to_clusters = np.minimum.reduceat(np.maximum(reach, floors, out=reach), starts, axis=1)
    between = np.minimum.reduceat(np.maximum(to_clusters, floors[:, None]), starts)
    np.fill_diagonal(between, np.inf)
    separation = between.min(axis=1)
    validity = np.nan_to_num((separation - sparseness) / np.maximum(separation, sparseness))
    return np.where(sizes > 1, validity, 0.0)


def _all_points_core_distances(distances: Floats, dimensions: int) -> Floats:
    """The power mean, with exponent -dimensions, of each point's distances. Copies add nothing."""
    apart = np.where(distances > 0, distances, np.inf)
    nearest = apart.min(axis=1)  # Dividing by it keeps the powers from overflowing.
    mean = ((nearest[:, None] / apart) ** dimensions).sum(axis=1) / (len(apart) - 1)
    return np.where(np.isfinite(nearest), nearest * mean ** (-1 / dimensions), 0.0)


def _inner_tree(lengths: Floats) -> tuple[Flags, float]:
    """Flag the internal nodes of the minimum spanning tree, and return their longest edge too.

    This uses Prim's algorithm from the first point, because the score depends on how ties are
    broken. If the tree has no internal nodes or edges, all of its nodes or edges are used.
    """
    parents, links = np.zeros(len(lengths), int), np.zeros(len(lengths))
    shortest, free = np.full(len(lengths), np.inf), np.ones(len(lengths), bool)
    point = 0
    for _ in range(len(lengths) - 1):
        free[point], shortest[point] = False, np.inf
        closer = free & (lengths[point] < shortest)
        shortest[closer], parents[closer] = lengths[point, closer], point
        point = int(shortest.argmin())
        links[point] = shortest[point]
    children = np.arange(1, len(lengths))
    inner = np.bincount(np.append(children, parents[1:]), minlength=len(lengths)) > 1
    inner_links = links[1:][inner[1:] & inner[parents[1:]]]
    return inner | ~inner.any(), float((inner_links if len(inner_links) else links).max())
