"""DBSCAN's settings for data in which no trial finds convincing clusters."""

from typing import Any

import numpy as np

from densiscope.api import NONE, Floats
from densiscope.engine import row_samples
from densiscope.engine.dataset import Dataset

_TWO_LEVELS = 0.78  # Of the variance. One peak gives about 0.64, and an even spread 0.75.
_FEWEST_FOR_LEVELS = 100  # Fewer distances often fall into two levels by chance.
_LEAST_LEVEL_SHARE = 0.1  # A smaller level is only a tail of the other.
_TEXT_CORE_SHARES = np.geomspace(0.01, 0.8, 12)  # From a few duplicates to nearly all the rows.


def knee(dataset: Dataset, min_samples: int) -> dict[str, Any]:
    """Return eps and min_samples, with eps at the knee of the k-distance curve.

    The knee is where the curve lies furthest below the straight line between its ends.
    """
    sample = row_samples.take_sample(dataset, row_samples.thinned_size(dataset, min_samples))
    probes = row_samples.probe_points(dataset, sample.index, min_samples)
    distances = np.sort(
        sample.index.core_distances(min_samples * sample.share, sample.weights, probes)
    )
    distances = distances[(distances > 0) & (distances < np.inf)]
    if len(distances):
        below = np.linspace(distances[0], distances[-1], len(distances)) - distances
        eps = distances[(below / distances[-1]).round(6).argmax()]
    else:
        apart = row_samples.some_distances(dataset)
        eps = min(apart[(apart > 0) & (apart < np.inf)], default=2) / 2
    return {"eps": float(eps), "min_samples": min_samples}


def step_in(distances: Floats) -> float | None:
    """The value that parts rising k-distances into two levels, if they have two (Otsu's method)."""
    if len(distances) < _FEWEST_FOR_LEVELS or distances[0] == distances[-1]:
        return None
    logs = np.log(distances)
    below = np.arange(1, len(logs))
    explained = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * below[::-1] * logs.var())
    place = int(explained.round(9).argmax())
    smaller_share = min(place, len(logs) - place) / len(logs)
    is_clear = explained[place] > _TWO_LEVELS and smaller_share > _LEAST_LEVEL_SHARE
    return float(distances[place]) if is_clear else None


def near_copies(dataset: Dataset, min_samples: int) -> dict[str, Any]:
    """Return eps and min_samples that group similar spellings, for text.

    eps is chosen to maximise the number of clusters minus the size of the largest.
    """
    region = row_samples.take_regions(dataset, row_samples.sample_size(dataset), 1)
    cores = region.index.core_distances(min_samples, region.weights)
    useful = cores[(cores > 0) & (cores < np.inf)]
    if not len(useful):
        return knee(dataset, min_samples)

    def worth(eps: float) -> int:
        labels = region.index.components(eps, cores <= eps)
        sizes = np.bincount(labels[labels != NONE])
        return len(sizes) - int(sizes.max())

    options = np.unique(np.quantile(useful, _TEXT_CORE_SHARES, method="lower"))
    return {"eps": float(max(options[::-1], key=worth)), "min_samples": min_samples}
