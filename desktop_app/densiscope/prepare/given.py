"""Weights, groups and times that a caller passes beside the points, one a row."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Array, Floats, InputError


@dataclass(frozen=True, eq=False)
class Given:
    weights: object = None
    groups: object = None
    times: object = None

    @property
    def time_unit(self) -> str:
        """Seconds for NumPy's dates and durations, and unknown for plain numbers."""
        return "s" if np.asarray(self.times).dtype.kind in "mM" else ""

    def group_keys(self, count: int) -> Array | None:
        if self.groups is None:
            return None
        keys = _one_a_row(self.groups, count, "by")
        if keys.dtype == object and hasattr(self.groups, "isna"):  # pandas' NA cannot be compared.
            keys = np.where(self.groups.isna(), np.array(None), keys)
        return keys.astype("datetime64[D]") if keys.dtype.kind == "M" else keys

    def group_numbers(self, count: int, known: dict[object, int] | None = None) -> Floats | None:
        """Each row's group as a whole number, or NaN. New groups are added to `known`."""
        if (keys := self.group_keys(count)) is None:
            return None
        numbers = {} if known is None else known
        return np.array(
            [
                np.nan if key is None or key != key else numbers.setdefault(key, len(numbers))
                for key in keys.tolist()
            ]
        )

    def seconds(self, count: int) -> Floats | None:
        if self.times is None:
            return None
        times = _one_a_row(self.times, count, "time")
        if times.dtype.kind == "M":
            times = times - np.datetime64(0, "s")
        try:
            return np.asarray(times / np.timedelta64(1, "s") if self.time_unit else times, float)
        except (TypeError, ValueError):
            raise InputError("time must hold numbers, or NumPy's dates or durations.") from None


def _one_a_row(given: object, count: int, name: str) -> Array:
    values = np.asarray(given)
    if values.shape != (count,):
        raise InputError(f"There are {count:,} rows, and {name} has the shape {values.shape}.")
    return values
