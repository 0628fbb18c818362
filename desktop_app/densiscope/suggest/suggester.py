"""Choosing all that the user left open: the preparation, and the algorithm's parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from densiscope.api import Index, Value, stage
from densiscope.engine import row_samples
from densiscope.engine.reasons import Choice, Reason, Verdict
from densiscope.engine.run import Run, run_settings
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.engine.sources import Source
from densiscope.host.guards import guarding
from densiscope.suggest.count_search import CountSearch, large_clusters, missed_count, require_count
from densiscope.suggest.group_search import Finding, Search
from densiscope.suggest.parameter_fitting import is_slow_to_check, parameters_for, passes_check
from densiscope.suggest.preparations import (
    Candidate,
    candidates,
    last_resort,
    suited_transforms,
    summarise,
)

_FEWEST_DISTINCT_TO_REDUCE = 50  # A reduction of fewer different rows has no neighbourhoods.
_LITTLE_NOISE = 0.1
_MOST_ROWS_TO_COMPARE = 50_000  # With more, a second embedding would add seconds.
# In many overlapping columns, a search for a count takes time with the square of the rows.
_MOST_ROWS_TO_COUNT_UNREDUCED = 12_000


@dataclass(frozen=True, eq=False)
class Option:
    """One preparation, with the search for groups in it. `source` is the option before reducing.

    `own_test` is the algorithm's `has_groups`, which takes the place of that search.
    """

    settings: Settings
    choices: tuple[Choice, ...]
    search: Search
    source: "Option | None" = None
    own_test: Callable[[Index], bool] | None = None

    @cached_property
    def finding(self) -> Finding | None:
        if self.own_test:
            return None
        return self.search.best(self.source.search if self.source else None)

    @property
    def has_no_groups(self) -> bool:
        """Whether the rows were tested against chance, and showed no groups."""
        if self.own_test:
            return not self.own_test(self.search.dataset.index)
        return (self.source or self).search.can_be_tested and not self.finding

    @property
    def is_final(self) -> bool:
        return bool(not self.source and self.search.dense and self.search.dense.is_final)


def run_with_suggestions(source: Source, settings: Settings) -> Run:
    """Check the settings against the rows, suggest whatever they leave open, and cluster."""
    return Suggester(source, source.settle(settings)).run()


class Suggester:
    """Fills in what settled settings leave open. It keeps its searches, for the alternatives."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.algorithm = source, source.registry.algorithms[settings.algorithm]
        # A distance or a size that was given was meant for the rows as they are.
        is_tied = any(
            each.name in settings.parameters and (each.is_distance or each.is_size)
            for each in self.algorithm.parameters
        )
        is_prepared = is_tied or self.algorithm.has_groups
        self.asked = replace(settings, left_open=()) if is_prepared else settings
        self.is_needed = self.algorithm.deciding_parameter not in (None, *settings.parameters)
        self._count_searches: dict[Option, CountSearch] = {}

    def run(self, *, quickly: bool = False) -> Run:
        """Cluster with the suggestion. With `quickly`, the run's reason may be provisional."""
        if self.asked.count:
            return self._run_for_count()
        if not self.is_needed:
            dataset = self.source.dataset(self.asked)
            return run_settings(dataset, self.asked, {}, self.source.registry)
        option = self.best
        if quickly and option.finding and is_slow_to_check(option.finding, self.algorithm):
            run = self.run_option(option, option.finding, unchecked=True)
            is_final = passes_check(option.finding, run.result)
            return (
                run
                if is_final
                else replace(run, reason=replace(run.reason, verdict=Verdict.UNCHECKED))
            )
        run = self.run_option(option, option.finding)
        if option.has_no_groups:
            return replace(run, reason=replace(run.reason, verdict=Verdict.NO_GROUPS))
        return run

    def suggestion(self) -> tuple[Settings, dict[str, Value]]:
        """The settings with the chosen preparation, and the values of the suggested parameters."""
        if self.asked.count:  # Only a run can show that the count is met.
            run = self.run()
            return run.settings, {name: run.settings.parameters[name] for name in run.suggested}
        if not self.is_needed:
            return self.asked, {}
        return self.best.settings, self.values(self.best, self.best.finding)

    def _run_for_count(self) -> Run:
        """Cluster with the best preparation and values that give `count` clusters."""
        asked, registry = self.asked, self.source.registry
        if not self.is_needed:
            run = run_settings(self.source.dataset(asked), asked, {}, registry)
            main = {p.name for p in self.algorithm.main_parameters if p.type in (int, float)}
            count = len(large_clusters(run.result.labels, asked.least_size))
            if count == asked.count or main <= asked.parameters.keys():
                require_count(asked, count)
                return run
        options = self.options if self.is_needed else [self._option(Candidate(asked))]
        may_embed = self._can_embed and asked.count != 1
        chosen = None
        if self.is_needed and (len(options) > 1 or may_embed):
            first = self.unreduced
            chosen = first if first.is_final and self._counting(first).is_plain else None
        if not chosen:
            embeddings = self._embeddings if may_embed else []
            is_large = len(options[0].search.dataset) > _MOST_ROWS_TO_COUNT_UNREDUCED
            if is_large and any(self._counting(each).best for each in embeddings):
                options = []
            chosen = self._best_for_count([*options, *embeddings])
        found = self._counting(chosen).rounded_values()
        values = {n: v for n, v in found.items() if n not in asked.parameters and v is not None}
        settings = replace(chosen.settings, count=asked.count)
        run = run_settings(chosen.search.dataset, settings, values, registry)
        return replace(run, reason=Reason(choices=chosen.choices))

    def _best_for_count(self, options: list[Option]) -> Option:
        searches = {each: self._counting(each) for each in options}
        found = {option: search.best for option, search in searches.items() if search.best}
        if not found:
            raise missed_count(self.asked, searches.values())
        if len(found) == 1:
            return next(iter(found))
        return max(found, key=lambda option: searches[option].score(found[option]))

    def _counting(self, option: Option) -> CountSearch:
        if option not in self._count_searches:
            culprit = self.source.registry.algorithms.culprit(self.algorithm.name)
            search = CountSearch(option.search, self.algorithm, self.asked, culprit)
            self._count_searches[option] = search
        return self._count_searches[option]

    def run_option(
        self, option: Option, finding: Finding | None, *, unchecked: bool = False
    ) -> Run:
        """Cluster under an option's preparation, with the values that best give a finding."""
        values, registry = self.values(option, finding, unchecked=unchecked), self.source.registry
        run = run_settings(option.search.dataset, option.settings, values, registry)
        return replace(run, reason=Reason(choices=option.choices))

    def values(
        self, option: Option, finding: Finding | None, *, unchecked: bool = False
    ) -> dict[str, Value]:
        """Values for the algorithm's parameters that were not given."""
        algorithm = self.source.registry.algorithms[option.settings.algorithm]
        given, dataset = option.settings.parameters, option.search.dataset
        declared = {parameter.name: parameter for parameter in algorithm.parameters}
        stage("Suggesting settings")
        with guarding(self.source.registry.algorithms.culprit(algorithm.name)):
            has_groups = not option.has_no_groups
            found = parameters_for(
                finding, dataset, algorithm, given, has_groups=has_groups, unchecked=unchecked
            )
            new = {n: value for n, value in found.items() if n not in given and value is not None}
            return {name: declared[name].parse(value) for name, value in new.items()}

    @cached_property
    def _plain(self) -> Settings:
        asked = self.asked
        return self.source.settle(asked.with_open_reset()) if asked.left_open else asked

    @cached_property
    def options(self) -> list[Option]:
        """The preparations that are worth comparing, with no reduction that was not asked for."""
        plain = self._plain
        found = candidates(self.source, replace(plain, reduce=UNREDUCED), self.asked.left_open)
        options = [self._option(each) for each in found]
        if plain.reduce == UNREDUCED:
            return options
        return [
            self._option(Candidate(replace(each.settings, reduce=plain.reduce), each.choices), each)
            for each in self._affordable(options)
        ]

    @cached_property
    def unreduced(self) -> Option:
        """The best of `options`."""
        if len(self.options) == 1:
            return self.options[0]
        return _first_final(self.options) or _most_compact(self.options) or self.options[0]

    @cached_property
    def _wants_embedding(self) -> bool:
        """Whether a reduction suits the rows, and might show their groups better."""
        return self._can_embed and not self.unreduced.is_final

    @cached_property
    def _can_embed(self) -> bool:
        return (
            self.is_needed
            and self._reduction is not None
            and self.unreduced.search.distinct >= _FEWEST_DISTINCT_TO_REDUCE
            and any(each.search.can_be_tested and each.search.has_groups for each in self.options)
        )

    @property
    def embedded(self) -> list[Option]:
        """The embeddings that the suggestion compares."""
        return self._embeddings if self._wants_embedding else []

    @cached_property
    def _embeddings(self) -> list[Option]:
        """The options that may have groups, each followed by the reduction that suits best."""
        if not (reduction := self._reduction):
            return []
        promising = [each for each in self.options if each.search.has_groups]
        return [
            self._option(Candidate(each.settings, each.choices).with_choice(reduction), each)
            for each in self._affordable(promising)
        ]

    @cached_property
    def _reduction(self) -> Choice | None:
        option = self.unreduced
        dataset = option.search.dataset
        # Places and text are never reduced unasked, and a reduction knows nothing of weights.
        is_fixed = dataset.metric.columns or row_samples.is_text(dataset)
        if "reduce" not in self.asked.left_open or is_fixed or dataset.weights is not None:
            return None
        if self.source.holds_coordinates(option.settings):
            return None
        data = summarise(dataset, option.settings)
        matches = suited_transforms(self.source.registry, data, "reduce")
        return matches[0].choice if matches else None

    @cached_property
    def best(self) -> Option:
        """The option to suggest."""
        best = self.unreduced
        if self._wants_embedding:
            best = _most_compact([best, *self.embedded]) or best
        return (best.has_no_groups and self._last_resort()) or best

    def _last_resort(self) -> Option | None:
        """One more scaling. It is picked to show groups, so they count only if they are plain."""
        plain, left_open = self._plain, self.asked.left_open
        if plain.reduce != UNREDUCED or not (found := last_resort(self.source, plain, left_open)):
            return None
        option = self._option(found)
        return option if option.finding and option.finding.trial.noise < _LITTLE_NOISE else None

    def _option(self, candidate: Candidate, source: Option | None = None) -> Option:
        dataset = self.source.dataset(candidate.settings)
        given = self.asked.parameters.get("min_samples") if self.algorithm.has_density else None
        # An option also serves the alternatives, which are not held to the count.
        settings = replace(candidate.settings, count=None)
        search = Search(dataset, int(given or 0))
        return Option(settings, candidate.choices, search, source, self.algorithm.has_groups)

    def _affordable(self, options: list[Option]) -> list[Option]:
        return options[: 1 if len(options[0].search.dataset) > _MOST_ROWS_TO_COMPARE else None]


def _first_final(options: list[Option]) -> Option | None:
    """An option whose groups need no further search. The columns as they are come first."""
    ordered = sorted(options, key=lambda each: bool(each.choices))
    return next((each for each in ordered if each.is_final), None)


def _most_compact(options: list[Option]) -> Option | None:
    scored = [(each.finding.score, each) for each in options if each.finding]
    return max(scored, key=lambda each: each[0])[1] if scored else None
