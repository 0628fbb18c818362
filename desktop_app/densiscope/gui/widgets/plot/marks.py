"""Painting one point's mark."""

from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from densiscope.api import Array, Ints
from densiscope.picture.style import Mark, palette


def colour_of(number: int, dark: bool) -> QColor:
    return QColor(int(palette(dark)[number & 0xFF]))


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
        case Mark.REACHED | Mark.FLAGGED:
            corners = [(0, -1), (1, 0), (0, 1), (-1, 0)]
            corners = [(0, -1), (1, 1), (-1, 1)] if mark == Mark.FLAGGED else corners
            painter.drawPolygon(QPolygonF([centre + QPointF(*at) * radius for at in corners]))
        case Mark.FADED:
            painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 55))
            painter.drawEllipse(centre, radius * 0.8, radius * 0.8)
        case Mark.PLAIN:
            painter.drawEllipse(centre, radius * 0.75, radius * 0.75)
        case Mark.CORE:
            painter.drawEllipse(centre, radius, radius)


def size_of(mark: int, size: float) -> float:
    return max(size, 7) if mark == Mark.FLAGGED else size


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
