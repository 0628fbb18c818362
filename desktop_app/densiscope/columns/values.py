"""A column's cells as values that can be compared: numbers, times, truth values or text."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from densiscope.api import InputError, Kind, Table
from densiscope.columns.cell_samples import as_text
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.times import SPREADSHEET_DAYS, times_in, unix_ticks_per_second

if TYPE_CHECKING:
    import polars as pl

_EXACT_IN_A_FLOAT = 2**53
_NO_BREAK_SPACE = "\xa0"


def comparable(table: Table, name: str) -> pl.Series:
    """A column in the type that it is compared in.

    Numbers and durations are floats, or integers if they are too long for a float. Times are as
    the column's own cells wrote them, with no zone and no time of day from another column (for
    that, see `times_in`). Codes and other text are as `texts_of` gives them.
    """
    import polars as pl

    kind, cells = table.columns[name].kind, table.cells[name]
    if kind is Kind.DATETIME:
        return times_in(table, name, with_clock=False).local
    if kind is Kind.BOOLEAN:
        return numbers_of(table, name).cast(pl.Boolean)
    if kind not in (Kind.NUMBER, Kind.DURATION):
        return texts_of(table, name)
    numbers = numbers_of(table, name).fill_nan(None)
    if cells.dtype.is_float() or not (numbers.abs() >= _EXACT_IN_A_FLOAT).any():
        return numbers
    for dtype in (pl.Int64, pl.Int128):
        whole = cells.cast(dtype, strict=False)
        if whole.count() == numbers.count():
            return whole
    return numbers


def instants(table: Table, name: str) -> pl.Series:
    """The times that `comparable` gives for a column of dates, in UTC."""
    return times_in(table, name, with_clock=False).utc


def shown_cells(table: Table, name: str) -> pl.Series:
    """A column for a person to read: as the file had it, but with Unix times as times in UTC."""
    if table.columns[name].ticks_per_second:
        return times_in(table, name).local.alias(name)
    return table.cells[name]


def read_as_cells(table: Table, name: str, texts: Sequence[str]) -> Table:
    """A table whose only column holds the texts, and is read in the way that `name` is."""
    import polars as pl

    cells, column = pl.Series(name, texts, pl.String), replace(table.columns[name], clock=None)
    if column.kind is Kind.DATETIME:
        is_unix = unix_ticks_per_second(numbers := cells.cast(pl.Float64, strict=False))
        is_number = numbers.count() == len(cells) and not cells.str.contains(r"^\d{8}$").all()
        if column.date_order == SPREADSHEET_DAYS and not is_number:
            column = replace(column, date_order="ymd")
        if not (column.ticks_per_second and (is_unix or is_number)):
            column = replace(column, ticks_per_second=0, date_order=column.date_order or "ymd")
    return Table(cells.to_frame(), pl.DataFrame(), options=table.options, columns={name: column})


def in_one_spelling(text: str) -> str:
    """A text in Unicode's composed form (NFC), with plain spaces for no-break spaces."""
    return unicodedata.normalize("NFC", text).replace(_NO_BREAK_SPACE, " ")


def texts_of(table: Table, name: str) -> pl.Series:
    """A column as trimmed text `in_one_spelling`, with null for an empty cell.

    A number keeps the digits that the file wrote, so 1.1 is not 1.10. Only 1.0 becomes 1.
    """
    import polars as pl

    cells = table.cells[name]
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(f"The column {name!r} holds {cells.dtype}, which cannot be compared.")
    if cells.dtype.is_numeric():
        numbers = cells.fill_nan(None) if cells.dtype.is_float() else cells
        return numbers.cast(pl.String).str.strip_suffix(".0")
    texts = as_text(cells).str.strip_chars()
    if texts.str.len_bytes().sum() != texts.str.len_chars().sum():  # ASCII has one spelling.
        texts = texts.str.normalize("NFC").str.replace_all(_NO_BREAK_SPACE, " ", literal=True)
    if table.columns[name].kind is not Kind.NUMBER:
        return texts.replace("", None)
    if table.options.get("decimal") == ",":
        texts = texts.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
    return texts.set(texts.str.contains(Table.MISSING).fill_null(False), None).str.strip_suffix(
        ".0"
    )
