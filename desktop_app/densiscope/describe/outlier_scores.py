"""How far each row of noise is from joining a cluster."""

from typing import NamedTuple

import numpy as np

from densiscope.api import MIN_SAMPLES, NOISE, NONE, Flags, Floats, Ints, NormSpace, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import affordable_queries, is_text
from densiscope.engine.run import Run
from densiscope.host.guards import guarding

_USUAL_NEIGHBOURS = 5
_QUICK_SECONDS = 5


class Remoteness(NamedTuple):
    """For each row, its distance from the `nearest` core point of a cluster.

    It is 0 in a cluster, and NaN for an excluded row. Where there is no cluster to join, `nearest`
    is `NONE`, and the distance is that within which the row would have MinPts points. A row
    that was `assigned` to a cluster keeps the distance that it had as noise.
    """

    distances: Floats
    nearest: Ints
    assigned: Flags

    def ranking(self, labels: Ints) -> Ints:
        """The rows of noise and the assigned rows, furthest first."""
        rows = np.flatnonzero((labels == NOISE) | self.assigned)
        return rows[np.argsort(-self.distances[rows], kind="stable")]


def is_slow_to_rank(dataset: Dataset, run: Run) -> bool:
    """Whether the noise is so much text, compared pair by pair, that it would take many seconds."""
    if not is_text(dataset) or isinstance(dataset.space, NormSpace):
        return False
    is_noise, assigned = run.result.labels == NOISE, run.result.assigned
    count = np.count_nonzero(is_noise if assigned is None else is_noise | assigned)
    return bool(count > _QUICK_SECONDS * affordable_queries(dataset, 1))


def find_remoteness(dataset: Dataset, run: Run) -> Remoteness:
    stage("Ranking the anomalies")
    rows, result = dataset.rows_of(np.arange(len(dataset))), run.result
    labels, core = result.labels[rows], result.core[rows]
    assigned = np.zeros(len(result.labels), bool) if result.assigned is None else result.assigned
    is_noise = (labels == NOISE) | assigned[rows]
    is_member = ~is_noise
    # An algorithm may make a cluster with no core point. Then any of its points will do.
    has_core = np.zeros(result.cluster_count + 2, bool)
    has_core[labels[core]] = True
    targets = is_member & (core | ~has_core[labels])
    distances, nearest = np.zeros(len(rows)), np.full(len(rows), NONE)
    with guarding(dataset.culprit):
        if is_noise.any() and targets.any():
            found = dataset.index.nearest(1, asking=is_noise, among=targets)
            points, distances[is_noise] = found.points[:, 0], found.distances[:, 0]
            nearest[is_noise] = np.where(points == NONE, NONE, rows[points])
        if len(alone := np.flatnonzero(is_noise & (nearest == NONE))):
            wanted = float(run.settings.parameters.get(MIN_SAMPLES.name) or _USUAL_NEIGHBOURS)
            total = len(rows) if dataset.weights is None else dataset.weights.sum()
            needed = min(max(wanted, 2), total) or wanted
            distances[alone] = dataset.index.core_distances(needed, dataset.weights, alone)
    return Remoteness(dataset.to_rows(distances, np.nan), dataset.to_rows(nearest, NONE), assigned)
