"""Table and settings to result: the one path behind the window, the command line and Python."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    Algorithm,
    Array,
    Floats,
    Index,
    InputError,
    Ints,
    PluginError,
    Result,
    Space,
    Table,
    Value,
    checkpoint,
    stage,
)
from densiscope.blame import blaming
from densiscope.data.points import Points, column_values, usable_points
from densiscope.index import build_index
from densiscope.registry import Registry
from densiscope.settings import Settings, parse_given, with_defaults


class Dataset:
    """Points under one metric, with the index that all algorithms, aids and traces share.

    The index knows only the usable rows. `to_rows` and `table_rows` lead back to the table's.
    """

    def __init__(
        self, values: Array, weights: object, settings: Settings, registry: Registry
    ) -> None:
        self.metric = metric = registry.metrics[settings.metric]
        self.culprit = registry.metrics.culprit(metric.name)
        self.points: Points = usable_points(
            values, settings.columns, weights, settings.scale, metric
        )
        stage("Preparing the points")
        with blaming(self.culprit):
            if metric.undefined and len(self.points.values):
                self.points = self.points.without(dict(metric.undefined(self._read_only())))
            self._require_rows()
            parameters = with_defaults(metric.parameters, settings.parameters)
            self.space: Space = metric.space(self._read_only(), **parameters)
            if not isinstance(self.space, Space) or len(self.space.points) != len(self):
                raise PluginError(
                    f"{self.culprit} must return a NormSpace, a BlockSpace or a RowSpace "
                    f"with one point for each of the {len(self):,} rows."
                )
            stage("Building the index")
            self.index: Index = build_index(self.space, self.culprit)
        by_row = self.points.weights
        self.weights: Floats | None = None if by_row is None else by_row[self.index.rows]

    def __len__(self) -> int:
        return len(self.points.values)

    def to_rows(self, values: Array, filler: object) -> Array:
        """One value a point of the index, as one value a row of the table."""
        return self.points.expand(self.index.in_row_order(values), filler)

    def table_rows(self, points: Any = slice(None)) -> Any:
        """The table's rows for some points of the index, or for all."""
        rows = self.index.rows[points]
        return self.points.usable_rows[rows] if self.points.exclusions else rows

    def point_at(self, row: int) -> int:
        """The index's point for a row of the table that is not excluded."""
        place = np.searchsorted(self.points.usable_rows, row) if self.points.exclusions else row
        return int(self.index.points_by_row[place])

    def _read_only(self) -> Array:
        view = self.points.values.view()
        view.flags.writeable = False
        return view

    def _require_rows(self) -> None:
        if not len(self):
            reasons = "; ".join(self.points.exclusions)
            raise InputError(f"No row can be used: {reasons}." if reasons else "There are no rows.")


@dataclass(frozen=True, eq=False)
class Run:
    """A result, with settings that repeat it. `suggested` names those the user did not choose."""

    settings: Settings
    result: Result
    exclusions: Mapping[str, Ints]
    suggested: tuple[str, ...]
    seconds: float
    remark: str = ""


def algorithm_arguments(
    algorithm: Algorithm, parameters: Mapping[str, object], weights: Floats | None
) -> dict[str, Any]:
    arguments: dict[str, Any] = with_defaults(algorithm.parameters, parameters)
    if algorithm.weighted:
        return arguments | {"weights": weights}
    if weights is not None:
        raise InputError(f"The algorithm {algorithm.name} does not take weights.")
    return arguments


def run_algorithm(
    algorithm: Algorithm,
    index: Index,
    parameters: Mapping[str, object],
    weights: Floats | None = None,
    culprit: str = "The algorithm",
) -> Result:
    """A checked result, in the index's order."""
    with blaming(culprit):
        result = algorithm.run(index, **algorithm_arguments(algorithm, parameters, weights))
        if not isinstance(result, Result):
            raise PluginError(f"{culprit} must return a Result.")
        labels, core = np.asarray(result.labels), np.asarray(result.core, bool)
        extras = {str(name): np.asarray(values) for name, values in result.extras.items()}
    for name, values in {"labels": labels, "core": core, **extras}.items():
        if values.shape != (len(index),) or values.dtype.kind not in "biuf":
            raise PluginError(f"{culprit} must give one number a point in {name}.")
    if labels.dtype.kind not in "iu" or labels.min() < NOISE or labels.max() >= len(index):
        raise PluginError(f"{culprit} must label clusters 0, 1, ... and noise -1.")
    return Result(labels.astype(np.int32, copy=False), core, extras)


def checked(settings: Settings, registry: Registry) -> Settings:
    metric, algorithm = registry.metrics[settings.metric], registry.algorithms[settings.algorithm]
    return replace(settings, parameters=parse_given(metric, algorithm, settings.parameters))


def suggested_values(dataset: Dataset, settings: Settings, registry: Registry) -> dict[str, Value]:
    """Values for the parameters that were not given. There are none once eps is."""
    algorithm = registry.algorithms[settings.algorithm]
    if "eps" in settings.parameters or all(each.name != "eps" for each in algorithm.parameters):
        return {}
    from densiscope.analysis.suggestion import suggest_parameters

    stage("Suggesting settings")
    with blaming(registry.algorithms.culprit(algorithm.name)):
        found = suggest_parameters(dataset, algorithm, settings.parameters)
    return {name: value for name, value in found.items() if name not in settings.parameters}


def cluster_dataset(dataset: Dataset, settings: Settings, registry: Registry) -> Run:
    algorithm = registry.algorithms[settings.algorithm]
    suggested = suggested_values(dataset, settings, registry)
    declared = dataset.metric.parameters + algorithm.parameters
    parameters = with_defaults(declared, {**settings.parameters, **suggested})
    began = perf_counter()
    culprit = registry.algorithms.culprit(algorithm.name)
    found = run_algorithm(algorithm, dataset.index, parameters, dataset.weights, culprit)
    extras = {
        name: dataset.to_rows(values, np.nan if values.dtype.kind == "f" else 0)
        for name, values in found.extras.items()
    }
    labels, core = dataset.to_rows(found.labels, EXCLUDED), dataset.to_rows(found.core, False)
    return Run(
        replace(settings, parameters={k: v for k, v in parameters.items() if v is not None}),
        Result(labels, core, extras),
        dataset.points.exclusions,
        tuple(suggested),
        perf_counter() - began,
        dataset.index.remark,
    )


class Pipeline:
    """Clusters one table. It keeps the latest index, so a change of eps does not rebuild it."""

    def __init__(self, table: Table, registry: Registry) -> None:
        self.table = table
        self.registry = registry
        self._latest: tuple[Settings, Dataset] | None = None
        self._building = Lock()

    def settle(self, settings: Settings) -> Settings:
        """Check the settings, and name the columns in full."""
        from densiscope.data.columns import choose_columns, resolve

        settings = checked(settings, self.registry)
        weights = resolve(self.table, [settings.weights])[0] if settings.weights else None
        if settings.columns:
            return replace(settings, columns=resolve(self.table, settings.columns), weights=weights)
        columns = choose_columns(self.table, self.registry.metrics[settings.metric])
        columns = tuple(name for name in columns if name != weights) or columns
        return replace(settings, columns=columns, weights=weights)

    def key(self, settings: Settings) -> Settings:
        """The part of the settings that decides the points and their distances."""
        metric = self.registry.metrics.get(settings.metric)
        parameters = with_defaults(metric.parameters if metric else (), settings.parameters)
        return replace(settings, algorithm="", parameters=parameters)

    def dataset(self, settings: Settings) -> Dataset:
        """For settings that are settled."""
        from densiscope.data.columns import numbers_of

        metric = self.registry.metrics[settings.metric]
        key = self.key(settings)
        while not self._building.acquire(timeout=0.03):
            checkpoint()
        try:
            if self._latest is None or self._latest[0] != key:
                self._latest = None  # Frees the old index before the new one is built.
                values = column_values(self.table, key.columns, metric)
                weights = numbers_of(self.table, key.weights).to_numpy() if key.weights else None
                self._latest = key, Dataset(values, weights, key, self.registry)
            return self._latest[1]
        finally:
            self._building.release()

    def run(self, settings: Settings) -> Run:
        settings = self.settle(settings)
        return cluster_dataset(self.dataset(settings), settings, self.registry)
