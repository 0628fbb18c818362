"""Finding the groups in a dataset, or that it has none. docs/suggestion.md describes the method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from densiscope.analysis import sampling
from densiscope.analysis.agreement import adjusted_rand
from densiscope.analysis.density.chance import groupless_sets, lumpiness
from densiscope.analysis.density.compactness import Judge
from densiscope.analysis.density.fallback import step_in
from densiscope.analysis.density.trials import Survey, Traits, Trial, best_of
from densiscope.analysis.sparse_axes import sparse_components
from densiscope.api import NOISE, Floats, Ints, NormSpace, SparseRows, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.reducing import Embedding
from densiscope.index.choosing import build_index

_COUNTS = (3, 5, 8, 13, 21, 34, 55, sampling.LARGEST_K)
_MOST_CELLS = 450_000
_CONVINCING = 5.0
_BEYOND_CHANCE = 16.0  # Without groups, only the stripes of rounded values reach this merit.
_LEAD_OVER_CHANCE, _FAR_LEAD = 4.0, 15.0
_FEWEST_TO_TEST = 40
_MOST_TESTED = 1000
_SPARSE_AXES = 100
_FEWEST_IN_A_SAMPLE = 8  # Of a cluster's points. With fewer, others have gone unseen.
_FEWEST_TO_TRUST = 40  # With fewer, a sample's cluster may be several that it cannot tell apart.
_MOST_UNTRUSTED = 0.15
_DISTRICT, _PROBES, _MOST_UNLIKE = 1 / 16, 1000, 0.15
_LEAST_SPREAD = np.log(0.1)
_CLEAN = 0.97
_MORE_THAN_A_CRUMB = 12
_MOST_SHAPE_COLUMNS = 3
_MUCH_NOISE, _MOSTLY = 0.25, 0.6
_BACKGROUND_K = 13
_MERIT = attrgetter("merit")
_NEAR_MISS, _FEW, _MOST, _NEARLY_ALL = 1.5, 0.05, 0.55, 0.8
_ISLAND_K, _FEWEST_ON_AN_ISLAND, _MOST_VOIDS = 5, 10, 20
_ROUND = 0.25  # The least silhouette of clusters that are blobs.


def counts_to_try(points: int) -> list[int]:
    return [k for k in _COUNTS if k <= max(3, min(points / 5, _MOST_CELLS / points))]


class Exploration:
    """DBSCAN's trials on one sample of a dataset, with a ladder of eps for each MinPts."""

    def __init__(self, dataset: Dataset, sample: sampling.Sample, counts: list[int]) -> None:
        self.dataset, self.sample, self.counts = dataset, sample, counts
        self.survey = Survey(sample, counts[-1])
        self.ladders = [list(self.survey.trials(k)) for k in counts]

    @cached_property
    def judge(self) -> Judge:
        dataset = self.dataset
        return Judge(
            self.sample, dataset, dataset.source if isinstance(dataset, Embedding) else dataset
        )

    def best(self, worth: Callable[[Trial], float], *, hot: bool = False) -> Trial | None:
        """The best of the trials that cluster most points, or if `hot`, of the others."""
        ladders = [[t for t in each if (t.noise > _MOSTLY) == hot] for each in self.ladders]
        return best_of(ladders, worth)

    def without_background(self, trial: Trial) -> Trial:
        """A tighter trial, if this one's clusters take in part of an even background of noise."""
        cores = self.survey.cores(min(_BACKGROUND_K, self.counts[-1]))
        step = step_in(np.sort(cores[(cores > 0) & (cores < np.inf)]))
        if step is None or not _MUCH_NOISE < trial.noise < (sparse := np.mean(cores > step)) - 0.1:
            return trial
        ladders = [[t for t in each if abs(t.noise - sparse) < 0.03] for each in self.ladders]
        return best_of(ladders, _MERIT) or trial

    def compactness(self, trial: Trial) -> float:
        return self.judge.score(trial.labels)

    def stands_out(self, trial: Trial) -> bool:
        """Whether a trial has clearly more merit than the best on data that has no groups."""
        count, space = len(self.sample.index), self.dataset.space
        if trial.firmness <= _CONVINCING:
            return False
        if not isinstance(space, NormSpace) or count < _FEWEST_TO_TEST:
            return True
        in_row_order = self.sample.points[self.sample.index.points_by_row]
        points = _coordinates(self.dataset, in_row_order)
        is_smooth = all(
            len(np.unique(column)) > count / 4 for column in points.T[:_MOST_SHAPE_COLUMNS]
        )
        if trial.merit > _BEYOND_CHANCE and is_smooth:
            return True
        stage("Comparing with data that has no groups")
        counts = self.counts if count <= _MOST_TESTED / 2 else sorted({self.counts[0], trial.k})
        by_chance = -np.inf
        for drawn in groupless_sets(points, int(np.clip(4000 // count, 2, 8))):
            survey = Survey(self._sample_at(NormSpace(drawn, space.p), in_row_order), counts[-1])
            if self.survey.distinct**2 <= count and survey.distinct >= 2 * self.survey.distinct:
                return True  # A few piles, and not the cells of a grid.
            trials = (each for k in counts for each in survey.trials(k))
            merits = (each.merit for each in trials if each.noise <= max(trial.noise, _MOSTLY))
            by_chance = max(by_chance, *merits, -np.inf)
            if trial.merit < by_chance + _LEAD_OVER_CHANCE:
                return False
        # Low merit may come of one large cluster beside small ones, or of crumbs beside it.
        is_clear = (
            trial.k > 5 and _FAR_LEAD < trial.merit - by_chance < np.inf
        ) or self.survey.cohesion(trial) > _CLEAN
        second_largest = np.sort(trial.sizes)[-2]
        return trial.merit > 0 or bool(is_clear and second_largest >= _MORE_THAN_A_CRUMB)

    def _sample_at(self, space: NormSpace, points: Ints) -> sampling.Sample:
        """The sample's rows at other places, with their own groups and times, and no weights."""
        sample, dataset = self.sample, self.dataset
        index = build_index(space, separation=dataset.separation.take(dataset.index.rows[points]))
        order = sample.index.points_by_row[index.rows]
        groups = None if sample.groups is None else sample.groups[order]
        return sampling.Sample(index, None, index.rows, 1, groups=groups)

    def islands(self) -> Trial | None:
        """Groups that a wide void parts, however small some are beside the rest."""
        sample, count = self.sample, len(self.sample.index)
        is_plain = sample.weights is None and not self.dataset.separation.limits()
        if not is_plain or self.survey.is_grid or self.counts[0] > _ISLAND_K:
            return None
        cores, _, line, gaps = sample.index.density_tree(_ISLAND_K)
        void = 2.5 if self.dataset.points.values[0].size <= _MOST_SHAPE_COLUMNS else 1.6
        for eps in np.sort(gaps[np.isfinite(gaps) & (gaps > 0)])[::-1][:_MOST_VOIDS] / void:
            parts, wider = (np.cumsum(gaps > each) for each in (eps, eps * void * 0.999))
            is_inside = (np.bincount(parts)[parts] >= _FEWEST_ON_AN_ISLAND) & (cores[line] <= eps)
            if is_inside.mean() > 0.9 and 1 < len(set(wider[is_inside])) == len(
                set(parts[is_inside])
            ):
                labels = np.empty(count, np.int32)
                labels[line] = np.where(is_inside, parts, NOISE)
                spread = np.log(is_inside.mean() - np.bincount(parts[is_inside]).max() / count)
                return Trial(float(eps), _ISLAND_K, labels, Traits(spread, 0, 1, 0, 0))
        return None


@dataclass(frozen=True, eq=False)
class Finding:
    """A trial that shows groups. With `is_dense`, dips in density part them."""

    exploration: Exploration
    trial: Trial
    is_dense: bool

    @property
    def score(self) -> float:
        """How good the groups are, in a form that compares across preparations."""
        return self.exploration.compactness(self.trial)

    @property
    def is_clean(self) -> bool:
        """Whether the clusters lie apart, and any noise lies well away from them."""
        survey, trial = self.exploration.survey, self.trial
        near_misses = (trial.labels == NOISE) & (survey.cores(trial.k) < _NEAR_MISS * trial.eps)
        return self.is_dense and survey.cohesion(trial) > _CLEAN and near_misses.mean() < _FEW

    @property
    def has_shapes(self) -> bool:
        """Whether the clusters are clean but not round, so that compactness would misjudge them."""
        is_even = self.trial.traits.spread > _LEAST_SPREAD
        return (
            is_even
            and self.is_clean
            and self.exploration.judge.silhouette(self.trial.labels) < _ROUND
        )

    @property
    def is_final(self) -> bool:
        """Whether the groups are so plain that no other preparation need be tried.

        A clean split that leaves most rows in one round cluster may be only the first of several.
        """
        sizes = self.trial.sizes
        if sizes.max() > _NEARLY_ALL * sizes.sum():
            return self.is_clean and not self.has_lumpy_main
        return self.is_clean and (sizes.max() < _MOST * sizes.sum() or self.has_shapes)

    @cached_property
    def has_lumpy_main(self) -> bool:
        """Whether the largest cluster has groups within it."""
        dataset, sample, labels = (
            self.exploration.dataset,
            self.exploration.sample,
            self.trial.labels,
        )
        points = sampling.seeded_points(sample.index, _MOST_TESTED)
        points = points[labels[points] == np.bincount(labels[labels != NOISE]).argmax()]
        can_be_tested = isinstance(dataset.space, NormSpace) and len(points) >= _FEWEST_TO_TEST
        return can_be_tested and lumpiness(_coordinates(dataset, sample.points[points])) > 0


class Search:
    """Looks for groups in one dataset. A `min_samples` that is not 0 is kept."""

    def __init__(self, dataset: Dataset, min_samples: int = 0) -> None:
        self.dataset, self.min_samples = dataset, min_samples
        self.explorations: list[Exploration] = []

    @cached_property
    def dense(self) -> Finding | None:
        """The groups that density shows, in the first sample that has any."""
        for exploration in self._explore():
            sample = exploration.sample
            both = filter(None, (exploration.best(_MERIT, hot=hot) for hot in (False, True)))
            for best in sorted(both, key=_MERIT, reverse=True):
                is_thinned = sample.share < 1 and best.typical_size < _FEWEST_IN_A_SAMPLE
                # Short texts are all near each other, and form one false cluster.
                if sample.is_text and (best.traits.spread < _LEAST_SPREAD or best.noise > _MOSTLY):
                    continue
                if not is_thinned and (closer := self._in_a_district(sample, best)):
                    return closer
                if not is_thinned and exploration.stands_out(best):
                    return Finding(exploration, exploration.without_background(best), True)
        for exploration in self.explorations[:1] if self.can_be_tested else ():
            if (trial := exploration.islands()) and not (
                found := Finding(exploration, trial, True)
            ).has_lumpy_main:
                return found
        return None

    def _in_a_district(self, sample: sampling.Sample, coarse: Trial) -> Finding | None:
        """Better groups in a denser sample, if many coarse clusters have only a few points."""
        dataset, sizes = self.dataset, coarse.sizes
        is_thin = sizes[sizes < _FEWEST_TO_TRUST].sum() > _MOST_UNTRUSTED * sizes.sum()
        is_plain = isinstance(dataset.space, NormSpace) and not dataset.separation.limits()
        can_be_closer = sample.share < _DISTRICT and is_plain and sampling.is_quick(dataset)
        if not (is_thin and can_be_closer and coarse.merit > 0):
            return None
        closer = self._exploration_of(sampling.take_district(dataset, sample, _DISTRICT))
        if not (closer and (best := closer.best(_MERIT)) and best.merit > coarse.merit):
            return None
        best = closer.without_background(best)
        is_sound = self._is_typical(closer.sample, sample, best) and closer.stands_out(best)
        return Finding(closer, best, True) if is_sound else None

    def _is_typical(self, part: sampling.Sample, whole: sampling.Sample, trial: Trial) -> bool:
        """Whether a trial on a part would make about as many points core everywhere."""
        dataset = self.dataset
        needed = trial.k * sampling.mean_weight(dataset) / part.share

        def core_share(sample: sampling.Sample) -> float:
            probes = sample.points[sampling.seeded_points(sample.index, _PROBES)]
            cores = dataset.index.core_distances(needed, dataset.weights, probes)
            return float(np.mean(cores <= trial.eps))

        return abs(core_share(part) - core_share(whole)) < _MOST_UNLIKE

    @cached_property
    def hotspots(self) -> Finding | None:
        """The best trial that is mostly noise, whether or not it is there by chance."""
        exploration = next(self._explore(), None)
        best = exploration and exploration.best(_MERIT, hot=True)
        return Finding(exploration, best, False) if exploration and best else None

    def other_than(self, finding: Finding, likeness: float) -> Finding | None:
        """The best trial that is unlike a finding's, such as one that is coarser or finer."""
        exploration, taken = finding.exploration, finding.trial.labels
        worth = _MERIT if finding.is_dense else exploration.compactness
        trials = (
            each for ladder in exploration.ladders for each in ladder if each.noise <= _MOSTLY
        )
        ranked = sorted(trials, key=worth, reverse=True)
        other = next((t for t in ranked if adjusted_rand(t.labels, taken) < likeness), None)
        return other and Finding(exploration, other, finding.is_dense)

    @cached_property
    def compact(self) -> Finding | None:
        """The most compact groups, whether or not they are there by chance."""
        exploration = next(self._explore(), None)
        best = exploration and exploration.best(exploration.compactness)
        return Finding(exploration, best, False) if exploration and best else None

    @cached_property
    def is_lumpy(self) -> bool:
        if not self.can_be_tested:
            return False
        stage("Comparing with data that has no groups")
        points = sampling.seeded_points(self.dataset.index, _MOST_TESTED)
        return lumpiness(_coordinates(self.dataset, points)) > 0

    @property
    def distinct(self) -> int:
        """How many different points the sample has."""
        return next((each.survey.distinct for each in self._explore()), 0)

    @property
    def can_be_tested(self) -> bool:
        is_enough = len(self.dataset) >= _FEWEST_TO_TEST and any(self._explore())
        return isinstance(self.dataset.space, NormSpace) and is_enough

    @property
    def has_groups(self) -> bool:
        """Whether there may be groups. That is so wherever it cannot be tested."""
        return not self.can_be_tested or bool(self.dense) or self.is_lumpy

    def best(self, source: "Search | None" = None) -> Finding | None:
        """The groups to suggest. `source` is the search of the data behind an embedding."""
        if not isinstance(self.dataset, Embedding):
            return self.dense or (self.compact if self.is_lumpy else None)
        # An embedding shows islands in any data, so its source must have groups.
        source = source or Search(self.dataset.source)
        if not source.has_groups:
            return None
        return (source.dense and source.dense.has_shapes and self.dense) or self.compact

    @cached_property
    def _has_small_groups(self) -> bool:
        return sampling.has_small_groups(self.dataset)

    def _explore(self) -> Iterator[Exploration]:
        """A random sample and a region, which keeps small clusters whole: the likelier first."""
        dataset, most = self.dataset, sampling.sample_size(self.dataset)
        if self.min_samples:
            most = min(most, sampling.thinned_size(dataset, self.min_samples))
        for number in range(1 + (most < len(dataset))):
            if number == len(self.explorations):
                stage("Suggesting settings")
                is_region = most < len(dataset) and bool(number) != self._has_small_groups
                sample = (
                    sampling.take_regions(dataset, most, 1)
                    if is_region
                    else sampling.take_sample(dataset, most)
                )
                if not (exploration := self._exploration_of(sample)):
                    return
                self.explorations.append(exploration)
            yield self.explorations[number]

    def _exploration_of(self, sample: sampling.Sample) -> Exploration | None:
        """None if the MinPts that is kept is too high for the sample."""
        k = self.min_samples / sampling.mean_weight(self.dataset)
        counts = [max(1, round(max(k * sample.share, min(k, 8))))] if k else None
        counts = counts or counts_to_try(len(sample.index))
        if isinstance(self.dataset, Embedding):  # Its islands need fewer trials.
            counts = counts[1::2] or counts
        if counts[-1] > sampling.LARGEST_K or counts[-1] >= len(sample.index):
            return None
        return Exploration(self.dataset, sample, counts)


def _coordinates(dataset: Dataset, points: Ints) -> Floats:
    """Some points of a dataset that has a norm. Places are in a plane, and not on the globe."""
    rows = dataset.index.rows[points]
    if isinstance(dataset.space.points, SparseRows):
        return sparse_components(dataset.space.points[rows], min(_SPARSE_AXES, len(rows) - 1))[0]
    if not dataset.metric.is_geographic:
        return np.asarray(dataset.space.points[rows], np.float64).reshape(len(rows), -1)
    north, east = np.radians(dataset.points.values[rows]).T
    east = np.angle(np.exp(1j * east) * np.exp(-1j * east).sum())
    return np.column_stack([north, east * np.cos(north).mean()])
