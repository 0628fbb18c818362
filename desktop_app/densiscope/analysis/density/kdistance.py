"""The eps at which each point becomes a core point, and at which a cluster first reaches it."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from densiscope.analysis.sampling import affordable_queries, seeded_points
from densiscope.api import NONE, SLACK, Floats, Index, Ints, Neighbours, checkpoint, stage
from densiscope.engine.dataset import Dataset

_CELLS_AT_ONCE = 1 << 22


def curve(dataset: Dataset, min_samples: int, points: int = 2000) -> tuple[Floats, Floats]:
    """The share of points that are core at each of some rising k-distances.

    Where measuring every point would be slow, a seeded sample is measured.
    """
    stage("Measuring k-distances")
    asked = seeded_points(dataset.index, max(affordable_queries(dataset, min_samples), points))
    distances = np.sort(core_eps(dataset.index, dataset.weights, min_samples, asked))
    places = np.unique(np.linspace(0, len(distances) - 1, points).round().astype(int))
    places = places[np.isfinite(distances[places])]
    return (places + 1) / len(distances), distances[places]


def core_eps(
    index: Index, weights: Floats | None, min_samples: float, points: Ints | None = None
) -> Floats:
    """The k-distances of some points of the index, by default all."""
    found = np.full(len(index), np.inf)
    for some, _, reach in neighbourhoods(index, weights, min_samples, points):
        found[some] = reach
    return found if points is None else found[points]


def neighbourhoods(
    index: Index, weights: Floats | None, min_samples: float, points: Ints | None = None
) -> Iterator[tuple[Ints, Neighbours, Floats]]:
    """Chunks of points, with enough nearest neighbours to make them core, and their k-distances.

    Nothing comes if the data as a whole falls short of `min_samples`.
    """
    total = len(index) if weights is None else weights.sum()
    if total < min_samples / SLACK:
        return
    pending = np.arange(len(index)) if points is None else np.unique(points)
    k = min(ceil(min_samples * (len(index) / total)), len(index))
    while len(pending):
        short = []
        at_once = max(1, _CELLS_AT_ONCE // k)
        for start in range(0, len(pending), at_once):
            checkpoint(start / len(pending))
            some, asking = pending[start : start + at_once], np.zeros(len(index), bool)
            asking[some] = True
            near = index.nearest(k, asking=asking)
            reach = kth_distance(near, weights, min_samples)
            done = np.isfinite(reach) | (k == len(index)) | np.isinf(near.distances[:, -1])
            short.append(some[~done])
            if not done.all():
                some, reach = some[done], reach[done]
                near = Neighbours(near.points[done], near.distances[done])
            yield some, near, reach
        pending, k = np.concatenate(short), min(2 * k, len(index))


def kth_distance(near: Neighbours, weights: Floats | None, min_samples: float) -> Floats:
    """How far along each list the count, or the weight, reaches `min_samples`."""
    if weights is None:
        return near.distances[:, ceil(min_samples) - 1]
    gathered = np.where(near.points == NONE, 0, weights[near.points]).cumsum(axis=1)
    reach: Floats = np.where(gathered >= min_samples / SLACK, near.distances, np.inf).min(axis=1)
    return reach


def anchors(near: Neighbours, cores: Floats) -> tuple[Ints, Floats]:
    """For each list, the neighbour that is first to be both core and in reach, and at what eps."""
    costs = np.maximum(near.distances, cores[near.points])
    best = np.arange(len(costs)), costs.argmin(axis=1)
    return near.points[best], costs[best]


def reachers(
    index: Index, weights: Floats | None, min_samples: int, point: int
) -> tuple[Ints, Floats, float]:
    """One point's nearest, the eps from which each is a core point in reach, and its k-distance."""
    for some, near, reach in neighbourhoods(index, weights, min_samples, np.array([point])):
        if len(some):
            others, distances = np.append(point, near.points), np.append(0, near.distances)
            cores = core_eps(index, weights, min_samples, others)
            return others, np.maximum(cores, distances), float(reach[0])
    return np.array([point]), np.array([np.inf]), np.inf
