"""Rings, outlines and lines that are drawn over the points."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from densiscope.analysis.density.landscape import Chain
from densiscope.api import Floats, Ints
from densiscope.picture.layout import Layout

_MOST_LINKS = 300
_MOST_CHAIN_LINKS = 5000


class Stroke(Enum):
    """How an overlay or a legend's symbol is drawn."""

    RING = auto()
    OUTLINE = auto()
    LINK = auto()
    CHAIN = auto()
    WEAKEST_LINK = auto()
    SHADES = auto()  # Only in a legend.


class Overlay(NamedTuple):
    """Shapes of one kind to draw over the points, in the data's coordinates.

    `positions` has the shape (n, 2) for rings or an outline, and (n, 2 ends, 2) for lines.
    """

    stroke: Stroke
    positions: Floats


def rings(layout: Layout, rows: object) -> Overlay:
    return Overlay(Stroke.RING, layout.position(rows))


def lines_from(layout: Layout, row: int, others: Ints, stroke: Stroke) -> Overlay:
    """A line from one row to each of the others, or to a sample if they are many."""
    ends = layout.position(others[:: 1 + len(others) // _MOST_LINKS])
    starts = np.broadcast_to(layout.position([row]), ends.shape)
    return Overlay(stroke, np.stack([starts, ends], axis=1))


def chain_lines(layout: Layout, chain: Chain) -> tuple[Overlay, Overlay]:
    """The chain's path, and its weakest link."""
    step = 1 + (len(chain.rows) - 1) // _MOST_CHAIN_LINKS
    path = layout.position(np.append(chain.rows[::step], chain.rows[-1]))
    return (
        Overlay(Stroke.CHAIN, np.stack([path[:-1], path[1:]], axis=1)),
        Overlay(Stroke.WEAKEST_LINK, layout.position(list(chain.weakest))[None]),
    )
