"""Dates, times and durations, in their usual spellings, as seconds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from densiscope.prepare.samples import mostly, sample_of

if TYPE_CHECKING:
    import polars as pl

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?<month>\d\d?|(?:{'|'.join(_MONTH_NAMES)})[a-z]*)\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_CLOCK = r"(?<hour>\d+):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
_DATES = {
    "ymd": rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}日?",
    "dmy": rf"{_DAY}[-/. ]+{_MONTH}[-/., ]+{_YEAR}",
    "mdy": rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
}
_ISO_FORMATS = {
    "0000-00-00": "%Y-%m-%d",
    "0000-00-00 00:00": "%Y-%m-%d %H:%M",
    "0000-00-00 00:00:00": "%Y-%m-%d %H:%M:%S",
    "0000-00-00T00:00:00": "%Y-%m-%dT%H:%M:%S",
    "0000-00-00T00:00:00Z": "%Y-%m-%dT%H:%M:%SZ",
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DURATION = rf"(?i)^(?<minus>-)?(?:(?<days>\d+) days?,? )?{_CLOCK}$"


def find_date_order(sample: pl.Series, column: pl.Series) -> str | None:
    """The order of a text column's dates: "" if day and month could swap, None if it has none."""
    if not mostly(sample.str.contains(r"\d.*[-/. 月]\d|^\d{8}$")):
        return None
    readings = {order: date_seconds(sample, order) for order in DATE_ORDERS}
    fitting = [order for order in DATE_ORDERS if mostly(readings[order].is_not_null())]
    if "ymd" in fitting and (len(fitting) == 1 or mostly(sample.str.contains(r"^\d{4}"))):
        return "ymd"
    if not {"dmy", "mdy"} <= set(fitting):
        return fitting[0] if fitting else None
    if readings["dmy"].count() == readings["mdy"].count():  # Some other row may still decide.
        sample = column.cast(str).unique()
        readings = {order: date_seconds(sample, order) for order in ("dmy", "mdy")}
    if lead := readings["dmy"].count() - readings["mdy"].count():
        return "dmy" if lead > 0 else "mdy"
    # Nobody writes the month first between points.
    has_points = mostly(sample.drop_nulls().str.contains(r"^\s*\d+\.\d+\."))
    return "dmy" if has_points or readings["dmy"].equals(readings["mdy"]) else ""


def date_seconds(texts: pl.Series, order: str) -> pl.Series:
    """Seconds since 1970, with null for what is no date. A time with no zone counts as UTC."""
    import polars as pl

    texts = texts.cast(pl.String)
    shape = re.sub(r"\d", "0", str(texts.drop_nulls().first()))
    if order != "ymd" or shape not in _ISO_FORMATS:
        return _spelt_seconds(texts, order)
    # The commonest forms are read ten times as fast by polars itself.
    seconds = typed_seconds(
        texts.str.to_datetime(_ISO_FORMATS[shape], time_unit="ms", strict=False)
    )
    is_other = (seconds.is_null() | (texts.str.len_bytes() != len(shape))).fill_null(False)
    others = is_other.arg_true()
    return seconds.scatter(others, _spelt_seconds(texts.gather(others), order))


def _spelt_seconds(texts: pl.Series, order: str) -> pl.Series:
    import polars as pl

    texts = texts.str.strip_chars().str.to_lowercase()
    if order == "ymd":
        texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)\b", "${1}-${2}-${3}")
    pattern = f"^{_WEEKDAY}{_DATES[order]}(?:[t ,]+{_CLOCK}{_ZONE})?$"
    year, month = _number("year"), pl.col("month").str.head(3)
    year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    month = month.replace(_MONTH_NAMES, [str(number) for number in range(1, 13)])
    date = pl.format("{}-{}-{}", year.cast(pl.Int32), month, "day")
    zone = _number("zone_hour") * 3600 + _number("zone_minute") * 60
    seconds = (
        date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64) * 86400
        + pl.when(_number("hour") <= 24).then(_clock_seconds())
        - pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    )
    return texts.str.extract_groups(pattern).struct.unnest().select(seconds).to_series()


def is_duration(sample: pl.Series) -> bool:
    """Whether the texts are times of day or lengths of time, such as 9:30 pm or 36:00:00."""
    return mostly(sample.str.contains(_DURATION))


def duration_seconds(texts: pl.Series) -> pl.Series:
    import polars as pl

    parts = texts.cast(pl.String).str.strip_chars().str.to_lowercase().str.extract_groups(_DURATION)
    days, clock = _number("days") * 86400, _clock_seconds()
    # Python writes minus one hour as "-1 day, 23:00:00".
    negative = pl.when(pl.col("days").is_null()).then(-clock).otherwise(clock - days)
    seconds = pl.when(pl.col("minus").is_null()).then(days + clock).otherwise(negative)
    return parts.struct.unnest().select(pl.when(pl.col("hour").is_not_null()).then(seconds))[:, 0]


def typed_seconds(column: pl.Series) -> pl.Series:
    """The seconds in a column that has one of polars' own types for time."""
    import polars as pl

    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(column.dtype, "time_unit", "ns")]
    ticks = column.to_physical().cast(pl.Float64)
    return ticks * 86400 if column.dtype == pl.Date else ticks / per_second


def _number(group: str) -> pl.Expr:
    import polars as pl

    text = pl.col(group).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False).fill_null(0)


def _clock_seconds() -> pl.Expr:
    import polars as pl

    hour, half = _number("hour"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    return hour * 3600 + _number("minute") * 60 + _number("second")


def epoch_ticks_of(numbers: pl.Series) -> float | None:
    """The ticks in a second, if the numbers have the size of Unix times from 1985 to 2049."""
    sample = sample_of(numbers).drop_nulls()
    units = (
        each for each in (1, 1e3, 1e6, 1e9) if sample.is_between(5e8 * each, 2.5e9 * each).all()
    )
    return next(units, None) if len(sample) else None
