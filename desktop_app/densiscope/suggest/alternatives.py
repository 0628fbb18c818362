"""Results that really differ from the suggestion, and are each worth a look."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, Density, InputError, Kind, Role, Value, stage
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.dataset import Dataset
from densiscope.engine.reasons import Reason
from densiscope.engine.row_samples import seeded_points
from densiscope.engine.run import Run, run_settings
from densiscope.engine.setting_changes import with_algorithm, without_branches, without_suggestible
from densiscope.engine.settings import FILL, PREPARATION, UNREDUCED, Settings
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.prepare.points import Points, can_scale
from densiscope.suggest.chance_test import lumpiness
from densiscope.suggest.group_search import Finding
from densiscope.suggest.suggester import Option, Suggester

MOST_ALTERNATIVES = 4  # As many pictures as can be compared at a glance.
_ALIKE, _NEARLY_EQUAL = 0.8, 0.9  # Adjusted Rand indices above which two pictures look the same.
_OTHER_LEVEL = 0.75  # Below `_ALIKE`, since a real run differs a little from its trial.
_COMPARED_ROWS = 50_000  # Enough to measure such an index to two digits.
_LEAST_SPREAD = 0.02  # With less outside its largest cluster, a picture shows one cluster.
_SIZEABLE = 0.01  # The least share of the rows in a cluster that a picture shows.
_NEARLY_AS_COMPACT = 0.9  # A result with less of the best score is not offered as compact.
_COLUMNS_TO_PAIR = range(3, 7)  # Six columns have 15 pairs, each of which is tested.
_FEWEST_TO_PAIR = 100  # In fewer rows, one of those pairs would show groups by chance.
_PAIR_TEST_ROWS, _PAIRS_SEARCHED = 600, 3  # These keep the pairs to about a second.
_MOST_ROWS_TO_SEARCH = 3000  # Each further algorithm is run about 20 times.
_MOST_LEVELS = 15  # A category with more values would give too many clusters to read.
_MOST_ROWS_WITH_CATEGORIES = 50_000  # A search with categories takes too long on more.
_MOST_ROWS_WITH_GAPS = 0.1  # If more would be excluded, the gaps are filled.


class Alternative(NamedTuple):
    title: str
    run: Run


def find_alternatives(source: Source, settings: Settings) -> Iterator[Alternative]:
    """Yield the suggestion for settled settings, and then up to three results unlike each other."""
    suggester = Suggester(source, without_branches(settings, source.registry))
    found = [Alternative("Suggested", suggester.run())]
    yield found[0]
    if not suggester.is_needed:  # The first is then the caller's own, and nothing is prepared.
        settings = without_suggestible(suggester.asked, source.registry)
        suggester = Suggester(source, replace(settings, left_open=()))
    for kind in _kinds(suggester):
        stage("Looking for alternatives")
        new = (
            each
            for each in kind
            if _has_groups(each.run) and all(_differ(each.run, other.run) for other in found)
        )
        for each in islice(new, 1):
            found.append(each)
            yield each
        if len(found) == MOST_ALTERNATIVES:
            return


def _has_groups(run: Run) -> bool:
    sizes = np.bincount(run.result.labels[run.result.labels >= 0], minlength=1)
    return bool(sizes.sum() - sizes.max() > _LEAST_SPREAD * run.used_count)


def _differ(run: Run, other: Run) -> bool:
    """Whether two results disagree widely, or clearly and also on the number of real clusters."""
    labels, others = (each.result.labels for each in (run, other))
    rows = np.flatnonzero((labels != EXCLUDED) & (others != EXCLUDED))
    rows = rows[:: 1 + len(rows) // _COMPARED_ROWS]
    counts = {
        int((np.bincount(each[rows] + 1)[1:] > _SIZEABLE * len(rows)).sum())
        for each in (labels, others)
    }
    return not len(rows) or adjusted_rand(labels[rows], others[rows]) < (
        _ALIKE if len(counts) == 1 else _NEARLY_EQUAL
    )


def _kinds(suggester: Suggester) -> Iterator[Iterator[Alternative]]:
    """The kinds of alternative, the likeliest first. Each lists its results only when asked."""
    source, asked = suggester.source, suggester.asked
    is_placed = source.holds_coordinates(asked)
    if isinstance(source, Pipeline) and not is_placed:
        yield from _on_other_columns(source, asked)
    if not suggester.is_needed or suggester.best.has_no_groups:
        return
    best = suggester.best
    plain = _under(best, Settings.algorithm, suggester)

    def trial(title: str, finding: Finding | None) -> Iterator[Alternative]:
        if finding:
            yield Alternative(title, suggester.run_option(plain, finding))

    yield trial("One density", best.finding)
    levels, preparations = _at_another_level(suggester, plain), _otherwise_prepared(suggester)
    if best.source:
        yield from (levels, preparations)
    yield from _by_other_algorithms(suggester)
    yield _compact_groups(suggester)
    yield from (levels, preparations)


def _under(option: Option, algorithm: str, suggester: Suggester) -> Option:
    """The same preparation and search, with another algorithm."""
    settings = with_algorithm(option.settings, algorithm, suggester.source.registry)
    return replace(option, settings=settings)


def _at_another_level(suggester: Suggester, option: Option) -> Iterator[Alternative]:
    first = suggester.best.finding
    if first and (other := option.search.other_than(first, _OTHER_LEVEL)):
        is_finer = other.trial.typical_size < first.trial.typical_size
        yield Alternative("Finer" if is_finer else "Coarser", suggester.run_option(option, other))


def _otherwise_prepared(suggester: Suggester) -> Iterator[Alternative]:
    transforms = suggester.source.registry.transforms
    for option in (*suggester.embedded, *suggester.options):
        if option is not suggester.best and option.finding:
            steps = [
                transforms.get(each) for each in (option.settings.scale, option.settings.reduce)
            ]
            title = ", then ".join(each.label or each.name for each in steps if each)
            run = suggester.run_option(
                _under(option, Settings.algorithm, suggester), option.finding
            )
            yield Alternative(title or "Columns as they are", run)


def _by_other_algorithms(suggester: Suggester) -> Iterator[Iterator[Alternative]]:
    """Each algorithm's first alternative, and then the second ones."""
    best, dataset = suggester.best, suggester.best.search.dataset
    offers = [
        (place, algorithm.name, title, values)
        for algorithm in suggester.source.registry.algorithms
        if algorithm.weighted or dataset.weights is None
        if algorithm.has_radius or dataset.separation.times is None
        for place, (title, values) in enumerate(algorithm.alternatives.items())
    ]

    def offer(name: str, title: str, values: Mapping[str, Value]) -> Iterator[Alternative]:
        option = _under(best, name, suggester)
        settings = replace(option.settings, parameters={**option.settings.parameters, **values})
        with suppress(InputError):  # A plugin that fails here is only not offered.
            yield Alternative(
                title, suggester.run_option(replace(option, settings=settings), best.finding)
            )

    return (offer(*each[1:]) for each in sorted(offers, key=lambda each: each[0]))


def _compact_groups(suggester: Suggester) -> Iterator[Alternative]:
    ranked = sorted(_compact_results(suggester), key=lambda each: -each[0])
    yield from (
        Alternative("Compact groups", run)
        for score, run in ranked
        if score > _NEARLY_AS_COMPACT * ranked[0][0]
    )


def _on_other_columns(pipeline: Pipeline, asked: Settings) -> list[Iterator[Alternative]]:
    registry = pipeline.registry
    plain = with_algorithm(pipeline.settle(asked.with_open_reset()), Settings.algorithm, registry)
    if can_scale(registry.metrics[plain.metric]) and plain.reduce == UNREDUCED:
        dataset = pipeline.dataset(plain)
        if not dataset.points.recipe.categories:
            return [
                _on_a_pair(pipeline, plain, dataset),
                _with_categories(pipeline, plain, dataset.points),
            ]
    return []


def _on_a_pair(pipeline: Pipeline, plain: Settings, dataset: Dataset) -> Iterator[Alternative]:
    """The most compact groups in any two of a few columns, which the others may hide."""
    if len(plain.columns) not in _COLUMNS_TO_PAIR or len(dataset) < _FEWEST_TO_PAIR:
        return
    some = dataset.points.values[dataset.index.rows[seeded_points(dataset.index, _PAIR_TEST_ROWS)]]
    some = some / np.maximum(some.std(axis=0), 1e-150)
    pairs = {pair: lumpiness(some[:, pair]) for pair in combinations(range(some.shape[1]), 2)}
    found: list[tuple[float, Run]] = []
    for pair in sorted(filter(pairs.get, pairs), key=pairs.__getitem__)[-_PAIRS_SEARCHED:]:
        suggester = Suggester(
            pipeline, replace(plain, columns=tuple(plain.columns[at] for at in pair))
        )
        if suggester.best.finding:
            found += _compact_results(suggester)
    if found:
        run = max(found, key=lambda each: each[0])[1]
        yield Alternative(f"Only {' and '.join(run.settings.columns)}", run)


def _compact_results(suggester: Suggester) -> list[tuple[float, Run]]:
    """Results near the most compact trial, with their scores. Small data tries other algorithms."""
    best, registry = suggester.best, suggester.source.registry
    if not (finding := best.search.compact):
        return []
    dataset, (eps, k, *_) = best.search.dataset, finding.trial
    runs = [suggester.run_option(_under(best, Settings.algorithm, suggester), finding)]
    for algorithm in registry.algorithms if len(dataset) <= _MOST_ROWS_TO_SEARCH else ():
        if (
            algorithm.alternatives
            and algorithm.has_radius
            and algorithm.needs_density()
            and dataset.weights is None
        ):
            settings = _under(best, algorithm.name, suggester).settings
            with suppress(InputError):
                for wider in (1, 2, 3):
                    density = Density(float(f"{eps * wider:.2g}"), k)
                    for values in algorithm.proposals(dataset.index, None, {}, density):
                        run = run_settings(dataset, settings, values, registry)
                        runs.append(replace(run, reason=Reason(choices=best.choices)))
    rows = dataset.rows_of(finding.exploration.sample.points)
    return [(finding.exploration.judge.score(run.result.labels[rows]), run) for run in runs]


def _with_categories(pipeline: Pipeline, plain: Settings, points: Points) -> Iterator[Alternative]:
    """The default columns together with the column of categories that has fewest gaps."""
    table = pipeline.table
    is_untouched = plain.columns == table.features and set(PREPARATION) <= set(plain.left_open)
    if not is_untouched or table.matrix_column or len(table) > _MOST_ROWS_WITH_CATEGORIES:
        return
    names = [
        name
        for name, column in table.columns.items()
        if (column.kind, column.role) == (Kind.CATEGORY, Role.FEATURE) and name != plain.by
        if 2 < table.cells[name].n_unique() <= _MOST_LEVELS
    ]
    if names:
        name = min(names, key=lambda name: table.cells[name].null_count())
        gaps = FILL if points.gap_count > _MOST_ROWS_WITH_GAPS * len(points.values) else plain.gaps
        settings = replace(plain, columns=(*plain.columns, name), gaps=gaps)
        title = f"With {name}" if gaps == plain.gaps else f"With {name}, missing values filled"
        yield Alternative(title, Suggester(pipeline, settings).run())
