"""Running and scoring DBSCAN at hundreds of settings, from a single neighbour search.

A *trial* is the result at one eps and MinPts. For each MinPts, eps rises in geometric steps, each
of which lowers the density that a core point needs by 13%. A *pile* is all the copies of one point.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, NONE, Array, Floats, Ints, Neighbours, Pairs, checkpoint
from densiscope.api.index import TIE_MARGIN
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.row_samples import Sample
from densiscope.index.neighbour_lists import kth_distance
from densiscope.index.pair_chunks import joined
from densiscope.index.scan_index import united


class Traits(NamedTuple):
    """The features from which a trial's score is computed. None needs the true classes."""

    spread: float  # Log of the share of points in clusters other than the largest.
    cut: float  # Share of near neighbours that are labelled differently.
    steadiness: float  # Share of the clustered pairs that were together two steps of eps lower.
    merging: float  # Log of how much of each cluster was joined in the last few steps.
    fragments: float  # Log of the number of clusters over their effective number.


WEIGHTS = Traits(spread=10.5, cut=-25.3, steadiness=18.5, merging=-2.2, fragments=-2.5)
"""Fitted by `python -m benchmarks.suggestion fit`."""

_LOG_DENSITY_STEP = 0.14  # Fine enough to land between two merges of neighbouring clusters.
_MOST_STEPS = 90  # Together they cover a 300,000-fold range of density.
_STEP_OFFSET = 0.37  # Keeps eps off round multiples of the least distance, where ties are common.
_MOST_NOISE = 0.9  # A result with more says too little about the data.
_NEARLY_ALL = 0.97  # Once one cluster has this share, a larger eps shows nothing new.
_MOST_PILE_CLUSTERS = 0.2  # With a larger share of one-pile clusters, eps only finds the copies.
_FEWEST_IN_A_PILE = 5  # Fewer copies of a point occur by chance.
_FEWEST_GRID_POINTS = 6  # Fewer distinct points are often evenly spaced by chance.
_GRID_SHARE, _GRID_TOLERANCE = 0.75, 1.01  # Most links of a grid are as short as its shortest.
_COHESION_RANKS = 10  # Few enough neighbours to lie within a small cluster.
_CUT_RANKS = (5, 7, 9, 12)  # The neighbours that show a cut. Nearer ones are seldom parted.
_LEAP = 3  # A neighbour this many times as far as the one before lies outside the point's group.
_MERGE_FADING = 0.8  # A merge counts half as much after three more steps.
_LEAST_MERGING = 0.02  # Keeps the logarithm finite for a cluster that never merged.
_SAME_RESULT = 0.998  # An adjusted Rand index that allows for a few border points.
_MOST_DIMENSIONS = 20  # With more, the steps would be too small to reach a useful eps.


class Trial(NamedTuple):
    eps: float
    k: int
    labels: Ints  # Not consecutive.
    traits: Traits

    @property
    def noise(self) -> float:
        return float(np.mean(self.labels == NOISE))

    @property
    def merit(self) -> float:
        """The trial's score: the weighted sum of its traits."""
        # Rounded, so that the order in which sums were taken cannot break a tie.
        return round(float(np.dot(WEIGHTS, self.traits)), 6)

    @property
    def sizes(self) -> Ints:
        """How many points have each label, leaving out noise."""
        return np.bincount(self.labels[self.labels != NOISE])

    @property
    def typical_size(self) -> float:
        """The size of a clustered point's cluster, on average."""
        sizes = self.sizes
        return float(np.average(sizes, weights=sizes))

    @property
    def firmness(self) -> float:
        """The merit without its `spread` term. It is low for clusters found by chance."""
        return self.merit - WEIGHTS.spread * self.traits.spread


def best_of(trials: list[Trial], worth: Callable[[Trial], float]) -> Trial | None:
    """The trial of highest `worth`, with eps in the middle of the range that gives its clusters."""
    best = max(trials, key=worth, default=None)
    return best and best._replace(eps=_middle_eps(best, trials))


def _middle_eps(best: Trial, trials: list[Trial]) -> float:
    same_k = (each for each in trials if each.k == best.k)
    alike = [each for each in same_k if adjusted_rand(each.labels, best.labels) > _SAME_RESULT]
    return alike[(len(alike) - 1) // 2].eps


class Survey:
    """Runs DBSCAN trials on a sample, from one search for its nearest neighbours.

    `k` stands for MinPts, counted in points of the mean weight.
    """

    def __init__(self, sample: Sample, largest_k: int) -> None:
        count, weights = len(sample.index), sample.weights
        self._weights = weights / weights.mean() if weights is not None and weights.any() else None
        self._shares = (np.ones(count) if self._weights is None else self._weights) / count
        width = max(largest_k * (1 if self._weights is None else 2), _CUT_RANKS[-1] + 1)
        self._near = near = sample.index.nearest(min(width, count))
        ranks = np.minimum(np.minimum(_CUT_RANKS, count // 8)[:, None], _last_close_ranks(near))
        self._probes = near.points[np.arange(count), ranks]
        self._groups = sample.groups
        self._links = _links(sample, near)
        lengths = self._links.distance
        self._piles = near.points[:, 0]  # The first of the copies of each point.
        self.distinct = len(np.unique(self._piles))
        # Rounded values must be linked to the next. A few uneven piles may each be a cluster.
        self.is_grid = self.distinct >= _FEWEST_GRID_POINTS and are_mostly_least(lengths)
        few_piles = _are_few_piles(self.distinct, count) and not self.is_grid
        self._avoids_piles = self.distinct < count and not (few_piles or sample.is_text)
        self._least_eps = lengths[lengths > 0].min(initial=np.inf) / (2 if few_piles else 1)
        self._step = _LOG_DENSITY_STEP / _dimension(near)

    def cores(self, k: int) -> Floats:
        """For each point, the least eps at which it is a core point."""
        return kth_distance(self._near, self._weights, k)

    def has_piles(self, size: float) -> bool:
        """Whether some point has at least `size` copies."""
        return bool(np.bincount(self._piles).max() >= max(size, _FEWEST_IN_A_PILE))

    def cohesion(self, trial: Trial) -> float:
        """The share of the clustered points' nearest neighbours that are in the same cluster."""
        labels = trial.labels[trial.labels != NOISE]
        near = self._near.points[trial.labels != NOISE, : 1 + _COHESION_RANKS]
        counted = (np.arange(near.shape[1]) < np.bincount(labels)[labels, None]) & (near != NONE)
        return float(np.mean((trial.labels[near] == labels[:, None])[counted]))

    def trials(self, k: int) -> Iterator[Trial]:
        """Yield a trial for each eps that gives two or more clusters and at most 90% noise.

        A trial in which many clusters are single piles is left out.
        """
        count = len(self._shares)
        pairs = [0.0, 0.0]
        members: Ints = np.empty(0, int)
        sizes: Array = np.empty(0)
        merging: Array = np.empty(0)
        for eps, groups in self._sweep(k):
            every_size = np.bincount(groups, self._shares, count + 1)[:count]
            roots = np.flatnonzero(every_size)
            # Pairs of points that were in different clusters a step lower, and now are not.
            successors = np.searchsorted(roots, groups[members])
            merged = np.bincount(successors, sizes, len(roots)) ** 2
            merging = _MERGE_FADING * (
                merged + np.bincount(successors, merging - sizes**2, len(roots))
            )
            members, sizes = roots, every_size[roots]
            clustered, largest = sizes.sum(), self._largest(roots, sizes)
            pairs.append(float(sizes @ sizes))
            if largest > _NEARLY_ALL:
                return
            if (
                clustered > largest + 1e-9
                and clustered > 1 - _MOST_NOISE
                and not self._is_piles(groups, roots)
            ):
                traits = Traits(
                    spread=np.log(clustered - largest),
                    cut=np.average(
                        (groups[self._probes] != groups).mean(axis=0), weights=self._shares
                    ),
                    steadiness=pairs[-3] / pairs[-1],
                    merging=sizes
                    @ np.log(_LEAST_MERGING + k**0.5 * merging / sizes**2)
                    / clustered,
                    fragments=np.log(len(roots) * pairs[-1] / clustered**2),
                )
                yield Trial(
                    eps, k, np.where(groups == count, NOISE, groups).astype(np.int32), traits
                )

    def _largest(self, roots: Ints, sizes: Array) -> float:
        """The share of the largest cluster, or of the largest in each group together."""
        if self._groups is None:
            return float(sizes.max(initial=0))
        largest = np.zeros(len(self._shares))
        np.maximum.at(largest, self._groups[roots], sizes)
        return float(largest.sum())

    def _is_piles(self, groups: Ints, roots: Ints) -> bool:
        if not self._avoids_piles:
            return False
        in_first_pile = np.bincount(self._piles, minlength=len(groups))[self._piles[roots]]
        return bool(np.mean(in_first_pile == np.bincount(groups)[roots]) > _MOST_PILE_CLUSTERS)

    def _sweep(self, k: int) -> Iterator[tuple[float, Ints]]:
        """Yield (eps, labels) for rising values of eps.

        A label is one core point of the cluster. Noise is labelled with the number of points.
        """
        cores, points = self.cores(k), np.arange(len(self._shares))
        width = k if self._weights is None else None
        near = Neighbours(self._near.points[:, :width], self._near.distances[:, :width])
        anchor, joins = _anchors(near, cores)
        lowest = max(np.quantile(joins, round(1 - _MOST_NOISE, 6), method="lower"), self._least_eps)
        if np.isinf(lowest):
            return

        def step_of(distances: Floats) -> Ints:
            height = np.log(np.maximum(distances / lowest, 1)) / self._step - _STEP_OFFSET
            return np.ceil(height).clip(0, _MOST_STEPS).astype(np.uint8)

        core_steps, join_steps = step_of(cores), step_of(joins)
        source, target, lengths = self._links
        link_steps = np.maximum(
            step_of(lengths), np.maximum(core_steps[source], core_steps[target])
        )
        order = np.argsort(link_steps, kind="stable")
        source, target = source[order], target[order]
        ends = np.searchsorted(link_steps[order], np.arange(_MOST_STEPS + 1, dtype=np.uint8))
        roots = points.copy()
        for height in range(_MOST_STEPS):
            checkpoint()
            new = slice(ends[height], ends[height + 1])
            roots = united(roots, source[new], target[new])
            eps = float(lowest * np.exp((height + _STEP_OFFSET) * self._step))
            yield eps, np.where(join_steps <= height, roots[anchor], len(points))


def are_mostly_least(lengths: Floats) -> bool:
    """Whether most of the positive lengths equal the shortest, as between the points of a grid."""
    steps = lengths[(lengths > 0) & (lengths < np.inf)]
    return len(steps) > 0 and bool(np.mean(steps < _GRID_TOLERANCE * steps.min()) > _GRID_SHARE)


def _are_few_piles(distinct: int, count: int) -> bool:
    """Whether the average pile has more copies than there are piles."""
    return distinct**2 <= count


def _last_close_ranks(near: Neighbours) -> Ints:
    """For each point, its last neighbour's rank before a leap in distance, if most have a leap.

    The points then come in small groups, and a neighbour beyond the leap is rightly cut off.
    """
    distances, whole = near.distances[:, 2 : _CUT_RANKS[-1] + 1], np.full(len(near.points), 99)
    leaps = (distances[:, 1:] > _LEAP * distances[:, :-1]) & (distances[:, :-1] > 0)
    has_leap = (leaps & np.isfinite(distances[:, 1:])).any(axis=1)
    return np.where(has_leap, 2 + leaps.argmax(axis=1), whole) if has_leap.mean() > 0.5 else whole


def _anchors(near: Neighbours, cores: Floats) -> tuple[Ints, Floats]:
    """For each point, the first neighbour to be both core and in reach, and the eps of that."""
    costs = np.maximum(near.distances, cores[near.points])
    best = np.arange(len(costs)), costs.argmin(axis=1)
    return near.points[best], costs[best]


def _links(sample: Sample, near: Neighbours) -> Pairs:
    """Pairs that connect core points just as all pairs would, for any k that `near` covers.

    A longer link than those in `near` is needed only if the largest k's spanning tree has it.
    """
    floors = near.distances.max(axis=1, where=near.points != NONE, initial=0)
    source = np.arange(len(floors), dtype=np.int32)[:, None].repeat(near.points.shape[1], axis=1)
    once = (source < near.points) | (near.distances * TIE_MARGIN >= floors[near.points])
    once &= near.points != NONE
    close = Pairs(source[once], near.points[once], near.distances[once])
    return joined([close, sample.index.spanning_tree(floors)])


def _dimension(near: Neighbours) -> float:
    """Estimate the data's intrinsic dimension, from 2 to 20, from its neighbour distances."""
    if near.points.shape[1] <= 12:
        return 2.0
    inner, outer = near.distances[(near.distances[:, 4] > 0) & (near.points[:, 12] != NONE)][
        :, [4, 12]
    ].T
    growth = np.median(np.log(outer / inner)) if len(inner) else 0
    return float(np.clip(np.log(12 / 4) / growth, 2, _MOST_DIMENSIONS)) if growth > 1e-6 else 2.0
