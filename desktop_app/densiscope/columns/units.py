"""Distances that are written with a unit, such as 500m or 2 km."""

import re
from math import ceil
from typing import NamedTuple

import numpy as np

from densiscope.api import InputError, Parameter, Value, readable

EARTH_RADIUS = 6_371_008.8  # The mean, in metres.
_METRES = {
    "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3,
    "in": 0.0254, "ft": 0.3048, "ftUS": 1200 / 3937, "yd": 0.9144, "mi": 1609.344, "nmi": 1852.0,
}  # fmt: skip
_SECONDS = {
    "ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0,
    "w": 604800.0, "mo": 2629746.0, "yr": 31556952.0,
}  # fmt: skip
_DEGREES = {"mas": 1 / 3.6e6, "arcsec": 1 / 3600, "arcmin": 1 / 60, "deg": 1.0}
_MONTHS = {"mo": 1, "yr": 12}
_SYMBOLS = {
    **{symbol.lower(): symbol for symbol in _METRES | _SECONDS | _DEGREES},
    "um": "µm", "μm": "µm", "micron": "µm", "metre": "m", "meter": "m", "kilometre": "km",
    "kilometer": "km", "inch": "in", "foot": "ft", "feet": "ft", "us survey foot": "ftUS",
    "yard": "yd", "mile": "mi", "us": "µs", "μs": "µs", "nanosecond": "ns", "microsecond": "µs",
    "millisecond": "ms", "sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h",
    "day": "d", "wk": "w", "week": "w", "month": "mo", "y": "yr", "year": "yr",
    "arcsecond": "arcsec", "arcminute": "arcmin",
}  # fmt: skip
_TIME_WORDS = {
    "yr": "years",
    "d": "days",
    "h": "hours",
    "min": "minutes",
    "s": "seconds",
    "ms": "ms",
}
_QUANTITY = re.compile(r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*([^\W\d_]+)\s*")


class Units(NamedTuple):
    """The units of a run's distances and of its times. Each is "" if it is not known."""

    distance: str = ""
    time: str = ""


def symbol_of(unit: str) -> str:
    """The symbol for a unit of length, time or angle, such as "km" for "Kilometres", or else ""."""
    return _SYMBOLS.get(unit.lower()) or _SYMBOLS.get(unit.lower().removesuffix("s"), "")


def length_symbol(unit: str) -> str:
    """The symbol for a unit of length, or "" if `unit` is not one."""
    return symbol if (symbol := symbol_of(unit)) in _METRES else ""


def length_ratio(source: str, target: str) -> float:
    """The factor that converts lengths from `source` to `target`, or 1 if either is unknown."""
    sizes = [_METRES.get(symbol_of(unit)) for unit in (source, target)]
    return sizes[0] / sizes[1] if sizes[0] and sizes[1] else 1.0


def seconds_in(unit: str) -> float:
    """Return the length of a unit of time in seconds, or 0 if `unit` is not one."""
    return _SECONDS.get(symbol_of(unit), 0.0)


def has_unit(given: object) -> bool:
    return isinstance(given, str) and bool(
        (found := _QUANTITY.fullmatch(given)) and symbol_of(found[2])
    )


def parse_in_unit(parameter: Parameter, given: object, unit: str) -> Value:
    """Parse a parameter's value. A distance that is written with a unit is converted to `unit`."""
    if not (parameter.is_distance and has_unit(given)):
        return parameter.parse(given)
    number, written = _QUANTITY.split(str(given))[1:3]
    source, target = symbol_of(written), symbol_of(unit)
    sizes = next((each for each in (_METRES, _SECONDS, _DEGREES) if target in each), {})
    if source not in sizes:
        own = f"is in {unit}" if unit else "is in the columns' own unit, which is not known"
        advice = (
            f"use {', '.join(sizes)}"
            if sizes
            else "give a plain number, or set `crs` for map coordinates"
        )
        raise InputError(f"{parameter.name} {own}, so it cannot be {given}: {advice}.")
    amount = float(parameter.parse(number) or 0)
    if source in _MONTHS and target not in _MONTHS:
        amount, source = _longest_days(amount * _MONTHS[source]), "d"
    size = amount * sizes[source] / sizes[target]
    return parameter.parse(f"{size:.15g}")  # So that 1.1 km is 1100 exactly.


def _longest_days(months: float) -> float:
    """The most days that so many calendar months can have.

    So the same day of two months in a row is always within "1 month", whichever months they are.
    """
    cycle, whole = 400 * 12, ceil(months)  # The calendar repeats every 400 years.
    if not 0 < whole <= cycle:
        return months * _SECONDS["mo"] / _SECONDS["d"]
    firsts = np.arange(2 * cycle).astype("datetime64[M]").astype("datetime64[D]").astype(int)
    return float((firsts[whole:] - firsts[:-whole]).max()) * months / whole


def in_handy_unit(value: float, unit: str) -> tuple[float, str]:
    """Convert seconds to the largest unit that gives at least 1, as in (7, "d").

    A value in any other unit is returned as it is, with the unit's symbol.
    """
    if unit != "s":
        return value, symbol_of(unit)
    symbol = next((each for each in ("d", "h", "min") if value >= _SECONDS[each]), "s")
    return value / _SECONDS[symbol], symbol


def amount_in_words(value: float, unit: str) -> str:
    """Return a value with its unit, such as "80 m", "1.5 km" or "10 min"."""
    if unit == "s":
        value, unit = in_handy_unit(value, unit)
    elif unit == "m" and value >= _METRES["km"]:
        value, unit = value / _METRES["km"], "km"
    return f"{readable(value, 15 if value % 1 == 0 else 4)} {unit}".strip()


def unit_for_spans(usual_seconds: float) -> tuple[str, float]:
    """The unit to write spans of about that length in: its name, and its length in seconds."""
    fitting = (each for each in _TIME_WORDS if usual_seconds >= 2 * _SECONDS[each])
    symbol = next(fitting, "ms")
    return _TIME_WORDS[symbol], _SECONDS[symbol]
