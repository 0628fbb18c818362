"""Finding the groups in a dataset, or that it has none. docs/suggestion.md gives the outline.

One neighbour search of a sample gives DBSCAN's result at several hundred settings, the *trials*.
Each has a *merit*, the weighted sum of its traits. The best trial is then compared with the best
on random data. Where it takes in part of an even background, a tighter trial replaces it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from densiscope.api import NOISE, Floats, Ints, NormSpace, SparseRows, stage
from densiscope.engine import row_samples
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.dataset import Dataset
from densiscope.engine.embedding import Embedding
from densiscope.engine.sparse_axes import sparse_components
from densiscope.index.choosing import build_index
from densiscope.suggest.chance_test import groupless_sets, lumpiness, two_sides
from densiscope.suggest.compactness import Judge
from densiscope.suggest.fallback import step_in
from densiscope.suggest.steps_of_counts import Steps
from densiscope.suggest.trials import Survey, Traits, Trial, best_of

# The values of MinPts. Each is 1.6 times the last, since results change slowly with it.
_COUNTS = (3, 5, 8, 13, 21, 34, 55, row_samples.LARGEST_K)
_LEAST_CLUSTERS_OF_K = 5  # A MinPts is tried only if the rows could fill this many clusters.
_MOST_NEIGHBOURS = 450_000  # In all the lists together, which keeps a search to a second or less.
_MOSTLY_NOISE = 0.6  # A trial with more noise shows hotspots, rather than a split of the rows.
_MERIT = attrgetter("merit")

# The test against chance.
_FEWEST_TO_TEST = 40  # Fewer rows cannot show the shape of their columns.
_MOST_TESTED = 1000  # More rows would add time, and find groups too faint to matter.
_SPARSE_AXES = 100  # Sparse rows are tested on this many principal axes.
_DRAWN_ROWS, _DRAWN_SETS = 4000, (2, 8)  # Small sets vary more, and are quick, so more are drawn.
_FEW_ROWS = 100  # The merit of fewer varies so much that twice as many sets are drawn.
_LEAST_FIRMNESS = 5.0  # Trials on noise seldom have more. It is the only test of some metrics.
_BEYOND_CHANCE = 16.0  # Without groups, only the stripes of rounded values reach this merit.
_LEAST_DISTINCT_SHARE = 0.25  # A column with fewer distinct values may make such stripes.
_LEAD_OVER_CHANCE = 4.0  # About how much the best merit varies between sets with no groups.
_LEAST_MERIT = 0.0  # Below it are specks in the tail of one cluster, which random sets may lack.

# Samples, and text.
_FEWEST_IN_A_SAMPLE = 8  # Of a cluster's points. With fewer, other clusters have gone unseen.
_FEWEST_TO_TRUST = 40  # With fewer, a sample's cluster may be several that it cannot tell apart.
_MOST_UNTRUSTED = 0.15  # A larger share of points in such clusters is worth a second search.
_DISTRICT_SHARE = 1 / 16  # In a plane, this brings the sampled points four times as close.
_LEAST_SPREAD = np.log(0.1)  # With less outside its largest cluster, text has only that one.

# An even background of noise.
_BACKGROUND_K = 13  # Enough neighbours for the density of a background to look even.
_LEAST_NOISE = 0.05  # A trial with less has a sparse cluster rather than a background.
_LEAST_ABSORBED = 0.1  # A smaller share of background in the clusters is their own fringe.
_NOISE_TOLERANCE = 0.03  # About the change in the share of noise from one trial to the next.

# Islands: groups that a wide void parts.
_ISLAND_K, _FEWEST_ON_AN_ISLAND = 5, 10  # A few outliers lie together by chance, but not ten.
_LEAST_ON_ISLANDS = 0.9  # With more rows between the islands, there is no void.
_MOST_VOIDS = 20  # The widest gaps that are examined. Most of them only cut off an outlier.
_VOID, _VOID_IN_MANY_COLUMNS = 2.5, 1.6  # In multiples of eps. Distances vary less in many columns.
_FEW_COLUMNS = 3  # Up to this many, points fill their space as in a picture.
_LEAST_LIKE_SIDES = 0.5  # An adjusted Rand index. A trial with less shows something else.

# Stripes: clusters that are only the steps of a count.
_STEP_PROBES = 400  # Enough to tell the share of the rows that a step cuts off.
_STEP_K = 8  # The distance to this neighbour says what is near a row.

# When a finding needs no further search.
_CLEAN = 0.97  # The cohesion of clusters that touch only at a few points.
_NEAR_MISS = 1.5  # Noise that would be core at this many times eps is the fringe of a cluster.
_MOST_NEAR_MISSES = 0.05  # With a larger share of such rows, only the clusters' cores were found.
_MOST, _NEARLY_ALL = 0.55, 0.8  # Shares of the largest cluster: see `Finding.is_final`.
_ROUND = 0.25  # The least silhouette of clusters that are blobs.


def counts_to_try(points: int) -> list[int]:
    """The values of MinPts to try on a sample of this size."""
    most = min(points / _LEAST_CLUSTERS_OF_K, _MOST_NEIGHBOURS / points)
    return [k for k in _COUNTS if k <= max(_COUNTS[0], most)]


class Exploration:
    """DBSCAN's trials on one sample of a dataset, at many values of eps for each MinPts."""

    def __init__(self, dataset: Dataset, sample: row_samples.Sample, counts: list[int]) -> None:
        self.dataset, self.sample, self.counts = dataset, sample, counts
        self.survey = Survey(sample, counts[-1])
        trials = (trial for k in counts for trial in self.survey.trials(k))
        self.trials = [trial for trial in trials if not self.is_stripes(trial)]

    @cached_property
    def tested(self) -> Ints:
        """The sample's points on which the slower tests are made."""
        return row_samples.seeded_points(self.sample.index, _MOST_TESTED)

    @cached_property
    def _steps(self) -> Steps | None:
        """The steps in the columns, or for an embedding in those that it came from."""
        dataset = self.dataset
        source = dataset.source if isinstance(dataset, Embedding) else dataset
        is_dense = isinstance(source.space, NormSpace) and isinstance(
            source.space.points, np.ndarray
        )
        is_plain = not (source.metric.columns or source.separation.limits())
        if not (is_dense and is_plain) or len(self.tested) < _FEWEST_TO_TEST:
            return None
        assert isinstance(source.space, NormSpace)
        points = source.points_of(dataset.rows_of(self.sample.points))
        probes = self.tested[:: 1 + len(self.tested) // _STEP_PROBES]

        def reaches() -> Floats:
            if source is dataset:
                return self.survey.cores(_STEP_K)[probes]
            return source.index.core_distances(_STEP_K, None, points[probes])

        return Steps(_coordinates(source, points), probes, reaches, source.space.p)

    def is_stripes(self, trial: Trial) -> bool:
        """Whether a trial's clusters are only the steps of a count, such as 1, 2 and 3 orders."""
        return self._steps is not None and self._steps.make(trial.labels)

    @cached_property
    def judge(self) -> Judge:
        dataset = self.dataset
        return Judge(
            self.sample, dataset, dataset.source if isinstance(dataset, Embedding) else dataset
        )

    def best(self, worth: Callable[[Trial], float]) -> Trial | None:
        """The best of the trials that cluster most points."""
        trials = [each for each in self.trials if each.noise <= _MOSTLY_NOISE]
        return best_of(trials, worth)

    def without_background(self, trial: Trial) -> Trial:
        """A tighter trial, if this one's clusters take in part of an even background of noise."""
        cores = self.survey.cores(min(_BACKGROUND_K, self.counts[-1]))
        step = step_in(np.sort(cores[(cores > 0) & (cores < np.inf)]))
        if step is None:
            return trial
        background = np.mean(cores > step)
        if not _LEAST_NOISE < trial.noise < background - _LEAST_ABSORBED:
            return trial
        tighter = [t for t in self.trials if abs(t.noise - background) < _NOISE_TOLERANCE]
        return best_of(tighter, _MERIT) or trial

    def compactness(self, trial: Trial) -> float:
        return self.judge.score(trial.labels)

    def stands_out(self, trial: Trial) -> bool:
        """Whether a trial has clearly more merit than the best on data that has no groups."""
        count, space = len(self.sample.index), self.dataset.space
        if trial.firmness <= _LEAST_FIRMNESS:
            return False
        if not isinstance(space, NormSpace) or count < _FEWEST_TO_TEST:
            return True
        if trial.merit <= _LEAST_MERIT:
            return False
        in_order = row_samples.seeded_points(self.sample.index, count)
        points = _coordinates(self.dataset, self.sample.points[in_order])
        if trial.merit > _BEYOND_CHANCE and not _may_have_stripes(points):
            return True
        stage("Checking that the groups are not due to chance")
        # To save time, a large sample is compared at two values of MinPts only.
        counts = self.counts if count <= _MOST_TESTED / 2 else sorted({self.counts[0], trial.k})
        sets = int(np.clip(_DRAWN_ROWS // count, *_DRAWN_SETS))
        for drawn in groupless_sets(points, 2 * sets if count < _FEW_ROWS else sets):
            survey = Survey(self._sample_at(NormSpace(drawn, space.p), in_order), counts[-1])
            by_chance = (each.merit for k in counts for each in survey.trials(k))
            if any(trial.merit < merit + _LEAD_OVER_CHANCE for merit in by_chance):
                return False
        return True

    def _sample_at(self, space: NormSpace, points: Ints) -> row_samples.Sample:
        """A sample of drawn points, with the groups and times of this sample's `points`."""
        sample, dataset = self.sample, self.dataset
        rows = dataset.index.rows[sample.points[points]]
        index = build_index(space, separation=dataset.separation.take(rows))
        groups = None if sample.groups is None else sample.groups[points[index.rows]]
        return row_samples.Sample(index, None, index.rows, 1, groups=groups)

    def islands(self) -> Trial | None:
        """Groups that a wide void parts, however small some are beside the rest."""
        sample, count = self.sample, len(self.sample.index)
        is_plain = sample.weights is None and not self.dataset.separation.limits()
        if not is_plain or self.survey.is_grid or self.counts[0] > _ISLAND_K:
            return None
        cores, _, line, gaps = sample.index.density_tree(_ISLAND_K)
        is_wide = self.dataset.points.values[0].size > _FEW_COLUMNS
        void = _VOID_IN_MANY_COLUMNS if is_wide else _VOID
        for eps in np.sort(gaps[np.isfinite(gaps) & (gaps > 0)])[::-1][:_MOST_VOIDS] / void:
            parts, wider = (np.cumsum(gaps > each) for each in (eps, eps * void * 0.999))
            is_inside = (np.bincount(parts)[parts] >= _FEWEST_ON_AN_ISLAND) & (cores[line] <= eps)
            stay_apart = 1 < len(set(wider[is_inside])) == len(set(parts[is_inside]))
            if stay_apart and is_inside.mean() > _LEAST_ON_ISLANDS:
                labels = np.empty(count, np.int32)
                labels[line] = np.where(is_inside, parts, NOISE)
                spread = np.log(is_inside.mean() - np.bincount(parts[is_inside]).max() / count)
                trial = Trial(float(eps), _ISLAND_K, labels, Traits(spread, 0, 1, 0, 0))
                return None if self.is_stripes(trial) else trial
        return None

    def two_sides(self) -> Trial | None:
        """The trial that best gives two groups that lie far apart along a line, or None."""
        if self.dataset.separation.limits() or not self.trials:
            return None
        side = two_sides(_coordinates(self.dataset, self.sample.points[self.tested]))
        if side is None:
            return None

        def likeness(trial: Trial) -> float:
            return round(adjusted_rand(side.astype(np.int32), trial.labels[self.tested]), 6)

        best = best_of(self.trials, likeness)
        return best if best and likeness(best) > _LEAST_LIKE_SIDES else None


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
        return survey.cohesion(trial) > _CLEAN and near_misses.mean() < _MOST_NEAR_MISSES

    @property
    def has_shapes(self) -> bool:
        """Whether the clusters are clean but not round, so that compactness would misjudge them."""
        return self.is_clean and self.exploration.judge.silhouette(self.trial.labels) < _ROUND

    @property
    def is_final(self) -> bool:
        """Whether the groups are so plain that no other preparation need be tried.

        A clean split that leaves most rows in one round cluster may be only the first of several.
        If it leaves nearly all there, that cluster is tested for groups of its own.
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
        points = self.exploration.tested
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
            sample, best = exploration.sample, best_of(exploration.trials, _MERIT)
            if (
                not best
                or _is_thinned_away(sample, best)
                or _is_false_cluster_of_text(sample, best)
            ):
                continue
            if closer := self._in_a_district(sample, best):
                return closer
            if exploration.stands_out(best):
                return Finding(exploration, exploration.without_background(best), True)
        return self._islands() if self.can_be_tested else None

    def _islands(self) -> Finding | None:
        """Groups that empty space parts, unless the test with k-means is to look for more."""
        exploration = self.explorations[0]
        if trial := exploration.islands():
            islands = Finding(exploration, trial, True)
            return None if islands.has_lumpy_main and self.is_lumpy else islands
        trial = None if self.is_lumpy else exploration.two_sides()
        return Finding(exploration, trial, True) if trial else None

    def _in_a_district(self, sample: row_samples.Sample, coarse: Trial) -> Finding | None:
        """Better groups in a denser sample, if many of the coarse clusters have only a few points.

        That sample is drawn from a *district*: the part of the data around one random row.
        """
        dataset, sizes = self.dataset, coarse.sizes
        is_thin = sizes[sizes < _FEWEST_TO_TRUST].sum() > _MOST_UNTRUSTED * sizes.sum()
        is_plain = isinstance(dataset.space, NormSpace) and not dataset.separation.limits()
        can_be_closer = (
            sample.share < _DISTRICT_SHARE and is_plain and row_samples.is_quick(dataset)
        )
        if not (is_thin and can_be_closer and coarse.merit > _LEAST_MERIT):
            return None
        closer = self._exploration_of(row_samples.take_district(dataset, sample, _DISTRICT_SHARE))
        if not (closer and (best := closer.best(_MERIT)) and best.merit > coarse.merit):
            return None
        best = closer.without_background(best)
        return Finding(closer, best, True) if closer.stands_out(best) else None

    def other_than(self, finding: Finding, likeness: float) -> Finding | None:
        """The best trial that is unlike a finding's, such as one that is coarser or finer."""
        exploration, taken = finding.exploration, finding.trial.labels
        worth = _MERIT if finding.is_dense else exploration.compactness
        trials = (each for each in exploration.trials if each.noise <= _MOSTLY_NOISE)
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
        """Whether k-means explains clearly more of the variance than in data with no groups."""
        if not self.can_be_tested:
            return False
        stage("Checking that the groups are not due to chance")
        points = row_samples.seeded_points(self.dataset.index, _MOST_TESTED)
        return lumpiness(_coordinates(self.dataset, points)) > 0

    @property
    def first_exploration(self) -> Exploration | None:
        return next(self._explore(), None)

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
            if self.dense or not self.is_lumpy:
                return self.dense
            return self._clean_but_unproven() or self.compact
        # An embedding shows islands in any data, so its source must have groups.
        source = source or Search(self.dataset.source)
        return self.compact if source.has_groups else None

    def _clean_but_unproven(self) -> Finding | None:
        """The trial of most merit if its clusters lie apart, though chance might give as much.

        It is for data that another test has shown to have groups. Few rows of two curved groups
        are such data, and compactness would cut across them.
        """
        exploration = self.explorations[0]
        best = exploration.best(_MERIT)
        if not best or best.merit <= _LEAST_MERIT:
            return None
        finding = Finding(exploration, best, False)
        return finding if finding.is_clean else None

    @cached_property
    def _has_small_groups(self) -> bool:
        return row_samples.has_small_groups(self.dataset)

    def _explore(self) -> Iterator[Exploration]:
        """Yield the trials on a random sample and on one region, the more promising first.

        A region keeps small clusters whole. Data that is searched whole has one exploration.
        """
        dataset, most = self.dataset, row_samples.sample_size(self.dataset)
        if self.min_samples:
            most = min(most, row_samples.thinned_size(dataset, self.min_samples))
        for number in range(1 + (most < len(dataset))):
            if number == len(self.explorations):
                stage("Suggesting settings")
                is_region = most < len(dataset) and bool(number) != self._has_small_groups
                sample = (
                    row_samples.take_regions(dataset, most, 1)
                    if is_region
                    else row_samples.take_sample(dataset, most)
                )
                if not (exploration := self._exploration_of(sample)):
                    return
                self.explorations.append(exploration)
            yield self.explorations[number]

    def _exploration_of(self, sample: row_samples.Sample) -> Exploration | None:
        """The trials on a sample, or None if the user's MinPts is too high for it."""
        k = self.min_samples / row_samples.mean_weight(self.dataset)
        counts = [max(1, round(max(k * sample.share, min(k, _FEWEST_IN_A_SAMPLE))))] if k else None
        counts = counts or counts_to_try(len(sample.index))
        if isinstance(self.dataset, Embedding):  # Its groups lie apart, so fewer trials do.
            counts = counts[1::2] or counts
        if counts[-1] > row_samples.LARGEST_K or counts[-1] >= len(sample.index):
            return None
        return Exploration(self.dataset, sample, counts)


def _may_have_stripes(points: Floats) -> bool:
    """Whether one of the first columns is rounded to so few values that each may be a cluster."""
    most = _LEAST_DISTINCT_SHARE * len(points)
    return any(len(np.unique(column)) <= most for column in points.T[:_FEW_COLUMNS])


def _is_thinned_away(sample: row_samples.Sample, trial: Trial) -> bool:
    """Whether a trial's clusters are so small that the sample must have missed others."""
    return sample.share < 1 and trial.typical_size < _FEWEST_IN_A_SAMPLE


def _is_false_cluster_of_text(sample: row_samples.Sample, trial: Trial) -> bool:
    """Whether a trial mostly shows that short texts are all near each other."""
    return sample.is_text and (trial.traits.spread < _LEAST_SPREAD or trial.noise > _MOSTLY_NOISE)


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
