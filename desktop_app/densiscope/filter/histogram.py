"""The histogram of a column of numbers or times, with the rows that a filter keeps."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import InputError, Ints, Table
from densiscope.columns.values import comparable
from densiscope.filter.filter_editing import shown
from densiscope.filter.row_filter import rows_where

_MOST_BARS, _ROWS_A_BAR, _FEWEST_BARS = 48, 4, 10
_TAIL = 0.005  # This share of the rows at each end joins the end bar, so outliers squeeze nothing.


class Histogram(NamedTuple):
    """Each bar's number of rows, and how many of those the filter keeps.

    `lows` and `highs` have each bar's least and greatest value as a person would type it, or "" if
    the bar is empty.
    """

    counts: Ints
    kept: Ints
    lows: list[str]
    highs: list[str]

    def limits(self, first: int, last: int) -> tuple[str, str] | None:
        """The range of just these bars' rows, or None if they have none. An end bar is open."""
        if not len(filled := first + np.flatnonzero(self.counts[first : last + 1])):
            return None
        low = self.lows[filled[0]] if self.counts[:first].any() else ""
        return low, self.highs[filled[-1]] if self.counts[last + 1 :].any() else ""


def histogram_of(table: Table, where: str, name: str) -> Histogram | None:
    """Return the histogram of a column, or None if it has no finite values."""
    import polars as pl

    values = comparable(table, name)
    numbers = values.to_physical().cast(pl.Float64).to_numpy()
    if not (is_known := np.isfinite(numbers)).any():
        return None
    passes = np.ones(len(table), bool)
    with suppress(InputError):  # The filter may be half typed.
        passes = rows_where(table, where) if where else passes
    halves = numbers[is_known] / 2  # So that no span overflows.
    low, high = np.quantile(halves, [_TAIL, 1 - _TAIL], method="nearest")
    low, high = (low, high) if low < high else (halves.min(), halves.max())
    count = min(_MOST_BARS, _FEWEST_BARS + len(halves) // _ROWS_A_BAR)
    width = (high - low) / count or 1
    if not (halves % 0.5).any():  # Each bar must span equally many whole numbers.
        width = np.ceil(2 * width) / 2
        count = int((high - low) // width) + 1
    bars = np.minimum((halves.clip(low, high) - low) // width, count - 1).astype(np.intp)
    value = pl.col("value")
    ends = pl.DataFrame({"bar": bars, "value": values.filter(is_known)}).group_by("bar")
    lows, highs = [""] * count, [""] * count
    # As a limit, a bare date means its whole day. So among times of day, midnight is written out.
    has_clock = values.dtype == pl.Datetime and (values != values.dt.truncate("1d")).any()
    write: Callable[[Any], str] = str if has_clock else shown
    for bar, least, greatest in ends.agg(low=value.min(), high=value.max()).iter_rows():
        lows[bar], highs[bar] = write(least), write(greatest)
    counts, kept = (np.bincount(each, minlength=count) for each in (bars, bars[passes[is_known]]))
    return Histogram(counts, kept, lows, highs)
