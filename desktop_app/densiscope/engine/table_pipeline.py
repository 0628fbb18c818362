"""Table and settings to result: the one path behind the window, the command line and Python."""

from contextlib import suppress
from dataclasses import replace
from typing import final

import numpy as np

from densiscope.api import Flags, InputError, Kind, Table
from densiscope.columns.column_choice import (
    choose_columns,
    columns_by_role,
    common_unit,
    map_columns,
    metric_by_roles,
    metric_for_words,
    numbers_of,
    resolve,
    unplaced,
    withheld,
)
from densiscope.columns.settling import settled
from densiscope.columns.units import Units
from densiscope.engine.checking import checked
from densiscope.engine.dataset import Dataset
from densiscope.engine.settings import (
    BY_COLUMNS,
    MATRIX_METRIC,
    UNREDUCED,
    UNSCALED,
    Settings,
    Situation,
)
from densiscope.engine.sources import Source
from densiscope.filter.row_filter import FILTERED_OUT, rows_where
from densiscope.host.registry import Registry
from densiscope.prepare.groups_and_times import (
    categories_in,
    distinct,
    group_keys,
    numbered,
    time_unit_of,
    times_of,
)
from densiscope.prepare.points import Rows, column_values
from densiscope.prepare.row_arrays import RowArrays
from densiscope.shape.shaping import Shape, Shaping, shape_table

_SHAPES_KEPT = 4


@final
class Pipeline(Source):
    """Clusters one table in one shape.

    `table` has any derived columns, and under `per` a row for each key. A method that is given
    settings of another shape answers for that shape, and `shaped` returns the pipeline for it.
    """

    def __init__(
        self, table: Table | Shaping, registry: Registry, given: RowArrays | None = None
    ) -> None:
        super().__init__(registry, given)
        self.shaping = table if isinstance(table, Shaping) else Shaping.plain(settled(table))
        self.table = self.shaping.table
        self._plain: Pipeline | None = None  # The pipeline of the source table, if not this one.
        self._asked = {self.shaping.shape}  # A shape may leave its summaries to the default.
        self._others: list[Pipeline] = []

    def shaped(self, settings: Settings) -> "Pipeline":
        """Return the pipeline of the same source table in the shape that the settings ask for."""
        return self.in_shape(settings.shape)

    def in_shape(self, shape: Shape) -> "Pipeline":
        found = self._find(shape)
        return found or self.keep_shape(shape, self._shape_anew(shape))

    def try_shape(self, settings: Settings) -> Shaping:
        """Shape the table and check the filter on it, as for a preview, but keep no pipeline."""
        found = self._find(settings.shape)
        shaping = found.shaping if found else self._shape_anew(settings.shape)
        if settings.where and not settings.per:
            rows_where(shaping.table, settings.where)
        return shaping

    def keep_shape(self, asked: Shape, shaping: Shaping) -> "Pipeline":
        """Return the pipeline for a shaping of the source table, and keep it among the latest."""
        plain = self._plain or self
        if not (found := self._find(shaping.shape)):
            found = Pipeline(shaping, self.registry, self.arrays)
            found._plain, plain._others = plain, [found, *plain._others][:_SHAPES_KEPT]
        found._asked.add(asked)
        return found

    def _find(self, shape: Shape) -> "Pipeline | None":
        plain = self._plain or self
        return next((each for each in (self, plain, *plain._others) if shape in each._asked), None)

    def _shape_anew(self, shape: Shape) -> Shaping:
        if shape.per and (arrays := self.arrays.by_setting):
            raise InputError(f"With per, {min(arrays)} must be the name of one of the summaries.")
        known = [each.shaping for each in (self, *(self._plain or self)._others)]
        return shape_table(self.shaping.source, shape, known)

    def dataset(self, settings: Settings) -> Dataset:
        return Source.dataset(self.shaped(settings), settings)

    def settle(self, settings: Settings) -> Settings:
        settings = checked(settings, self.registry)
        if (shaped := self.shaped(settings)) is not self:
            return shaped.settle(settings)
        table, shape = self.table, self.shaping.shape
        if "per" in (filled := settings.planning.filled) and not settings.summaries:
            # The usual summaries go when the goal's key does.
            planning = replace(settings.planning, filled=(*filled, "summaries"))
            settings = replace(settings, planning=planning)
        settings = replace(settings, per=shape.per, summaries=shape.summaries)
        beside = {name: resolve(table, [each])[0] for name, each in settings.side_columns().items()}
        columns = resolve(table, settings.columns)
        if settings.metric == BY_COLUMNS:
            default = tuple(name for name in table.features if name not in beside.values())
            settings = replace(settings, metric=self._metric_for(columns or default, settings))
        metric = self.registry.metrics[settings.metric]
        if not columns:
            columns = choose_columns(table, metric)
            columns = tuple(name for name in columns if name not in beside.values()) or columns
        elif metric.takes == "distances" and len(columns) > len(table):  # Such as a whole frame.
            columns = (
                found if set(found := choose_columns(table, metric)) < set(columns) else columns
            )
        elif named := columns_by_role(table, columns, metric):
            # The columns' roles fix their order, whatever order they were given in.
            columns = named if all(table.columns[n].made_from for n in columns[2:]) else columns
        settings = replace(settings.changed(beside), columns=columns)
        settings = checked(settings, self.registry, self.distance_unit(settings))
        return self._with_time_reach(settings)

    def time_unit(self, settings: Settings) -> str:
        if not settings.time:
            return self.arrays.time_unit
        return time_unit_of(self.shaped(settings).table, settings.time)

    def situation(self, settings: Settings, gap_count: int = 0) -> Situation:
        return replace(super().situation(settings, gap_count), table=self.shaped(settings).table)

    def distance_unit(self, settings: Settings) -> str:
        """The unit of eps under settled settings, or "" if it is not known."""
        metric = self.registry.metrics.get(settings.metric)
        if settings.reduce != UNREDUCED:
            return ""
        if metric and metric.unit is not None:
            return metric.unit
        table = self.shaped(settings).table
        return common_unit(table, settings.columns) if settings.scale == UNSCALED else ""

    def units(self, settings: Settings) -> Units:
        """The units under settled settings. They are unknown if the table must be shaped again."""
        if not self._find(settings.shape):
            return Units()
        with suppress(KeyError, InputError):  # An earlier run's column may be gone.
            return Units(self.distance_unit(settings), self.time_unit(settings))
        return Units()

    def _metric_for(self, columns: tuple[str, ...], settings: Settings) -> str:
        """Return the metric to use when none is named.

        Raises `InputError` if it is a map metric and a distance was given without a unit.
        """
        if self.table.is_distances and columns == self.table.features:
            return MATRIX_METRIC
        if for_words := metric_for_words(self.table, columns, self.registry):
            return for_words.name
        metric = metric_by_roles(self.table, columns, self.registry)
        if not metric or not settings.is_in_own_units:
            return Settings.metric
        for parameter in self.registry.algorithms[settings.algorithm].parameters:
            given = settings.parameters.get(parameter.name)
            if metric.is_geographic and parameter.is_distance and isinstance(given, float):
                raise InputError(
                    f"{' and '.join(columns)} are in degrees, so {parameter.name} {given:.12g} "
                    f"could mean metres or degrees. Give it a unit, as in {given:.12g}m or "
                    f"{given:.12g}km, or name the metric: {metric.name} for metres, "
                    f"{Settings.metric} for degrees."
                )
        return metric.name

    def rows(self, settings: Settings) -> Rows:
        table, metric = self.shaped(settings).table, self.registry.metrics[settings.metric]
        is_matrix = table.matrix_column in settings.columns
        has_categories = metric.takes == "numbers" and not (metric.columns or is_matrix)
        categories = categories_in(table, settings.columns) if has_categories else {}
        groups = self.arrays.group_numbers(len(table))
        if settings.by:
            groups = numbered(keys := group_keys(table, settings.by), distinct(keys))
        times = times_of(table, settings.time) if settings.time else self.arrays.seconds(len(table))
        if settings.time and times is not None and np.isnan(times).all():
            raise InputError(
                f"The column {settings.time!r} has no dates or numbers, so it cannot be used for "
                "`time`."
            )
        return Rows(
            column_values(table, settings.columns, metric, categories),
            numbers_of(table, settings.weights).to_numpy()
            if settings.weights
            else self.arrays.weights,
            self.unusable(settings),
            categories,
            groups,
            times,
            all(table.columns[name].kind is Kind.DATETIME for name in settings.columns),
            self.shaping.source.text_vectors,
        )

    def holds_coordinates(self, settings: Settings) -> bool:
        table, columns = self.shaped(settings).table, settings.columns
        position = table.position
        is_position = position and {position.x, position.y} <= set(columns)
        is_few = len(columns) <= 3
        return bool(
            is_few and (is_position or map_columns(table, columns) or common_unit(table, columns))
        )

    def unusable(self, settings: Settings) -> dict[str, Flags]:
        """The rows that are withheld, fail the filter or have no real place, by reason."""
        table, metric = self.shaped(settings).table, self.registry.metrics.get(settings.metric)
        filtered = {}
        if settings.where and not settings.per:  # With per, the rows were filtered beforehand.
            filtered[FILTERED_OUT] = ~rows_where(table, settings.where)
        return withheld(table) | filtered | unplaced(table, settings.columns, metric)
