"""Reading dates, times and durations in their usual spellings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from densiscope.columns.cell_samples import mostly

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
# Hours ahead of UTC. CST is the American one, as in RFC 5322. IST has too many meanings for one.
_ZONE_HOURS = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "ist": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1,
    "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3, "msk": 3, "wat": 1, "sast": 2, "eat": 3,
    "pkt": 5, "ict": 7, "wib": 7, "hkt": 8, "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5,
    "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "nst": -3.5,
    "ndt": -2.5, "ast": -4, "adt": -3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7,
    "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10,
}  # fmt: skip
ZONE_NAMES = "|".join(_ZONE_HOURS)
"""A pattern for the abbreviations of time zones that are understood, in lower case."""
_ZONE = (
    rf" ?(?<zone>{ZONE_NAMES})? ?"
    r"(?:(?<sign>[-+])(?<zone_hour>\d\d|\d\b):?(?<zone_minute>\d\d)?)?"
)
_DATES = {
    "ymd": rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}日?",
    "dmy": rf"{_DAY}[-/. ]+{_MONTH}[-/., ]+{_YEAR}",
    "mdy": rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAMED_MONTH = rf"(?:{'|'.join(_MONTH_NAMES)})[a-z]*"
_RECENT_YEAR = r"(?:1[5-9]|2[01])\d\d"
_MONTH_FIRST = rf"^(\d\d?[-/]|{_NAMED_MONTH}[-/., ]+)({_RECENT_YEAR})$"
_MONTH_LAST = rf"^({_RECENT_YEAR})(?:[-/m年] ?| )(\d\d?|{_NAMED_MONTH})月?$"
# The French, German, Spanish, Italian, Portuguese and Dutch months that do not start as in English.
_OTHER_MONTH_NAMES = {
    "jan": "ene(?:ro)?|gen(?:naio)?|jän(?:ner)?", "feb": "f[eé]v(?:r|rier|ereiro)?",
    "mar": "mär|märz|mrz|mrt|maart", "apr": "avr(?:il)?|abr(?:il)?",
    "may": "mai|maio|mag(?:gio)?|mei", "jun": "juin|giu(?:gno)?",
    "jul": "juil(?:let)?|lug(?:lio)?", "aug": "ao[uû]t?|ago(?:sto)?",
    "sep": "set(?:tembre|embro)?", "oct": "okt(?:ober)?|ott(?:obre)?|out(?:ubro)?",
    "dec": "déc(?:embre)?|dez(?:ember|embro)?|dic(?:iembre|embre)?",
}  # fmt: skip
# Each rewrites a spelling, in lower case, towards one that `_DATES` and `_CLOCK` match.
_RESPELLINGS = (
    (r" de ", " "),  # 31 de enero de 2024
    *(
        (rf"([-/. ])(?:{its})([-/. ])", f"${{1}}{en}${{2}}")
        for en, its in _OTHER_MONTH_NAMES.items()
    ),
    (r"^(\d\d?)([a-z]{3})(\d{4}|\d\d)\b:?", "${1} ${2} ${3} "),  # 31JAN2024:09:30:00
    (r"^(\d{4})[: ](\d\d|[a-z]{3,})[: ](\d\d?)\b", "${1}-${2}-${3}"),  # 2024:01:31
    (r"^(\d{4}-\d\d-\d\d)[_ t](\d\d)-(\d\d)-(\d\d)$", "${1} ${2}:${3}:${4}"),
    (r"日 ?(\d\d?)[时時点](\d\d)分(\d\d)秒$", "日 ${1}:${2}:${3}"),
    (r"日 ?(\d\d?)[时時点](\d\d)分$", "日 ${1}:${2}"),
    (r" ?(?:上午|午前) ?([\d:]+)$", " ${1} am"),
    (r" ?(?:下午|午後) ?([\d:]+)$", " ${1} pm"),
    (r"\s?([ap])\. ?m\.", " ${1}m"),
    (r" (\d\d?) ?([ap]m)\b", " ${1}:00 ${2}"),  # 9 pm
    (r"( \d\d?:\d\d:\d\d):(\d{3})$", "${1}.${2}"),
    (r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", "${1}/${2}/${3}"),  # 31012024, as no month is 19 or 20
    (r"^(\d{8})t?(\d\d)(\d\d)(\d\d)(z?)$", "${1} ${2}:${3}:${4}${5}"),  # 20240131T093000
    (r"^(\d{8})t?(\d\d)(\d\d)(z?)$", "${1} ${2}:${3}${4}"),
    (r"^(\d{4})(\d\d)(\d\d)\b", "${1}-${2}-${3}"),
    (_MONTH_FIRST, "${2}-${1}"),  # Jan 2024
    (r"^(\d{4}-\w+)[-/., ]+$", "${1}"),
    (_MONTH_LAST, "${1}-${2}-01"),  # 2024-01
    (r"([-+]\d\d:?\d\d)(?: [a-z]+| \(.*\)|\[.*\])$", "${1}"),  # +0100 (CET)
    (r"^([a-z ]+\d\d?) (\d\d?:\d\d.*) (\d{4})$", "${1} ${3} ${2}"),  # Wed Jan 31 09:30:00 2024
    (r"^\[?(\d\d/[a-z]{3}/\d{4}):([^\]]*)\]?$", "${1} ${2}"),  # [31/Jan/2024:09:30:00 +0100]
    (r"^(\S{6,}[ t]\d\d?)\.(\d\d)\.(\d\d)\b", "${1}:${2}:${3}"),  # 31/01/2024 09.30.00
    (r" (?:at|-) (\d\d?:)", " ${1}"),  # Jan 31, 2024 at 9:30
    (r" $", ""),
)
_FIRST_SHORT_YEAR = 50  # Two digits stand for a year from 1950 to 2049.
_DOTTED_CLOCK = r"^([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$"
_DURATION = rf"(?i)^(?<minus>-)?(?:(?<days>\d+) days?,? )?{_CLOCK}$"
# Such as 1h 30m, "2 days, 3 hours", and ISO 8601's PT1H30M. Months have no fixed length.
_SECONDS_IN = {"d(?:ays?)?": 86400, "h(?:rs?|ours?)?": 3600, "m(?:ins?|inutes?)?": 60}
_SECONDS_IN |= {"s(?:ecs?|econds?)?": 1}
_IN_UNITS = "(?i)^(?<minus>-)?p?{}t?{}{}{}$".format(
    *(rf"(?:(?<in{size}>\d+(?:\.\d+)?) ?{unit},? ?)?" for unit, size in _SECONDS_IN.items())
)
_ISO_MONTHS = r"(?i)^-?p[^t]*m"
# One unit alone could be something else: 45m may be metres, and P2D a code.
_SURELY_IN_UNITS = r"^-?P(?:\d+D)?T\d|^-?\d+ ?[dhm][a-z]*,? ?[\d.]+ ?[hms]"
# A date and a time in digits alone, with each digit written as 0.
_PLAIN_SHAPE = re.compile(
    r"(?P<first>0000|00?)(?P<mark>[-/.])00?(?P=mark)(?P<last>0000|00?)"
    r"(?:(?P<between>[T ])00?:00(?P<seconds>:00(?:\.0{1,6})?)?(?P<ending>Z| [AP]M)?)?"
)
_PLAIN_FIELDS = {
    **dict.fromkeys(("%m", "%d", "%H", "%I"), "[0-9]{1,2}"), "%Y": "[0-9]{4}", "%M": "[0-5][0-9]",
    "%S": "[0-5][0-9]", "%.f": r"(\.[0-9]{1,6})?", "%p": "[AP]M", ".": r"\.",
}  # fmt: skip
_FINER_THAN_MICROSECONDS = r":\d\d[.,]\d{6}0*[1-9]"


class Times(NamedTuple):
    """A column's times in local time and in UTC, as polars `Datetime` with no zone.

    `local` has them as the file wrote them. `utc` has them with any offset taken off, and is the
    one to measure with.
    """

    local: pl.Series
    utc: pl.Series


def find_date_order(sample: pl.Series, column: pl.Series) -> str | None:
    """The order of a text column's dates: "" if day and month could swap, None if it has none."""
    has_parts = sample.str.contains(
        r"\d.*[-/. 月]\d|^\d{7,8}(T\d|$)|^\d\d?[A-Za-z]{3}\d\d"
    ) | are_months(sample)
    if not mostly(has_parts) or _are_seasons(sample):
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


def are_months(texts: pl.Series) -> pl.Series:
    """Flags for the texts that give a month of a year and no day, such as 2024-01 or Jan 2024."""
    return texts.str.contains(f"(?i){_MONTH_FIRST}|{_MONTH_LAST}")


def _are_seasons(sample: pl.Series) -> bool:
    """Whether the texts are pairs of years, such as 2009-10 and 2010-11."""
    if not sample.str.contains(r"^\d{4}[-/]\d\d$").all():
        return False
    return ((sample.str.head(4).cast(int) + 1) % 100 == sample.str.tail(2).cast(int)).all()


def parse_times(texts: pl.Series, order: str) -> Times:
    """Read dates with or without a time, and null for what is no date. No zone means UTC."""
    import polars as pl

    texts = texts.cast(pl.String)
    if not (form := _plain_format(str(texts.drop_nulls().first()), order)):
        return _parse_any_spelling(texts, order)
    # polars itself reads the commonest forms ten times as fast. It is lax, as about short years.
    quick = texts.str.to_datetime(form, time_unit="us", strict=False)
    pattern = re.sub(r"%\.?\w|\.", lambda field: _PLAIN_FIELDS[field[0]], form)
    others = (
        texts.is_not_null() & (quick.is_null() | ~texts.str.contains(f"^{pattern}$"))
    ).arg_true()
    if others.is_empty():
        return Times(quick, quick)
    rest = _parse_any_spelling(texts.gather(others), order)
    quick = quick.cast(rest.utc.dtype, strict=False)
    return Times(*(quick.clone().scatter(others, each) for each in rest))


def _plain_format(text: str, order: str) -> str | None:
    """The `strptime` format of a date in digits with a whole year, or None for any other text."""
    if not (found := _PLAIN_SHAPE.fullmatch(re.sub("[0-9]", "0", text))):
        return None
    shape = found.groupdict("")
    order = "ymd" if shape["first"] == "0000" else order
    if shape["first" if order == "ymd" else "last"] != "0000":
        return None
    date = shape["mark"].join({"y": "%Y", "m": "%m", "d": "%d"}[letter] for letter in order)
    if not shape["between"]:
        return date
    hour, ending = ("%I", " %p") if shape["ending"].endswith("M") else ("%H", shape["ending"])
    return f"{date}{shape['between']}{hour}:%M{':%S%.f' if shape['seconds'] else ''}{ending}"


def _parse_any_spelling(texts: pl.Series, order: str) -> Times:
    import polars as pl

    # Where texts repeat, as dates do, it is quicker to read each only once.
    repeats = texts.approx_n_unique() * 2 < len(texts)  # type: ignore[operator]
    distinct = texts.drop_nulls().unique() if repeats else texts
    plain = distinct.str.strip_chars().str.to_lowercase()
    if plain.str.contains("|".join(spelling for spelling, _ in _RESPELLINGS)).any():
        for spelling, usual in _RESPELLINGS:
            if plain.str.contains(spelling).any():
                plain = plain.str.replace_all(spelling, usual)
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
    century = pl.when(year < _FIRST_SHORT_YEAR).then(2000).otherwise(1900)
    year += pl.when(is_short).then(century).otherwise(0)
    month = month.replace(_MONTH_NAMES, [str(number) for number in range(1, 13)])
    days = pl.format("{}-{}-{}", year, month, "day").str.to_date("%Y-%m-%d", strict=False)
    is_clock = (_whole("hour") <= 24) & (_whole("minute") < 60)
    seconds = days.cast(pl.Int64) * 86400 + pl.when(is_clock).then(_whole_clock_seconds())
    digits = len(str(per_second)) - 1
    fraction = pl.col("fraction").str.head(digits).str.pad_end(digits, "0").cast(pl.Int64)
    fits = seconds.abs() < 2**63 // per_second - 86400
    local = pl.when(fits).then(seconds) * per_second + fraction.fill_null(0)
    read = parts.select(local=local, zone=_zone_seconds() * per_second)
    read = read.select("local", utc=pl.col("local") - pl.col("zone")).cast(pl.Datetime(unit))
    if repeats:
        read = read.select(pl.all().gather(texts.cast(pl.Enum(distinct)).to_physical()))
    return Times(*(each.alias(texts.name) for each in read))


def _zone_seconds() -> pl.Expr:
    """How far the zone is ahead of UTC, going by its offset, or else by its name."""
    import polars as pl

    offset, sign = _whole("zone_hour") * 3600 + _whole("zone_minute") * 60, pl.col("sign")
    seconds = {name: int(hours * 3600) for name, hours in _ZONE_HOURS.items()}
    named = pl.col("zone").replace_strict(seconds, default=0, return_dtype=pl.Int64)
    return pl.when(sign == "-").then(-offset).when(sign == "+").then(offset).otherwise(named)


def is_duration(sample: pl.Series, *, is_named_as_clock: bool = False) -> bool:
    """Whether the texts are times of day or lengths of time, such as 9:30 pm or 36:00:00.

    18.30.00 needs the column's name to tell it from a date or a version.
    """
    is_dotted = is_named_as_clock and mostly(sample.str.contains(_DOTTED_CLOCK))
    return is_dotted or mostly(sample.str.contains(_DURATION)) or is_duration_in_units(sample)


def is_duration_in_units(sample: pl.Series) -> bool:
    """Whether the texts are lengths of time that name their units, such as 1h 30m or PT45M."""
    return sample.str.contains(_SURELY_IN_UNITS).any() and mostly(
        _seconds_from_units(sample).is_not_null()
    )


def parse_durations(texts: pl.Series) -> pl.Series:
    """Times of day or lengths of time in seconds, with null for any other text."""
    import polars as pl

    plain = texts.cast(pl.String).str.strip_chars().str.to_lowercase()
    parts = plain.str.replace(_DOTTED_CLOCK, "${1}:${2}:${3}").str.extract_groups(_DURATION)
    fraction = pl.format("0.{}", "fraction").cast(pl.Float64).fill_null(0)
    days, clock = _whole("days") * 86400, _whole_clock_seconds() + fraction
    # Python writes minus one hour as "-1 day, 23:00:00".
    negative = pl.when(pl.col("days").is_null()).then(-clock).otherwise(clock - days)
    seconds = pl.when(pl.col("minus").is_null()).then(days + clock).otherwise(negative)
    read = parts.struct.unnest().select(pl.when(pl.col("hour").is_not_null()).then(seconds))
    found = read.to_series().alias(texts.name)
    if found.null_count() > texts.null_count():
        return found.fill_null(_seconds_from_units(plain))
    return found


def _seconds_from_units(texts: pl.Series) -> pl.Series:
    import polars as pl

    parts = texts.str.replace(_ISO_MONTHS, "?").str.extract_groups(_IN_UNITS).struct.unnest()
    amounts = [pl.col(f"in{size}").cast(pl.Float64) * size for size in _SECONDS_IN.values()]
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    has_amount = pl.any_horizontal(each.is_not_null() for each in amounts)
    return parts.select(pl.when(has_amount).then(sign * pl.sum_horizontal(amounts))).to_series()


def _whole(group: str) -> pl.Expr:
    import polars as pl

    return pl.col(group).cast(pl.Int64, strict=False).fill_null(0)


def _whole_clock_seconds() -> pl.Expr:
    import polars as pl

    hour, half = _whole("hour"), pl.col("half")
    from_noon = pl.when(half == "pm").then(12).otherwise(0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + from_noon)
    return hour * 3600 + _whole("minute") * 60 + _whole("second")
