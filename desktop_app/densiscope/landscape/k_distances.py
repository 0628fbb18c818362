"""The eps at which each point becomes a core point, and at which a cluster first reaches it."""

import numpy as np

from densiscope.api import Floats, Index, Ints, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import affordable_queries, seeded_points

_SMALLEST_SAMPLE = 500


def curve(dataset: Dataset, min_samples: int, points: int = 2000) -> tuple[Floats, Floats]:
    """Return the k-distance curve as (share of points that are core, k-distance), ascending.

    Where measuring every point would be slow, a seeded sample is measured.
    """
    stage("Measuring k-distances")
    sample_size = max(affordable_queries(dataset, min_samples), _SMALLEST_SAMPLE)
    asked = seeded_points(dataset.index, sample_size)
    distances = np.sort(dataset.index.core_distances(min_samples, dataset.weights, asked))
    places = np.unique(np.linspace(0, len(distances) - 1, points).round().astype(int))
    places = places[np.isfinite(distances[places])]
    return (places + 1) / len(distances), distances[places]


def reachers(
    index: Index, weights: Floats | None, min_samples: int, point: int
) -> tuple[Ints, Floats, float]:
    """Return (neighbours, thresholds, k-distance) for one point.

    A neighbour's threshold is the smallest eps at which it is core and within eps of the point. The
    point itself is listed first. One that is never core may still have a neighbour that is, since
    that has other neighbours in time.
    """
    itself = np.array([point])
    (reach,) = index.core_distances(min_samples, weights, itself)
    (near,) = index.pairs_within(reach, itself)
    order = np.lexsort((index.rows[near.target], near.distance, near.target != point))
    others, distances = near.target[order], near.distance[order]
    cores = index.core_distances(min_samples, weights, others)
    return others, np.maximum(cores, distances), float(reach)
