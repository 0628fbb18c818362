"""The positions and labels of axis ticks, for numbers, logarithms and dates."""

import numpy as np

from densiscope.api import readable
from densiscope.picture.drawing.view import Canvas, Ticks
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.maps.basemap import Graticule

_STEPS = (
    *(("s", count) for count in (1, 2, 5, 15, 30)),
    *(("m", count) for count in (1, 2, 5, 15, 30)),
    *(("h", count) for count in (1, 3, 6, 12)),
    *(("D", count) for count in (1, 2, 7, 14)),
    *(("M", count) for count in (1, 3, 6)),
    *(("Y", count) for count in (1, 2, 5, 10, 20, 50, 100, 500, 2000)),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "D": 86400, "M": 2_629_746, "Y": 31_556_952}
_FARTHEST = 2e11  # About the year 8000.
# Each entry is a span in powers of ten, and the ticks' leading digits on an axis wider than that.
_LEADS = (
    (3, (1,)),
    (1.8, (1, 3)),
    (0.7, (1, 2, 5)),
    (0.25, (1, 1.5, 2, 3, 4, 5, 7)),
    (-np.inf, (1, 1.1, 1.2, 1.3, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8, 9)),
)


def with_unit(title: str, unit: str) -> str:
    """Return an axis's title with its unit, unless it has none or names it already."""
    is_named = title.endswith((f"({unit})", f"[{unit}]"))
    return f"{title} ({unit})" if unit and not is_named else title


def axis_ticks(layout: Layout, canvas: Canvas) -> tuple[Ticks, Ticks]:
    """Return the ticks of the bottom axis, and the ticks of the left axis."""
    if not layout.has_ticks:
        return [], []
    if layout.projection and not layout.projection.is_own:
        return Graticule(layout.projection).ticks(canvas)
    left, right, bottom, top = canvas.bounds
    return (
        ticks_between(left, right, canvas.width, layout.are_dates[0]),
        ticks_between(bottom, top, 1.4 * canvas.height, layout.are_dates[1]),
    )


def ticks_between(low: float, high: float, pixels: float, are_dates: bool = False) -> Ticks:
    """Return ticks at round values, for an axis that is `pixels` long. Dates are Unix seconds."""
    if are_dates:
        return date_ticks(low, high, max(2, int(pixels // 130)))
    room = 60 if max(abs(low), abs(high)) < 1e6 else 90
    rough = (high - low) / max(2, pixels // room)
    step = min(s for s in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if s >= rough)
    ticks = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
    return list(zip(ticks.tolist(), tick_labels(ticks.tolist()), strict=True))


def tick_labels(ticks: list[float]) -> list[str]:
    """Return labels of up to 12 digits, which map coordinates need.

    Words such as "million" are used only if every tick of a million or more can be written so.
    """
    brief = [readable(tick, 12, brief=True) for tick in ticks]
    is_named = all(" " in text or abs(tick) < 1e6 for tick, text in zip(ticks, brief, strict=True))
    return brief if is_named else [readable(tick, 12) for tick in ticks]


def log_ticks(low: float, high: float) -> Ticks:
    """Return the positions and labels of the ticks, for an axis that holds logarithms."""
    span = high - low
    leads = next(leads for least, leads in _LEADS if span > least)
    powers = range(int(np.floor(low)), int(np.ceil(high)) + 1, 1 + int(span // 7))
    return [
        (np.log10(lead) + power, readable(lead * 10.0**power, brief=True))
        for power in powers
        for lead in leads
    ]


def date_ticks(low: float, high: float, most: int = 6) -> Ticks:
    """Return ticks at round dates or times, between two times in Unix seconds."""
    low, high = np.clip([low, high], -_FARTHEST / 4, _FARTHEST)
    fitting = (step for step in _STEPS if (high - low) / (_SECONDS[step[0]] * step[1]) <= most)
    unit, count = next(fitting, _STEPS[-1])
    first, last = np.array([low, high]).astype("M8[s]").astype(f"M8[{unit}]").astype(np.int64)
    origin = 1970 if unit == "Y" else 0  # So that years are multiples of the step.
    moments = np.arange(first - (first + origin) % count, last + 1, count).astype(f"M8[{unit}]")
    shown = moments.astype("M8[m]") if unit == "h" else moments
    ticks = zip(moments.astype("M8[s]").astype(float).tolist(), shown.astype(str), strict=True)
    return [(at, text.replace("T", " ")) for at, text in ticks if low <= at <= high]


def date_text(seconds: float, unit: str = "D") -> str:
    """Format Unix seconds as a date, to the day or to another of NumPy's datetime units."""
    moment = np.datetime64(int(np.clip(seconds, -_FARTHEST / 4, _FARTHEST) // 1), "s")
    return str(moment.astype(f"M8[{unit}]")).replace("T", " ")
