"""Which clusters lie next to each other, judged on a sample of their points."""

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.engine.dataset import Dataset

_SAMPLE, _MOST_TRIANGULATED, _MOST_MEASURED = 2000, 1500, 150
_ROUGH_SAMPLE, _MOST_ROUGHLY_TRIANGULATED = 500, 100
_NEAREST, _MOST_AXES = 5, 6


def neighbouring_clusters(
    labels: Ints, members: Ints, sizes: Ints, dataset: Dataset, *, roughly: bool = False
) -> Ints:
    """Return pairs of neighbouring clusters, as an array of shape (n, 2).

    Two clusters are neighbours if one is among the five nearest to the other. `members` holds one
    row of each cluster, and there must be more than six clusters. With `roughly`, long and large
    clusters are judged on fewer points.
    """
    largest, values = np.argsort(-sizes, stable=True), dataset.points.values
    has_coordinates = isinstance(values, np.ndarray) and values.dtype != object and values.ndim == 2
    if not has_coordinates:
        chosen = largest[:_MOST_MEASURED]
        points = dataset.points_of(members[chosen])
        first, second = np.triu_indices(len(chosen), 1)
        lengths = dataset.index.distances(points, points)[first, second]
        return _nearest(np.column_stack([chosen[first], chosen[second]]), lengths)

    from scipy.spatial import Delaunay, KDTree

    size = _ROUGH_SAMPLE if roughly else _SAMPLE
    most = _MOST_ROUGHLY_TRIANGULATED if roughly else _MOST_TRIANGULATED
    rows = np.arange(0, len(labels), 1 + len(labels) // (10 * size))
    rows = rows[labels[rows] >= 0]
    rows = np.append(rows[:: 1 + len(rows) // size], members[largest[:most]])
    sample = values[dataset.points.places_of(rows)].clip(-1e100, 1e100)
    widest = np.argsort(-sample.std(axis=0), stable=True)[:_MOST_AXES]
    sample, spots = sample[:, widest], values[dataset.points.places_of(members)[:, None], widest]
    spots = spots.clip(-1e100, 1e100)
    # A k-d tree finds the neighbours of small clusters, and a triangulation those of long or large
    # clusters.
    near = KDTree(spots).query(spots, _NEAREST + 1)[1]
    pairs = np.column_stack([np.arange(len(spots)).repeat(_NEAREST + 1), near.ravel()])
    plane = np.column_stack([sample - sample.mean(axis=0), np.zeros(len(sample))])[:, :2]
    # Collinear or identical points cannot be triangulated, so add a little jitter.
    plane = plane / (np.abs(plane).max() or 1) + np.random.default_rng(0).normal(
        0, 1e-7, plane.shape
    )
    edges = Delaunay(plane).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    spans = np.linalg.norm(sample[edges[:, 0]] - sample[edges[:, 1]], axis=1)
    among_large = _nearest(labels[rows[edges]], spans)
    return np.vstack([pairs[pairs[:, 0] != pairs[:, 1]], among_large])


def _nearest(pairs: Ints, lengths: Floats) -> Ints:
    """Return the links in `pairs` that join each cluster to its `_NEAREST` closest clusters."""
    apart = pairs[:, 0] != pairs[:, 1]
    pairs, lengths = np.vstack([pairs[apart], pairs[apart, ::-1]]), np.tile(lengths[apart], 2)
    pairs = pairs[np.lexsort((lengths, pairs[:, 0]))].astype(np.int64)
    pairs = pairs[np.sort(np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1])]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    nearest: Ints = pairs[ranks < _NEAREST]
    return nearest
