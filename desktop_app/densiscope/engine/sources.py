"""Where a dataset's rows come from, and keeping the datasets that were made of them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from threading import Lock
from typing import Any, Self

import numpy as np

from densiscope.api import Distances, InputError, SparseRows
from densiscope.columns.units import has_unit, parse_in_unit
from densiscope.engine.checking import checked, declared_parameters, with_defaults
from densiscope.engine.dataset import Dataset, dataset_of
from densiscope.engine.embedding import Embedding
from densiscope.engine.setting_types import TimeSpan
from densiscope.engine.settings import BY_COLUMNS, SETTINGS, UNREDUCED, Settings, Situation
from densiscope.host.latest import Latest
from densiscope.host.registry import Registry
from densiscope.prepare.points import Rows, Values, given_values
from densiscope.prepare.row_arrays import RowArrays

_MOST_KEPT = 12
_CELLS_KEPT = 4_000_000
_REACH = TimeSpan(float, minimum=0).as_parameter("time_eps")


class Source(ABC):
    """Rows to cluster. It keeps the latest datasets, so a change of eps rebuilds no index.

    `given` is for a caller who has weights, groups or times in no column.
    """

    def __init__(self, registry: Registry, given: RowArrays | None = None) -> None:
        self.registry, self.arrays = registry, given or RowArrays()
        self._kept: list[tuple[Settings, Latest[Dataset]]] = []
        self._keeping, self._most_kept = Lock(), 1

    @abstractmethod
    def settle(self, settings: Settings) -> Settings:
        """Check the settings, and fill in the metric, the columns' full names and plain numbers."""

    @abstractmethod
    def rows(self, settings: Settings) -> Rows:
        """The rows under settled settings."""

    @abstractmethod
    def holds_coordinates(self, settings: Settings) -> bool:
        """Whether the columns are known to give positions, or all to have one unit."""

    def shaped(self, settings: Settings) -> Self:
        """These rows in the shape that the settings ask for. An array has only one shape."""
        return self

    def time_unit(self, settings: Settings) -> str:
        """The unit of `time_eps`, or "" if it is not known."""
        return self.arrays.time_unit

    def situation(self, settings: Settings, gap_count: int = 0) -> Situation:
        """The settings with what their controls and wording need to know of these rows."""
        return Situation(
            settings,
            self.registry,
            gap_count=gap_count,
            time_unit=self.time_unit(settings),
            arrays=tuple(self.arrays.by_setting),
        )

    def dataset_key(self, settings: Settings) -> Settings:
        """The part of the settings that decides the points and their distances."""
        algorithm = self.registry.algorithms.get(settings.algorithm)
        of_algorithm = {each.name for each in algorithm.parameters} if algorithm else set()
        given = {n: value for n, value in settings.parameters.items() if n not in of_algorithm}
        key = settings.changed(
            {n: each.default for n, each in SETTINGS.items() if not each.changes_points}
        )
        key = replace(key, algorithm="", left_open=(), planning=Settings.planning)
        declared = tuple(declared_parameters(key, self.registry).values())
        return replace(key, parameters=with_defaults(declared, given))

    def dataset(self, settings: Settings) -> Dataset:
        """The dataset for settled settings."""
        key = self.dataset_key(settings)
        with self._keeping:
            latest = next((each for known, each in self._kept if known == key), Latest[Dataset]())
            others = [each for each in self._kept if each[1] is not latest]
            # An embedding holds its source dataset anyway, so neither may evict the other.
            keys = key, *(known for known, _ in others[:1])
            has_embedding = any(each.reduce != UNREDUCED for each in keys)
            most = self._most_kept + 1 if has_embedding else self._most_kept
            self._kept = [(key, latest), *others][:most]
        return latest.get(None, lambda: self._build(key))

    def _build(self, key: Settings) -> Dataset:
        if key.reduce == UNREDUCED:
            rows = self.rows(key)
            self._most_kept = int(np.clip(_CELLS_KEPT // (_cells(rows.values) + 1), 1, _MOST_KEPT))
            return dataset_of(rows, key, self.registry)
        grouped = self.dataset(replace(key, reduce=UNREDUCED))
        return Embedding(grouped.unseparated(), grouped.points, key, self.registry)

    def _with_time_reach(self, settings: Settings) -> Settings:
        """Return the settings with `time_eps` as a number in the times' own unit."""
        unit = self.time_unit(settings)
        has_times, reach = bool(settings.time) or self.arrays.times is not None, settings.time_eps
        if has_times != (reach is not None):
            raise InputError(
                "`time` and `time_eps` must be set together: a column, and a length of time such "
                "as 7d."
            )
        if not has_times:
            return settings
        if not self.registry.algorithms[settings.algorithm].has_radius:
            raise InputError(
                f"`time` works only with an algorithm that has an eps, and {settings.algorithm} "
                "has none."
            )
        if has_unit(reach) and not unit:
            raise InputError(
                f"The times have no unit, so `time_eps` cannot be {reach}: give a number."
            )
        return replace(settings, time_eps=parse_in_unit(_REACH, reach, unit))


def _cells(values: Values) -> int:
    """How many numbers are stored."""
    values = values.matrix if isinstance(values, Distances) else values
    return int((values.values if isinstance(values, SparseRows) else values).size)


class Matrix(Source):
    """A caller's array, or list of texts."""

    def __init__(self, points: Any, registry: Registry, given: RowArrays | None = None) -> None:
        super().__init__(registry, given)
        self._points = points
        self._values: Latest[Values] = Latest()

    def settle(self, settings: Settings) -> Settings:
        if any(SETTINGS[name].type.needs_table for name in settings.in_use()):
            raise InputError(
                "Columns can be named, and rows filtered, only in a table or a data frame."
            )
        if settings.metric == BY_COLUMNS:
            settings = replace(settings, metric=Settings.metric)
        unit = self.registry.metrics[settings.metric].unit if settings.is_in_own_units else ""
        return self._with_time_reach(checked(settings, self.registry, unit or ""))

    def rows(self, settings: Settings) -> Rows:
        metric = self.registry.metrics[settings.metric]
        if metric.takes == "distances":  # Checking them reads every pair, so it is done once.
            values = self._values.get(None, lambda: given_values(self._points, metric))
        else:
            values = given_values(self._points, metric)
        given, count = self.arrays, len(values)
        return Rows(
            values, given.weights, groups=given.group_numbers(count), times=given.seconds(count)
        )

    def holds_coordinates(self, settings: Settings) -> bool:
        return False
