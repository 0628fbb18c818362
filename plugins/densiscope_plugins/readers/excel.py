"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from densiscope.api import (
    InputError,
    Parameter,
    Reader,
    Table,
    checkpoint,
    hookimpl,
    require_memory,
)
from densiscope_plugins.readers._options import DECIMAL, HEADER_ROW

if TYPE_CHECKING:
    import fastexcel

SHEET = Parameter("sheet", str, label="Sheet", help="The sheet's name, or its position from 1.")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def read(
    path: Path, sheet: str | None = None, decimal: str | None = None, header_row: int | None = None
) -> Table:
    import fastexcel

    try:
        _require_room(path)
        book = fastexcel.read_excel(path.read_bytes())  # By content: extensions are often wrong.
        names = book.sheet_names
        if sheet is None and len(names) != 1:
            table = _read_likeliest(book, decimal, header_row)
        else:
            table = _read_sheet(book, _find_sheet(names, sheet or "1"), decimal, header_row)
    except (fastexcel.FastExcelError, *_ZIP_ERRORS) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path.name} is not a workbook that can be read: {reason}.") from None
    return replace(table, choices={"sheet": tuple(names)})


def _require_room(path: Path) -> None:
    """A sheet is held as a full rectangle, so one far-off cell makes a small file huge."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            cells = 0
            if "worksheets/" in part.filename:
                with archive.open(part) as xml:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(2000))
                if corner:
                    cells = reduce(lambda n, c: n * 26 + c - 64, corner[1], 0) * int(corner[2])
            require_memory(max(part.file_size * 3, cells * 80), f"Reading {path.name}")


def _find_sheet(names: list[str], given: str) -> str:
    known = {str(at): name for at, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    if given.casefold() not in known:
        raise InputError(f"There is no sheet {given!r}. Choose from: {', '.join(names)}.")
    return known[given.casefold()]


def _read_likeliest(
    book: fastexcel.ExcelReader, decimal: str | None, header_row: int | None
) -> Table:
    tables = []
    for name in book.sheet_names:
        with suppress(InputError):  # Empty sheets are usual.
            tables.append(_read_sheet(book, name, decimal, header_row))
    if not tables:
        raise InputError("No sheet of the workbook has rows of data.")
    likely = [table for table in tables if table.numbers.height > 1] or tables
    names = ", ".join(str(table.options["sheet"]) for table in likely)
    if len(likely) > 1:
        doubt = f"Several sheets hold a table: {names}. Set sheet to one of them."
        return replace(likely[0], doubts=(doubt, *likely[0].doubts))
    if len(tables) > 1:
        note = f"The sheet {names} was read, as the only one with rows of numbers."
        return replace(likely[0], notes=(note, *likely[0].notes))
    return likely[0]


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, decimal: str | None, header_row: int | None
) -> Table:
    import polars as pl

    from densiscope_plugins.readers._layout import table_from_grid
    from densiscope_plugins.readers._splitting import LINE

    def load(kind: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        checkpoint()
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    def table_of(columns: list[pl.Series], decimal: str | None) -> Table:
        grid = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
        return table_from_grid(grid.with_row_index(LINE, 1), header_row=header_row, decimal=decimal)

    texts = load("string")
    if texts.is_empty():
        raise InputError(f"The sheet {name} is empty.")
    columns = []
    # fastexcel rounds a number to nine places when it gives it as text.
    for text, number in zip(texts, load("float"), strict=True):
        checkpoint()
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        text = number.cast(pl.String).zip_with(rounded, text).str.strip_suffix(" 00:00:00")
        columns.append(text.set(text.str.strip_chars() == "", None))
    table = table_of(columns, decimal)
    if table.options["decimal"] == ",":
        # Typed 1.234 is now a thousand, so the sheet's own numbers must have commas too.
        # They are the cells that can be read as truth values.
        columns = [
            column.str.replace(".", ",", literal=True).zip_with(truth.is_not_null(), column)
            for column, truth in zip(columns, load("boolean"), strict=True)
        ]
        table = table_of(columns, ",")
    return replace(table, options={**table.options, "sheet": name})


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader(
            "excel",
            read,
            (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
            label="Excel workbook",
            parameters=(SHEET, DECIMAL, HEADER_ROW),
        )
    ]
