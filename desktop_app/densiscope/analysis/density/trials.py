"""Running and scoring DBSCAN at hundreds of settings, from a single neighbour search.

eps rises in geometric steps, called *rungs*. Each lowers the density that a core point needs by
13%.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from densiscope.analysis.agreement import adjusted_rand
from densiscope.analysis.sampling import Sample
from densiscope.api import NOISE, NONE, Array, Floats, Ints, Neighbours, Pairs, checkpoint
from densiscope.api.index import TIE_MARGIN
from densiscope.index.listed import kth_distance
from densiscope.index.scan import united
from densiscope.index.streams import joined


class Traits(NamedTuple):
    """The features from which a trial's score is computed. None needs the true classes."""

    spread: float  # Log of the share of points in clusters other than the largest.
    cut: float  # Share of near neighbours that are labelled differently.
    steadiness: float  # Share of the clustered pairs that were together two rungs lower.
    unrest: float  # Log of how much of each cluster was only lately joined together.
    crumbs: float  # Log of the number of clusters over their effective number.


WEIGHTS = Traits(spread=10.5, cut=-25.3, steadiness=18.5, unrest=-2.2, crumbs=-2.5)
"""Fitted by `python -m benchmarks.suggestion fit`."""

_RUNG = 0.14
_MOST_RUNGS = 90
_MOST_NOISE = 0.9
_MOST_PILES = 0.2
_COHESION_RANKS = 10
_LEAP = 3
_NEARLY_ALL = 0.97
_FADING = 0.8
_CUT_RANKS = (5, 7, 9, 12)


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
        """The trial's score without its `spread` term. It is low for clusters found by chance."""
        return self.merit - WEIGHTS.spread * self.traits.spread


def best_of(ladders: list[list[Trial]], worth: Callable[[Trial], float]) -> Trial | None:
    """The trial of most worth, with eps in the middle of the range that gives its clusters."""
    winners = ((max(each, key=worth), each) for each in ladders if each)
    best, ladder = max(winners, key=lambda winner: worth(winner[0]), default=(None, []))
    if best is None:
        return None
    alike = [each for each in ladder if adjusted_rand(each.labels, best.labels) > 0.998]
    return best._replace(eps=alike[(len(alike) - 1) // 2].eps)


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
        # Rounded values must be linked to the next. A few uneven piles may each be a cluster.
        self._piles = near.points[:, 0]  # The first of the copies of each point.
        self.distinct = len(np.unique(self._piles))
        steps = lengths[(lengths > 0) & (lengths < np.inf)]
        is_even = len(steps) > 0 and np.mean(steps < 1.01 * steps.min()) > 0.75
        self.is_grid = self.distinct > 5 and is_even
        few_piles = self.distinct**2 <= count and not self.is_grid
        self._avoids_piles = self.distinct < count and not (few_piles or sample.is_text)
        self._least_eps = lengths[lengths > 0].min(initial=np.inf) / (2 if few_piles else 1)
        self._step = _RUNG / _dimension(near)

    def cores(self, k: int) -> Floats:
        return kth_distance(self._near, self._weights, k)

    def has_piles(self, size: float) -> bool:
        """Whether some point has at least that many copies, and several."""
        return bool(np.bincount(self._piles).max() >= max(size, 5))

    def cohesion(self, trial: Trial) -> float:
        """The share of the clustered points' nearest neighbours that are in the same cluster."""
        labels = trial.labels[trial.labels != NOISE]
        near = self._near.points[trial.labels != NOISE, : 1 + _COHESION_RANKS]
        counted = (np.arange(near.shape[1]) < np.bincount(labels)[labels, None]) & (near != NONE)
        return float(np.mean((trial.labels[near] == labels[:, None])[counted]))

    def trials(self, k: int) -> Iterator[Trial]:
        """Yield a trial for each eps that gives two or more clusters and at most 90% noise.

        One in which many clusters are only the copies of one point is left out.
        """
        count = len(self._shares)
        pairs = [0.0, 0.0]
        members: Ints = np.empty(0, int)
        sizes: Array = np.empty(0)
        unrest: Array = np.empty(0)
        for eps, groups in self._climb(k):
            every_size = np.bincount(groups, self._shares, count + 1)[:count]
            roots = np.flatnonzero(every_size)
            # Pairs of points that were in different clusters a rung lower, and now are not.
            heirs = np.searchsorted(roots, groups[members])
            merged = np.bincount(heirs, sizes, len(roots)) ** 2
            unrest = _FADING * (merged + np.bincount(heirs, unrest - sizes**2, len(roots)))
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
                    unrest=sizes @ np.log(0.02 + k**0.5 * unrest / sizes**2) / clustered,
                    crumbs=np.log(len(roots) * pairs[-1] / clustered**2),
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
        return bool(np.mean(in_first_pile == np.bincount(groups)[roots]) > _MOST_PILES)

    def _climb(self, k: int) -> Iterator[tuple[float, Ints]]:
        """Yield (eps, labels) for rising values of eps.

        A label is one core point of the cluster. Noise is labelled with the number of points.
        """
        cores, points = self.cores(k), np.arange(len(self._shares))
        width = k if self._weights is None else None
        near = Neighbours(self._near.points[:, :width], self._near.distances[:, :width])
        anchor, joins = _anchors(near, cores)
        lowest = max(np.quantile(joins, 0.1, method="lower"), self._least_eps)
        if np.isinf(lowest):
            return

        def rung(distances: Floats) -> Ints:
            # Rungs lie between round multiples of `lowest`, clear of distances that occur.
            height = np.log(np.maximum(distances / lowest, 1)) / self._step - 0.37
            return np.ceil(height).clip(0, _MOST_RUNGS).astype(np.uint8)

        core_rungs, join_rungs = rung(cores), rung(joins)
        source, target, lengths = self._links
        rungs = np.maximum(rung(lengths), np.maximum(core_rungs[source], core_rungs[target]))
        order = np.argsort(rungs, kind="stable")
        source, target = source[order], target[order]
        ends = np.searchsorted(rungs[order], np.arange(_MOST_RUNGS + 1, dtype=np.uint8))
        roots = points.copy()
        for height in range(_MOST_RUNGS):
            checkpoint()
            new = slice(ends[height], ends[height + 1])
            roots = united(roots, source[new], target[new])
            eps = float(lowest * np.exp((height + 0.37) * self._step))
            yield eps, np.where(join_rungs <= height, roots[anchor], len(points))


def _last_close_ranks(near: Neighbours) -> Ints:
    """For each list, the last rank before a leap in distance, if most lists have such a leap.

    The points then come in small groups, and a neighbour beyond the leap is rightly cut off.
    """
    distances, whole = near.distances[:, 2 : _CUT_RANKS[-1] + 1], np.full(len(near.points), 99)
    leaps = (distances[:, 1:] > _LEAP * distances[:, :-1]) & (distances[:, :-1] > 0)
    has_leap = (leaps & np.isfinite(distances[:, 1:])).any(axis=1)
    return np.where(has_leap, 2 + leaps.argmax(axis=1), whole) if has_leap.mean() > 0.5 else whole


def _anchors(near: Neighbours, cores: Floats) -> tuple[Ints, Floats]:
    """For each list, the neighbour that is first to be both core and in reach, and at what eps."""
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
    return float(np.clip(np.log(12 / 4) / growth, 2, 20)) if growth > 1e-6 else 2.0
