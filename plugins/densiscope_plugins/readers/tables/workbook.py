"""Opening a workbook safely, and choosing its sheet."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from densiscope.api import InputError, Table, checkpoint, require_memory
from densiscope_plugins.readers.shared.read_faults import ZIP_FAULTS, unreadable_on
from densiscope_plugins.readers.shared.reader_options import GridOptions, find_named
from densiscope_plugins.readers.tables.sheet import read_sheet

_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
_REFERENCE = re.compile(rb' r="([A-Z]+)(\d+)"')
_BYTES_A_CELL = 80


def read_workbook(path: Path, sheet: str | None, options: GridOptions) -> Table:
    with unreadable_on(path, "workbook", CalamineError, OSError, *ZIP_FAULTS):
        _require_room(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)  # By content: extensions are often wrong.
        if sheet is None:
            table = _read_likeliest(book, options)
        else:
            table = read_sheet(book, find_named(book.sheet_names, sheet, "sheet"), options)
    return replace(table, choices={"sheet": tuple(book.sheet_names)})


def _require_room(path: Path) -> None:
    """Refuse a sheet that would not fit. It is held as a rectangle, out to its farthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            require_memory(part.file_size * 3, f"Reading {path.name}")
            if re.search(r"worksheets/[^/]*\.xml$", part.filename):
                with archive.open(part) as xml:
                    rows, columns = _extent(xml)
                size = f"whose cells reach to row {rows:,} and column {columns:,}"
                require_memory(rows * columns * _BYTES_A_CELL, f"Reading {path.name}, {size},")


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    """The last row and about the last column with a value. A sheet's own claim may be false."""
    rows, letters, block = 0, {b"A"}, b""
    while more := xml.read(1 << 22):
        checkpoint()
        block = block[-1000:] + more
        letters.update(_FAR_CELL.findall(block))
        last_value = max(block.rfind(b"</c>"), block.rfind(b":c>"), 0)
        if last := _REFERENCE.match(block, max(block.rfind(b' r="', 0, last_value), 0)):
            rows = max(rows, int(last[2]))
            letters.add(last[1])
    return rows, max(reduce(lambda n, letter: n * 26 + letter - 64, each, 0) for each in letters)


def _read_likeliest(book: CalamineWorkbook, options: GridOptions) -> Table:
    """The visible sheet that holds a table. Several such sheets are a doubt."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    hidden = ", ".join(sheet.name for sheet in sheets if sheet.name not in visible)
    notes = [f"Hidden sheets were not read: {hidden}."] if hidden else []
    if len(sheets) == len(visible) == 1:
        return read_sheet(book, visible[0], options)
    tables = []
    for name in visible:
        with suppress(InputError):  # Empty sheets are usual.
            tables.append(read_sheet(book, name, options))
    if not tables:
        raise InputError(" ".join(["No visible sheet of the workbook has rows of data.", *notes]))
    likely = [table for table in tables if table.numbers.height > 1] or tables
    table, names = likely[0], ", ".join(str(table.options["sheet"]) for table in likely)
    if len(likely) > 1:
        doubt = f"Several sheets hold a table: {names}. Set `sheet` to one of them."
        table = replace(table, doubts=(doubt, *table.doubts))
    elif len(tables) > 1:
        notes.append(f"The sheet {names} was read, as the only one with rows of numbers.")
    return replace(table, notes=(*notes, *table.notes))
