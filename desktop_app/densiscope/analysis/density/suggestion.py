"""Settings that give a good first result. docs/choosing-eps.md describes the method."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densiscope.analysis import sampling
from densiscope.analysis.agreement import adjusted_rand
from densiscope.analysis.density.fallback import knee, near_copies
from densiscope.analysis.density.trials import Survey, Trial
from densiscope.api import Algorithm, Ints, NormSpace, Value
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import run_algorithm

Values: TypeAlias = dict[str, Any]

_COUNTS = (3, 5, 8, 13, 21, 34, 55, sampling.LARGEST_K)
_MOST_CELLS = 450_000
_MOST_MIN_SAMPLES = 50  # Where a sample stands for more. The eps aids slow down as it grows.
_CONVINCING = 5.0
_FEWEST_IN_A_SAMPLE = 8  # Of a cluster's points. With fewer, others have gone unseen.
_LEAST_EPS = 1e-140
_LEAST_TEXT_SPREAD = np.log(0.1)  # Short texts are all near each other, and form one false cluster.


class _Choice(NamedTuple):
    sample: sampling.Sample
    survey: Survey
    trial: Trial


def suggest_parameters(
    dataset: Dataset, algorithm: Algorithm, given: Mapping[str, Value]
) -> dict[str, Value]:
    """Suggest eps, min_samples and any parameters that the algorithm's `candidates` set.

    Values in `given` are kept.
    """
    search = _Search(dataset, algorithm, given)
    found = search.with_round_distances(search.settings() | dict(given))
    return {each.name: found[each.name] for each in algorithm.parameters if each.name in found}


def counts_to_try(points: int) -> list[int]:
    return [k for k in _COUNTS if k <= max(3, min(points / 5, _MOST_CELLS / points))]


class _Search:
    def __init__(self, dataset: Dataset, algorithm: Algorithm, given: Mapping[str, Value]) -> None:
        self.dataset, self.algorithm, self.given = dataset, algorithm, dict(given)
        self.fixed = int(given.get("min_samples") or 0)
        self.weight = sampling.mean_weight(dataset)

    def settings(self) -> Values:
        choice, is_text = self._choose(), self.dataset.points.values.dtype == object
        if choice is None or (is_text and choice.trial.traits.spread < _LEAST_TEXT_SPREAD):
            rule, k = (near_copies, 2) if is_text else (knee, 5)
            min_samples = self.fixed or _whole(min(k, len(self.dataset)) * self.weight)
            return self._candidates(**rule(self.dataset, min_samples))[0]
        options = self._candidates(**self._carried_over(choice))
        if len(choice.sample.index) == len(self.dataset):
            return self._closest(options, choice, enough=0.995)
        if self.algorithm.candidates:
            return self._scaled_candidate(options[0], choice)
        # A sample has wider gaps than the data, so the clusters may need a smaller eps to part.
        steps = range(7 if sampling.is_quick(self.dataset) else 1)
        options = [options[0] | {"eps": options[0]["eps"] * 0.9**step} for step in steps]
        return self._closest(options, choice, enough=0.95)

    def with_round_distances(self, found: Values) -> Values:
        """Round the distance parameters to 2 to 4 digits, if that leaves the result unchanged."""
        dataset = self.dataset
        distances = {each.name for each in self.algorithm.parameters if each.is_distance}
        names = distances & found.keys() - self.given.keys()

        def rounded_to(digits: int) -> Values:
            return found | {name: float(f"{found[name]:.{digits}g}") for name in names}

        if (
            not isinstance(dataset.space, NormSpace)
            and not (sampling.some_distances(dataset) % 1).any()
        ):
            found = found | {"eps": max(float(np.floor(found["eps"])), 1.0)}
        if len(dataset) > sampling.sample_size(dataset):
            return rounded_to(6)  # A run to check fewer digits would double the wait.

        def outcome(values: Values) -> Ints:
            result = run_algorithm(self.algorithm, dataset.index, values, dataset.weights)
            return np.append(result.labels, result.core)

        exact = outcome(found)
        for digits in range(2, 12):
            rounded = rounded_to(digits)
            if rounded == found or np.array_equal(outcome(rounded), exact):
                return rounded
        return found

    def _choose(self) -> _Choice | None:
        """Return the best trial of the first sample that shows clear clusters, or None."""
        k = self.fixed / self.weight
        for sample in self._samples():
            counts = [_whole(max(k * sample.share, min(k, 8)))] if k else None
            counts = counts or counts_to_try(len(sample.index))
            if counts[-1] > sampling.LARGEST_K or counts[-1] >= len(sample.index):
                break
            survey = Survey(sample, counts[-1])
            best = survey.best(counts)
            thinned_away = best and sample.share < 1 and best.typical_size < _FEWEST_IN_A_SAMPLE
            if best and best.firmness > _CONVINCING and not thinned_away:
                return _Choice(sample, survey, best)
        return None

    def _samples(self) -> Iterator[sampling.Sample]:
        dataset = self.dataset
        most = sampling.sample_size(dataset)
        if self.fixed:
            most = min(most, sampling.thinned_size(dataset, self.fixed))
        yield sampling.take_sample(dataset, most)
        if most < len(dataset):
            # Thinning dissolves small clusters, which a region keeps whole.
            yield sampling.take_regions(dataset, most, 1)

    def _carried_over(self, choice: _Choice) -> Values:
        """Scale a sample's eps and MinPts to the whole data, keeping the share of core points."""
        dataset, (sample, survey, (eps, k, *_)) = self.dataset, choice
        alike = k * self.weight / sample.share
        min_samples = self.fixed or _whole(min(alike, max(k, _MOST_MIN_SAMPLES) * self.weight))
        if abs(min_samples / alike - 1) > 0.01:
            probes = sampling.probe_points(dataset, sample.index, min_samples)
            before = np.sort(survey.cores(k)[probes])
            points = sample.points[probes]
            after = np.sort(dataset.index.core_distances(min_samples, dataset.weights, points))
            place = min(int(np.searchsorted(before, eps)), int(0.98 * len(probes)))
            if 0 < after[place] < np.inf and 0 < before[place] < np.inf:
                eps *= float(after[place] / before[place])
            else:
                min_samples = self.fixed or _whole(alike)
        return {"eps": eps, "min_samples": min_samples}

    def _scaled_candidate(self, first: Values, choice: _Choice) -> Values:
        """Return `first` if it matches the trial on the whole data, or else the sample's best."""
        options = self._candidates(choice.trial.eps, _whole(choice.trial.k * self.weight))
        best = self._closest(options, choice, enough=0.995, on_sample=True)
        best["min_samples"] = self.fixed or _whole(best["min_samples"] / choice.sample.share)
        finalists = [first, best] if sampling.is_quick(self.dataset) else [best]
        return self._closest(finalists, choice, enough=0.7)

    def _candidates(self, eps: float, min_samples: int) -> list[Values]:
        """The algorithm's candidates for these settings of DBSCAN, with the given values kept."""
        plain = {"eps": (eps := max(eps, _LEAST_EPS)), "min_samples": min_samples}
        listed = self.algorithm.candidates(eps, min_samples) if self.algorithm.candidates else ()
        kept = self.given | ({"min_samples": min_samples} if self.fixed else {})
        merged = [{**plain, **each, **kept} for each in listed] or [plain | kept]
        return [each for place, each in enumerate(merged) if each not in merged[:place]]

    def _closest(
        self, options: list[Values], choice: _Choice, enough: float, on_sample: bool = False
    ) -> Values:
        """Return the option whose labels agree best with the trial's, by adjusted Rand index.

        The search stops at the first option whose index reaches `enough`.
        """
        sample, _, trial = choice
        data = sample if on_sample else self.dataset
        likeness: list[float] = []
        for values in options if len(options) > 1 else ():
            labels = run_algorithm(self.algorithm, data.index, values, data.weights).labels
            labels = labels if on_sample else labels[sample.points]
            likeness.append(round(adjusted_rand(trial.labels, labels), 9))
            if likeness[-1] >= enough:
                break
        return options[int(np.argmax(likeness or [0]))]


def _whole(count: float) -> int:
    return int(np.clip(round(count), 1, 2**31 - 1))
