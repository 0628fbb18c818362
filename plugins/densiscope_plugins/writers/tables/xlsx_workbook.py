"""A workbook of one plain sheet or of several formatted sheets, written with xlsxturbo."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any, BinaryIO

import polars as pl
import polars.selectors as cs
from xlsxturbo import dfs_to_xlsx

from densiscope.api import Cancelled, InputError, Sheet, checkpoint
from densiscope_plugins.writers.shared.column_conversion import flat, slices

MAX_ROWS = 1_048_575  # Below the header.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_ADVICE = "Save as CSV or Parquet."
_TIMES = {
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Date: "yyyy-mm-dd",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}
_DAY = 86_400e6  # In microseconds.
_UNIX_EPOCH, _MARCH_1900, _YEAR_10000 = 25_569, 61, 2_958_466  # As Excel counts days.
# The library panics, with Rust's form of the system's error, if its temporary file cannot grow.
_TEMPORARY_FILE_FAULT = re.compile(r'Os \{ code: \d+, kind: \w+, message: "(.*?)" \}')
_NARROWEST, _WIDEST, _WIDEST_LAST = 9, 60, 200  # In characters.
_ROWS_MEASURED = 500
_TITLE_FORMAT = {"bold": True, "bg_color": "#E4E9F0"}
_muting = Lock()


class _Cancellable(pl.DataFrame):
    """A frame that shows progress, and notices Cancel, while its rows are read."""

    interruption: BaseException | None = None

    def iter_rows(self, **options: Any) -> Iterator[Any]:
        try:
            for part in slices(pl.DataFrame(self), 10_000):
                yield from part.iter_rows(**options)
        except (Cancelled, KeyboardInterrupt, MemoryError) as error:
            self.interruption = error  # xlsxturbo reports it as a faulty frame.
            raise


def write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Write each cell as a number, a time, a truth value or a string, and never a formula."""
    header, body = _header_and_body(frame)
    times = {at: column.dtype.base_type() for at, column in enumerate(frame) if _is_time(column)}
    formats = {str(at): {"num_format": _TIMES[kind]} for at, kind in times.items()}
    # Excel shows ### for a date that does not fit.
    widths = {at: 20 if kind == pl.Datetime else 12 for at, kind in times.items()}
    parts: list[Any] = [
        (header, "Sheet1", {"column_widths": widths}),
        (body, "Sheet1", {"startrow": 1, "column_formats": formats}),
    ]
    _write_parts(parts, file)


def write_sheets(sheets: Sequence[Sheet], file: BinaryIO) -> None:
    """Write cells as `write_xlsx` does, with a frozen header and columns as wide as they need.

    No text wraps: rows cannot be given heights here, and LibreOffice would not make room.
    """
    parts: list[Any] = []
    for sheet in sheets:
        header, body = _header_and_body(sheet.frame)
        widths: dict[int, int] = {}
        titles: dict[str, dict[str, object]] = {}
        formats: dict[str, dict[str, object]] = {}
        for at, column in enumerate(sheet.frame):
            code = sheet.number_formats.get(column.name)
            if _is_time(column):
                code = _TIMES[column.dtype.base_type()]
            widest = _WIDEST_LAST if at == sheet.frame.width - 1 else _WIDEST
            widths[at] = min(_width(column, code), widest)
            side = "right" if code or column.dtype.is_numeric() else "left"
            titles[str(at)] = {**_TITLE_FORMAT, "align_horizontal": side}
            if code:
                formats[str(at)] = {"num_format": code}
        top = {"column_widths": widths, "column_formats": titles, "freeze_panes": (1, 0)}
        parts.append((header, sheet.name, top))
        parts.append((body, sheet.name, {"startrow": 1, "column_formats": formats}))
    _write_parts(parts, file)


def _width(column: pl.Series, number_format: str | None) -> int:
    """Return how many characters wide a column must be for its values and its title."""
    if column.dtype.is_numeric():
        whole = f"{float(column.cast(pl.Float64).abs().max() or 0):,.0f}"  # type: ignore[arg-type]
        if number_format:
            cells = len(whole) + len(number_format.partition(".")[2]) + 3
        else:  # Excel's general format rounds to about 11 digits.
            written = column.head(_ROWS_MEASURED).cast(pl.String).str.len_chars()
            cells = max(min(len(whole), 20), min(max(written.drop_nulls(), default=0), 12))
    elif number_format:
        cells = len(number_format)
    else:
        sample = flat(column.gather_every(1 + len(column) // _ROWS_MEASURED).to_frame())
        cells = max(sample.to_series().cast(pl.String).drop_nulls().str.len_chars(), default=0)
    return max(_NARROWEST, cells + 2, round(1.15 * len(column.name)) + 2)  # Titles are bold.


def _header_and_body(frame: pl.DataFrame) -> tuple[pl.DataFrame, _Cancellable]:
    """Return the titles as a row of cells, and the rows, or refuse what Excel cannot hold.

    Formats go by patterns of names, so the columns are named by their positions.
    """
    _require(frame.height, MAX_ROWS, "rows")
    _require(frame.width, MAX_COLUMNS, "columns")
    header = pl.DataFrame({str(at): _cells(pl.Series([n])) for at, n in enumerate(frame.columns)})
    return header, _Cancellable({str(at): _cells(column) for at, column in enumerate(frame)})


def _write_parts(parts: list[Any], file: BinaryIO) -> None:
    try:
        # Without constant_memory, a text such as <r>a</r> is written as markup.
        with _native_messages_muted():
            dfs_to_xlsx(parts, file, header=False, constant_memory=True, compression_level=2)
    except BaseException as error:  # A Rust panic is no Exception.
        if "Large file option" in str(error):  # It writes no ZIP64.
            raise InputError(f"The sheet would take over 4 GB. {_ADVICE}") from None
        if fault := _TEMPORARY_FILE_FAULT.search(str(error)):
            folder, reason = tempfile.gettempdir(), fault[1].rstrip(".")
            raise OSError(f"{reason} in {folder}, where the sheet is put together") from None
        bodies = (frame for frame, _, _ in parts if isinstance(frame, _Cancellable))
        raise next(filter(None, (each.interruption for each in bodies)), error) from None


@contextmanager
def _native_messages_muted() -> Iterator[None]:
    """Silence descriptor 2, to which Rust prints a panic as well as raising it."""
    if not sys.__stderr__:  # There is no such descriptor, or another file has its number.
        yield
        return
    with _muting, open(os.devnull, "wb") as null:  # noqa: PTH123
        original = os.dup(2)
        try:
            os.dup2(null.fileno(), 2)
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def _is_time(column: pl.Series) -> bool:
    """Whether a column can be written as Excel times. Excel has no zones, so zoned times cannot."""
    return column.dtype.is_temporal() and not getattr(column.dtype, "time_zone", None)


def _cells(column: pl.Series) -> pl.Series:
    """The column as numbers, truth values or text. A number that Excel cannot hold is text."""
    checkpoint()
    if _is_time(column):
        numbers, fits = _days(column)
    elif column.dtype.is_numeric():
        # Widened as it is, a float32 of 0.1 would show as 0.100000001490116.
        written = column.cast(pl.String) if column.dtype == pl.Float32 else column
        numbers = written.cast(pl.Float64)
        # Excel has no infinity, and keeps 15 digits of an integer.
        fits = numbers.is_finite() if column.dtype.is_float() else numbers.abs() < 1e15
    else:
        plain = flat(column.to_frame())
        for texts in plain.select(cs.string()):
            # Excel counts UTF-16 units, so an emoji is two characters.
            for text in texts.filter(texts.str.len_bytes() > MAX_CHARACTERS):
                _require(len(text.encode("utf-16-le")) // 2, MAX_CHARACTERS, "characters in a cell")
        return plain.to_series()
    if fits.all():
        return numbers
    cells, unfit = numbers.to_list(), (~fits).arg_true()
    texts = flat(column[unfit].to_frame()).to_series().cast(pl.String).replace("NaN", "nan")
    for row, text in zip(unfit, texts, strict=True):
        cells[row] = text
    return pl.Series(cells, dtype=pl.Object)


def _days(times: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Times as Excel stores them, and which of them it can show.

    It has no date before March 1900 that it gets right, and no negative duration.
    """
    if times.dtype in (pl.Time, pl.Duration):
        days = times.cast(pl.Duration("us")).to_physical() / _DAY
        return days, days >= 0
    days = (
        times.to_physical() if times.dtype == pl.Date else times.dt.epoch() / _DAY
    ) + _UNIX_EPOCH
    return days, days.is_between(_MARCH_1900, _YEAR_10000, closed="left")


def _require(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"Excel holds {limit:,} {things}, and this needs {count:,}. {_ADVICE}")
