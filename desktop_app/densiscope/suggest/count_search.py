"""Finding the settings that give a number of clusters.

Each candidate is a real run on all the rows. DBSCAN's candidates come from the best trial with that
count, and from the landscape at several MinPts. Other algorithms give their own through
`for_count`, or else their eps or their first numeric parameter is varied.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from densiscope.api import (
    EPS,
    EXCLUDED,
    MIN_SAMPLES,
    NOISE,
    NONE,
    Algorithm,
    Array,
    Density,
    Floats,
    InputError,
    Ints,
    Parameter,
    PluginError,
    Value,
    stage,
)
from densiscope.engine import row_samples
from densiscope.engine.embedding import Embedding
from densiscope.engine.run import run_algorithm
from densiscope.engine.settings import Settings
from densiscope.host.phrases import counted
from densiscope.suggest.compactness import Judge
from densiscope.suggest.count_levels import levels_near
from densiscope.suggest.group_search import Finding, Search, counts_to_try
from densiscope.suggest.parameter_fitting import parameters_for
from densiscope.suggest.trials import Trial, best_of

Values = dict[str, Value]

_NEIGHBOURS = 10  # For cohesion: few enough to lie within a small cluster.
_MOST_RATED = 4000  # Enough points to tell a real cluster from a crumb.
_LEAST_BESIDE_LARGEST = 0.1  # With a smaller share of the clustered rows, the rest are crumbs.
_PLAIN = 0.8  # A result of this worth has even, clean clusters, and ends the search.
_GOOD_ENOUGH = 0.7  # On large data, where each run is slow, so does a result of this worth.
_MANY_ROWS = 50_000
_DISTANCE_STEPS = (1.06, 1.2, 1.5, 2.2, 4, 10)  # Multiples of a value to try, up and down.
_OTHER_STEPS = (1.4, 2, 4, 10, 40, 200)
_MOST_HALVINGS = 9
_MOST_WALKS = 3  # From the densities that suit DBSCAN, for an algorithm that differs from it.
_LARGE_MIN_SAMPLES = (16, 50, 200)  # On large data, where a low MinPts gives crumbs by chance.


class Attempt(NamedTuple):
    """The values of an algorithm's parameters, and their labels for the rated sample."""

    values: Values
    labels: Ints


def large_clusters(labels: Ints, least_size: int) -> Ints:
    """The labels of the clusters that have rows, and at least `least_size` of them."""
    sizes = np.bincount(labels - EXCLUDED)[-EXCLUDED:]
    return np.flatnonzero(sizes >= max(least_size, 1))


def require_count(settings: Settings, found: int) -> None:
    """Raise `InputError` if settings that left nothing to choose missed their `count`."""
    if settings.count and found != settings.count:
        raise InputError(
            f"The given parameters make {counted(found, 'cluster')}, but `count` is "
            f"{settings.count:,}. Clear `count`, or clear the parameters so that they can be "
            "chosen for you."
        )


def missed_count(settings: Settings, searches: Iterable["CountSearch"]) -> InputError:
    """The error for a count that no search reached. It names the nearest counts that they saw."""
    wanted, searches = settings.count or 0, list(searches)
    seen = {count for each in searches for count in each.counts_seen if count}
    below, above = [n for n in seen if n < wanted], [n for n in seen if n > wanted]
    nearest = [f"{pick(side):,}" for pick, side in ((max, below), (min, above)) if side]
    algorithm, given = searches[0].algorithm, searches[0].given
    with_given = f" with the given {' and '.join(given)}" if given else ""
    said = f"No settings of {algorithm.label or algorithm.name}{with_given} were found that give "
    said += counted(wanted, "cluster")
    if settings.least_size > 1:
        said += f" of {settings.least_size:,} rows or more"
    if searches[0].dataset.separation.groups is not None:
        said += " in all the groups together"
    if len(nearest) == 2:
        return InputError(f"{said}. The nearest counts are {nearest[0]} and {nearest[1]}.")
    if nearest:
        return InputError(f"{said}. The nearest count is {nearest[0]}.")
    return InputError(f"{said}. Every result was all noise.")


class CountSearch:
    """Looks for the values that give `settings.count` clusters, under one preparation.

    Every attempt is a real run on all the rows, so its count is exact. Given values are kept.
    """

    def __init__(
        self, search: Search, algorithm: Algorithm, settings: Settings, culprit: str
    ) -> None:
        self.search, self.dataset, self.algorithm = search, search.dataset, algorithm
        self.count, self.least_size, self.culprit = (
            settings.count or 0,
            settings.least_size,
            culprit,
        )
        self.declared = {each.name: each for each in algorithm.parameters}
        self.given = {n: value for n, value in settings.parameters.items() if n in self.declared}
        self.matches: list[Attempt] = []
        self._counts: dict[frozenset[tuple[str, Value]], int] = {}

    @property
    def counts_seen(self) -> set[int]:
        return set(self._counts.values())

    @cached_property
    def best(self) -> Attempt | None:
        """The best attempt that has the wanted count, or None."""
        stage(f"Looking for {counted(self.count, 'cluster')}")
        if self._has_plain_suggestion():
            return self.matches[0]
        is_large = len(self.dataset) > _MANY_ROWS or self.dataset.index.is_slow
        for values, varied in self._starts():
            self._walk(values, varied)
            if is_large and any(self.worth(each) > _GOOD_ENOUGH for each in self.matches):
                break
        if len(self.matches) < 2:
            return next(iter(self.matches), None)
        return max(self.matches, key=self.worth)

    def _has_plain_suggestion(self) -> bool:
        """Try the ordinary suggestion, if it found that many groups and needs no further search.

        Those groups may differ greatly in size, which `worth` would hold against them.
        """
        algorithm = self.algorithm
        if not (algorithm.has_radius and algorithm.needs_density()) or EPS.name in self.given:
            return False
        finding = self.search.dense
        if finding and np.count_nonzero(finding.trial.sizes) == self.count and finding.is_final:
            self._walk(parameters_for(finding, self.dataset, algorithm, self.given), "")
        return bool(self.matches)

    @property
    def is_plain(self) -> bool:
        """Whether the best clusters are so even and clean that no other preparation is needed."""
        return bool(self.best and self.worth(self.best) > _PLAIN)

    def worth(self, attempt: Attempt) -> float:
        """Coverage × √evenness × cohesion², from 0 to 1. It favours no shape of cluster.

        Coverage is the share of the rows that are not noise. Evenness is the geometric mean of the
        clusters' sizes over their arithmetic mean, which crumbs bring near 0. Cohesion is the share
        of a cluster's nearest neighbours that are in it, averaged over the clusters. Evenness
        is lowered further where one cluster has nearly all the rows.
        """
        labels, weights = attempt.labels, self._sample.weights

        def by_cluster(values: Floats | None) -> Array:
            return np.bincount(labels + 1, values, self.count + 1)[1:]

        shares = np.ones(len(labels)) if weights is None or not weights.any() else weights
        # A cluster that the sample missed counts as half a point.
        sizes = np.maximum(by_cluster(shares / shares.sum()), 0.5 / len(labels))
        evenness = np.exp(np.log(sizes).mean()) / sizes.mean()
        if self.count > 1:
            evenness *= min(1, (1 - sizes.max() / sizes.sum()) / _LEAST_BESIDE_LARGEST)
        is_cut = (labels[self._near] != labels[:, None]) & (self._near != NONE)
        cohesion = 1 - np.mean(by_cluster(is_cut.mean(axis=1)) / np.maximum(by_cluster(None), 1))
        return round(float(sizes.sum() * np.sqrt(evenness) * cohesion**2), 6)

    def score(self, attempt: Attempt) -> tuple[float, float]:
        """How good an attempt is, in a form that compares across preparations."""
        return self._judge.score(attempt.labels), self.worth(attempt)

    @cached_property
    def _sample(self) -> row_samples.Sample:
        return row_samples.take_sample(
            self.dataset, min(_MOST_RATED, row_samples.sample_size(self.dataset))
        )

    @cached_property
    def _near(self) -> Ints:
        index = self._sample.index
        width = int(np.clip(len(index) // (2 * self.count), 1, _NEIGHBOURS)) + 1
        return index.nearest(min(width, len(index))).points

    @cached_property
    def _judge(self) -> Judge:
        dataset = self.dataset
        source = dataset.source if isinstance(dataset, Embedding) else dataset
        return Judge(self._sample, dataset, source)

    def _starts(self) -> Iterator[tuple[Mapping[str, Value], str]]:
        """Yield values to try, each with the parameter to vary if they miss the count, or ""."""
        algorithm, dataset = self.algorithm, self.dataset
        if self.count == 1 and algorithm.deciding_parameter not in (None, *self.given):
            yield parameters_for(None, dataset, algorithm, self.given, has_groups=False), ""
            if self.matches:
                return
        if algorithm.for_count:
            weighting = {"weights": dataset.weights} if algorithm.weighted else {}
            yield from algorithm.for_count(dataset.index, self.count, **self.given, **weighting)
        elif algorithm.has_radius and algorithm.needs_density() and EPS.name not in self.given:
            yield from self._starts_by_density()
        else:
            start: Values = {}
            if algorithm.suggest and algorithm.deciding_parameter not in self.given:
                start = parameters_for(None, dataset, algorithm, self.given)
            free = (p for p in algorithm.main_parameters if p.name not in self.given)
            varied = next((each.name for each in free if each.type in (int, float)), "")
            yield start, varied
            if varied == MIN_SAMPLES.name:  # The count rises and falls, so a walk may step over it.
                weight = row_samples.mean_weight(dataset)
                for k in (1, 2, *counts_to_try(min(len(dataset), _MOST_RATED))):
                    yield start | {varied: max(1, round(k * weight))}, ""

    def _starts_by_density(self) -> Iterator[tuple[Mapping[str, Value], str]]:
        """Yield the algorithm's proposals for densities at which DBSCAN has the wanted count."""
        algorithm, dataset = self.algorithm, self.dataset
        starts: list[Values] = []
        if finding := self._best_trial():
            starts.append(parameters_for(finding, dataset, algorithm, self.given))
            yield starts[0], ""
        is_small = len(dataset) <= row_samples.sample_size(dataset)
        weight = row_samples.mean_weight(dataset)
        ks = counts_to_try(len(dataset)) if is_small else _LARGE_MIN_SAMPLES
        fixed = int(self.given.get(MIN_SAMPLES.name) or 0)
        ladder = [fixed] if fixed else [max(1, round(k * weight)) for k in ks]
        last_resorts = [] if fixed else [max(1, round(k * weight)) for k in (2, 1)]
        ranked: list[tuple[tuple[int, float], Values]] = []
        for min_samples in dict.fromkeys(ladder + last_resorts):
            if self.matches and min_samples not in ladder:
                break
            tree = dataset.index.density_tree(min_samples, dataset.weights)
            levels = levels_near(tree, self.count, self.least_size)
            other_side = (
                each
                for each in levels
                if (each.clusters > self.count) != (levels[0].clusters > self.count)
            )
            is_exact = levels and levels[0].clusters == self.count
            for level in levels[:2] if is_exact else [*levels[:1], *list(other_side)[:1]]:
                density = Density(level.eps, min_samples)
                proposed = algorithm.proposals(dataset.index, dataset.weights, self.given, density)
                ranked.append(((abs(level.clusters - self.count), -level.size), proposed[0]))
                yield proposed[0], ""
        starts += [values for _, values in sorted(ranked, key=lambda each: each[0])]
        if not algorithm.follows_landscape or (self.least_size > 1 and not self.matches):
            yield from ((values, EPS.name) for values in starts[:_MOST_WALKS])

    def _best_trial(self) -> Finding | None:
        """The suggestion's best trial among those that have the wanted count."""
        exploration = self.search.first_exploration
        if not exploration:
            return None
        least = max(1, self.least_size * exploration.sample.share)

        def merit(trial: Trial) -> float:
            return trial.merit if np.sum(trial.sizes >= least) == self.count else -np.inf

        best = best_of(exploration.trials, merit)
        return Finding(exploration, best, True) if best and merit(best) > -np.inf else None

    def _walk(self, start: Mapping[str, Value], varied: str) -> None:
        """Try some values, and then ever further multiples of one of them, until the count is met.

        Wherever two results lie on either side of the count, the range between them is halved.
        """
        start = {name: value for name, value in start.items() if name in self.declared} | self.given
        first = self._count_under(start)
        if first == self.count or varied not in self.declared or varied in self.given:
            return
        parameter = self.declared[varied]
        middle = float(start.get(varied) or parameter.default or 1)
        counts = {middle: first}

        def is_met(number: float) -> bool:
            number = _allowed(parameter, number)
            try:
                counts[number] = self._count_under(start | {varied: parameter.parse(number)})
            except PluginError:
                raise
            except InputError:  # The value does not go with the others.
                return False
            return counts[number] == self.count

        for step in _DISTANCE_STEPS if parameter.is_distance else _OTHER_STEPS:
            if is_met(middle * step) or is_met(middle / step):
                return
            for _ in range(_MOST_HALVINGS):
                sides = [
                    (low, high)
                    for low, high in pairwise(sorted(counts))
                    if (counts[low] < self.count) != (counts[high] < self.count)
                ]
                if not sides:
                    break
                between = _allowed(parameter, float(np.sqrt(np.prod(sides[-1]))))
                if between in counts:
                    return
                if is_met(between):
                    return
            else:
                return

    def _count_under(self, values: Values) -> int:
        """Run the algorithm, and return its number of clusters. A match is kept."""
        key = frozenset(values.items())
        if key not in self._counts:
            index, weights = self.dataset.index, self.dataset.weights
            result = run_algorithm(self.algorithm, index, values, weights, self.culprit)
            kept = large_clusters(result.labels, self.least_size)
            self._counts[key] = len(kept)
            if len(kept) == self.count:
                labels = result.labels[self._sample.points]
                labels = np.where(np.isin(labels, kept), np.searchsorted(kept, labels), NOISE)
                self.matches.append(Attempt(values, labels))
        return self._counts[key]

    def rounded_values(self) -> Values:
        """The best attempt's values, with distances as round as leaves its labels the same."""
        assert self.best
        values, labels = self.best
        distances = {
            name: value
            for name, value in values.items()
            if isinstance(value, float) and name not in self.given
        }
        for digits in (6,) if len(self.dataset) > _MANY_ROWS else (2, 3, 4, 6):
            rounded = values | {n: float(f"{value:.{digits}g}") for n, value in distances.items()}
            self._count_under(rounded)
            if any(m.values == rounded and np.array_equal(m.labels, labels) for m in self.matches):
                return rounded
        return values


def _allowed(parameter: Parameter, number: float) -> float:
    """The nearest value to a number that the parameter may have."""
    number = round(number) if parameter.type is int else float(f"{number:.6g}")
    lowest = parameter.minimum if parameter.minimum is not None else -np.inf
    highest = parameter.maximum if parameter.maximum is not None else np.inf
    return float(min(max(number, lowest), highest))
