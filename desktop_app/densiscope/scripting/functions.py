"""The functions that Python programs call. `densiscope` exports them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from densiscope.analysis.in_step import InStep
from densiscope.analysis.tracing import Trace
from densiscope.api import Table, Value
from densiscope.engine.settings import BY_COLUMNS, PREPARATION, Settings, checked
from densiscope.host.forking import require_usable_polars
from densiscope.host.passed import PassedMetric
from densiscope.host.registry import default_registry
from densiscope.pipeline.alternatives import find_alternatives
from densiscope.pipeline.clustering import Pipeline
from densiscope.pipeline.sources import Matrix, Source
from densiscope.pipeline.suggesting import Suggester
from densiscope.prepare.columns import own_columns, resolve
from densiscope.prepare.given import Given
from densiscope.scripting.results import Clustering, LeftOut, arguments_for
from densiscope.storage.opening import read_unambiguous, table_from

AnyMetric: TypeAlias = str | PassedMetric | None


def cluster(
    points: Any, algorithm: str = "dbscan", metric: AnyMetric = None, **options: Any
) -> Clustering:
    """Cluster `points`: an array, a data frame, a table from `read_table`, or a list of strings.

    `options` are the parameters of the algorithm and the metric, such as `eps` and `min_samples`,
    and these settings:

    - `columns`: names, or positions from 1.
    - `where`: a condition in SQL. Other rows are excluded.
    - `gaps`: "exclude" the rows that have one, or "fill" it with the column's usual value.
    - `scale`: "none", "standard", "minmax", "robust" or "log".
    - `reduce`: "none", "pca" or "umap". Distances are then those of the reduced points.
    - `weights`: how much each row counts toward `min_samples`.
    - `by`: groups, whose rows are never neighbours of another group's.
    - `time` and `time_eps`: neighbours must also be this near in time, such as "7d".
    - `least_size`: a cluster with fewer rows becomes noise.

    `weights`, `by` and `time` are each a column's name, or one value a row.

    `metric` is a name, a `Metric`, or a function that gives the distance between two rows.
    The metric is Euclidean by default, and haversine for a table's latitude and longitude. A
    distance may have a unit, as in `eps="500m"`. Without `eps`, all that is not given is chosen as
    by `suggest`, which may include the metric, `scale` and `reduce`; `result.settings` has it all.

    The result's `labels` count clusters from 0, with -1 for noise and -2 for an excluded row. It
    also describes its `clusters`, and can `predict` the labels of new rows. Bad input raises
    `InputError`, which is a `ValueError`.

    DBSCAN never stores neighbourhoods, so its memory is linear in the points at any eps.
    """
    source, settings = prepare(points, algorithm, metric, **options)
    return Clustering.of(source, Suggester(source, settings).run())


def trace(
    points: Any, algorithm: str = "dbscan", metric: AnyMetric = None, **options: Any
) -> Trace:
    """The steps by which `cluster`, given the same arguments, reaches its result."""
    source, settings = prepare(points, algorithm, metric, **options)
    run = Suggester(source, settings).run()
    unit = source.distance_unit(run.settings) if isinstance(source, Pipeline) else None
    return Trace(source.dataset(run.settings), run, source.registry, unit)


def in_step(first: Trace, second: Trace) -> InStep:
    """Two traces of the same rows on one clock, with the first decision on which they differ."""
    return InStep(first, second)


def suggest(
    points: Any, algorithm: str = "dbscan", metric: AnyMetric = None, **options: Any
) -> dict[str, Value]:
    """Arguments to pass to `cluster`. Given parameters are kept, and the rest suit them.

    The metric, `scale` and `reduce` are among them where the suggestion changed them.
    """
    source, settings = prepare(points, algorithm, metric, **options)
    suggester = Suggester(source, settings)
    chosen = suggester.best.settings if suggester.is_needed else settings
    values = suggester.values(suggester.best, suggester.best.finding) if suggester.is_needed else {}
    changed = (n for n in settings.left_open if getattr(chosen, n) != getattr(Settings, n))
    return {name: getattr(chosen, name) for name in changed} | values | dict(settings.parameters)


def alternatives(
    points: Any, algorithm: str = "dbscan", metric: AnyMetric = None, **options: Any
) -> list[dict[str, Any]]:
    """Up to four dicts of arguments for `cluster` that give really different results.

    The first is the suggestion. Each holds all that was given here, but for arrays.
    """
    source, settings = prepare(points, algorithm, metric, **options)
    return [arguments_for(source, each.run) for each in find_alternatives(source, settings)]


def read_table(path: str | PathLike[str], **options: Value | Mapping[str, str]) -> Table:
    """Open a file. `options` are its reader's, such as `sheet` or `decimal`, and `kinds`."""
    return read_unambiguous(Path(path), default_registry(), options)


def prepare(
    points: Any,
    algorithm: str,
    metric: AnyMetric,
    *,
    weights: Any = None,
    columns: Sequence[str | int] | str | int = (),
    scale: str | None = None,
    **parameters: Any,
) -> tuple[Source, Settings]:
    """Return the source and the settled settings for the arguments of `cluster`.

    Add no keyword to this signature, since a plugin's parameter may have any other name. Take a new
    setting from `parameters`, and only if the metric and the algorithm do not declare it.
    """
    registry = default_registry()
    if not isinstance(metric, str | None):
        registry, metric = registry.with_metric(metric, points)
    plugins = registry.algorithms[algorithm], registry.metrics[metric or Settings.metric]
    declared = {each.name for plugin in plugins for each in plugin.parameters}
    where, by, gaps, reduce, time, time_eps, least_size = (
        None if name in declared else parameters.pop(name, None)
        for name in ("where", "by", "gaps", "reduce", "time", "time_eps", "least_size")
    )
    given = {"metric": metric, "scale": scale, "reduce": reduce}
    settings = Settings(
        algorithm,
        metric or BY_COLUMNS,
        (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns)),
        scale or Settings.scale,
        weights if isinstance(weights, str) else None,
        parameters,
        str(where or "").strip(),
        by if isinstance(by, str) else None,
        gaps or Settings.gaps,
        reduce or Settings.reduce,
        tuple(name for name in PREPARATION if not given[name]),
        time if isinstance(time, str) else None,
        f"{time_eps.total_seconds()}s" if isinstance(time_eps, timedelta) else time_eps,
        least_size or 0,
    )
    settings = checked(settings, registry)
    for values in (weights, by, time):
        if isinstance(values, LeftOut):
            values.refuse()
    each_row = Given(*(None if isinstance(each, str) else each for each in (weights, by, time)))
    if not isinstance(points, Table) and not hasattr(points, "columns"):
        matrix = Matrix(points, registry, each_row)
        return matrix, matrix.settle(settings)
    require_usable_polars()
    table = points if isinstance(points, Table) else table_from(points)
    pipeline = Pipeline(table, registry, each_row)
    position = pipeline.table.position
    by_name = registry.metrics[metric].columns if metric else position and position.is_geographic
    if not (isinstance(points, Table) or settings.columns or by_name):
        # A caller who passes a frame has already chosen its columns.
        used = resolve(
            pipeline.table, list({*filter(None, (settings.weights, settings.by, settings.time))})
        )
        settings = replace(
            settings, columns=tuple(n for n in own_columns(pipeline.table) if n not in used)
        )
    return pipeline, pipeline.settle(settings)
