"""Groups and times, which keep rows from being neighbours whatever their distance."""

from dataclasses import dataclass
from math import inf

import numpy as np

from densiscope.api import SLACK, Array, Flags, Floats, InputError, Ints, readable


@dataclass(frozen=True, eq=False)
class Separation:
    """Two rows are infinitely far apart unless they share a group and are within `time_reach`.

    `groups` and `times` have an entry for each row of the space. Groups are numbered from 0.
    """

    groups: Ints | None = None
    times: Floats | None = None
    time_reach: float = inf

    def take(self, rows: Array) -> "Separation":
        """Return the separation of only some rows, given by their numbers or by flags."""
        return Separation(
            None if self.groups is None else self.groups[rows],
            None if self.times is None else self.times[rows],
            self.time_reach,
        )

    def limits(self) -> list[tuple[Array, float]]:
        """List the groups and the times, each with the most that neighbours may differ by."""
        limits = (self.groups, 0.0), (self.times, self.time_reach * SLACK)
        return [(values, limit) for values, limit in limits if values is not None]

    def parts(self, rows: Ints, others: Ints) -> Flags:
        """Flag the pairs that are infinitely far apart. The two arrays are broadcast."""
        separated = np.zeros(np.broadcast_shapes(rows.shape, others.shape), bool)
        for values, limit in self.limits():
            separated |= abs(values[rows] - values[others]) > limit
        return separated

    def sort_keys(self) -> Array:
        """Return keys that sort the rows by group and then by time.

        They are complex numbers, which NumPy orders by their real and then their imaginary part.
        """
        groups, times = (0 if each is None else each for each in (self.groups, self.times))
        return np.asarray(groups + 1j * times)

    def windows(self) -> tuple[Ints, Ints]:
        """Return for each row the start and stop of a range that holds all its possible neighbours.

        The ranges are short if the rows are roughly in the order of `sort_keys`.
        """
        keys = self.sort_keys()
        margin = complex(0, 0 if self.times is None else self.time_reach * SLACK**2)
        highest_so_far = np.maximum.accumulate(keys)
        lowest_to_come = np.minimum.accumulate(keys[::-1])[::-1]
        return (
            np.searchsorted(highest_so_far, keys - margin),
            np.searchsorted(lowest_to_come, keys + margin, "right"),
        )

    def cells(self, most: int) -> Ints:
        """Give each row a cell number, by its group and then by periods of length `time_reach`.

        The numbers are below `most`, which must be at least the number of rows.
        """
        if self.times is None:
            assert self.groups is not None
            return _below(most, self.groups)
        periods = _periods(self.times, self.time_reach, most)
        if self.groups is None:
            return periods
        return _below(most, _below(most, self.groups) * (periods.max() + 1) + periods)


def _periods(times: Floats, length: float, most: int) -> Ints:
    if not length:
        return _ranks(times)
    periods = times - times.min()
    with np.errstate(over="ignore"):
        periods /= length
    return periods.astype(np.int64) if periods.max() < most else _ranks(np.floor(periods))


def _below(most: int, numbers: Ints) -> Ints:
    return numbers if numbers.max() < most else _ranks(numbers)


def _ranks(values: Array) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def in_effect(separation: Separation | None, count: int) -> Separation | None:
    """Check a separation of `count` rows, and drop groups or times that separate no rows.

    Returns None if nothing is left.
    """
    if separation is None:
        return None
    groups, times, reach = separation.groups, separation.times, float(separation.time_reach)
    if any(np.shape(values) != (count,) for values, _ in separation.limits()):
        raise InputError(f"There must be a group or a time for each of the {count:,} rows.")
    if groups is not None:
        groups = np.asarray(groups).astype(np.int64, casting="same_kind", copy=False)
        if (lowest := groups.min()) < 0:
            raise InputError("Groups must be numbered from 0.")
        groups = groups if groups.max() > lowest else None
    if times is not None:
        times = np.asarray(times, np.float64)
        if not np.isfinite(span := float(times.max()) - float(times.min())):
            raise InputError("Every time must be a finite number.")
        if not reach >= 0:
            raise InputError(f"The reach in time must be at least 0, not {readable(reach, 6)}.")
        times = times if span > reach * SLACK else None
    return None if groups is None and times is None else Separation(groups, times, reach)
