"""Painting the overlay and the legend, for the window and for saved figures alike."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QLinearGradient, QPainter, QPen, QPolygonF

from densiscope.api import Floats
from densiscope.gui.plot.raster import Canvas
from densiscope.gui.plot.scene import Legend, Overlay
from densiscope.gui.plot.style import ACCENT, FIRST_SHADE, INK, colour_of, draw_mark

LEGEND_LINE = 20
_SWATCH = 22
_FAR = 1e6  # Qt's painting misbehaves much further out than this many pixels.


def _use(painter: QPainter, part: str, dark: bool) -> None:
    """Set the pen and brush for a part of the overlay."""
    accent, ink = QColor(ACCENT), colour_of(INK, dark)
    faint, fainter = QColor(accent), QColor(accent)
    faint.setAlpha(130)
    fainter.setAlpha(22)
    pens = {
        "ringed": QPen(ink, 2),
        "outline": QPen(accent, 1.5),
        "links": QPen(faint, 1),
        "chain": QPen(ink, 1.5),
        "weakest": QPen(accent, 4),
    }
    painter.setPen(pens[part])
    painter.setBrush(fainter if part == "outline" else Qt.BrushStyle.NoBrush)


def draw_overlay(painter: QPainter, overlay: Overlay, canvas: Canvas, marker_size: int) -> None:
    """The painter's origin is the canvas's top left corner."""

    def points(positions: Floats) -> list[QPointF]:
        pixels = np.nan_to_num(canvas.pixels(positions.reshape(-1, 2))).clip(-_FAR, _FAR)
        return [QPointF(x, y) for x, y in pixels.tolist()]

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if overlay.outline is not None:
        _use(painter, "outline", canvas.dark)
        painter.drawPolygon(QPolygonF(points(overlay.outline)))
    for part in ("links", "chain", "weakest"):
        if (ends := getattr(overlay, part)) is not None:
            _use(painter, part, canvas.dark)
            pairs = points(ends[np.isfinite(ends).all(axis=(1, 2))])
            painter.drawLines([QLineF(*pairs[at : at + 2]) for at in range(0, len(pairs), 2)])
    _use(painter, "ringed", canvas.dark)
    for centre in points(overlay.ringed):
        painter.drawEllipse(centre, marker_size / 2 + 4, marker_size / 2 + 4)


def legend_places(legend: Legend, metrics: QFontMetricsF, width: float) -> list[QPointF]:
    """The left end of each entry's centre line, when they flow in lines of `width`."""
    places, x, y = [], 0.0, LEGEND_LINE / 2
    for _, text in legend:
        length = _SWATCH + metrics.horizontalAdvance(text) + 14
        if x and x + length > width:
            x, y = 0.0, y + LEGEND_LINE
        places.append(QPointF(x, y))
        x += length
    return places


def draw_legend(painter: QPainter, legend: Legend, width: float, dark: bool) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    metrics = QFontMetricsF(painter.font())
    for (symbol, text), place in zip(legend, legend_places(legend, metrics, width), strict=True):
        centre, half = place + QPointF(9, 0), QPointF(8, 0)
        if isinstance(symbol, int):
            draw_mark(painter, symbol >> 8, centre, 11, colour_of(symbol, dark))
        elif symbol == "shades":
            gradient = QLinearGradient(centre - half, centre + half)
            for along, shade in zip(
                np.linspace(0, 1, 5), np.linspace(FIRST_SHADE, 255, 5), strict=True
            ):
                gradient.setColorAt(along, colour_of(int(shade), dark))
            painter.fillRect(QRectF(centre - QPointF(8, 5), centre + QPointF(8, 5)), gradient)
        else:
            _use(painter, symbol, dark)
            if symbol in ("ringed", "outline"):
                painter.drawEllipse(centre, 7, 7)
            else:
                painter.drawLine(centre - half, centre + half)
        painter.setPen(colour_of(INK, dark))
        painter.drawText(place + QPointF(_SWATCH, metrics.capHeight() / 2), text)
