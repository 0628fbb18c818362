"""Columns as numbers: the groups of `by`, the times of `time`, and categories as features."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Floats, InputError, Kind, Role, Table
from densiscope.prepare.columns import numbers_of
from densiscope.prepare.filters import comparable
from densiscope.prepare.recipes import Categories
from densiscope.prepare.times import epoch_ticks_of

if TYPE_CHECKING:
    import polars as pl

_MOST_CATEGORIES = 200
_MOST_OFFERED, _MOST_LEVELS = 200, 31
_TIME_NAME = re.compile(r"(?i)^t$|(\b|_)(time|frame|year)(\b|_)")
_ROUND_SECONDS = (1.0, 10.0, 60.0, 600.0, 3600.0, 21600.0, 86400.0, 604800.0, 2592000.0, 31536000.0)


def group_keys(table: Table, name: str) -> pl.Series:
    """Each row's group: its value, or for a date and time its day. It is null where missing."""
    import polars as pl

    keys = comparable(table, name)
    if table.columns[name].kind is Kind.DATETIME:
        return keys.dt.date()
    return category_keys(table, name) if keys.dtype == pl.String else keys


def times_of(table: Table, name: str) -> Floats:
    """A column's dates, Unix times or durations in seconds, or its plain numbers. Gaps are NaN."""
    times = numbers_of(table, name)
    if not times.count():
        raise InputError(f"The column {name!r} has no dates or numbers, which time needs.")
    return (times / (epoch_ticks(table, name) or 1)).to_numpy()


def epoch_ticks(table: Table, name: str) -> float | None:
    """The ticks in a second, if the column is a timestamp that holds Unix times as numbers."""
    column = table.columns[name]
    if (column.kind, column.role) != (Kind.NUMBER, Role.TIMESTAMP) or name not in table.numbers:
        return None
    return epoch_ticks_of(table.numbers[name])


def grouping_columns(table: Table) -> list[str]:
    """The columns that are worth offering for `by`: categories, dates and a few whole numbers."""
    found = []
    for name, column in islice(table.columns.items(), _MOST_OFFERED):
        if column.kind is Kind.NUMBER and name in table.numbers:
            some = table.numbers[name].gather_every(1 + len(table) // 2000).drop_nulls()
            is_few = 1 < some.n_unique() <= min(_MOST_LEVELS, len(some) / 10)
            found += [name] * (is_few and bool((some % 1 == 0).all()))
        elif column.kind in (Kind.CATEGORY, Kind.BOOLEAN, Kind.DATETIME):
            found.append(name)
    return found


def time_columns(table: Table) -> list[str]:
    """The columns that are worth offering for `time`."""
    return [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.DATETIME, Kind.DURATION)
        or (
            column.kind is Kind.NUMBER
            and (column.role is Role.TIMESTAMP or _TIME_NAME.search(name))
        )
    ]


def sampled_times(table: Table, name: str, most: int) -> tuple[Floats, int]:
    """The times of every few rows, and how few. Reading all the dates of a large file is slow."""
    step = 1 + len(table) // most
    cells = table.cells.select(name).gather_every(step)
    numbers = table.numbers.select([name] * (name in table.numbers)).gather_every(step)
    return times_of(replace(table, cells=cells, numbers=numbers), name), step


def counts_seconds(table: Table, name: str) -> bool:
    kind = table.columns[name].kind
    return kind in (Kind.DATETIME, Kind.DURATION) or bool(epoch_ticks(table, name))


def usual_time_reach(table: Table, name: str) -> float:
    """A round reach to begin with: about a thirtieth of the column's span."""
    with suppress(ValueError):  # The run will report it.
        times = sampled_times(table, name, 2000)[0]
        if 0 < (reach := float(np.ptp(times[np.isfinite(times)])) / 30) < np.inf:
            if not counts_seconds(table, name):
                return float(f"{reach:.1g}")
            return min(_ROUND_SECONDS, key=lambda each: abs(np.log(each / reach)))
    return 1.0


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
