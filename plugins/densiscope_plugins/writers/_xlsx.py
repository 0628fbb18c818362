"""A workbook of one sheet, written with XlsxWriter."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from densiscope.api import InputError
from densiscope_plugins.writers._frames import flat, slices

MAX_ROWS = 1_048_575  # Below the header.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_TIMES = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Write each cell as a number, a time, a truth value or a string, and never a formula."""
    _require(frame.height, MAX_ROWS, "rows")
    _require(frame.width, MAX_COLUMNS, "columns")
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIMES.items()}
        parts = (_with_times_kept(part).iter_rows() for part in slices(frame, 10_000))
        for place, dtype in enumerate(frame.dtypes):
            if dtype.is_temporal():  # Excel shows ### for a date that does not fit.
                sheet.set_column(place, place, 20 if dtype == pl.Datetime else 12)
        for line, cells in enumerate(chain([frame.columns], chain.from_iterable(parts))):
            for place, value in enumerate(cells):
                if type(value) in formats and _fits_excel(value):
                    sheet.write_datetime(line, place, value, formats[type(value)])
                elif value is not None:
                    _write_cell(sheet, line, place, value)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError, which says what is wrong.


def _with_times_kept(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame as `flat` makes it, but for its times. Excel has no zones, so those stay text."""
    times = [c for c in frame if c.dtype.is_temporal() and not getattr(c.dtype, "time_zone", None)]
    return flat(frame).with_columns(times)


def _fits_excel(value: object) -> bool:
    """Excel has no date before March 1900 that it gets right, and no negative duration."""
    if isinstance(value, date):
        return (value.year, value.month) > (1900, 2)
    return not isinstance(value, timedelta) or value >= timedelta()


def _require(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(
            f"Excel holds {limit:,} {things}, and this needs {count:,}. Save as CSV or Parquet."
        )


def _write_cell(sheet: Any, line: int, place: int, value: object) -> None:
    # Excel has no infinity, and keeps 15 digits of an integer.
    limit = math.inf if isinstance(value, float) else 1e15
    if isinstance(value, bool):
        sheet.write_boolean(line, place, value)
    elif isinstance(value, int | float | Decimal) and abs(float(value)) < limit:
        sheet.write_number(line, place, value)
    else:
        text = str(value)
        _require(len(text), MAX_CHARACTERS, "characters in a cell")
        sheet.write_string(line, place, text)
