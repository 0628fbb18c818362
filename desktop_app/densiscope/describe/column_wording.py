"""Whole columns of numbers as text, with as many digits as are worth reading."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from densiscope.api import Floats, readable
from densiscope.columns.times import DAY
from densiscope.columns.units import in_handy_unit
from densiscope.describe.variables import as_dates

_COMPASS = pl.Series(
    ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"]
)
_LONGEST_WORDS = 60
_BELOW_EXPONENTS, _MOST_DECIMALS = 1e15, 7


def numerals(values: Floats, spread: float = np.inf, digits: int = 3) -> pl.Series:
    """Return the values as text, rounded to `digits` significant digits.

    Where `spread` is smaller than a value, the digits are counted from `spread` instead, so that a
    year or a coordinate keeps the digits in which its column varies.
    """
    with np.errstate(all="ignore"):
        size = np.floor(np.log10(np.abs(values)))
        finer = np.nan_to_num(size - np.floor(np.log10(spread or np.inf)), posinf=0, neginf=0)
        step = 10.0 ** (size - np.clip(finer, 0, 12 - digits) + 1 - digits)
        values = np.where(step > 0, np.round(values / step) * step, values) + 0.0
    distinct, places = np.unique(values, return_inverse=True)
    # polars writes everyday numbers just as `readable` does, and many times faster.
    texts = pl.Series(distinct).round_sig_figs(12).cast(pl.String).str.strip_suffix(".0")
    others = np.flatnonzero(~((np.abs(distinct) >= 0.001) & (np.abs(distinct) < 9999)))
    if len(others):
        texts = texts.scatter(others, [_numeral(value) for value in distinct[others].tolist()])
    return texts.gather(places)


def _numeral(value: float) -> str:
    return "" if value != value else readable(value, 12)


def dates(seconds: Floats, spread: float) -> pl.Series:
    """Return timestamps as dates in text, with the time of day if `spread` is under ten days."""
    clock = " %T" if spread < 3600 else " %R" if spread < 10 * DAY else ""
    return as_dates(seconds).dt.to_string(f"%F{clock}").fill_null("")


def percentages(shares: Floats) -> pl.Series:
    """Whole percentages, which are 0% and 100% only if that is exact."""
    texts = pl.Series(["0%", "<1%", *(f"{n}%" for n in range(1, 100)), ">99%", "100%", ""])
    places = np.select(
        [np.isnan(shares), shares <= 0, shares < 0.01, shares > 1 - 1e-12, shares > 0.99],
        [103, 0, 1, 102, 101],
        np.round(shares * 100) + 1,
    )
    return texts.gather(places.astype(np.intp))


def directions(north: Floats, east: Floats) -> pl.Series:
    return _COMPASS.gather(np.round(np.arctan2(east, north) / (np.pi / 4)).astype(np.intp) % 8)


def shortened(words: pl.Series, longest: int = _LONGEST_WORDS) -> pl.Series:
    """Return the texts with white space collapsed, and cut to `longest` characters."""
    words = words.str.replace_all(r"\s+", " ")
    is_short = words.str.len_chars() <= longest
    return words.zip_with(is_short, words.str.head(longest - 1) + "…")


def joined(*parts: pl.Series | str, separator: str = "") -> pl.Series:
    """Join texts row by row, leaving out nulls. A `str` goes into every row as it is."""
    texts = (pl.lit(part) for part in parts)
    return pl.select(pl.concat_str(texts, separator=separator, ignore_nulls=True)).to_series()


def writer_for(column: pl.Series, *, is_rate: bool = False) -> Callable[[Any], str]:
    """Return a function that formats the cells of a computed column, all with the same decimals.

    There are enough decimals to show three digits of the column's usual size and of the differences
    within it. A rate, and a column whose name ends in "share", is written in percent.
    """
    if column.dtype == pl.Duration:
        return _or_blank(_length_of_time)
    if column.dtype == pl.Datetime:
        width = 19 if (column.dt.second() != 0).any() else 16  # With or without the seconds.
        return _or_blank(lambda when: datetime.isoformat(when, " ", "seconds")[:width])
    if column.dtype.is_integer():
        return _or_blank(str if column.name == "cluster" else "{:,}".format)
    if not column.dtype.is_float():
        return _or_blank(lambda value: " ".join(f"{value!s:.400}".split()))
    if is_rate or column.name.split(" ")[-1] == "share":
        return _or_blank(lambda share: "<0.1%" if 0 < share < 0.001 else f"{share:.1%}")
    values = column.gather_every(1 + len(column) // 2000).to_numpy()
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return _or_blank(readable)
    scale = float(np.quantile(sizes, 0.25))
    spread = float(np.ptp(values))
    # Use the quartiles, so that a few distant centres do not cost the others their digits.
    if column.name.endswith(" centre"):
        spread = float(np.ptp(np.quantile(values, [0.25, 0.75]))) / 2 or spread
    if spread > scale * 1e-9:
        scale = min(scale, spread)
    decimals = max(0, 2 - int(np.floor(np.log10(scale))))
    if decimals > _MOST_DECIMALS and scale < sizes.max() * 1e-4 < 1e4:
        decimals = _MOST_DECIMALS
    is_tiny = scale < 1e-4 and np.median(sizes) < 1e-3
    if is_tiny or decimals > _MOST_DECIMALS or sizes.max() >= _BELOW_EXPONENTS:
        return _or_blank(lambda value: readable(value, 3))
    decimals = next((n for n in range(decimals) if (values.round(n) == values).all()), decimals)
    comma = "," if sizes.max() >= 10_000 else ""

    def write(value: float) -> str:
        is_lost = 0 < abs(value) < 0.5 * 10.0**-decimals
        return readable(value, 1) if is_lost else f"{value:{comma}.{decimals}f}"

    return _or_blank(write)


def _length_of_time(span: timedelta) -> str:
    seconds = span.total_seconds()
    amount, unit = in_handy_unit(abs(seconds), "s")
    digits = max(3, len(f"{amount:.0f}"))
    return f"{readable(amount if seconds >= 0 else -amount, digits)} {unit}"


def _or_blank(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "" if value is None else write(value)
