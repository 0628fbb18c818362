"""DBSCAN's settings for data in which no trial finds convincing clusters."""

from typing import Any

import numpy as np

from densiscope.analysis import sampling
from densiscope.api import NONE, Floats
from densiscope.engine.dataset import Dataset

_TWO_LEVELS = 0.78  # Of the variance. One peak gives about 0.64, and an even spread 0.75.


def knee(dataset: Dataset, min_samples: int) -> dict[str, Any]:
    """Return eps and min_samples, with eps at the knee of the k-distance curve.

    The knee is where the curve lies furthest below the straight line between its ends. Where the
    points have two densities, eps lies between those.
    """
    sample = sampling.take_sample(dataset, sampling.thinned_size(dataset, min_samples))
    probes = sampling.probe_points(dataset, sample.index, min_samples)
    distances = np.sort(
        sample.index.core_distances(min_samples * sample.share, sample.weights, probes)
    )
    distances = distances[(distances > 0) & (distances < np.inf)]
    if (step := step_in(distances)) is not None:
        eps = step
    elif len(distances):
        below = np.linspace(distances[0], distances[-1], len(distances)) - distances
        eps = distances[(below / distances[-1]).round(6).argmax()]
    else:
        apart = sampling.some_distances(dataset)
        eps = min(apart[(apart > 0) & (apart < np.inf)], default=2) / 2
    return {"eps": float(eps), "min_samples": min_samples}


def step_in(distances: Floats) -> float | None:
    """The value that parts rising k-distances into two levels, if they have two (Otsu's method)."""
    if len(distances) < 100 or distances[0] == distances[-1]:
        return None
    logs = np.log(distances)
    below = np.arange(1, len(logs))
    explained = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * below[::-1] * logs.var())
    place = int(explained.round(9).argmax())
    is_clear = explained[place] > _TWO_LEVELS and 0.1 < place / len(logs) < 0.9
    return float(distances[place]) if is_clear else None


def near_copies(dataset: Dataset, min_samples: int) -> dict[str, Any]:
    """Return eps and min_samples that group similar spellings, for text.

    eps is chosen to maximise the number of clusters minus the size of the largest.
    """
    region = sampling.take_regions(dataset, sampling.sample_size(dataset), 1)
    cores = region.index.core_distances(min_samples, region.weights)
    useful = cores[(cores > 0) & (cores < np.inf)]
    if not len(useful):
        return knee(dataset, min_samples)

    def worth(eps: float) -> int:
        labels = region.index.components(eps, cores <= eps)
        sizes = np.bincount(labels[labels != NONE])
        return len(sizes) - int(sizes.max())

    options = np.unique(np.quantile(useful, np.geomspace(0.01, 0.8, 12), method="lower"))
    return {"eps": float(max(options[::-1], key=worth)), "min_samples": min_samples}
