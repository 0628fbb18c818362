"""The times in a table's column, whether it holds text, Unix times or one of polars' types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from densiscope.api import InputError, Kind, Table
from densiscope.columns.cell_samples import sample_of
from densiscope.columns.time_texts import TICKS_PER_SECOND, Times, parse_durations, parse_times

if TYPE_CHECKING:
    import polars as pl

DAY = 86_400
SPREADSHEET_DAYS = "serial"
"""The `date_order` of dates that are a spreadsheet's count of days, such as 45306."""

_SPREADSHEET_DAY_OF_1970 = 25_569
_UNIX_TICKS = (1, 10**3, 10**6, 10**9)
_UNIX_SECONDS_FROM_1985_TO_2049 = 5e8, 2.5e9

# Reading dates takes longer than clustering them, so each column is read once.
_read: WeakKeyDictionary[Table, dict[tuple[str, bool], Times]] = WeakKeyDictionary()


def times_in(table: Table, name: str, *, with_clock: bool = True) -> Times:
    """The times in a column of the kind `DATETIME`. Dates that are in doubt raise `InputError`.

    If another column has the time of day, it is added unless `with_clock` is false. A row with
    no time of day there keeps the time that its date has, which is usually the start of its day.
    """
    clock = table.columns[name].clock if with_clock else None
    known, key = _read.setdefault(table, {}), (name, bool(clock))
    if key not in known:
        if clock:
            dates = times_in(table, name, with_clock=False)
            known[key] = _with_time_of_day(dates, clock_seconds(table, clock))
        else:
            known[key] = _read_cells(table, name)
    return known[key]


def share_times(table: Table, other: Table) -> None:
    """Let `other` use the times already read from `table`, in the columns that they share."""
    known = _read.setdefault(other, {})
    known |= {
        key: times for key, times in _read.get(table, {}).copy().items() if key[0] in other.columns
    }


def _read_cells(table: Table, name: str) -> Times:
    import polars as pl

    column, cells = table.columns[name], table.cells[name]
    if doubtful_dates(table, (name,)):
        raise InputError(describe_date_doubt(table, name))
    if column.ticks_per_second:
        utc = _from_unix(cells, column.ticks_per_second)
        return Times(utc, utc)
    if column.date_order == SPREADSHEET_DAYS:
        days = cells.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
        local = _from_unix(((days - _SPREADSHEET_DAY_OF_1970) * DAY * 1000).round(), 1000)
        return Times(local, local)
    if not cells.dtype.is_temporal():
        return parse_times(cells.cast(pl.String).str.strip_suffix(".0"), column.date_order)
    if not isinstance(cells.dtype, pl.Datetime):
        midnight = cells.cast(pl.Datetime("ms"))
        return Times(midnight, midnight)
    utc = cells.to_physical().cast(pl.Datetime(cells.dtype.time_unit))
    if column.utc_offset:
        return Times(_later_by(utc, pl.Series([column.utc_offset])), utc)
    return Times(cells.dt.replace_time_zone(None), utc)


def _from_unix(cells: pl.Series, ticks_per_second: int) -> pl.Series:
    import polars as pl

    unit: Literal["us", "ns"] = "ns" if ticks_per_second > TICKS_PER_SECOND["us"] else "us"
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars().str.replace(",", ".", literal=True)
    scaled = cells.cast(pl.Float64, strict=False) * (TICKS_PER_SECOND[unit] // ticks_per_second)
    # A stray value such as 9999999999999 may lie beyond the years that can be written.
    scaled = scaled.set(~(scaled.abs() < TICKS_PER_SECOND[unit] * 6e10).fill_null(False), None)
    ticks = scaled.round().cast(pl.Int64, strict=False)
    if unit == "ns":  # A float cannot hold so many digits.
        ticks = cells.cast(pl.Int64, strict=False).fill_null(ticks)
    return ticks.cast(pl.Datetime(unit))


def _with_time_of_day(dates: Times, seconds: pl.Series) -> Times:
    import polars as pl

    local, utc = (each.cast(pl.Datetime("us")) for each in dates)
    timed = _later_by(local.dt.truncate("1d"), seconds).fill_null(local)
    return Times(timed, timed + (utc - local))


def _later_by(times: pl.Series, seconds: pl.Series) -> pl.Series:
    import polars as pl

    ticks = (seconds.cast(pl.Float64) * _ticks_per_second(times)).round()
    return (times.to_physical() + ticks.cast(pl.Int64, strict=False)).cast(times.dtype)


def _ticks_per_second(times: pl.Series) -> int:
    return TICKS_PER_SECOND[getattr(times.dtype, "time_unit", "ns")]


def seconds_of(times: pl.Series, origin: int = 0) -> pl.Series:
    """polars' dates, times or durations as seconds, counted from `origin` seconds after 1970.

    A float holds a time to a quarter of a microsecond from 1970, and more finely from nearby.
    """
    import polars as pl

    if times.dtype == pl.Date:
        return times.to_physical().cast(pl.Float64) * DAY - origin
    ticks, per_second = times.to_physical(), _ticks_per_second(times)
    return (ticks // per_second - origin) + (ticks % per_second) / per_second


def duration_seconds(cells: pl.Series) -> pl.Series:
    """A column of durations or times of day, typed or as text, in seconds."""
    return seconds_of(cells) if cells.dtype.is_temporal() else parse_durations(cells)


def clock_seconds(table: Table, name: str) -> pl.Series:
    """Seconds since midnight, from times of day or from whole numbers such as 21 or 2130."""
    if name not in table.numbers or table.columns[name].kind is Kind.DURATION:
        return duration_seconds(table.cells[name])
    numbers = table.numbers[name]
    if table.columns[name].unit == "h":
        return numbers * 3600
    return numbers // 100 * 3600 + numbers % 100 * 60


def date_column_of(table: Table, name: str) -> str:
    """The column of dates whose time of day is in the named column, or else that column itself."""
    return next((each for each, column in table.columns.items() if column.clock == name), name)


def unix_ticks_per_second(numbers: pl.Series) -> int:
    """The ticks in a second if the numbers have the size of Unix times, or else 0.

    It goes by their median, and leaves out the zeros and negative numbers that stand for no time.
    """
    sample = sample_of(numbers.drop_nulls())
    usual = sample.filter(sample > 0).median()
    first, last = _UNIX_SECONDS_FROM_1985_TO_2049
    if not isinstance(usual, float):
        return 0
    return next((each for each in _UNIX_TICKS if first <= usual / each <= last), 0)


def are_spreadsheet_days(numbers: pl.Series) -> bool:
    """Whether the numbers have the size of a spreadsheet's dates from 1970 to 2049."""
    days = sample_of(numbers.drop_nulls())
    return (
        len(days) > 0
        and days.is_between(_SPREADSHEET_DAY_OF_1970, _SPREADSHEET_DAY_OF_1970 + 80 * 365).all()
    )


def doubtful_dates(table: Table, names: tuple[str, ...]) -> list[str]:
    """The named columns whose dates could have either the day or the month first."""
    return [
        name for name in names if is_text_date(table, name) and not table.columns[name].date_order
    ]


def is_text_date(table: Table, name: str) -> bool:
    """Whether the column's dates are written out, so that the order of their parts matters."""
    column = table.columns[name]
    is_count = column.ticks_per_second or column.date_order == SPREADSHEET_DAYS
    return column.kind is Kind.DATETIME and not (is_count or table.cells[name].dtype.is_temporal())


def describe_date_doubt(table: Table, name: str) -> str:
    return (
        f"The dates in {name!r}, such as {table.cells[name].drop_nulls()[0]!r}, may have the day "
        "or the month first. Set `date_order` to `dmy` or `mdy`."
    )
