"""Reading dates, times and durations in their usual spellings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from densiscope.prepare.samples import mostly

if TYPE_CHECKING:
    import polars as pl

DATE_ORDERS = ("dmy", "mdy", "ymd")
TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
"""For each of polars' time units."""

_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?<month>\d\d?|(?:{'|'.join(_MONTH_NAMES)})[a-z]*)\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?<hour>\d+):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap]m)?"
)
_ZONE = r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
_DATES = {
    "ymd": rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}日?",
    "dmy": rf"{_DAY}[-/. ]+{_MONTH}[-/., ]+{_YEAR}",
    "mdy": rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DURATION = rf"(?i)^(?<minus>-)?(?:(?<days>\d+) days?,? )?{_CLOCK}$"
_ISO_SHAPE = re.compile(r"0000-00-00(?:([T ])00:00(:00(?:\.0{1,6})?)?(Z)?)?")
_FINER_THAN_MICROSECONDS = r":\d\d[.,]\d{6}0*[1-9]"


class Times(NamedTuple):
    """A column's times twice, as polars `Datetime` with no zone.

    `local` has them as the file wrote them. `utc` has them with any offset taken off, and is the
    one to measure with.
    """

    local: pl.Series
    utc: pl.Series


def find_date_order(sample: pl.Series, column: pl.Series) -> str | None:
    """The order of a text column's dates: "" if day and month could swap, None if it has none."""
    if not mostly(sample.str.contains(r"\d.*[-/. 月]\d|^\d{8}(T\d|$)")):
        return None
    readings = {order: parse_times(sample, order).utc for order in DATE_ORDERS}
    fitting = [order for order in DATE_ORDERS if mostly(readings[order].is_not_null())]
    if "ymd" in fitting and (len(fitting) == 1 or mostly(sample.str.contains(r"^\d{4}"))):
        return "ymd"
    if not {"dmy", "mdy"} <= set(fitting):
        return fitting[0] if fitting else None
    if readings["dmy"].count() == readings["mdy"].count():  # Some other row may still decide.
        sample = column.cast(str).unique()
        readings = {order: parse_times(sample, order).utc for order in ("dmy", "mdy")}
    if lead := readings["dmy"].count() - readings["mdy"].count():
        return "dmy" if lead > 0 else "mdy"
    # Nobody writes the month first between points.
    has_points = mostly(sample.drop_nulls().str.contains(r"^\s*\d+\.\d+\."))
    return "dmy" if has_points or readings["dmy"].equals(readings["mdy"]) else ""


def parse_times(texts: pl.Series, order: str) -> Times:
    """Read dates with or without a time, and null for what is no date. No zone means UTC."""
    import polars as pl

    texts = texts.cast(pl.String)
    shape = re.sub(r"\d", "0", str(texts.drop_nulls().first()))
    if order != "ymd" or not (iso := _ISO_SHAPE.fullmatch(shape)):
        return _parse_any_spelling(texts, order)
    # polars itself reads the commonest forms ten times as fast.
    between, seconds, utc = iso.groups("")
    clock = f"{between}%H:%M{':%S%.f' if seconds else ''}{utc}" if between else ""
    quick = texts.str.to_datetime(f"%Y-%m-%d{clock}", time_unit="us", strict=False)
    others = (quick.is_null() | (texts.str.len_bytes() != len(shape))).fill_null(False).arg_true()
    if others.is_empty():
        return Times(quick, quick)
    rest = _parse_any_spelling(texts.gather(others), order)
    return Times(*(quick.cast(each.dtype).clone().scatter(others, each) for each in rest))


def _parse_any_spelling(texts: pl.Series, order: str) -> Times:
    import polars as pl

    distinct = texts.drop_nulls().unique()
    plain = distinct.str.strip_chars().str.to_lowercase()
    # 20240131 and 20240131T093000 are the same in any order of dates.
    plain = plain.str.replace(r"^(\d{8})t?(\d\d)(\d\d)(\d\d)?(z?)$", "${1} ${2}:${3}:${4}${5}")
    plain = plain.str.replace(r":(z?)$", "${1}")
    plain = plain.str.replace(r"^(\d{4})(\d\d)(\d\d)\b", "${1}-${2}-${3}")
    # Nanoseconds span only the years 1678 to 2261, so they are used only where they are needed.
    unit: Literal["us", "ns"] = "ns" if plain.str.contains(_FINER_THAN_MICROSECONDS).any() else "us"
    per_second = TICKS_PER_SECOND[unit]

    def parts_in(date_order: str) -> pl.DataFrame:
        pattern = f"^{_WEEKDAY}{_DATES[date_order]}(?:[t ,]+{_CLOCK}{_ZONE})?$"
        return plain.str.extract_groups(pattern).struct.unnest()

    parts = parts_in(order)
    if order != "ymd" and (has_year_first := plain.str.contains(r"^\d{4}\D")).any():
        year_first = parts_in("ymd")
        parts = pl.DataFrame(
            year_first[n].zip_with(has_year_first, parts[n]) for n in parts.columns
        )
    year, month = _whole("year"), pl.col("month").str.head(3)
    is_short = pl.col("year").str.len_bytes() == 2
    year += pl.when(is_short & (year < 69)).then(2000).when(is_short).then(1900).otherwise(0)
    month = month.replace(_MONTH_NAMES, [str(number) for number in range(1, 13)])
    days = pl.format("{}-{}-{}", year, month, "day").str.to_date("%Y-%m-%d", strict=False)
    is_clock = (_whole("hour") <= 24) & (_whole("minute") < 60)
    seconds = days.cast(pl.Int64) * 86400 + pl.when(is_clock).then(_whole_clock_seconds())
    digits = len(str(per_second)) - 1
    fraction = pl.col("fraction").str.head(digits).str.pad_end(digits, "0").cast(pl.Int64)
    fits = seconds.abs() < 2**63 // per_second - 86400
    local = pl.when(fits).then(seconds) * per_second + fraction.fill_null(0)
    zone = (_whole("zone_hour") * 3600 + _whole("zone_minute") * 60) * per_second
    utc = local - pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    read = parts.select(local=local, utc=utc)
    places = texts.cast(pl.Enum(distinct)).to_physical()
    return Times(*(each.cast(pl.Datetime(unit)).gather(places).alias(texts.name) for each in read))


def is_duration(sample: pl.Series) -> bool:
    """Whether the texts are times of day or lengths of time, such as 9:30 pm or 36:00:00."""
    return mostly(sample.str.contains(_DURATION))


def parse_durations(texts: pl.Series) -> pl.Series:
    """Times of day or lengths of time in seconds, with null for any other text."""
    import polars as pl

    parts = texts.cast(pl.String).str.strip_chars().str.to_lowercase().str.extract_groups(_DURATION)
    fraction = pl.format("0.{}", "fraction").cast(pl.Float64).fill_null(0)
    days, clock = _whole("days") * 86400, _whole_clock_seconds() + fraction
    # Python writes minus one hour as "-1 day, 23:00:00".
    negative = pl.when(pl.col("days").is_null()).then(-clock).otherwise(clock - days)
    seconds = pl.when(pl.col("minus").is_null()).then(days + clock).otherwise(negative)
    read = parts.struct.unnest().select(pl.when(pl.col("hour").is_not_null()).then(seconds))
    return read.to_series().alias(texts.name)


def _whole(group: str) -> pl.Expr:
    import polars as pl

    return pl.col(group).cast(pl.Int64, strict=False).fill_null(0)


def _whole_clock_seconds() -> pl.Expr:
    import polars as pl

    hour, half = _whole("hour"), pl.col("half")
    from_noon = pl.when(half == "pm").then(12).otherwise(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + from_noon)
    return hour * 3600 + _whole("minute") * 60 + _whole("second")
