"""Columns as numbers: the groups of `by`, the times of `time`, and categories as features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Floats, InputError, Kind, Table
from densiscope.prepare.columns import numbers_of
from densiscope.prepare.filters import comparable
from densiscope.prepare.recipes import Categories

if TYPE_CHECKING:
    import polars as pl

_MOST_CATEGORIES = 200


def group_keys(table: Table, name: str) -> pl.Series:
    """Each row's group: its value, or for a date and time its day. It is null where missing."""
    keys = comparable(table, name)
    if table.columns[name].kind is Kind.DATETIME:
        return keys.dt.date()
    return category_keys(table, name) if keys.dtype == str else keys


def times_of(table: Table, name: str) -> Floats:
    """A column's dates or durations in seconds, or its plain numbers, with NaN for gaps."""
    times = numbers_of(table, name)
    if not times.count():
        raise InputError(f"The column {name!r} has no dates or numbers, which time needs.")
    return times.to_numpy()


def category_keys(table: Table, name: str) -> pl.Series:
    return table.cells[name].cast(str).str.strip_chars().replace("", None)


def distinct(keys: pl.Series) -> pl.Series:
    return keys.drop_nulls().unique().sort()


def numbered(keys: pl.Series, known: pl.Series) -> Floats:
    """Each key's place in `known`. It is NaN where missing, and `len(known)` if it is new."""
    import polars as pl

    places = pl.Series(np.arange(len(known), dtype=np.float64))
    numbers = keys.replace_strict(known, places, default=len(known), return_dtype=pl.Float64)
    return np.where(keys.is_null().to_numpy(), np.nan, numbers.to_numpy())


def categories_in(table: Table, columns: Sequence[str]) -> Categories:
    """Those of the columns that hold words. Text that is mostly numbers is read as numbers."""
    found = {}
    for place, name in enumerate(columns):
        if table.columns[name].kind not in (Kind.CATEGORY, Kind.TEXT):
            continue
        keys = category_keys(table, name)
        if 2 * numbers_of(table, name).count() < keys.count():
            found[place] = names = tuple(distinct(keys))
            if len(names) > _MOST_CATEGORIES or len(names) == len(table) > 2:
                raise InputError(
                    f"The column {name!r} has no numbers, and its {len(names):,} different values "
                    "are too many for categories. Leave it out, or use the metric gower or edit."
                )
    return found
