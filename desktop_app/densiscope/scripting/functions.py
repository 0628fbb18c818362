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
from densiscope.engine.settings import UNSCALED, Settings, checked
from densiscope.host.registry import default_registry
from densiscope.pipeline.clustering import Pipeline, cluster_dataset, suggested_values
from densiscope.prepare.points import column_values, given_values
from densiscope.storage.opening import read_without_doubt, table_from


def cluster(
    points: Any, algorithm: str = "dbscan", metric: str = "euclidean", **options: Any
) -> Result:
    """Cluster `points`: an array, a data frame, a table from `read_table`, or a list of strings.

    `options` are the parameters of the algorithm and the metric, such as `eps` and `min_samples`,
    and also `weights` (one a row, or a column's name), `columns` and `scale`. Without `eps`, the
    missing parameters are those of `suggest`. Bad input raises `InputError`, a `ValueError`.

    DBSCAN never stores neighbourhoods, so its memory is linear in the points at any eps.
    """
    dataset, settings = _prepare(points, algorithm, metric, **options)
    return cluster_dataset(dataset, settings, default_registry()).result


def trace(
    points: Any, algorithm: str = "dbscan", metric: str = "euclidean", **options: Any
) -> Trace:
    """The steps by which `cluster`, given the same arguments, reaches its result."""
    dataset, settings = _prepare(points, algorithm, metric, **options)
    registry = default_registry()
    return Trace(dataset, cluster_dataset(dataset, settings, registry), registry)


def suggest(
    points: Any, algorithm: str = "dbscan", metric: str = "euclidean", **options: Any
) -> dict[str, Value]:
    """Parameters to pass to `cluster`. Any that are given are kept, and the rest suit them."""
    dataset, settings = _prepare(points, algorithm, metric, **options)
    return {**suggested_values(dataset, settings, default_registry()), **settings.parameters}


def read_table(path: str | PathLike[str], **options: Value) -> Table:
    """Open a file. `options` are its reader's, such as `sheet` or `decimal`."""
    return read_without_doubt(Path(path), default_registry(), options)


def _prepare(
    points: Any,
    algorithm: str,
    metric: str,
    *,
    weights: Any = None,
    columns: Sequence[str | int] | str | int = (),
    scale: str = UNSCALED,
    **parameters: Any,
) -> tuple[Dataset, Settings]:
    """The dataset and settings for a call.

    Plugins are promised every keyword but the ones named here. So any further setting must be
    taken from `parameters`, and only if the metric and the algorithm do not declare its name.
    """
    registry = default_registry()
    names = (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))
    weight_column = weights if isinstance(weights, str) else None
    settings = Settings(algorithm, metric, names, scale, weight_column, parameters)
    settings, chosen_metric = checked(settings, registry), registry.metrics[metric]
    if not isinstance(points, Table) and not hasattr(points, "columns"):
        if names or weight_column:
            raise InputError("Columns can be named only in a table or a data frame.")
        return make_dataset(
            given_values(points, chosen_metric), weights, settings, registry
        ), settings

    table = points if isinstance(points, Table) else table_from(points)
    if not (isinstance(points, Table) or names or chosen_metric.columns):
        # A caller who passes a frame has already chosen its columns.
        names = tuple(name for name in table.cells.columns if name != weight_column)
    pipeline = Pipeline(table, registry)
    settings = pipeline.settle(replace(settings, columns=names))
    if weights is None or weight_column:
        return pipeline.dataset(settings), settings
    values = column_values(table, settings.columns, chosen_metric)
    return make_dataset(values, np.asarray(weights), settings, registry), settings
