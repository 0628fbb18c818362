"""Rings, outlines and lines that are drawn over the points."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.landscape.eps_landscape import Chain
from densiscope.picture.drawing.shapes import Discs, Lines, Shape
from densiscope.picture.drawing.style import INK, accent, colour_of
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.row_layout import Layout

_MOST_LINKS = 300
_MOST_CHAIN_LINKS = 5000
_TRIANGLE = np.array([(0, -1.1), (0.95, 0.55), (-0.95, 0.55)])


class Stroke(Enum):
    """How an overlay or a legend's symbol is drawn."""

    RING = auto()
    OUTLINE = auto()
    LINK = auto()
    CHAIN = auto()
    WEAKEST_LINK = auto()
    FLAG = auto()  # A triangle round a point, so that the point's own mark still shows.
    SHADES = auto()  # These two are only in a legend.
    HEATS = auto()


class Overlay(NamedTuple):
    """Shapes of one kind to draw over the points, in the data's coordinates.

    `positions` has the shape (n, 2) for rings or an outline, and (n, 2 ends, 2) for lines. In
    three dimensions the last number is 3.
    """

    stroke: Stroke
    positions: Floats

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        placed = np.isfinite(self.positions).all(axis=tuple(range(1, self.positions.ndim)))
        pixels = canvas.drawable(self.positions[placed])
        return [stroked(self.stroke, pixels, marker_size, canvas.dark)]


def stroked(stroke: Stroke, pixels: Floats, marker_size: int, dark: bool) -> Shape:
    """Return the shape that draws an overlay whose positions are in pixels."""
    ink = colour_of(INK, dark)
    if stroke is Stroke.RING:
        return Discs(pixels, marker_size / 2 + 4, ink, 2)
    if stroke is Stroke.FLAG:
        corners = pixels[:, None] + max(6, 1.15 * marker_size) * _TRIANGLE
        return Lines(corners, ink, max(1, marker_size / 9), closed=True)
    if stroke is Stroke.OUTLINE:
        return Lines([pixels], accent(), 1.5, accent(22), closed=True)
    pens = {
        Stroke.LINK: (accent(130), 1.0),
        Stroke.CHAIN: (ink, 1.5),
        Stroke.WEAKEST_LINK: (accent(), 4.0),
    }
    return Lines(pixels, *pens[stroke])


def rings(layout: Layout, rows: object) -> Overlay:
    return Overlay(Stroke.RING, layout.position(rows))


def lines_from(layout: Layout, row: int, others: Ints, stroke: Stroke) -> Overlay:
    """Return lines from one row to each of the `others`, or to a sample if there are many."""
    ends = layout.position(others[:: 1 + len(others) // _MOST_LINKS])
    starts = np.broadcast_to(layout.position([row]), ends.shape)
    return Overlay(stroke, np.stack([starts, ends], axis=1))


def chain_lines(layout: Layout, chain: Chain) -> tuple[Overlay, Overlay]:
    """Return an overlay for the chain's path, and another for its weakest link."""
    step = 1 + (len(chain.rows) - 1) // _MOST_CHAIN_LINKS
    path = layout.position(np.append(chain.rows[::step], chain.rows[-1]))
    return (
        Overlay(Stroke.CHAIN, np.stack([path[:-1], path[1:]], axis=1)),
        Overlay(Stroke.WEAKEST_LINK, layout.position(list(chain.weakest))[None]),
    )
