"""Weights, groups and times that a caller passes beside the points, one a row."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from densiscope.api import Array, Floats, InputError
from densiscope.columns.values import in_one_spelling

_TRUTHS = bool, np.bool


@dataclass(frozen=True, eq=False)
class RowArrays:
    """The weights, groups and times that were passed as arrays, or None for each that was not."""

    weights: object = None
    groups: object = None
    times: object = None

    @classmethod
    def of(cls, arrays: Mapping[str, object]) -> "RowArrays":
        """The inverse of `by_setting`."""
        if unknown := arrays.keys() - {"weights", "by", "time"}:
            raise InputError(f"{min(unknown)} must be the name of a column.")
        return cls(arrays.get("weights"), arrays.get("by"), arrays.get("time"))

    @property
    def by_setting(self) -> dict[str, object]:
        """The arrays that were given, under the names of their settings."""
        arrays = {"weights": self.weights, "by": self.groups, "time": self.times}
        return {name: values for name, values in arrays.items() if values is not None}

    @cached_property
    def time_values(self) -> Array:
        """The times as an array, with dates of any library as NumPy's own, in UTC."""
        times = np.asarray(self.times)
        if times.dtype == object and times.ndim == 1:
            cells = with_gaps_as_none(times.tolist())
            if any(isinstance(cell, date) for cell in cells):
                with suppress(TypeError, ValueError):
                    return np.array([_in_utc(cell) for cell in cells], "datetime64[us]")
        return times

    @property
    def time_unit(self) -> str:
        """Seconds for dates and durations, and unknown for plain numbers."""
        return "s" if self.time_values.dtype.kind in "mM" else ""

    @cached_property
    def time_origin(self) -> int:
        """The median date, in whole seconds since 1970. Times counted from it stay precise."""
        if self.time_values.dtype.kind != "M":
            return 0
        known = self.time_values[~np.isnat(self.time_values)].astype("datetime64[s]")
        return int(np.median(known.astype(np.int64))) if len(known) else 0

    def group_keys(self, count: int) -> Array | None:
        """Each row's group: its value, or for a date and time its local day."""
        if self.groups is None:
            return None
        keys = _one_a_row(self.groups, count, "by")
        has_zone = getattr(getattr(self.groups, "dtype", None), "time_zone", None)
        if keys.dtype.kind in "fOU" or has_zone:
            # NumPy would turn long integers beside a gap into floats, and zoned times into UTC.
            listed = getattr(self.groups, "to_list", None)
            is_plain = isinstance(self.groups, list | tuple)
            cells: Any = listed() if listed else self.groups if is_plain else keys.tolist()
            return np.fromiter(map(_group_key, with_gaps_as_none(cells)), object, count)
        return keys.astype("datetime64[D]") if keys.dtype.kind == "M" else keys

    def group_numbers(self, count: int, known: dict[object, int] | None = None) -> Floats | None:
        """Each row's group as a whole number, or NaN. New groups are added to `known`."""
        if (keys := self.group_keys(count)) is None:
            return None
        numbers = {} if known is None else known
        return np.array(
            [
                np.nan if key is None else numbers.setdefault(key, len(numbers))
                for key in keys.tolist()
            ]
        )

    def seconds(self, count: int, origin: int | None = None) -> Floats | None:
        """The times as numbers. Dates count from `origin`, which is `time_origin` unless given."""
        if self.times is None:
            return None
        times = _one_a_row(self.time_values, count, "time")
        if times.dtype.kind == "M":
            times = times - np.datetime64(self.time_origin if origin is None else origin, "s")
        try:
            return np.asarray(times / np.timedelta64(1, "s") if self.time_unit else times, float)
        except (TypeError, ValueError):
            raise InputError("time must hold numbers, dates or durations.") from None


def with_gaps_as_none(cells: Iterable[Any]) -> list[Any]:
    """The cells, with None for NaN, NaT and pandas' NA, which do not equal themselves."""
    return [None if _is_missing(cell) else cell for cell in cells]


def _is_missing(cell: object) -> bool:
    same: object = cell == cell  # For NA, that is NA again. For an array, it is an array.
    return same is False or same is np.False_ or (same is cell and not isinstance(same, _TRUTHS))


def _group_key(cell: object) -> object:
    if isinstance(cell, str):
        return in_one_spelling(cell)
    return cell.date() if isinstance(cell, datetime) else cell


def _in_utc(cell: object) -> object:
    if isinstance(cell, datetime) and cell.tzinfo:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return cell


def _one_a_row(given: object, count: int, name: str) -> Array:
    values = np.asarray(given)
    if values.shape != (count,):
        raise InputError(f"There are {count:,} rows, and {name} has the shape {values.shape}.")
    return values
