"""Saving figures as PNG, SVG, PDF or GIF. It uses no widget, so it can run in the background."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from densiscope.api import InputError, checkpoint, stage
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.host.atomic import replacing
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.render.figure import PIXELS_AN_INCH, Figure, side_by_side
from densiscope.picture.render.svg import shapes_svg
from densiscope.picture.scenes.scene import Scene

FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}
_MOST_VECTOR_POINTS = 20_000


def _image(figures: list[Figure]) -> QImage:
    shapes, width, height = side_by_side(figures)
    ratio = figures[0].canvas.pixel_ratio
    image = QImage(QSize(width, height) * ratio, QImage.Format.Format_RGBX8888)
    if image.isNull():
        raise MemoryError
    image.fill("white")
    with QPainter(image) as painter:
        painter.scale(ratio, ratio)
        paint_shapes(painter, shapes)
    dots = round(ratio * PIXELS_AN_INCH / 0.0254)
    image.setDotsPerMeterX(dots)
    image.setDotsPerMeterY(dots)
    return image


def _write_pdf(figures: list[Figure], title: str, buffer: QBuffer) -> None:
    shapes, width, height = side_by_side(figures, _MOST_VECTOR_POINTS)
    writer, inches = QPdfWriter(buffer), QSizeF(width, height) / PIXELS_AN_INCH
    writer.setTitle(title)
    writer.setCreator("Densiscope")
    writer.setResolution(PIXELS_AN_INCH)
    exactly = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, "", exactly))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        paint_shapes(painter, shapes)


def save_figures(figures: list[Figure], path: Path) -> None:
    """Save figures side by side, in the format that the path's extension names."""
    stage(f"Drawing {path.name}")
    buffer, title = QBuffer(), figures[0].scene.title or "Clusters"
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".svg":
        buffer.write(shapes_svg(*side_by_side(figures, _MOST_VECTOR_POINTS), title).encode())
    elif path.suffix.lower() == ".pdf":
        _write_pdf(figures, title, buffer)
    elif not _image(figures).save(buffer, "PNG"):  # type: ignore[call-overload]
        raise InputError(f"Cannot encode {path.name}.")
    with replacing(path) as file:
        file.write(buffer.data().data())


def save_animation(
    scenes: Iterator[list[Scene]], count: int, canvas: Canvas, frame_ms: int, path: Path
) -> None:
    """Save a looping GIF that pauses on its last frame. A frame's scenes go side by side."""
    from PIL import Image

    def frames() -> Iterator[Image.Image]:
        for number, beside in enumerate(scenes):
            checkpoint(number / count)
            image = _image([Figure(scene, replace(canvas, pixel_ratio=1)) for scene in beside])
            size = image.width(), image.height()
            frame = Image.frombytes("RGB", size, bytes(image.constBits()), "raw", "RGBX")
            yield frame.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)

    stage(f"Drawing {path.name}")
    rest, buffer = frames(), io.BytesIO()
    durations = [frame_ms] * (count - 1) + [max(2000, frame_ms)]
    next(rest).save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    with replacing(path) as file:
        file.write(buffer.getbuffer())
