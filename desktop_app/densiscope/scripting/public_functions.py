"""The functions that Python programs call. `densiscope` exports them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from inspect import cleandoc
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

from densiscope.api import Table, Value
from densiscope.columns.column_choice import own_columns, resolve
from densiscope.columns.sparsity import is_sparse
from densiscope.engine.array_tables import table_for_goal
from densiscope.engine.keywords import as_chosen, is_setting, with_keywords
from densiscope.engine.setting_types import ColumnName
from densiscope.engine.settings import PREPARATION, SETTINGS, UNCHOSEN, Settings
from densiscope.engine.sources import Matrix, Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.planning import planned
from densiscope.host.downloads import downloads_allowed
from densiscope.host.forking import require_usable_polars
from densiscope.host.passed import PassedMetric
from densiscope.host.registry import Registry, default_registry
from densiscope.prepare.row_arrays import RowArrays
from densiscope.refine.chain import finish
from densiscope.scripting.results import Clustering, LeftOut, arguments_for
from densiscope.steps.in_step import InStep
from densiscope.steps.tracing import Trace
from densiscope.storage.opening import read_unambiguous, table_from
from densiscope.suggest.alternatives import find_alternatives
from densiscope.suggest.suggester import Suggester

AnyMetric: TypeAlias = str | PassedMetric | None
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def naming_allows_downloads(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Let a function like `cluster` download a model if its caller names the goal or the metric."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        with downloads_allowed(any([*arguments[2:], keywords.get("metric"), keywords.get("find")])):
            return function(*arguments, **keywords)

    return call


@naming_allows_downloads
def cluster(
    points: Any, algorithm: str | None = None, metric: AnyMetric = None, **options: Any
) -> Clustering:
    """Find the clusters in some rows.

    A table with no method given gets the goal that best suits it, unless `find` names one.
    Without `eps`, whatever is not given is chosen as by `suggest`. That may include the metric,
    `scale` and `reduce`, and `result.settings` then has all the values that were used.

    Parameters
    ----------
    points : array, sparse matrix, data frame, Table or list of str
        The rows to cluster. A `Table` comes from `read_table`.
    algorithm : str, optional
        The name of an algorithm: "dbscan" (the default), "hdbscan", "optics", "java-dbscan",
        "gauss-dbscan" or a plugin's.
    metric : str, Metric or callable, optional
        The name of a metric, or a function that gives the distance between two rows. The default
        is "euclidean", or "haversine" for a table's latitude and longitude.
    **options
        The settings under "Other Parameters", and the parameters of the algorithm, the metric and
        the transforms, such as `eps` and `min_samples`. A distance may have a unit, as in
        `eps="500m"`. A setting that names one column may instead be one value for each row.

    Returns
    -------
    Result
        Its `labels` number the clusters from 0, with -1 for noise and -2 for an excluded row. It
        also describes its `clusters`, and can `predict` the labels of new rows.

    Raises
    ------
    InputError
        If the data or an argument cannot be used. It is a `ValueError`.

    Notes
    -----
    DBSCAN never stores neighbourhoods, so its memory is linear in the rows at any eps.

    Examples
    --------
    >>> points = [[1, 2], [2, 2], [2, 3], [8, 7], [8, 8], [25, 80]]
    >>> densiscope.cluster(points, eps=3, min_samples=2).labels.tolist()
    [0, 0, 0, 1, 1, -1]
    """
    source, settings = prepare(points, algorithm, metric, **options)
    return Clustering.of(source, finish(source, Suggester(source, settings).run()))


if cluster.__doc__:  # Python drops docstrings under -OO.
    cluster.__doc__ = cleandoc(cluster.__doc__)
    _listed = "".join(
        f"{name}\n    {each.help}\n"
        for name, each in SETTINGS.items()
        if name not in ("algorithm", "metric")
    )
    cluster.__doc__ = cluster.__doc__.replace(
        "Raises\n", f"Other Parameters\n{'-' * 16}\n{_listed}\nRaises\n"
    )


@naming_allows_downloads
def trace(
    points: Any, algorithm: str | None = None, metric: AnyMetric = None, **options: Any
) -> Trace:
    """Record the steps by which `cluster` reaches its result.

    Parameters
    ----------
    points, algorithm, metric, **options
        As for `cluster`.

    Returns
    -------
    Trace
        A sequence of steps. `labels_at(n)` gives the labels after `n` steps, and `sentence(n)` says
        what the last of them did.

    Examples
    --------
    >>> steps = densiscope.trace([[0, 0], [0, 1], [9, 9]], eps=1, min_samples=2)
    >>> steps.labels_at(0).tolist(), steps.labels_at(len(steps)).tolist()
    ([-1, -1, -1], [0, 0, -1])
    """
    source, settings = prepare(points, algorithm, metric, **options)
    run = finish(source, Suggester(source, settings).run())
    unit = source.distance_unit(run.settings) if isinstance(source, Pipeline) else None
    return Trace(source.dataset(run.settings), run, source.registry, unit)


def in_step(first: Trace, second: Trace) -> InStep:
    """Line up the steps of two algorithms on the same rows, to see where they part ways.

    Parameters
    ----------
    first, second : Trace
        Two results of `trace` for the same rows.

    Returns
    -------
    InStep
        The two traces on one clock. Its `difference` is the first decision on which they disagree,
        or None.

    Examples
    --------
    >>> steps = densiscope.trace([[0, 0], [0, 1], [9, 9]], eps=1, min_samples=2)
    >>> print(densiscope.in_step(steps, steps).difference)
    None
    """
    return InStep(first, second)


@naming_allows_downloads
def suggest(
    points: Any, algorithm: str | None = None, metric: AnyMetric = None, **options: Any
) -> dict[str, Value]:
    """Choose settings that suit the data. Parameters that are given are kept.

    Parameters
    ----------
    points, algorithm, metric, **options
        As for `cluster`.

    Returns
    -------
    dict
        Further arguments for `cluster`. The metric, `scale` and `reduce` are among them if the
        suggestion changed them, and eps then suits only that preparation, so pass the whole dict.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> points = np.vstack([rng.normal(0, 1, (100, 2)), rng.normal(20, 1, (100, 2))])
    >>> settings = densiscope.suggest(points)
    >>> densiscope.cluster(points, **settings).cluster_count
    2
    """
    source, settings = prepare(points, algorithm, metric, **options)
    suggester = Suggester(source, settings)
    chosen, values = suggester.suggestion()
    changed = (n for n in settings.left_open if getattr(chosen, n) != getattr(Settings, n))
    planning = settings.planning
    of_goal = {"find", *planning.filled, *(setting for setting, _ in planning.added)}
    by_goal = {name: value for name, value in settings.arguments.items() if name in of_goal}
    return (
        by_goal
        | {name: getattr(chosen, name) for name in changed}
        | values
        | dict(settings.parameters)
    )


@naming_allows_downloads
def alternatives(
    points: Any, algorithm: str | None = None, metric: AnyMetric = None, **options: Any
) -> list[dict[str, Any]]:
    """Find up to four sets of settings whose results really differ.

    Parameters
    ----------
    points, algorithm, metric, **options
        As for `cluster`.

    Returns
    -------
    list of dict
        Arguments for `cluster`, with the suggestion first. Each dict holds all that was given
        here, except arrays.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> points = np.vstack([rng.normal(0, 1, (100, 2)), rng.normal(20, 1, (100, 2))])
    >>> best = densiscope.alternatives(points)[0]
    >>> densiscope.cluster(points, **best).cluster_count
    2
    """
    source, settings = prepare(points, algorithm, metric, **options)
    found = find_alternatives(source, replace(settings, edits=""))
    return [arguments_for(source, each.run) for each in found]


def read_table(path: str | PathLike[str], **options: Value | Mapping[str, str]) -> Table:
    """Open a data file, and work out what each column holds.

    Parameters
    ----------
    path : str or path-like
        The file. Its extension picks the reader.
    **options
        The reader's options, such as `sheet`, `separator` or `decimal`. Each is worked out from the
        file unless it is given. `kinds` maps columns to what they are, as in `{"zone": "id"}`.

    Returns
    -------
    Table
        Its `cells` are the rows as the file had them, and its `numbers` the numeric columns. Both
        are polars frames. `features` names the columns that are clustered by default.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways. The message names the option to set.

    Examples
    --------
    >>> _ = Path("shops.csv").write_text("area;sales;staff\\n7;1,5;4\\n3;2,5;9\\n")
    >>> table = densiscope.read_table("shops.csv", kinds={"area": "id"})
    >>> table.features, table.numbers["sales"].to_list()
    (('sales', 'staff'), [1.5, 2.5])
    """
    return read_unambiguous(Path(path), default_registry(), options)


def prepare(
    points: Any, algorithm: str | None, metric: AnyMetric, **options: Any
) -> tuple[Source, Settings]:
    """Return the source of the rows and the checked settings, for the arguments of `cluster`."""
    registry = default_registry()
    if not isinstance(metric, str | None):
        registry, metric = registry.with_metric(metric, points)
    settings, each_row = _settings_from(
        {"algorithm": algorithm, "metric": metric} | options, registry
    )
    if not isinstance(points, Table) and not hasattr(points, "columns"):
        if settings.find == Settings.find or is_sparse(points):
            matrix = Matrix(points, registry, each_row)
            return matrix, matrix.settle(planned(matrix, settings))
        points = table_for_goal(points)
        chosen = settings.columns or tuple(points.cells.columns)
        settings = as_chosen(replace(settings, columns=chosen), ["columns"])
    require_usable_polars()
    table = points if isinstance(points, Table) else table_from(points)
    pipeline = Pipeline(table, registry, each_row).shaped(settings)
    position = pipeline.table.position
    by_name = registry.metrics[metric].columns if metric else position and position.is_geographic
    if not (
        isinstance(points, Table)
        or settings.columns
        or settings.per
        or by_name
        or options.get("find")
    ):
        # A caller who passes a frame has already chosen its columns.
        used = resolve(pipeline.table, list({*settings.side_columns().values()}))
        columns = tuple(name for name in own_columns(pipeline.table) if name not in used)
        settings = as_chosen(replace(settings, columns=columns), ["columns"])
    settings = pipeline.settle(planned(pipeline, settings))
    return pipeline.shaped(settings), settings


def _settings_from(keywords: Mapping[str, Any], registry: Registry) -> tuple[Settings, RowArrays]:
    """Sort the keywords into settings and arrays of one value a row. None counts as not given."""
    given, arrays = {}, {}
    for name, value in keywords.items():
        kind = SETTINGS[name].type if is_setting(name, keywords, registry) else None
        if isinstance(value, LeftOut):
            value.refuse()
        elif isinstance(kind, ColumnName) and not isinstance(value, str | None):
            arrays[name] = value
        elif value is not None and not (
            isinstance(value, str) and not value and name in ("algorithm", *PREPARATION)
        ):
            given[name] = value
    settings = with_keywords(UNCHOSEN, given, registry)
    return as_chosen(settings, given.keys() & SETTINGS.keys()), RowArrays.of(arrays)
