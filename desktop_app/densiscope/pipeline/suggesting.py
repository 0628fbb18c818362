"""Choosing all that the user left open: the preparation, and the algorithm's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from densiscope.analysis import sampling
from densiscope.analysis.density.finding import Finding, Search
from densiscope.analysis.density.suggestion import is_slow_to_check, parameters_for
from densiscope.api import Value, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, algorithm_arguments, run_settings
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.host.guards import guarding
from densiscope.pipeline.preparing import Candidate, candidates
from densiscope.pipeline.sources import Source

NO_GROUPS = "No groups were found: no split of these rows is clearer than chance would give."
QUICK = "This is a quick result. An embedding may part the groups better."
UNCHECKED = "This is a quick result. A smaller eps may part the groups better."
NEXT_STEPS = {QUICK: "Embed", UNCHECKED: "Try it"}
"""The reasons of the runs that a slower one may improve on, each with a label for doing that."""
_EMBEDDED = "The groups overlap in {count:,} columns, so they were found on a UMAP embedding."
_REDUCTION = "umap"
_FEWEST_COLUMNS_TO_EMBED = 4
_EMBEDDED_ROWS = range(50, 50_001)
_MOST_ROWS_TO_COMPARE = 6000


@dataclass(frozen=True, eq=False)
class Option:
    """One preparation, with the search for groups in it. `source` is the option before reducing."""

    settings: Settings
    reason: str
    search: Search
    source: "Option | None" = None

    @cached_property
    def finding(self) -> Finding | None:
        return self.search.best(self.source.search if self.source else None)

    @property
    def has_no_groups(self) -> bool:
        """Whether it was tested against chance, and failed."""
        return (self.source or self).search.can_be_tested and not self.finding

    @property
    def is_final(self) -> bool:
        return bool(not self.source and self.search.dense and self.search.dense.is_final)


class Suggester:
    """Suggests for settled settings. It keeps what it has found, for the next question."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.algorithm = source, source.registry.algorithms[settings.algorithm]
        # A distance or a size that was given was meant for the rows as they are.
        is_tied = any(
            each.name in settings.parameters and (each.is_distance or each.is_size)
            for each in self.algorithm.parameters
        )
        self.asked = replace(settings, left_open=()) if is_tied else settings
        self.is_needed = self.algorithm.deciding_parameter not in (None, *settings.parameters)

    def run(self, *, quickly: bool = False) -> Run:
        """Cluster with the suggestion. `quickly` leaves out what is slow: see `NEXT_STEPS`."""
        if not self.is_needed:
            dataset = self.source.dataset(self.asked)
            return run_settings(dataset, self.asked, {}, self.source.registry)
        option = self.unreduced if quickly else self.best
        if quickly and option.finding and is_slow_to_check(option.search.dataset, self.algorithm):
            run = self.run_option(option, option.finding, unchecked=True)
            return replace(run, reason=UNCHECKED)
        run = self.run_option(option, option.finding)
        if quickly and self.wants_embedding:
            return replace(run, reason=QUICK)
        return replace(run, reason=NO_GROUPS) if option.has_no_groups else run

    def run_option(
        self, option: Option, finding: Finding | None, *, unchecked: bool = False
    ) -> Run:
        values, registry = self.values(option, finding, unchecked=unchecked), self.source.registry
        run = run_settings(option.search.dataset, option.settings, values, registry)
        return replace(run, reason=option.reason)

    def values(
        self, option: Option, finding: Finding | None, *, unchecked: bool = False
    ) -> dict[str, Value]:
        """Values for the algorithm's parameters that were not given."""
        algorithm = self.source.registry.algorithms[option.settings.algorithm]
        given, dataset = option.settings.parameters, option.search.dataset
        declared = {parameter.name: parameter for parameter in algorithm.parameters}
        found: Mapping[str, Value]
        stage("Suggesting settings")
        with guarding(self.source.registry.algorithms.culprit(algorithm.name)):
            if algorithm.undivided and option.has_no_groups:
                found = algorithm.undivided(dataset.index, dataset.weights)
            elif algorithm.suggest:
                arguments = algorithm_arguments(algorithm, given, dataset.weights)
                open_ones = declared.keys() - given.keys()
                kept = {name: value for name, value in arguments.items() if name not in open_ones}
                found = algorithm.suggest(dataset.index, **kept)
            else:
                found = parameters_for(finding, dataset, algorithm, given, unchecked=unchecked)
            new = {n: value for n, value in found.items() if n not in given and value is not None}
            return {name: declared[name].parse(value) for name, value in new.items()}

    @cached_property
    def options(self) -> list[Option]:
        """The preparations that are worth comparing, with no reduction that was not asked for."""
        left_open, source = self.asked.left_open, self.source
        plain = source.settle(self.asked.with_open_reset()) if left_open else self.asked
        found = candidates(source, replace(plain, reduce=UNREDUCED), left_open)
        options = [self._option(each) for each in found]
        if plain.reduce == UNREDUCED:
            return options
        return [self._reduced(each, plain.reduce, "") for each in self._affordable(options)]

    @cached_property
    def unreduced(self) -> Option:
        """The best of `options`."""
        first, *others = self.options
        unscaled = next((each for each in others if not each.reason), first)
        if not others or unscaled.is_final:
            return unscaled
        found = [each for each in self.options if each.finding]
        if _width(first.search.dataset) >= _FEWEST_COLUMNS_TO_EMBED or first.source:
            return next((each for each in found if each.is_final), _most_compact(found) or first)
        return next(
            (each for each in found if each.finding and each.finding.is_dense), [*found, first][0]
        )

    @cached_property
    def wants_embedding(self) -> bool:
        dataset = self.unreduced.search.dataset
        return (
            self.is_needed
            and "reduce" in self.asked.left_open
            and _REDUCTION in self.source.registry.transforms
            and _width(dataset) >= _FEWEST_COLUMNS_TO_EMBED
            and len(dataset) in _EMBEDDED_ROWS
            and dataset.weights is None
            and self.unreduced.search.distinct >= _EMBEDDED_ROWS.start
            and not self.unreduced.is_final
            and any(each.search.can_be_tested and each.search.has_groups for each in self.options)
        )

    @cached_property
    def embedded(self) -> list[Option]:
        if not self.wants_embedding:
            return []
        named, width = len(self.asked.columns), _width(self.unreduced.search.dataset)
        reason = _EMBEDDED.format(count=named if named > 1 else width)
        promising = [each for each in self.options if each.search.has_groups]
        return [self._reduced(each, _REDUCTION, reason) for each in self._affordable(promising)]

    @cached_property
    def best(self) -> Option:
        if not self.wants_embedding:
            return self.unreduced
        return _most_compact([self.unreduced, *self.embedded]) or self.unreduced

    def _option(self, candidate: Candidate, source: Option | None = None) -> Option:
        dataset = self.source.dataset(candidate.settings)
        fixed = int(self.asked.parameters.get("min_samples") or 0) * self.algorithm.has_density
        return Option(*candidate, Search(dataset, fixed), source)

    def _reduced(self, option: Option, reduction: str, reason: str) -> Option:
        settings = replace(option.settings, reduce=reduction)
        return self._option(Candidate(settings, f"{option.reason} {reason}".strip()), option)

    def _affordable(self, options: list[Option]) -> list[Option]:
        return options[: 1 if len(options[0].search.dataset) > _MOST_ROWS_TO_COMPARE else None]


def _width(dataset: Dataset) -> int:
    """How many columns of numbers the dataset has, or 0 if they are a place or text."""
    is_free = not (dataset.metric.columns or sampling.is_text(dataset))
    return int(dataset.points.values[:1].size) * is_free


def _most_compact(options: list[Option]) -> Option | None:
    scored = [(each.finding.score, each) for each in options if each.finding]
    return max(scored, key=lambda each: each[0])[1] if scored else None
