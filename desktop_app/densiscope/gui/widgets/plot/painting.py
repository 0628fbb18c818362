"""Painting shapes with Qt, for the window and for saved figures alike."""

from collections.abc import Sequence

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPen, QPolygonF

from densiscope.api import Floats
from densiscope.picture.drawing.shapes import Bitmap, Box, Discs, Group, Lines, Shape, Text


def paint_shapes(painter: QPainter, shapes: Sequence[Shape]) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for shape in shapes:
        match shape:
            case Lines():
                _paint_lines(painter, shape)
            case Discs(centres, radius, stroke, width, fill):
                _set_pen_and_brush(painter, fill, stroke, width)
                for x, y in centres.tolist():
                    painter.drawEllipse(QPointF(x, y), radius, radius)
            case Box(left, top, width, height, fill, stroke, rounding):
                _set_pen_and_brush(painter, fill, stroke, 1)
                painter.drawRoundedRect(QRectF(left, top, width, height), rounding, rounding)
            case Text():
                _paint_text(painter, shape)
            case Bitmap(pixels, left, top, width, height):
                lines, columns = pixels.shape
                image = QImage(pixels.data, columns, lines, QImage.Format.Format_ARGB32)
                _paint_image(painter, QRectF(left, top, width, height), image)
            case Group(members, left, top, clip):
                painter.save()
                painter.translate(left, top)
                if clip:
                    painter.setClipRect(QRectF(0, 0, *clip), Qt.ClipOperation.IntersectClip)
                paint_shapes(painter, members)
                painter.restore()


def _paint_image(painter: QPainter, target: QRectF, image: QImage) -> None:
    """Draw an image, aligned exactly to the device's pixels if its size is within a pixel.

    Otherwise Qt would drop some of its rows and double others, and so deform small marks.
    """
    to_device = painter.deviceTransform()
    on_device = to_device.mapRect(target)
    misfit = on_device.size() - QSizeF(image.size())
    if max(abs(misfit.width()), abs(misfit.height())) >= 1:
        painter.drawImage(target, image)
        return
    painter.save()
    painter.setWorldTransform(to_device.inverted()[0], combine=True)
    painter.drawImage(on_device.topLeft().toPoint(), image)
    painter.restore()


def _set_pen_and_brush(painter: QPainter, fill: int, stroke: int, width: float) -> None:
    pen = QPen(QColor.fromRgba(stroke), width)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    painter.setPen(pen if stroke else Qt.PenStyle.NoPen)
    painter.setBrush(QColor.fromRgba(fill) if fill else Qt.BrushStyle.NoBrush)


def _polygon(run: Floats) -> QPolygonF:
    polygon: QPolygonF = create_qpolygonf(len(run))
    ndarray_from_qpolygonf(polygon)[:] = run
    return polygon


def _paint_lines(painter: QPainter, lines: Lines) -> None:
    _set_pen_and_brush(painter, lines.fill, lines.stroke, lines.width)
    polygons = [_polygon(run) for run in lines.runs if len(run)]
    if not lines.closed or isinstance(lines.runs, np.ndarray):
        for polygon in polygons:
            (painter.drawPolygon if lines.closed else painter.drawPolyline)(polygon)
        return
    path = QPainterPath()
    for polygon in polygons:
        path.addPolygon(polygon)
        path.closeSubpath()
    painter.drawPath(path)


def _paint_text(painter: QPainter, text: Text) -> None:
    painter.save()
    font = painter.font()
    font.setPixelSize(text.size)
    font.setBold(text.bold)
    painter.setFont(font)
    painter.setPen(QColor.fromRgba(text.colour))
    painter.translate(text.x, text.y)
    painter.rotate(text.angle)
    length = QFontMetricsF(font, painter.device()).horizontalAdvance(text.text)
    before = {"start": 0, "middle": length / 2, "end": length}[text.anchor]
    painter.drawText(QPointF(-before, 0.36 * text.size), text.text)
    painter.restore()
