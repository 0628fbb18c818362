"""The heat map: DBSCAN's cluster count and stability over a grid of eps and MinPts."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from densiscope.api import NOISE, Floats, Ints, checkpoint, stage
from densiscope.api.progress import with_progress
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import affordable_side, is_quick, take_regions

_MOST_POINTS = 50_000  # DBSCAN is run for each of up to 91 cells.


@dataclass(frozen=True, eq=False)
class HeatMap:
    """DBSCAN's results over a grid of settings.

    `clusters` and `steadiness` have a row for each `min_samples` and a column for each `eps`.

    Steadiness is the mean adjusted Rand index between a cell's result and those beside it, from 0
    to 1, and 0 where there are not two clusters. `note` says if it was sampled.
    """

    eps: Floats
    min_samples: Ints
    clusters: Ints
    steadiness: Floats
    note: str


def heat_map(dataset: Dataset, min_samples: int, eps: float) -> HeatMap:
    """DBSCAN on a grid around the given settings, each axis evenly spaced on a log scale."""
    stage("Trying settings nearby")
    most = _MOST_POINTS if is_quick(dataset) else affordable_side(dataset)
    # A random sample would thin the data and so change what the settings mean. A region does not.
    sample = take_regions(dataset, most)
    index = sample.index
    radii = eps * 2 ** np.linspace(-1.5, 1.5, 13)
    counts = np.unique(np.ceil(min_samples * 2 ** np.linspace(-1.5, 1.5, 7)).astype(int))
    labels = np.empty((len(counts), len(radii), len(index)), np.int32)
    for column in with_progress(range(len(radii))[::-1]):  # A scan reuses its widest search.
        radius = radii[column]
        within = index.count_within(radius, int(counts[-1]), sample.weights)
        for line, count in enumerate(counts):
            core = within >= count
            labels[line, column] = index.lowest_within(
                radius, index.components(radius, core), ~core
            )

    clusters = labels.max(axis=2) - NOISE
    total, beside = np.zeros((2, *clusters.shape))
    for line, column in product(range(len(counts)), range(len(radii))):
        checkpoint()
        for other in (line + 1, column), (line, column + 1):
            if other[0] < len(counts) and other[1] < len(radii):
                both = (line, other[0]), (column, other[1])
                total[both] += max(0, adjusted_rand(labels[line, column], labels[other]))
                beside[both] += 1
    note = f"Estimated from {len(index):,} points in a few regions of the data."
    note = note if len(index) < len(dataset) else ""
    return HeatMap(radii, counts, clusters, total / beside * (clusters > 1), note)
