"""Where a dataset's rows come from, and keeping the datasets that were made of them."""

from abc import ABC, abstractmethod
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np

from densiscope.api import Floats, InputError
from densiscope.engine.dataset import Dataset, dataset_of
from densiscope.engine.reducing import Embedding
from densiscope.engine.settings import BY_COLUMNS, UNREDUCED, Settings, checked, with_defaults
from densiscope.host.latest import Latest
from densiscope.host.registry import Registry
from densiscope.prepare.points import Rows, given_values

_MOST_KEPT = 12
_CELLS_KEPT = 4_000_000


class Source(ABC):
    """Rows to cluster. It keeps the latest datasets, so a change of eps rebuilds no index.

    `weights` and `groups` have one entry a row. They are for a caller who has them in no column.
    """

    def __init__(self, registry: Registry, weights: object = None, groups: object = None) -> None:
        self.registry, self.weights, self.groups = registry, weights, groups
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

    def dataset_key(self, settings: Settings) -> Settings:
        """The part of the settings that decides the points and their distances."""
        metric = self.registry.metrics.get(settings.metric)
        parameters = with_defaults(metric.parameters if metric else (), settings.parameters)
        return replace(settings, algorithm="", parameters=parameters, left_open=())

    def dataset(self, settings: Settings) -> Dataset:
        """The dataset for settled settings."""
        key = self.dataset_key(settings)
        with self._keeping:
            latest = next((each for known, each in self._kept if known == key), Latest[Dataset]())
            others = [each for each in self._kept if each[1] is not latest]
            # An embedding is slow to make again, and is made from a dataset that comes after it.
            most = self._most_kept + any(known.reduce != UNREDUCED for known, _ in others[:1])
            self._kept = [(key, latest), *others][:most]
        return latest.get(None, lambda: self._build(key))

    def _build(self, key: Settings) -> Dataset:
        if key.reduce == UNREDUCED:
            rows = self.rows(key)
            self._most_kept = int(np.clip(_CELLS_KEPT // (rows.values.size + 1), 1, _MOST_KEPT))
            return dataset_of(rows, key, self.registry)
        grouped = self.dataset(replace(key, reduce=UNREDUCED))
        return Embedding(grouped.ungrouped(), grouped.points, key.reduce, self.registry)

    def given_groups(self, count: int) -> Floats | None:
        """The caller's groups as whole numbers, with NaN for None or NaN."""
        if self.groups is None:
            return None
        keys = np.asarray(self.groups, object)
        if keys.shape != (count,):
            raise InputError(f"There are {count:,} rows, and by has shape {keys.shape}.")
        numbers: dict[object, int] = {}
        return np.array(
            [np.nan if k is None or k != k else numbers.setdefault(k, len(numbers)) for k in keys]
        )


class Matrix(Source):
    """A caller's array, or list of texts."""

    def __init__(self, points: Any, registry: Registry, *each_row: object) -> None:
        super().__init__(registry, *each_row)
        self._points = points

    def settle(self, settings: Settings) -> Settings:
        if settings.columns or settings.weights or settings.where or settings.by:
            raise InputError(
                "Columns can be named, and rows filtered, only in a table or a data frame."
            )
        if settings.metric == BY_COLUMNS:
            settings = replace(settings, metric=Settings.metric)
        unit = self.registry.metrics[settings.metric].unit if settings.is_in_own_units else ""
        return checked(settings, self.registry, unit or "")

    def rows(self, settings: Settings) -> Rows:
        values = given_values(self._points, self.registry.metrics[settings.metric])
        return Rows(values, self.weights, groups=self.given_groups(len(values)))

    def holds_coordinates(self, settings: Settings) -> bool:
        return False
