"""Filtering rows by a period of time, and the histogram of rows over time."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Array, Flags, Floats, Kind, Role, Table
from densiscope.columns.column_choice import measurable_columns
from densiscope.picture.drawing.axis_ranges import Span, bulk_span
from densiscope.picture.drawing.shapes import Bitmap, Box, Lines, Shape, Text, text_width
from densiscope.picture.drawing.style import (
    GREY,
    Mark,
    axis_colour,
    colour_of,
    paper,
)
from densiscope.picture.layout.axis_ticks import date_text, date_ticks

_DAY = 86_400
LENGTHS = {
    **{"1 second": 1, "10 seconds": 10, "1 minute": 60, "10 minutes": 600, "1 hour": 3600},
    **{"6 hours": _DAY // 4, "1 day": _DAY, "7 days": 7 * _DAY, "30 days": 30 * _DAY},
    **{"90 days": 90 * _DAY, "1 year": 365 * _DAY, "10 years": 3652 * _DAY},
}
"""The period lengths that the user can choose from, in seconds."""
_MOST_BARS, _TICKS_HEIGHT = 160, 14


def date_columns(table: Table) -> list[str]:
    """Return the names of the date columns, with any timestamp column first."""
    names = [n for n in measurable_columns(table) if table.columns[n].kind is Kind.DATETIME]
    return sorted(names, key=lambda name: table.columns[name].role is not Role.TIMESTAMP)


def rows_during(times: Floats, period: Span) -> Flags:
    """Return a mask of the rows in the period, which includes its start but not its end."""
    during: Flags = (times >= period[0]) & (times < period[1])
    return during


def describe_period(period: Span) -> str:
    start, end = period
    if start % _DAY == end % _DAY == 0:
        return " to ".join(dict.fromkeys([date_text(start), date_text(end - 1)]))
    unit = "m" if start % 60 == end % 60 == 0 else "s"
    return (
        f"{date_text(start, unit)} to {date_text(end, unit).removeprefix(date_text(start) + ' ')}"
    )


@dataclass(frozen=True, eq=False)
class Calendar:
    """A histogram of the rows over time, stacked by the colours that they have on the plot.

    `counts` has a row for each of the `colours`, which are numbers in the palette. `grain` is the
    apparent resolution of the dates in seconds: a day, an hour, a minute or a second.
    """

    span: Span
    grain: int
    counts: Array
    colours: list[int]

    @property
    def lengths(self) -> dict[str, int]:
        """The entries of `LENGTHS` that suit the time span."""
        whole = self.span[1] - self.span[0]
        fitting = {k: n for k, n in LENGTHS.items() if max(self.grain, whole / 5000) <= n < whole}
        return fitting or {k: n for k, n in LENGTHS.items() if n == self.grain}

    def step_for(self, length: float) -> int:
        """Return the step, a round number of seconds, by which a period of this length moves."""
        return max(
            n for n in (self.grain, 60, 600, 3600, _DAY) if n == self.grain or n <= length / 4
        )

    def period(self, start: float, length: float) -> Span:
        """Return the nearest period that starts at a round time, within the span if it fits."""
        step, (first, last) = self.step_for(length), self.span
        earliest, latest = first // step, -((length - last) // step)
        start = max(min(round(start / step), latest), earliest) * step
        return start, start + length

    def shapes(self, period: Span | None, width: int, height: int, dark: bool) -> list[Shape]:
        (first, last), tall = self.span, max(1, height - _TICKS_HEIGHT)
        tops = self.counts.cumsum(axis=0) * (tall - 2) / max(1, self.counts.sum(axis=0).max())
        colours = [colour_of(each, dark, 110 if each == GREY else 255) for each in self.colours]
        stack = np.array([*colours, 0], np.uint32)
        levels = (np.arange(tall)[::-1, None, None] >= np.ceil(tops)).sum(axis=1)
        shapes: list[Shape] = [
            Box(0, 0, width, tall, paper(dark)),
            Bitmap(stack[levels], 0, 0, width, tall),
        ]
        scale, ink = width / (last - first), axis_colour(dark)
        free_from, day = 0.0, ""
        for tick, text in date_ticks(first, last, max(2, width // 55)):
            if (x := (tick - first) * scale) < free_from:  # Its mark would cross the last label.
                continue
            shapes.append(Lines(np.array([[(x, tall), (x, tall + 6)]]), ink))
            date, _, clock = text.partition(" ")
            text = clock if clock and date == day else text  # A date is written only once.
            if (end := x + 3 + text_width(text, 10)) < width:
                free_from, day = end + 3, date
                shapes.append(Text(x + 3, tall + 7, text, ink, "start", 10))
        if period:
            left, right = np.clip((np.array(period) - first) * scale, 1, width - 1).tolist()
            veil = paper(dark, 150)
            shapes += [Box(0, 0, left, tall, veil), Box(right, 0, width - right, tall, veil)]
            shapes.append(Box(left - 0.5, 0.5, max(right - left, 2) + 1, tall - 1, 0, ink, 2))
        return shapes


def make_calendar(times: Floats, codes: Array) -> Calendar | None:
    """Return the histogram of some rows' times. `codes` say how the plot draws those rows.

    Returns None if there are no two different times.
    """
    known = np.isfinite(times)
    first, last = bulk_span(moments := times[known])
    if not len(moments) or first == last:
        return None
    grain = next((n for n in (_DAY, 3600, 60) if not (moments[:5000] % n).any()), 1)
    first, last = first // grain * grain, last // grain * grain + grain
    # A bar covers a whole number of days or hours, or aliasing would make the bars uneven.
    unit = max(n for n in (grain, 60, 3600, _DAY) if n == grain or n <= (last - first) / 60)
    bar = unit * np.ceil((last - first) / unit / min(_MOST_BARS, 10 + len(moments) // 8))
    edges = first + bar * np.arange(np.ceil((last - first) / bar) + 1)
    counted = known & (codes >> 8 > Mark.LEFT_OUT)
    counts = np.histogram2d(codes[counted] & 0xFF, times[counted], [np.arange(257), edges])[0]
    colours = [*np.flatnonzero(counts[1:].any(axis=1))[::-1] + 1, GREY]  # The noise goes on top.
    return Calendar((first, float(edges[-1])), grain, counts[colours], list(map(int, colours)))
