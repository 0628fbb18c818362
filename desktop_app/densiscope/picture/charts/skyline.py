"""The base of the reachability plot and the tree chart, which draw each row as a vertical line.

The x axis is a row's *place* in the chart's order, from 0, and the y axis is the logarithm of eps.
A chart is drawn one pixel column at a time, so the cost of drawing hardly grows with the rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from densiscope.api import NONE, Array, Flags, Floats, Ints
from densiscope.picture.drawing.style import palette
from densiscope.picture.drawing.view import Bounds, Canvas

_MARGIN = 0.08
_FADED = 0.22


@dataclass(frozen=True)
class Columns:
    """The places that each pixel column covers: at least one, from `starts` to before `stops`."""

    starts: Ints
    stops: Ints

    @property
    def middles(self) -> Ints:
        return (self.starts + self.stops - 1) // 2

    def reduce(self, combine: np.ufunc, values: Array) -> Array:
        """Return one value for each pixel column, by combining the values at its places."""
        reduced: Array = combine.reduceat(values[: self.stops[-1]], self.starts)
        return reduced


@dataclass(frozen=True, eq=False)
class Skyline(ABC):
    """A chart with a vertical line for each row.

    `rows` has the row at each place, and `places` has each row's place or `NONE`. `heights` has the
    logarithm of an eps for each place, within the `bounds` of the whole chart.
    """

    rows: Ints
    places: Ints
    heights: Array
    bounds: Bounds

    def __len__(self) -> int:
        return len(self.rows)

    def render(self, canvas: Canvas, selected: Flags | None = None) -> Array:
        """Return the chart as 0xAARRGGBB pixels, top row first. Unselected places are faint."""
        left, right, bottom, top = canvas.bounds
        width, height = (
            max(1, round(n * canvas.pixel_ratio)) for n in (canvas.width, canvas.height)
        )
        edges = np.clip(np.linspace(left, right, width + 1), 0, len(self)).astype(np.intp)
        starts = np.minimum(edges[:-1], len(self) - 1)
        columns = Columns(starts, np.maximum(edges[1:], starts + 1))
        levels = top - (np.arange(height) + 0.5) * ((top - bottom) / height)
        colours, strengths = self._paint(columns, levels)
        if selected is not None:
            strengths = strengths * np.where(columns.reduce(np.logical_or, selected), 1, _FADED)
        pixels: Array = palette(canvas.dark)[colours] | (strengths * 255).astype(np.uint32) << 24
        return pixels

    def rows_between(self, first: float, last: float) -> Flags:
        """Return a mask of the rows whose lines lie between two x positions of the chart."""
        inside: Flags = (self.places >= max(0, np.floor(first))) & (self.places <= last)
        return inside

    @abstractmethod
    def _paint(self, columns: Columns, levels: Floats) -> tuple[Array, Array]:
        """Return each pixel's colour number, and its opacity from 0 to 1."""


def arranged(rows: Ints, eps: Floats, shown: Floats) -> tuple[Ints, Ints, Array, Bounds]:
    """Return the fields of a `Skyline`, given the rows in order and each row's eps.

    The y axis spans the eps values in `shown`.
    """
    places = np.full(len(eps), NONE, np.int32)
    places[rows] = np.arange(len(rows), dtype=np.int32)
    levels = logarithms(shown)
    levels = levels[np.isfinite(levels)]
    low, high = (float(levels.min()), float(levels.max())) if len(levels) else (0.0, 0.0)
    margin = _MARGIN * max(high - low, 0.3)
    bottom, top = low - margin, high + 1.5 * margin
    heights = np.clip(logarithms(eps[rows]), low - margin / 2, top)
    return rows, places, heights, (0, len(rows), bottom, top)


def logarithms(eps: Floats) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log10(eps), np.float32)
