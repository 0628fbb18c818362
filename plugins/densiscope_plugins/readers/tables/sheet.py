"""One sheet of a workbook as a table, in which times and truth values keep their types."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook

from densiscope.api import InputError, Table, checkpoint
from densiscope_plugins.readers.grid.cell_splitting import LINE
from densiscope_plugins.readers.grid.grid_table import table_from_grid
from densiscope_plugins.readers.shared.reader_options import GridOptions

_CELLS_AT_A_TIME = 100_000
_CELLS_LIKELY_ALIKE = 500  # A run of one kind of value needs no look at each cell.
_NUMBERS = {float, int}
_TYPED = {bool, date, datetime, time, timedelta}


def read_sheet(book: CalamineWorkbook, name: str, options: GridOptions) -> Table:
    columns = _values(book, name)
    texts, is_number = zip(*map(_as_text, columns), strict=True)

    def typed(place: int, lines: pl.Series) -> pl.Series | None:
        return None if is_number[place].gather(lines - 1).any() else _typed(columns[place], lines)

    def table_of(texts: Any, options: GridOptions) -> Table:
        grid = pl.DataFrame({str(at): column for at, column in enumerate(texts)})
        return table_from_grid(grid.with_row_index(LINE, 1), options, typed=typed)

    table = table_of(texts, options)
    if table.options["decimal"] == ",":
        # The text 1.234 now means 1234, so the sheet's numeric cells must be written with commas
        # too.
        with_commas = (
            text.str.replace(".", ",", literal=True).zip_with(flags, text)
            for text, flags in zip(texts, is_number, strict=True)
        )
        table = table_of(with_commas, options._replace(decimal=","))
    return replace(table, options={**table.options, "sheet": name})


def _values(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """Each column's values from the sheet's first row on. An empty or an error cell is ""."""
    checkpoint()
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except (NotImplementedError, ValueError):  # OpenDocument's merged cells cannot be read.
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if not (sheet.start and sheet.end):
        raise InputError(f"The sheet {name} is empty.")
    columns: list[list[Any]] = [[] for _ in range(sheet.width)]
    rows = sheet.iter_rows()
    while some := list(islice(rows, max(1, _CELLS_AT_A_TIME // sheet.width))):
        checkpoint(len(columns[0]) / (sheet.end[0] + 1))
        for column, values in zip(columns, zip(*some, strict=True), strict=False):
            column += values
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if 0 <= left - sheet.start[1] < len(columns) and top < len(columns[0]):
            column = columns[left - sheet.start[1]]
            column[top : bottom + 1] = [column[top]] * len(column[top : bottom + 1])
    return columns


def _as_text(values: list[Any]) -> tuple[pl.Series, pl.Series]:
    """A column as text with null for an empty cell, and flags for the sheet's own numbers."""
    checkpoint()
    numbers, others = list[Any](), list[Any]()
    for start in range(0, len(values), _CELLS_LIKELY_ALIKE):
        some = values[start : start + _CELLS_LIKELY_ALIKE]
        kinds, gaps = set(map(type, some)), [None] * len(some)
        if kinds <= _NUMBERS:
            numbers += some
            others += gaps
        elif kinds.isdisjoint(_NUMBERS):
            numbers += gaps
            others += map(str, some)
        else:
            numbers += [value if type(value) in _NUMBERS else None for value in some]
            others += [None if type(value) in _NUMBERS else str(value) for value in some]
    schema = {"number": pl.Float64, "other": pl.String}
    cells = pl.DataFrame({"number": numbers, "other": others}, schema)
    other_text = pl.col("other")
    text = pl.coalesce(
        pl.col("number").cast(pl.String).str.strip_suffix(".0"),
        pl.when(other_text.str.strip_chars() != "").then(other_text),
    )
    return cells.select(text).to_series(), cells["number"].is_not_null()


def _typed(column: list[Any], lines: pl.Series) -> pl.Series | None:
    """The values on some lines, if all that are filled are truth values, or times of one kind."""
    if _TYPED.isdisjoint(map(type, column)):
        return None
    values = [None if (value := column[line - 1]) == "" else value for line in lines.to_list()]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:  # Midnight comes as a plain date.
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif len(kinds) != 1 or not kinds <= _TYPED:
        return None
    return pl.Series(values)
