"""The plot as a file, with axes and legend. It uses no widget, so it runs in the background."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QIODevice, QLineF, QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator

from densiscope.api import Floats, InputError, checkpoint, stage
from densiscope.gui.widgets.plot.drawing import (
    LEGEND_LINE,
    draw_legend,
    draw_overlays,
    legend_places,
)
from densiscope.gui.widgets.plot.marks import colour_of, draw_mark, size_of
from densiscope.gui.widgets.plot.raster import render
from densiscope.host.atomic import replacing
from densiscope.picture.dates import date_ticks
from densiscope.picture.scene import Scene
from densiscope.picture.view import Canvas

FORMATS = {".png": "PNG image", ".svg": "SVG drawing"}
_LEFT, _RIGHT, _AXIS_HEIGHT, _CAPTION_HEIGHT = 84, 24, 48, 48
_MOST_VECTOR_POINTS = 20_000
_CENTRED = Qt.AlignmentFlag.AlignCenter


def _font() -> QFont:
    font = QFont()
    font.setPixelSize(13)
    return font


def _ticks(low: float, high: float, are_dates: bool) -> list[tuple[float, str]]:
    if are_dates:
        return date_ticks(low, high, 5)
    rough = (high - low) / 7
    step = min(s for s in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if s >= rough)
    ticks: Floats = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
    return [(tick, f"{tick:.12g}") for tick in ticks.tolist()]


def _printable(text: str) -> str:
    """The text without control characters, which XML cannot hold."""
    return "".join(letter if letter >= " " or letter == "\n" else " " for letter in text)


@dataclass(frozen=True)
class Figure:
    scene: Scene
    canvas: Canvas

    @property
    def _top(self) -> int:
        return _CAPTION_HEIGHT if self.scene.title else 16

    @property
    def size(self) -> QSize:
        places = legend_places(self.scene.legend, QFontMetricsF(_font()), self.canvas.width)
        legend = round(places[-1].y()) + LEGEND_LINE if places else 0
        height = self._top + self.canvas.height + _AXIS_HEIGHT + legend
        return QSize(_LEFT + self.canvas.width + _RIGHT, height)

    def paint(self, painter: QPainter, *, vector: bool) -> None:
        scene, canvas = self.scene, self.canvas
        area = QRectF(0, 0, canvas.width, canvas.height)
        painter.setFont(_font())
        painter.translate(_LEFT, self._top)
        caption = QRectF(-_LEFT / 2, -self._top, canvas.width + _LEFT / 2, self._top)
        painter.drawText(caption, _CENTRED | Qt.TextFlag.TextWordWrap, _printable(scene.title))
        self._paint_axes(painter, area)

        picture = render(scene, canvas)
        painter.save()
        painter.setClipRect(area)
        if not (
            vector and picture.marker_size > 1 and self._paint_marks(painter, picture.marker_size)
        ):
            painter.drawImage(area, picture.image)
        draw_overlays(painter, scene.overlays, canvas, picture.marker_size)
        painter.restore()
        painter.translate(0, canvas.height + _AXIS_HEIGHT)
        draw_legend(painter, scene.legend, canvas.width, dark=False)

    def _paint_marks(self, painter: QPainter, size: int) -> bool:
        """Paint each point as a shape. Returns False if there are too many for an SVG viewer."""
        left, right, bottom, top = self.canvas.bounds
        layout, codes = self.scene.layout, self.scene.codes
        visible = layout.select(
            lambda x, y: (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
        )
        rows = np.flatnonzero(visible)
        if len(rows) > _MOST_VECTOR_POINTS:
            return False
        rows = rows[np.argsort(codes[rows])]
        pixels = self.canvas.pixels(layout.position(rows)).tolist()
        for (x, y), code in zip(pixels, codes[rows].tolist(), strict=True):
            checkpoint()
            mark = code >> 8
            draw_mark(painter, mark, QPointF(x, y), size_of(mark, size), colour_of(code, False))
        return True

    def _paint_axes(self, painter: QPainter, area: QRectF) -> None:
        left, right, bottom, top = self.canvas.bounds
        painter.setPen(QColor("#444"))
        painter.drawRect(area)
        for tick, text in _ticks(left, right, self.scene.layout.are_dates[0]):
            x = (tick - left) / (right - left) * area.width()
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 4))
            painter.drawText(QRectF(x - 60, area.bottom() + 5, 120, 16), _CENTRED, text)
        flush_right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for tick, text in _ticks(bottom, top, self.scene.layout.are_dates[1]):
            y = (top - tick) / (top - bottom) * area.height()
            painter.drawLine(QLineF(-4, y, 0, y))
            painter.drawText(
                QRectF(-_LEFT, y - 16, _LEFT - 7, 32), flush_right, text.replace(" ", "\n")
            )
        across, up = map(_printable, self.scene.layout.titles)
        painter.drawText(QRectF(0, area.bottom() + 24, area.width(), 18), _CENTRED, across)
        painter.save()
        painter.rotate(-90)
        painter.drawText(QRectF(-area.height(), 2 - _LEFT, area.height(), 18), _CENTRED, up)
        painter.restore()


def _extent(figures: list[Figure]) -> QSize:
    return QSize(sum(f.size.width() for f in figures), max(f.size.height() for f in figures))


def _paint_side_by_side(figures: list[Figure], device: QPaintDevice, *, vector: bool) -> None:
    with QPainter(device) as painter:
        painter.fillRect(QRect(QPoint(), _extent(figures)), QColor("white"))
        for figure in figures:
            painter.save()
            figure.paint(painter, vector=vector)
            painter.restore()
            painter.translate(figure.size.width(), 0)


def _image(figures: list[Figure]) -> QImage:
    ratio = figures[0].canvas.pixel_ratio
    image = QImage(_extent(figures) * ratio, QImage.Format.Format_RGBX8888)
    image.setDevicePixelRatio(ratio)
    _paint_side_by_side(figures, image, vector=False)
    return image


def save_figures(figures: list[Figure], path: Path) -> None:
    stage(f"Drawing {path.name}")
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setViewBox(QRect(QPoint(), _extent(figures)))
        drawing.setTitle("Clusters")
        drawing.setDescription("Made with Densiscope")
        _paint_side_by_side(figures, drawing, vector=True)
    elif not _image(figures).save(buffer, "PNG"):  # type: ignore[call-overload]
        raise InputError(f"Cannot encode {path.name}.")
    with replacing(path) as file:
        file.write(buffer.data().data())


def save_animation(
    scenes: Iterator[Scene], count: int, canvas: Canvas, frame_ms: int, path: Path
) -> None:
    """Save the scenes as a looping GIF that pauses on its last frame."""
    from PIL import Image

    def frames() -> Iterator[Image.Image]:
        for number, scene in enumerate(scenes):
            checkpoint(number / count)
            image = _image([Figure(scene, replace(canvas, pixel_ratio=1))])
            size = image.width(), image.height()
            frame = Image.frombytes("RGB", size, bytes(image.constBits()), "raw", "RGBX")
            yield frame.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)

    stage(f"Drawing {path.name}")
    rest, buffer = frames(), io.BytesIO()
    durations = [frame_ms] * (count - 1) + [max(2000, frame_ms)]
    next(rest).save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    with replacing(path) as file:
        file.write(buffer.getbuffer())
