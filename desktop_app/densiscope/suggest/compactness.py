"""Judging clusters by the data's own distances, where density is no guide, as in an embedding."""

import numpy as np

from densiscope.api import NOISE, Floats, Ints, checkpoint
from densiscope.api.threads import serial_blas
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import Sample, affordable_side, seeded_in_sample

_MOST_JUDGED = 1000  # All their distances are held, and read again for every trial.
_NEIGHBOURS = 10  # For cohesion: few enough to lie within a small cluster.
_APART = 0.6  # A silhouette. Pieces cut from an even cloud have about 0.4.
_COHESION_POWER = 2  # The silhouette alone would cut a long group into round pieces.


class Judge:
    """Scores labellings of a sample of `dataset` by distances in `source`, which has its rows."""

    def __init__(self, sample: Sample, dataset: Dataset, source: Dataset) -> None:
        self._judged = seeded_in_sample(dataset, sample, min(_MOST_JUDGED, affordable_side(source)))
        points = source.points_of(dataset.rows_of(sample.points[self._judged]))
        distances = source.index.distances(points, points)
        largest = distances.max(where=np.isfinite(distances), initial=0) or 1
        self._distances = np.minimum(distances / largest, 1).astype(np.float32)
        width = min(_NEIGHBOURS, len(points) - 1)
        self._near = np.argsort(self._distances, axis=1, stable=True)[:, 1 : 1 + width]
        self._known: dict[bytes, float] = {}

    def score(self, labels: Ints) -> float:
        """Silhouette × spread × cohesion², with noise counting as 0.

        Spread is the share of pairs that are in different clusters. Cohesion is how much more often
        than by chance a point's nearest neighbours are in its cluster.
        """
        clusters = self._clusters(labels)
        if (key := clusters.tobytes()) not in self._known:
            shares = np.bincount(clusters[clusters != NOISE]) / len(clusters)
            spread = 1 - float(np.square(shares).sum())
            silhouette = self.silhouette(labels)
            together = self._together(labels, clusters, are_apart=silhouette > _APART)
            cohesion = max(0, (together[clusters != NOISE].sum() / len(clusters) - 1 + spread))
            score = 0.0
            if len(shares) > 1:
                score = silhouette * spread * (cohesion / spread) ** _COHESION_POWER
            self._known[key] = round(float(score), 6)
        return self._known[key]

    def silhouette(self, labels: Ints) -> float:
        """The mean silhouette of the judged points, with noise counting as 0."""
        checkpoint()
        clusters = self._clusters(labels)
        if (count := int(clusters.max()) + 1) < 2:
            return 0.0
        members = (clusters[:, None] == np.arange(count)).astype(np.float32)
        with serial_blas:
            totals = self._distances @ members
        sizes, own = members.sum(axis=0), (np.arange(len(clusters)), clusters)
        inside = totals[own] / np.maximum(sizes[clusters] - 1, 1)
        totals[own] = np.inf
        outside = (totals / sizes).min(axis=1)
        each = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
        return float(each[(clusters != NOISE) & (sizes[clusters] > 1)].sum() / len(clusters))

    def _together(self, labels: Ints, clusters: Ints, *, are_apart: bool) -> Floats:
        """For each judged point, the share of its nearest neighbours that are in its cluster.

        Where a large cluster has only a few judged points, only so many neighbours are counted,
        if the clusters `are_apart`. Otherwise small pieces of one cloud would seem cohesive.
        """
        width = self._near.shape[1]
        sizes = np.bincount(labels - NOISE)[labels[self._judged] - NOISE]
        judged_sizes = np.bincount(clusters - NOISE)[clusters - NOISE]
        counted = np.where(are_apart & (sizes > width), np.clip(judged_sizes - 1, 1, width), width)
        is_same = (clusters[self._near] == clusters[:, None]) & (
            np.arange(width) < counted[:, None]
        )
        shares: Floats = is_same.sum(axis=1) / counted
        return shares

    def _clusters(self, labels: Ints) -> Ints:
        """The judged points' clusters, numbered from 0."""
        numbers = np.unique(np.append(labels[self._judged], NOISE), return_inverse=True)[1]
        return numbers[:-1] + NOISE
