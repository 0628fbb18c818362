"""A table's columns as measures and categories, for describing clusters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from densiscope.api import Floats, Ints, Kind, Role, Table
from densiscope.columns.cell_samples import sample_of
from densiscope.columns.column_choice import numbers_of, shown_numbers
from densiscope.columns.times import DAY, doubtful_dates
from densiscope.columns.values import texts_of

_MOST_CODES, _FEWEST_CODED_ROWS = 5, 30
_QUARTERS = ("0–6 h", "6–12 h", "12–18 h", "18–24 h")


@dataclass(frozen=True, eq=False)
class Measure:
    """A number for each row, with NaN for a gap. Dates are local seconds since 1970."""

    name: str
    values: Floats
    is_date: bool = False


@dataclass(frozen=True, eq=False)
class Category:
    """A categorical column: each row's index into `words`, or `len(words)` if it is missing."""

    name: str
    codes: Ints
    words: pl.Series


Variable: TypeAlias = Measure | Category

# Reading dates and numbering words take longer than describing a run, so they are done once.
_read: WeakKeyDictionary[Table, dict[tuple[str, type], Variable]] = WeakKeyDictionary()


def is_readable(table: Table, name: str) -> bool:
    """Whether the column can be a measure or a category."""
    is_plain = table.columns[name].kind not in (Kind.VECTOR, Kind.POSITION, Kind.NESTED)
    is_opaque = table.cells[name].dtype in (pl.Binary, pl.Object)
    return is_plain and not (is_opaque or doubtful_dates(table, (name,)))


def holds_words(table: Table, name: str) -> bool:
    """Whether it is text, and not mostly numbers that were written as text."""
    if table.columns[name].kind not in (Kind.CATEGORY, Kind.TEXT):
        return False
    if table.columns[name].is_code:
        return True
    sample = replace(table, cells=sample_of(table.cells[name].drop_nulls()).to_frame())
    return 2 * numbers_of(sample, name).count() <= len(sample)


def variable_of(table: Table, name: str) -> Variable:
    """Return a column as a category or a measure.

    Words, truth values and a few distinct whole numbers, such as regions 1 to 3, are categories.
    """
    column = table.columns[name]
    if column.kind is Kind.BOOLEAN or holds_words(table, name):
        return category_of(table, name)
    measure, position = measure_of(table, name), table.position
    is_axis = position and name in (position.x, position.y, position.z)
    if column.kind is Kind.NUMBER and not is_axis and len(table) >= _FEWEST_CODED_ROWS:
        most = len(table) if column.role is Role.CLASS else _MOST_CODES
        if all(_are_codes(each, most) for each in (measure.values[:200], measure.values)):
            return category_of(table, name)
    return measure


def _are_codes(values: Floats, most: int) -> bool:
    found = np.unique(values[~np.isnan(values)])
    return len(found) <= most and bool((found % 1 == 0).all())


def measure_of(table: Table, name: str) -> Measure:
    known = _read.setdefault(table, {})
    if not isinstance(measure := known.get((name, Measure)), Measure):
        kind, values = table.columns[name].kind, shown_numbers(table, name).to_numpy()
        if np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        measure = known[name, Measure] = Measure(name, values, kind is Kind.DATETIME)
    return measure


def category_of(table: Table, name: str) -> Category:
    """Return a column as a category, with its words in order of first appearance."""
    known = _read.setdefault(table, {})
    if not isinstance(category := known.get((name, Category)), Category):
        keys = texts_of(table, name)
        if table.columns[name].kind is Kind.NUMBER:  # A stray word among numbers is a gap.
            keys = keys.set(pl.Series(np.isnan(measure_of(table, name).values)), None)
        rows = keys.to_frame("key").with_row_index()
        firsts = rows.select(pl.col("index").min().over("key")).to_series().to_numpy()
        is_gap = keys.is_null().to_numpy()
        is_first = (firsts == np.arange(len(keys))) & ~is_gap
        words = keys.filter(is_first)
        codes = np.where(is_gap, len(words), np.cumsum(is_first, dtype=np.int32)[firsts] - 1)
        category = known[name, Category] = Category(name, codes, words)
    return category


def time_of_day(dates: Measure) -> Category | None:
    """The quarter of the day that each date falls in, or None if the dates have no times."""
    if not has_clock(dates.values):
        return None
    quarters = np.nan_to_num(np.floor(dates.values / (DAY / 4))).astype(np.int64) & 3
    return Category(dates.name, np.where(np.isnan(dates.values), 4, quarters), pl.Series(_QUARTERS))


def has_clock(seconds: Floats) -> bool:
    return bool((seconds[:: 1 + len(seconds) // 1000] % DAY > 0).any())


def as_dates(seconds: Floats) -> pl.Series:
    milliseconds = pl.Series(np.round(seconds * 1000), nan_to_null=True)
    return milliseconds.cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
