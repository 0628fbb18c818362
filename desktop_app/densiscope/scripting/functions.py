"""The functions that Python programs call. `densiscope` exports them."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from densiscope.analysis.tracing import Trace
from densiscope.api import InputError, Result, Table, Value
from densiscope.engine.dataset import Dataset, make_dataset
from densiscope.engine.settings import BY_COLUMNS, UNSCALED, Settings, checked
from densiscope.host.forking import require_usable_polars
from densiscope.host.registry import default_registry
from densiscope.pipeline.clustering import Pipeline, cluster_dataset, suggested_values
from densiscope.prepare.columns import own_columns
from densiscope.prepare.points import given_values
from densiscope.storage.opening import read_unambiguous, table_from


def cluster(
    points: Any, algorithm: str = "dbscan", metric: str | None = None, **options: Any
) -> Result:
    """Cluster `points`: an array, a data frame, a table from `read_table`, or a list of strings.

    `options` are the parameters of the algorithm and the metric, such as `eps` and `min_samples`,
    and also `weights` (one a row, or a column's name), `columns`, `where` and `scale`. Without
    `eps`, the missing parameters are those of `suggest`. Bad input raises `InputError`, which is a
    `ValueError`.

    The metric is Euclidean by default, and haversine for a table's latitude and longitude. A
    distance may have a unit, as in `eps="500m"`.

    DBSCAN never stores neighbourhoods, so its memory is linear in the points at any eps.
    """
    dataset, settings = _prepare(points, algorithm, metric, **options)
    return cluster_dataset(dataset, settings, default_registry()).result


def trace(
    points: Any, algorithm: str = "dbscan", metric: str | None = None, **options: Any
) -> Trace:
    """The steps by which `cluster`, given the same arguments, reaches its result."""
    dataset, settings = _prepare(points, algorithm, metric, **options)
    registry = default_registry()
    return Trace(dataset, cluster_dataset(dataset, settings, registry), registry)


def suggest(
    points: Any, algorithm: str = "dbscan", metric: str | None = None, **options: Any
) -> dict[str, Value]:
    """Arguments to pass to `cluster`. Given parameters are kept, and the rest suit them.

    The metric is among them if none was named and the columns call for another than the default.
    """
    dataset, settings = _prepare(points, algorithm, metric, **options)
    chosen = {} if metric or settings.metric == Settings.metric else {"metric": settings.metric}
    suggested = suggested_values(dataset, settings, default_registry())
    return {**chosen, **suggested, **settings.parameters}


def read_table(path: str | PathLike[str], **options: Value) -> Table:
    """Open a file. `options` are its reader's, such as `sheet` or `decimal`."""
    return read_unambiguous(Path(path), default_registry(), options)


def _prepare(
    points: Any,
    algorithm: str,
    metric: str | None,
    *,
    weights: Any = None,
    columns: Sequence[str | int] | str | int = (),
    scale: str = UNSCALED,
    **parameters: Any,
) -> tuple[Dataset, Settings]:
    """Build the dataset and settings from the arguments of `cluster`, `trace` or `suggest`.

    Add no keyword to this signature, since a plugin's parameter may have any other name. Take a new
    setting from `parameters`, and only if the metric and the algorithm do not declare it.
    """
    registry = default_registry()
    names = (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))
    weight_column = weights if isinstance(weights, str) else None
    plugins = registry.algorithms[algorithm], registry.metrics[metric or Settings.metric]
    is_taken = any(each.name == "where" for plugin in plugins for each in plugin.parameters)
    where = "" if is_taken else str(parameters.pop("where", None) or "").strip()
    settings = Settings(
        algorithm, metric or BY_COLUMNS, names, scale, weight_column, parameters, where
    )
    settings = checked(settings, registry)
    if not isinstance(points, Table) and not hasattr(points, "columns"):
        if names or weight_column or where:
            raise InputError(
                "Columns can be named, and rows filtered, only in a table or a data frame."
            )
        chosen = registry.metrics[metric or Settings.metric]
        settings = checked(replace(settings, metric=chosen.name), registry, chosen.unit or "")
        return make_dataset(given_values(points, chosen), weights, settings, registry), settings

    require_usable_polars()
    pipeline = Pipeline(points if isinstance(points, Table) else table_from(points), registry)
    position = pipeline.table.position
    by_name = registry.metrics[metric].columns if metric else position and position.is_geographic
    if not (isinstance(points, Table) or names or by_name):
        # A caller who passes a frame has already chosen its columns.
        names = tuple(name for name in own_columns(pipeline.table) if name != weight_column)
    settings = pipeline.settle(replace(settings, columns=names))
    if weights is None or weight_column:
        return pipeline.dataset(settings), settings
    return pipeline.weighted_dataset(settings, np.asarray(weights)), settings
