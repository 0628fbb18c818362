"""What the writers share: cutting a frame into slices, and converting its columns."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count

import polars as pl
import polars.selectors as cs

from densiscope.api import Export, InputError, Table, checkpoint

CELLS_AT_A_TIME = 500_000
_PLAIN_INTEGER = r"^-?(0|[1-9][0-9]{0,14})$"
_PLAIN_FRACTION = (
    r"^[-+]?((0|[1-9][0-9]{0,14})?\.[0-9]+([eE][-+]?[0-9]{1,2})?|[0-9][eE][-+][0-9]{1,2})$"
)
# Nineteen digits are the most that programs print of a double.
_TOO_PRECISE = r"[1-9](\.?[0-9]){18}[0-9]*[1-9]"


def slices(frame: pl.DataFrame, cells: int = CELLS_AT_A_TIME) -> Iterator[pl.DataFrame]:
    """The frame in pieces, between which a job can be cancelled. There is at least one."""
    rows = max(cells // max(frame.width, 1), 500)
    for start in range(0, max(frame.height, 1), rows):
        checkpoint(start / max(frame.height, 1))
        yield frame.slice(start, rows)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with only numbers, truth values and text: lists as JSON, dates as ISO 8601."""
    other = frame.select(~(cs.numeric() | cs.boolean() | cs.string()))
    return frame.with_columns(_as_text(column) for column in other)


def typed(export: Export) -> pl.DataFrame:
    """Return the frame with text columns converted to numbers wherever that loses nothing."""
    frame, table = export.frame, export.source
    if table and table.is_typed:
        return frame
    texts = frame.select(cs.string())
    if table:
        texts = texts.select(cs.by_name(table.numbers.columns, require_all=False))
    comma = table is not None and table.options.get("decimal") == ","
    return frame.with_columns(_as_numbers(column, comma) for column in texts)


def with_dates(frame: pl.DataFrame, export: Export) -> pl.DataFrame:
    """The frame with real dates in place of each text file's column that is all ISO dates."""
    table, dated = export.source, []
    for column in frame.select(cs.string()) if table and not table.is_typed else ():
        assert table
        if column.name in table.columns and table.columns[column.name].date_order == "ymd":
            with suppress(pl.exceptions.PolarsError):
                is_days = (column.str.len_bytes() <= len("2024-01-31")).all()
                dates = column.str.to_date() if is_days else column.str.to_datetime()
                dated += [dates] if column.str.contains(r"^\d{4}-").all() else []
    return frame.with_columns(dated)


def in_plain_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with no number wider than Int64 or Float64. One that needs more becomes text."""
    wide = frame.select(cs.by_dtype(pl.UInt64, pl.Int128, pl.UInt128) | cs.decimal())
    halves = frame.select(cs.by_dtype(pl.Float16).cast(pl.Float32))
    return frame.with_columns(*map(_narrowed, wide), *halves)


def distinct_in_any_case(frame: pl.DataFrame) -> pl.DataFrame:
    """Rename columns that differ only in case, as GDAL confuses them: `Name` becomes `Name_2`."""
    free = Table.unique_names(name.lower() for name in frame.columns)
    pairs = zip(frame.columns, free, strict=True)
    return frame.rename({name: name + lower[len(name.lower()) :] for name, lower in pairs})


def endings() -> Iterator[str]:
    """Yield suffixes for making a name unique: "", "_2", "_3" and so on."""
    return chain([""], (f"_{number}" for number in count(2)))


def is_exact_as_floats(integers: pl.Series) -> bool:
    return integers.is_between(-(2**53), 2**53).all()


def refuse_characters(frame: pl.DataFrame, pattern: str, label: str) -> None:
    """Raise `InputError` if a name or a text has characters that the format cannot hold."""
    for column in (pl.Series("the header", frame.columns, pl.String), *frame.select(cs.string())):
        if (found := column.str.contains(pattern)).any():
            raise InputError(
                f"{label} cannot hold the control character in {column.filter(found)[0][:60]!r}, "
                f"in {column.name}. Export to Parquet or CSV."
            )


def _narrowed(column: pl.Series) -> pl.Series:
    narrow = column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
    is_whole = narrow.cast(column.dtype, strict=False).equals(column)
    return narrow if is_whole else column.cast(pl.String)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return _as_hours(column)
    if column.dtype in (pl.Datetime, pl.Time):
        zone = "%:z" if getattr(column.dtype, "time_zone", None) else ""
        return column.dt.to_string(f"{'%F ' if column.dtype == pl.Datetime else ''}%T%.f{zone}")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        texts = [v if v is None else json.dumps(v, default=str) for v in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def _as_hours(durations: pl.Series) -> pl.Series:
    """Durations as a spreadsheet writes and reads them, such as 36:00:00."""
    microseconds, hour = pl.first().dt.total_microseconds(), 3_600_000_000
    sign = pl.when(microseconds < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    hours = (microseconds.abs() // hour).cast(pl.String).str.zfill(2)
    rest = (microseconds.abs() % hour * 1000).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return durations.to_frame().select((sign + hours + rest).alias(durations.name)).to_series()


def _as_numbers(column: pl.Series, comma: bool) -> pl.Series:
    checkpoint()
    text = column.str.replace_many({",": ".", ".": ","}) if comma else column
    plain = text.str.contains(f"{_PLAIN_INTEGER}|{_PLAIN_FRACTION}")
    if not plain.any() or not column.filter(~plain).str.contains(Table.MISSING).all():
        return column
    if text.filter(text.str.len_bytes() > 19).str.contains(_TOO_PRECISE).any():
        return column
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.count() == plain.sum() else text.cast(pl.Float64, strict=False)
