"""Judging clusters by the data's own distances, where density is no guide, as in an embedding."""

import numpy as np

from densiscope.api import NOISE, Floats, Ints, NormSpace, checkpoint
from densiscope.api.threads import serial_blas
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import Sample, affordable_side, seeded_points
from densiscope.index.distance_measures import MANY_DIMENSIONS
from densiscope.index.scan_index import united

_MOST_JUDGED = 1000  # All their distances are held, and read again for every trial.
_NEIGHBOURS = 10  # For cohesion: few enough to lie within a small cluster.
_APART = 0.6  # A silhouette. Pieces cut from an even cloud have about 0.4.
_FEWEST_IN_A_PIECE = 5  # Fewer judged points are often cut off from their cluster by chance.
# The silhouette alone would cut a long group into round pieces. Among many columns it gains little
# from a cut, and neighbours stray into other groups more often, so cohesion counts for less.
_COHESION_POWER, _COHESION_POWER_IF_WIDE = 2, 1


class Judge:
    """Scores labellings of a sample of `dataset` by distances in `source`, which has its rows."""

    def __init__(self, sample: Sample, dataset: Dataset, source: Dataset) -> None:
        self._judged = seeded_points(sample.index, min(_MOST_JUDGED, affordable_side(source)))
        points = source.points_of(dataset.rows_of(sample.points[self._judged]))
        distances = source.index.distances(points, points)
        largest = distances.max(where=np.isfinite(distances), initial=0) or 1
        self._distances = np.minimum(distances / largest, 1).astype(np.float32)
        width = min(_NEIGHBOURS, len(points) - 1)
        self._near = np.argsort(self._distances, axis=1, stable=True)[:, 1 : 1 + width]
        self._is_embedded = dataset is not source
        is_wide = (
            isinstance(source.space, NormSpace)
            and np.prod(source.space.points.shape[1:]) > MANY_DIMENSIONS
        )
        self._cohesion_power = _COHESION_POWER_IF_WIDE if is_wide else _COHESION_POWER
        self._known: dict[bytes, float] = {}

    def score(self, labels: Ints) -> float:
        """Silhouette × spread × a power of cohesion, with noise counting as 0.

        Spread is the share of pairs that are in different clusters. Cohesion is how much more often
        than by chance a point's nearest neighbours are in its cluster. In an embedding, clusters
        that join opposites score 0.
        """
        clusters = self._clusters(labels)
        if (key := clusters.tobytes()) not in self._known:
            shares = np.bincount(clusters[clusters != NOISE]) / len(clusters)
            spread = 1 - float(np.square(shares).sum())
            silhouette = self.silhouette(labels)
            together = self._together(labels, clusters, are_apart=silhouette > _APART)
            cohesion = max(0, (together[clusters != NOISE].sum() / len(clusters) - 1 + spread))
            score = 0.0
            if len(shares) > 1 and not (self._is_embedded and self._joins_opposites(clusters)):
                score = silhouette * spread * (cohesion / spread) ** self._cohesion_power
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

    def _joins_opposites(self, clusters: Ints) -> bool:
        """Whether a cluster has a loose piece that lies nearer to another cluster than to the rest.

        A piece is a part that no pair of neighbours links to the rest. A layout knows only
        neighbours, so it may put any two pieces side by side.
        """
        points, places = np.nonzero(clusters[self._near] == clusters[:, None])
        pieces = united(np.arange(len(clusters)), points, self._near[points, places])
        roots = np.flatnonzero(np.bincount(pieces, minlength=len(pieces)) >= _FEWEST_IN_A_PIECE)
        roots = roots[clusters[roots] != NOISE]
        for root in roots[np.bincount(clusters[roots])[clusters[roots]] > 1]:
            is_inside = pieces == root
            is_compared = ~is_inside & (clusters != NOISE)
            others, distances = clusters[is_compared], self._distances[is_inside].mean(axis=0)
            means = np.bincount(others, distances[is_compared]) / np.bincount(others)
            if means.argmin() != clusters[root]:
                return True
        return False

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
