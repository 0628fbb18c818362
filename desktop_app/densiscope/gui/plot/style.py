"""How a point looks. Its *code* is a mark in the high byte and a colour in the low one."""

from enum import IntEnum
from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from densiscope.api import NONE, Array, Ints


class Mark(IntEnum):
    """Where points overlap, the higher mark shows."""

    HIDDEN = 0
    FADED = 1
    PLAIN = 2
    NOISE = 3
    REACHED = 4
    BORDER = 5
    CORE = 6
    QUEUED = 7
    PEAK = 8


GREY, SLATE, INK, FIRST_CLUSTER_COLOUR, FIRST_SHADE = 0, 1, 2, 3, 64
SHADES = 256 - FIRST_SHADE
ACCENT = "#d81b60"

# From the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
_ON_LIGHT = "0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 332288 999933 882255 117733"
_ON_DARK = "3d9be0 e69f00 00b386 cc79a7 9ad5f5 e8702a 9a8cf0 f0e442 ee8899 99cc66"
CLUSTER_COLOURS = len(_ON_LIGHT.split())
_VIRIDIS = [(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)]


def code(mark: Mark, colour: int) -> int:
    return mark << 8 | colour


@cache
def palette(dark: bool) -> Array:
    """0xRRGGBB for each colour number."""
    colours = np.zeros(256, np.uint32)
    fixed = f"7d838b 9fb0c4 ffffff {_ON_DARK}" if dark else f"9aa0a8 4d5d73 111111 {_ON_LIGHT}"
    colours[: FIRST_CLUSTER_COLOUR + CLUSTER_COLOURS] = [int(text, 16) for text in fixed.split()]
    # One end of the scale would vanish into the background, so it is cut short.
    along = np.linspace(0.7, 4, SHADES) if dark else np.linspace(0, 3.7, SHADES)
    for shift, channel in zip((16, 8, 0), np.transpose(_VIRIDIS), strict=True):
        colours[FIRST_SHADE:] |= np.interp(along, range(5), channel).astype(np.uint32) << shift
    return colours


def colour_of(number: int, dark: bool) -> QColor:
    return QColor(int(palette(dark)[number & 0xFF]))


def assign_colours(inherited: Ints, places: Ints) -> Ints:
    """A colour, from 0, for each cluster that has not inherited one.

    With more clusters than colours, they go round in order of place, so that neighbours differ.
    """
    colours, new = inherited.copy(), np.flatnonzero(inherited == NONE)
    least_used = np.argsort(
        np.bincount(colours[colours != NONE], minlength=CLUSTER_COLOURS), stable=True
    )
    if len(colours) > CLUSTER_COLOURS:
        new = new[np.argsort(places[new])]
    colours[new] = np.resize(least_used, len(new))
    return colours


def draw_mark(painter: QPainter, mark: int, centre: QPointF, size: float, colour: QColor) -> None:
    radius, stroke = size / 2, max(1.0, size / 6)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    match mark:
        case Mark.NOISE:
            painter.setPen(QPen(colour, stroke))
            for arm in (QPointF(radius, radius) * 0.65, QPointF(radius, -radius) * 0.65):
                painter.drawLine(QLineF(centre - arm, centre + arm))
        case Mark.BORDER:
            painter.setPen(QPen(colour, stroke))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(centre, radius - stroke / 2, radius - stroke / 2)
        case Mark.QUEUED:
            corner = QPointF(radius, radius) * 0.9
            painter.drawRect(QRectF(centre - corner, centre + corner))
        case Mark.REACHED | Mark.PEAK:
            corners = [(0, -1), (1, 0), (0, 1), (-1, 0)]
            corners = [(0, -1), (1, 1), (-1, 1)] if mark == Mark.PEAK else corners
            painter.drawPolygon(QPolygonF([centre + QPointF(*at) * radius for at in corners]))
        case Mark.FADED:
            painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 55))
            painter.drawEllipse(centre, radius * 0.8, radius * 0.8)
        case Mark.PLAIN:
            painter.drawEllipse(centre, radius * 0.75, radius * 0.75)
        case Mark.CORE:
            painter.drawEllipse(centre, radius, radius)


def size_of(mark: int, size: float) -> float:
    return max(size, 7) if mark == Mark.PEAK else size


@cache
def stamp(mark: int, size: int) -> tuple[Ints, Ints, Array]:
    """The pixels of a mark: their offsets down and across, and their opacity."""
    drawn = size_of(mark, size)
    side = int(drawn) // 2 * 2 + 3
    image = QImage(side, side, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_mark(painter, mark, QPointF(side, side) / 2, drawn, QColor("black"))
    opacity = np.frombuffer(image.constBits(), np.uint32).reshape(side, side) >> 24
    down, across = np.nonzero(opacity > 24)
    return down - side // 2, across - side // 2, opacity[down, across]
