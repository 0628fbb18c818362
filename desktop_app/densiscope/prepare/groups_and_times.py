"""Columns as numbers: the groups of `by`, the times of `time`, and categories as features."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Floats, InputError, Kind, Role, Table
from densiscope.columns import name_hints
from densiscope.columns.cell_samples import sample_of
from densiscope.columns.column_choice import numbers_of, shown_numbers
from densiscope.columns.times import date_column_of, seconds_of, times_in
from densiscope.columns.values import comparable, texts_of
from densiscope.prepare.recipes import Categories

if TYPE_CHECKING:
    import polars as pl

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
_MOST_CATEGORIES = 200
_MOST_OFFERED, _MOST_LEVELS = 200, 31
_ROUND_SECONDS = (1.0, 10.0, 60.0, 600.0, 3600.0, 21600.0, 86400.0, 604800.0, 2592000.0, 31536000.0)


def group_keys(table: Table, name: str) -> pl.Series:
    """Each row's group, or null: its text, or for a date and time the day that the file wrote."""
    kind = table.columns[name].kind
    if kind is Kind.DATETIME:
        return comparable(table, name).dt.date()
    return (
        comparable(table, name) if kind in (Kind.BOOLEAN, Kind.DURATION) else texts_of(table, name)
    )


def groups_like(table: Table, model: Table, name: str) -> Floats:
    """Number each row's group as the model's groups are numbered. See `numbered`.

    Formats spell a number differently, as 0.10 and 0.1. So a number that the model does not have
    in that spelling joins the model's group of the same value, if there is exactly one.
    """
    known = distinct(group_keys(model, name))
    keys = group_keys(table, name).cast(known.dtype, strict=False)
    holds_numbers = model.columns[name].kind is Kind.NUMBER or any(
        each.cells[name].dtype.is_numeric() for each in (table, model)
    )
    if holds_numbers and (unseen := distinct(keys.filter(~keys.is_in(known.implode())))).len():
        spellings: dict[Decimal, list[str]] = {}
        for key in filter(_is_number, known):
            spellings.setdefault(Decimal(key), []).append(key)
        alike = {key: spellings.get(Decimal(key), []) for key in filter(_is_number, unseen)}
        if respelt := {key: found[0] for key, found in alike.items() if len(found) == 1}:
            keys = keys.replace(respelt)
    return numbered(keys, known)


def _is_number(key: object) -> bool:
    return isinstance(key, str) and bool(_NUMBER.fullmatch(key))


def shown_group_keys(table: Table, name: str) -> pl.Series:
    """The group keys for a table to show or export: as numbers, if that changes none of them."""
    import polars as pl

    keys = group_keys(table, name).alias(name)
    if table.columns[name].kind is Kind.NUMBER:
        known = distinct(keys)
        for dtype in (pl.Int64, pl.Float64):
            if known.cast(dtype, strict=False).cast(pl.String).str.strip_suffix(".0").equals(known):
                return keys.cast(dtype)
    return keys


def times_of(table: Table, name: str, origin: int | None = None) -> Floats:
    """A column's times for measuring a reach in time, with NaN for a gap.

    Dates are in seconds from `origin`, which is the column's own `time_origin` unless it is given.
    Durations are in seconds, and plain numbers stay as they are.
    """
    name = date_column_of(table, name)
    if table.columns[name].kind is not Kind.DATETIME:
        return numbers_of(table, name).to_numpy()
    origin = time_origin(table, name) if origin is None else origin
    seconds = seconds_of(times_in(table, name).utc, origin).to_numpy()
    if clock := table.columns[name].clock:  # A row with no time of day is missing, not at midnight.
        return np.where(numbers_of(table, clock).is_null().to_numpy(), np.nan, seconds)
    return seconds


def time_origin(table: Table, name: str) -> int:
    """Return the median date, in whole seconds since 1970. Times counted from it stay precise."""
    name = date_column_of(table, name)
    if table.columns[name].kind is not Kind.DATETIME:
        return 0
    middle = seconds_of(sample_of(times_in(table, name).utc)).median()
    return int(middle) if isinstance(middle, float) else 0


def grouping_columns(table: Table) -> list[str]:
    """The columns that are worth offering for `by`: categories, dates and a few whole numbers."""
    found = []
    for name, column in islice(table.columns.items(), _MOST_OFFERED):
        if column.kind is Kind.NUMBER and name in table.numbers:
            some = table.numbers[name].gather_every(1 + len(table) // 2000).drop_nulls()
            is_few = 1 < some.n_unique() <= min(_MOST_LEVELS, len(some) / 10)
            if is_few and (some % 1 == 0).all():
                found.append(name)
        elif column.kind in (Kind.CATEGORY, Kind.BOOLEAN, Kind.DATETIME):
            found.append(name)
    return found


def time_columns(table: Table) -> list[str]:
    """The columns that are worth offering for `time`. A date stands for its clock column too."""
    return [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.DATETIME, Kind.DURATION)
        or (
            column.kind is Kind.NUMBER
            and (column.role is Role.TIMESTAMP or name_hints.is_like(name, name_hints.TIME_STEP))
        )
        if date_column_of(table, name) == name
    ]


def sampled_times(table: Table, name: str, most: int) -> tuple[Floats, int]:
    """Return the local times of every n-th row, and n. Parsing all the dates would be slow."""
    step, name = 1 + len(table) // most, date_column_of(table, name)
    needed = [name, *filter(None, [table.columns[name].clock])]
    cells = table.cells.select(needed).gather_every(step)
    numbers = table.numbers.select(n for n in needed if n in table.numbers).gather_every(step)
    return shown_numbers(replace(table, cells=cells, numbers=numbers), name).to_numpy(), step


def time_unit_of(table: Table, name: str) -> str:
    """The unit of `times_of`, or "" if it is not known."""
    column = table.columns[date_column_of(table, name)]
    return "s" if column.kind in (Kind.DATETIME, Kind.DURATION) else column.unit


def usual_time_reach(table: Table, name: str) -> float:
    """Return a round default for the time reach: about a thirtieth of the column's span."""
    with suppress(ValueError):  # The run will report it.
        times = sampled_times(table, name, 2000)[0]
        if 0 < (reach := float(np.ptp(times[np.isfinite(times)])) / 30) < np.inf:
            if time_unit_of(table, name) != "s":
                return float(f"{reach:.1g}")
            return min(_ROUND_SECONDS, key=lambda each: abs(np.log(each / reach)))
    return 1.0


def distinct(keys: pl.Series) -> pl.Series:
    return keys.drop_nulls().unique().sort()


def numbered(keys: pl.Series, known: pl.Series) -> Floats:
    """Each key's place in `known`. It is NaN where missing, and `len(known)` if it is new."""
    import polars as pl

    places = pl.Series(np.arange(len(known), dtype=np.float64))
    numbers = keys.replace_strict(known, places, default=len(known), return_dtype=pl.Float64)
    return np.where(keys.is_null().to_numpy(), np.nan, numbers.to_numpy())


def categories_in(table: Table, columns: Sequence[str]) -> Categories:
    """The columns that hold words or codes. Other text that is mostly digits counts as numbers."""
    found = {}
    for place, name in enumerate(columns):
        if table.columns[name].kind not in (Kind.CATEGORY, Kind.TEXT):
            continue
        keys = texts_of(table, name)
        if table.columns[name].is_code or 2 * numbers_of(table, name).count() < keys.count():
            found[place] = words = tuple(distinct(keys))
            if len(words) > _MOST_CATEGORIES or len(words) == len(table) > 2:
                raise InputError(
                    f"The column {name!r} has no numbers, and its {len(words):,} different values "
                    "are too many for categories. Leave it out, or set `metric` to `gower` or "
                    "`edit`."
                )
    return found
