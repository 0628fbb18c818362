"""From the groups that were found in a sample to an algorithm's settings for all the data."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from densiscope.api import NOISE, Algorithm, Density, Ints, NormSpace, Result, Value
from densiscope.engine import row_samples
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import run_algorithm
from densiscope.suggest.fallback import knee, near_copies
from densiscope.suggest.group_search import Finding

Values: TypeAlias = dict[str, Any]

_MOST_MIN_SAMPLES = 50  # Where a sample stands for more. The eps aids slow down as it grows.
_LEAST_EPS = 1e-140  # Its square is still a normal float.
_MOST_WIDENINGS = 14  # Together they raise eps about 6,000 times.
_MOST_ROWS_TO_WAIT_FOR = 2_000_000  # With more, the runs that check an eps take seconds.
_SMALLER_STEPS, _SHRINKING = 7, 0.9  # Together they halve eps.
_SAME, _ALIKE = 0.995, 0.95  # Adjusted Rand indices at which a search may stop.
_DIGITS = 6  # Rounding an eps to so many moves next to no point, and so needs no check.
_MOST_CORE_SHARE = 0.98  # The highest k-distances are those of outliers, and compare badly.
_ROWS_FOR_EACH_K, _K_WITHOUT_GROUPS = 30, (5, 40)  # A high MinPts keeps specks from forming.


def parameters_for(
    finding: Finding | None,
    dataset: Dataset,
    algorithm: Algorithm,
    given: Mapping[str, Value],
    *,
    has_groups: bool = True,
    unchecked: bool = False,
) -> dict[str, Value]:
    """Choose among the algorithm's proposals, and return the values of its parameters.

    They give the finding's groups. With no finding they give one cluster, or for text the groups of
    like spellings. `has_groups` is false if a test showed that there are none. Values in `given`
    are kept. `unchecked` takes the first eps that suits the sample, where `is_slow_to_check` says
    that smaller ones would be tried on all the rows.
    """
    if not algorithm.needs_density(has_groups=has_groups):
        index, weights = dataset.index, dataset.weights
        return algorithm.proposals(index, weights, given, None, has_groups=has_groups)[0]
    tuning = _Tuning(dataset, algorithm, given)
    found = tuning.matching(finding, unchecked) if finding else tuning.without_groups()
    found = tuning.with_round_distances(tuning.within_alike(found) | dict(given))
    return {each.name: found[each.name] for each in algorithm.parameters if each.name in found}


def is_slow_to_check(finding: Finding, algorithm: Algorithm) -> bool:
    """Whether trying a finding's eps, and smaller ones, may take seconds."""
    dataset, district = finding.exploration.dataset, finding.exploration.sample.district
    if not (row_samples.is_quick(dataset) and algorithm.needs_density()):
        return False
    tuning = _Tuning(dataset, algorithm, {})
    rows = len(district.neighbours if district else dataset)
    return rows > _MOST_ROWS_TO_WAIT_FOR and len(tuning.proposals(*finding.trial[:2])) == 1


def passes_check(finding: Finding, unchecked: Result) -> bool:
    """Whether the result of the unchecked eps, in row order, shows that no other would be tried."""
    dataset, sample = finding.exploration.dataset, finding.exploration.sample
    labels = unchecked.labels[dataset.rows_of(sample.points)]
    return not sample.district and _likeness(finding, labels) >= _ALIKE


class _Tuning:
    """Finds values for an algorithm whose proposals start from an eps and a MinPts."""

    def __init__(self, dataset: Dataset, algorithm: Algorithm, given: Mapping[str, Value]) -> None:
        self.dataset, self.algorithm, self.arrays = dataset, algorithm, dict(given)
        self.fixed = int(given.get("min_samples") or 0)
        self.weight = row_samples.mean_weight(dataset)

    def matching(self, finding: Finding, unchecked: bool) -> Values:
        """The proposal whose result is most like the finding."""
        options = self.proposals(**self._carried_over(finding))
        if len(finding.exploration.sample.index) == len(self.dataset):
            return self._closest(options, finding)
        if len(options) > 1:
            return self._scaled_proposal(finding)
        steps = _SMALLER_STEPS if row_samples.is_quick(self.dataset) and not unchecked else 1
        radii = [_rounded(options[0]["eps"] * _SHRINKING**step, _DIGITS) for step in range(steps)]
        return self._parting([options[0] | {"eps": eps} for eps in radii], finding)

    def within_alike(self, found: Values) -> Values:
        """These values, or if eps exceeds the metric's `alike_within`, those for that eps."""
        most = self.dataset.metric.alike_within
        return self.proposals(most, self.fixed or 2)[0] if most and found["eps"] > most else found

    def without_groups(self) -> Values:
        """Values that give one cluster, or for text the groups of like spellings."""
        dataset = self.dataset
        is_text = row_samples.is_text(dataset)
        k = 2 if is_text else int(np.clip(len(dataset) // _ROWS_FOR_EACH_K, *_K_WITHOUT_GROUPS))
        min_samples = self.fixed or _whole(min(k, len(dataset)) * self.weight)
        if is_text:
            return self.proposals(**near_copies(dataset, min_samples))[0]
        eps, groups = knee(dataset, min_samples)["eps"], dataset.separation.groups
        enough = 1 if groups is None else len(np.unique(groups))
        tried: list[tuple[int, Values]] = []
        for widenings in range(1, _MOST_WIDENINGS):
            values = self.proposals(eps, min_samples)[0]
            result = run_algorithm(self.algorithm, dataset.index, values, dataset.weights)
            tried.append((result.cluster_count or len(dataset), values))
            if result.cluster_count <= enough or dataset.separation.times is not None:
                break
            eps *= 1.1**widenings
        return min(tried, key=lambda each: each[0])[1]

    def with_round_distances(self, found: Values) -> Values:
        """Round the distance parameters to the fewest digits that leave the result unchanged."""
        dataset = self.dataset
        distances = {each.name for each in self.algorithm.parameters if each.is_distance}
        names = distances & found.keys() - self.arrays.keys()

        def rounded_to(digits: int) -> Values:
            return found | {name: _rounded(found[name], digits) for name in names}

        if not isinstance(dataset.space, NormSpace) and row_samples.has_whole_distances(dataset):
            whole = max(float(np.floor(found["eps"])), 1.0)
            found = found | {"eps": min(whole, dataset.metric.alike_within or whole)}
        if len(dataset) > row_samples.sample_size(dataset):
            return rounded_to(_DIGITS)  # A run to check fewer digits would double the wait.

        def outcome(values: Values) -> Ints:
            result = run_algorithm(self.algorithm, dataset.index, values, dataset.weights)
            return np.append(result.labels, result.core)

        exact = outcome(found)
        for digits in range(2, 12):
            rounded = rounded_to(digits)
            if rounded == found or np.array_equal(outcome(rounded), exact):
                return rounded
        return found

    def _carried_over(self, finding: Finding) -> Values:
        """Scale a sample's eps and MinPts to the whole data, keeping the share of core points."""
        dataset, (eps, k, *_) = self.dataset, finding.trial
        sample, survey = finding.exploration.sample, finding.exploration.survey
        # With a lower MinPts than the sample's stands for, piles of copies would be clusters.
        most = np.inf if survey.has_piles(_MOST_MIN_SAMPLES * sample.share) else _MOST_MIN_SAMPLES
        alike = k * self.weight / sample.share
        min_samples = self.fixed or _whole(min(alike, max(k, most) * self.weight))
        if abs(min_samples / alike - 1) > 0.01:
            probes = row_samples.probe_points(dataset, sample.index, min_samples)
            before = np.sort(survey.cores(k)[probes])
            points = sample.points[probes]
            after = np.sort(dataset.index.core_distances(min_samples, dataset.weights, points))
            place = min(int(np.searchsorted(before, eps)), int(_MOST_CORE_SHARE * len(probes)))
            if 0 < after[place] < np.inf and 0 < before[place] < np.inf:
                eps = _rescaled(eps, float(before[place]), float(after[place]))
            else:
                min_samples = self.fixed or _whole(alike)
        return {"eps": eps, "min_samples": min_samples}

    def _scaled_proposal(self, finding: Finding) -> Values:
        """The proposal that best matches the trial on the sample, with MinPts scaled up."""
        options = self.proposals(finding.trial.eps, _whole(finding.trial.k * self.weight))
        best = self._closest(options, finding, on_sample=True)
        best["min_samples"] = self.fixed or _whole(
            best["min_samples"] / finding.exploration.sample.share
        )
        return best

    def proposals(self, eps: float, min_samples: int) -> list[Values]:
        """The algorithm's proposals for these settings of DBSCAN, with the given values kept."""
        kept = self.arrays | ({"min_samples": min_samples} if self.fixed else {})
        density, dataset = Density(max(eps, _LEAST_EPS), min_samples), self.dataset
        return list(self.algorithm.proposals(dataset.index, dataset.weights, kept, density))

    def _parting(self, options: list[Values], finding: Finding) -> Values:
        """Of options with falling eps, return the one that agrees best with the trial.

        A sample has wider gaps than the data, so the clusters may need a smaller eps to part.
        """
        sample, wanted = finding.exploration.sample, finding.trial.labels
        everywhere = self.dataset.index, self.dataset.weights, sample.points
        index, weights, points = sample.district or everywhere
        likeness: list[float] = []
        for values in options if len(options) > 1 else ():
            labels = run_algorithm(self.algorithm, index, values, weights).labels[points]
            likeness.append(_likeness(finding, labels))
            # A smaller eps only splits clusters and adds noise. At best, it does so where wanted.
            parts = np.unique(labels.astype(np.int64) << 32 | wanted, return_inverse=True)[1]
            at_best = np.where((labels == NOISE) | (wanted == NOISE), NOISE, parts)
            if likeness[-1] >= _ALIKE or _likeness(finding, at_best) <= max(likeness):
                break
        return options[int(np.argmax(likeness or [0]))]

    def _closest(self, options: list[Values], finding: Finding, on_sample: bool = False) -> Values:
        """Return the option whose labels agree best with the trial's, by adjusted Rand index.

        The search stops at the first option whose index reaches `_SAME`.
        """
        sample = finding.exploration.sample
        data = sample if on_sample else self.dataset
        likeness: list[float] = []
        for values in options if len(options) > 1 else ():
            labels = run_algorithm(self.algorithm, data.index, values, data.weights).labels
            labels = labels if on_sample else labels[sample.points]
            likeness.append(_likeness(finding, labels))
            if likeness[-1] >= _SAME:
                break
        return options[int(np.argmax(likeness or [0]))]


def _rescaled(eps: float, before: float, after: float) -> float:
    """eps, changed in the proportion that the k-distance at its place on the curve changed."""
    return eps * (after / before)


def _likeness(finding: Finding, labels: Ints) -> float:
    """The adjusted Rand index of the finding and some labels of its sample."""
    return round(adjusted_rand(finding.trial.labels, labels), 9)


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _whole(count: float) -> int:
    return int(np.clip(round(count), 1, 2**31 - 1))
