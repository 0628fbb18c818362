"""A bar chart of a measure: across the clusters of a run, or across the files of a batch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, Floats, Ints
from densiscope.describe.cluster_values import ClusterValues
from densiscope.picture.drawing.shapes import Box, Discs, Lines, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import (
    FIRST_CLUSTER_COLOUR,
    GREY,
    INK,
    axis_colour,
    colour_of,
)
from densiscope.picture.layout.axis_ticks import ticks_between

MOST_BARS = 100
_MOST_DOTS = 400  # On one bar.
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 8, 36, 22
_WIDEST_SLOT, _SIZE = 220, 11


class Bar(NamedTuple):
    """One bar. `key` says what it stands for, and `text` is its value as a person reads it."""

    key: int
    label: str
    value: float
    text: str
    colour: int
    dots: Sequence[float] | Floats = ()


@dataclass(frozen=True)
class BarChart:
    """Upright bars, with a level line at `reference` if that is not NaN."""

    title: str
    bars: Sequence[Bar]
    are_dates: bool = False
    reference: float = np.nan

    def bar_at(self, x: float, width: int) -> Bar | None:
        """Return the bar whose slot is at a pixel, in a chart of that width."""
        at = int((x - _LEFT) // self._slot(width))
        return self.bars[at] if 0 <= at < len(self.bars) else None

    def shapes(
        self, width: int, height: int, *, dark: bool = False, selected: Collection[int] = ()
    ) -> list[Shape]:
        """Return the chart's shapes. If any keys are `selected`, the other bars are faded."""
        ink, slot, bottom = colour_of(INK, dark), self._slot(width), height - _BOTTOM
        shapes: list[Shape] = [Text(4, 10, one_line(self.title, 200), ink, "start")]
        if not (span := self._span()) or bottom <= _TOP:
            return shapes
        (low, high), right = span, _LEFT + slot * len(self.bars)

        def level(values: Floats | float) -> Floats:
            return np.asarray(bottom - (values - low) / (high - low) * (bottom - _TOP))

        for value, text in ticks_between(low, high, 2.2 * (bottom - _TOP), self.are_dates):
            y = float(level(value))
            shapes.append(Lines([np.array([(_LEFT, y), (right, y)])], axis_colour(dark, 35)))
            shapes.append(Text(_LEFT - 6, y, text, axis_colour(dark), "end", _SIZE))
        base = float(level(low if self.are_dates else 0.0))
        has_texts = max(text_width(each.text, _SIZE) for each in self.bars) + 3 < slot
        step = int(np.ceil(min(30, max(text_width(b.label, _SIZE) + 4 for b in self.bars)) / slot))
        for at, bar in enumerate(self.bars):
            x, is_faded = _LEFT + (at + 0.5) * slot, len(selected) and bar.key not in selected
            if (len(self.bars) - 1 - at) % step == 0:
                name = one_line(bar.label, max(5, int(slot * step / 6.5)))
                shapes.append(Text(x, bottom + 12, name, axis_colour(dark), size=_SIZE))
            if np.isnan(bar.value):
                continue
            y, opacity = float(level(bar.value)), 70 if is_faded or len(bar.dots) else 255
            fill = colour_of(bar.colour, dark, opacity)
            shapes.append(Box(x - 0.38 * slot, min(y, base), 0.76 * slot, abs(y - base) or 1, fill))
            if len(bar.dots):
                dots = np.asarray(bar.dots)[:: 1 + len(bar.dots) // _MOST_DOTS]
                across = x + np.random.default_rng(0).uniform(-0.25, 0.25, len(dots)) * slot
                centres = np.column_stack([across, level(dots)])
                shapes.append(Discs(centres, 2.2, fill=colour_of(bar.colour, dark, 170)))
            if has_texts:
                above = _TOP if len(bar.dots) else min(y, base)
                shapes.append(Text(x, above - 8, bar.text, ink, size=_SIZE))
        if not np.isnan(self.reference):
            y = float(level(self.reference))
            dashes = [np.array([(x, y), (x + 5, y)]) for x in np.arange(_LEFT, right - 4, 9)]
            shapes.append(Lines(dashes, axis_colour(dark)))
        return shapes

    def _slot(self, width: int) -> float:
        return float(np.clip((width - _LEFT - _RIGHT) / max(len(self.bars), 1), 0.1, _WIDEST_SLOT))

    def _span(self) -> tuple[float, float] | None:
        """The range of the value axis, or None if there is nothing to draw."""
        values = np.concatenate([[], *([each.value, *each.dots] for each in self.bars)])
        if not len(values := values[np.abs(values) < 1e300]):
            return None
        low, high = float(values.min()), float(values.max())
        if self.are_dates:
            return low - ((high - low) / 10 or 86400), high
        low, high = min(low, 0), max(high, 0)
        return low, high if high > low else low + 1


def cluster_chart(
    values: ClusterValues, order: Ints, colours: Ints, names: Mapping[int, str]
) -> BarChart:
    """Chart a measure for the first clusters of `order`, beside the noise and all rows.

    A total for the noise or for all rows could dwarf the clusters, and is then only in the title.
    """
    numbers = values.numbers
    bars = [
        Bar(
            cluster,
            names.get(cluster) or str(cluster),
            numbers[cluster],
            values.text(cluster),
            FIRST_CLUSTER_COLOUR + int(colours[cluster]),
        )
        for cluster in order[:MOST_BARS].tolist()
    ]
    parts = [_titled(values)]
    if len(order) > len(bars):
        parts.append(f"The first {len(bars)} of {len(order):,} clusters")
    tallest = np.fmax.reduce(np.abs([each.value for each in bars]), initial=0)
    if abs(numbers[-2]) <= 2 * tallest:
        bars.append(Bar(NOISE, "Noise", numbers[-2], values.text(-2), GREY))
    elif values.text(-2):
        parts.append(f"Noise: {values.text(-2)}")
    drawn = [each.value for each in bars]
    is_within = np.fmin.reduce(drawn, initial=np.inf) < numbers[-1]
    is_within &= numbers[-1] < np.fmax.reduce(drawn, initial=-np.inf)
    if values.text(-1):
        parts.append(f"All rows{' (dashed)' if is_within else ''}: {values.text(-1)}")
    return BarChart(". ".join(parts), bars, values.are_dates, numbers[-1] if is_within else np.nan)


def file_chart(values: ClusterValues, files: Sequence[str], owners: Ints | None = None) -> BarChart:
    """Chart a value for each file, or else a dot for each cluster and a bar at their median.

    `owners` has the index of each cluster's file. Without it, `values` has a line for each file.
    """
    bars = []
    for at, name in enumerate(files):
        if owners is None:
            bars.append(Bar(at, name, values.numbers[at], values.text(at), FIRST_CLUSTER_COLOUR))
            continue
        lines = np.flatnonzero((owners == at) & np.isfinite(values.numbers))
        dots, cells = values.numbers[lines], values.cells[lines]
        median = ClusterValues.of(cells.to_frame().median().to_series(), is_rate=values.unit == "%")
        height = float(np.median(dots)) if len(dots) else np.nan
        bars.append(Bar(at, name, height, median.text(0), FIRST_CLUSTER_COLOUR, dots))
    key = "" if owners is None else ". A dot for each cluster, and a bar at their median"
    return BarChart(_titled(values) + key, bars, values.are_dates)


def _titled(values: ClusterValues) -> str:
    return f"{values.title} [{values.unit}]" if values.unit else values.title
