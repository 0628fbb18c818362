"""Painting the overlays and the legend, for the window and for saved figures alike."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QLinearGradient, QPainter, QPen, QPolygonF

from densiscope.api import Floats
from densiscope.gui.widgets.plot.marks import colour_of, draw_mark
from densiscope.picture.overlays import Overlay, Stroke
from densiscope.picture.scene import Legend
from densiscope.picture.style import ACCENT, FIRST_SHADE, INK
from densiscope.picture.view import Canvas

LEGEND_LINE = 20
_SWATCH = 22
_FAR = 1e6  # Qt's painting misbehaves much further out than this many pixels.


def _use(painter: QPainter, stroke: Stroke, dark: bool) -> None:
    """Set the pen and brush for a stroke."""
    accent, ink = QColor(ACCENT), colour_of(INK, dark)
    faint, fainter = QColor(accent), QColor(accent)
    faint.setAlpha(130)
    fainter.setAlpha(22)
    pens = {
        Stroke.RING: QPen(ink, 2),
        Stroke.OUTLINE: QPen(accent, 1.5),
        Stroke.LINK: QPen(faint, 1),
        Stroke.CHAIN: QPen(ink, 1.5),
        Stroke.WEAKEST_LINK: QPen(accent, 4),
    }
    painter.setPen(pens[stroke])
    painter.setBrush(fainter if stroke is Stroke.OUTLINE else Qt.BrushStyle.NoBrush)


def draw_overlays(
    painter: QPainter, overlays: tuple[Overlay, ...], canvas: Canvas, marker_size: int
) -> None:
    """Draw the overlays in order. The painter's origin is the canvas's top left corner."""

    def points(positions: Floats) -> list[QPointF]:
        pixels = np.nan_to_num(canvas.pixels(positions.reshape(-1, 2))).clip(-_FAR, _FAR)
        return [QPointF(x, y) for x, y in pixels.tolist()]

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for stroke, positions in overlays:
        _use(painter, stroke, canvas.dark)
        if stroke is Stroke.OUTLINE:
            painter.drawPolygon(QPolygonF(points(positions)))
        elif stroke is Stroke.RING:
            for centre in points(positions):
                painter.drawEllipse(centre, marker_size / 2 + 4, marker_size / 2 + 4)
        else:
            ends = points(positions[np.isfinite(positions).all(axis=(1, 2))])
            painter.drawLines([QLineF(*ends[at : at + 2]) for at in range(0, len(ends), 2)])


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
        elif symbol is Stroke.SHADES:
            gradient = QLinearGradient(centre - half, centre + half)
            for along, shade in zip(
                np.linspace(0, 1, 5), np.linspace(FIRST_SHADE, 255, 5), strict=True
            ):
                gradient.setColorAt(along, colour_of(int(shade), dark))
            painter.fillRect(QRectF(centre - QPointF(8, 5), centre + QPointF(8, 5)), gradient)
        else:
            _use(painter, symbol, dark)
            if symbol in (Stroke.RING, Stroke.OUTLINE):
                painter.drawEllipse(centre, 7, 7)
            else:
                painter.drawLine(centre - half, centre + half)
        painter.setPen(colour_of(INK, dark))
        painter.drawText(place + QPointF(_SWATCH, metrics.capHeight() / 2), text)
