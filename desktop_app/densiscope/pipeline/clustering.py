"""Table and settings to result: the one path behind the window, the command line and Python."""

from dataclasses import replace

from densiscope.analysis.density.suggestion import suggest_parameters
from densiscope.api import Flags, InputError, Table, Value, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, algorithm_arguments, run_settings
from densiscope.engine.settings import (
    BY_COLUMNS,
    MAP_METRIC,
    UNREDUCED,
    UNSCALED,
    Settings,
    checked,
)
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.pipeline.sources import Source
from densiscope.prepare.columns import (
    choose_columns,
    common_unit,
    map_columns,
    numbers_of,
    resolve,
    unplaced,
)
from densiscope.prepare.filters import rows_where
from densiscope.prepare.groups import categories_in, distinct, group_keys, numbered
from densiscope.prepare.points import Rows, column_values
from densiscope.prepare.tables import settled


def suggested_values(dataset: Dataset, settings: Settings, registry: Registry) -> dict[str, Value]:
    """Suggest values for the parameters that were not given.

    Returns {} if the algorithm has no `deciding_parameter` (usually eps), or if that was given.
    """
    algorithm, given = registry.algorithms[settings.algorithm], settings.parameters
    if algorithm.deciding_parameter in (None, *given):
        return {}
    stage("Suggesting settings")
    declared = {parameter.name: parameter for parameter in algorithm.parameters}
    with guarding(registry.algorithms.culprit(algorithm.name)):
        if algorithm.suggest:
            arguments = algorithm_arguments(algorithm, given, dataset.weights)
            open_ones = declared.keys() - given.keys()
            kept = {name: value for name, value in arguments.items() if name not in open_ones}
            found = algorithm.suggest(dataset.index, **kept)
        else:
            found = suggest_parameters(dataset, algorithm, given)
        new = {name: value for name, value in found.items() if name not in given}
        return {
            name: declared[name].parse(value) for name, value in new.items() if value is not None
        }


def cluster_dataset(dataset: Dataset, settings: Settings, registry: Registry) -> Run:
    """Suggest values for any missing parameters, run the algorithm, and return the run."""
    return run_settings(dataset, settings, suggested_values(dataset, settings, registry), registry)


class Pipeline(Source):
    """Clusters one table."""

    def __init__(self, table: Table, registry: Registry, *each_row: object) -> None:
        super().__init__(registry, *each_row)
        self.table = settled(table)

    def settle(self, settings: Settings) -> Settings:
        table, settings = self.table, checked(settings, self.registry)
        weights, by = (
            name and resolve(table, [name])[0] for name in (settings.weights, settings.by)
        )
        columns = resolve(table, settings.columns)
        if settings.metric == BY_COLUMNS:
            default = tuple(name for name in table.features if name not in (weights, by))
            settings = replace(settings, metric=self._metric_for(columns or default, settings))
        metric = self.registry.metrics[settings.metric]
        if not columns:
            columns = choose_columns(table, metric)
            columns = tuple(name for name in columns if name not in (weights, by)) or columns
        elif metric.is_geographic and (named := map_columns(table, columns)):
            # The table knows which is which, so the order in which they were given cannot matter.
            columns = named if all(table.columns[n].made_from for n in columns[2:]) else columns
        settings = replace(settings, columns=columns, weights=weights or None, by=by or None)
        return checked(settings, self.registry, self.distance_unit(settings))

    def distance_unit(self, settings: Settings) -> str:
        """The unit of eps under settled settings, or "" if it is not known."""
        metric = self.registry.metrics.get(settings.metric)
        if settings.reduce != UNREDUCED:
            return ""
        if metric and metric.unit is not None:
            return metric.unit
        return common_unit(self.table, settings.columns) if settings.scale == UNSCALED else ""

    def _metric_for(self, columns: tuple[str, ...], settings: Settings) -> str:
        """The metric when none is named. On degrees, a distance must then have a unit."""
        is_map = map_columns(self.table, columns) and len(columns) == 2
        if not is_map or not settings.is_in_own_units:
            return Settings.metric
        for parameter in self.registry.algorithms[settings.algorithm].parameters:
            given = settings.parameters.get(parameter.name)
            if parameter.is_distance and isinstance(given, float):
                raise InputError(
                    f"{' and '.join(columns)} are in degrees, so {parameter.name} {given:.12g} "
                    f"could mean metres or degrees. Give it a unit, as in {given:.12g}m or "
                    f"{given:.12g}km, or name the metric: {MAP_METRIC} for metres, "
                    f"{Settings.metric} for degrees."
                )
        return MAP_METRIC

    def rows(self, settings: Settings) -> Rows:
        table, metric = self.table, self.registry.metrics[settings.metric]
        has_categories = metric.takes == "numbers" and not metric.columns
        categories = categories_in(table, settings.columns) if has_categories else {}
        groups = self.given_groups(len(table))
        if settings.by:
            groups = numbered(keys := group_keys(table, settings.by), distinct(keys))
        return Rows(
            column_values(table, settings.columns, metric, categories),
            numbers_of(table, settings.weights).to_numpy() if settings.weights else self.weights,
            self.unusable(settings),
            categories,
            groups,
        )

    def holds_coordinates(self, settings: Settings) -> bool:
        table, columns, position = self.table, settings.columns, self.table.position
        is_position = position and {position.x, position.y} <= set(columns)
        is_few = len(columns) <= 3
        return bool(
            is_few and (is_position or map_columns(table, columns) or common_unit(table, columns))
        )

    def unusable(self, settings: Settings) -> dict[str, Flags]:
        """The rows that the filter leaves out or that have no real place, by reason."""
        table, metric = self.table, self.registry.metrics.get(settings.metric)
        filtered = (
            {"the filter is not met": ~rows_where(table, settings.where)} if settings.where else {}
        )
        return filtered | unplaced(table, settings.columns, metric)

    def run(self, settings: Settings) -> Run:
        settings = self.settle(settings)
        return cluster_dataset(self.dataset(settings), settings, self.registry)
