"""Drawing every point into an image, at any count.

Points are binned into pixels, where the highest code wins. If few pixels are hit, each then gets
a marker. Otherwise the pixels are the picture, shaded by how many points they hold. It is plain
NumPy, so it works before anything has been compiled.
"""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage

from densiscope.api import Array, Floats, checkpoint
from densiscope.gui.widgets.plot.marks import stamp
from densiscope.picture.layout import CHUNK
from densiscope.picture.scene import Scene
from densiscope.picture.style import Mark, palette
from densiscope.picture.view import Canvas

LARGEST_MARKER = 13
_MARGIN = 32
_PIXEL_OPACITY = {Mark.FADED: 0.22, Mark.NOISE: 0.9, Mark.BORDER: 0.6, Mark.HIDDEN: 0}


@dataclass(frozen=True, eq=False)
class Picture:
    canvas: Canvas
    image: QImage
    marker_size: int


def render(scene: Scene, canvas: Canvas) -> Picture:
    codes, counts = _bin(scene, canvas, 1.0)
    size = _marker_size(counts)
    ratio = canvas.pixel_ratio if size > 1 else 1.0
    if size == 1:
        pixels = _shaded(codes, counts, canvas.dark)
    else:
        codes = codes if ratio == 1 else _bin(scene, canvas, ratio)[0]
        pixels = _stamped(codes, min(round(size * ratio), _MARGIN), canvas.dark)
    height, width = pixels.shape
    whole = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32)
    image = whole.copy(_MARGIN, _MARGIN, width - 2 * _MARGIN, height - 2 * _MARGIN)
    return Picture(canvas, image, size)


def _bin(scene: Scene, canvas: Canvas, ratio: float) -> tuple[Array, Array]:
    """Return two grids: each pixel's highest drawing code, and its number of points.

    They have a margin, for the markers at the edges.
    """
    left, right, bottom, top = canvas.bounds
    inner = round(canvas.width * ratio), round(canvas.height * ratio)
    width, height = inner[0] + 2 * _MARGIN, inner[1] + 2 * _MARGIN
    codes, counts = np.zeros(width * height, np.uint16), np.zeros(width * height, np.uint32)

    def cells(values: Floats, origin: float, scale: float, size: int) -> Array:
        shifted = values - (origin - _MARGIN / scale)
        shifted *= scale
        return shifted.clip(0, size - 1, out=shifted).astype(np.intp)

    with np.errstate(over="ignore"):
        for start in range(0, len(scene.codes), CHUNK):
            checkpoint()
            some = slice(start, start + CHUNK)
            pixels = cells(scene.layout.y[some], top, inner[1] / (bottom - top), height)
            pixels *= width
            pixels += cells(scene.layout.x[some], left, inner[0] / (right - left), width)
            np.maximum.at(codes, pixels, scene.codes[some])
            np.add.at(counts, pixels, np.uint32(1))
    grids = codes.reshape(height, width), counts.reshape(height, width)
    for grid in grids:  # All that is out of view was clipped into the margin's outer half.
        edge = _MARGIN // 2 + 2
        grid[:edge] = grid[-edge:] = grid[:, :edge] = grid[:, -edge:] = 0
    return grids


def _marker_size(counts: Array) -> int:
    """The largest size that leaves room between the points, judged by how many pixels they hit."""
    size = 0.42 * np.sqrt(counts.size / max(1, int(np.count_nonzero(counts))))
    return 1 if size < 1.7 else min(round(size**0.85 + 1), LARGEST_MARKER)


def _stamped(codes: Array, size: int, dark: bool) -> Array:
    hit = np.flatnonzero(codes)
    marks, colours = np.divmod(codes.ravel()[hit].astype(np.uint32), 256)
    layers = np.zeros(codes.size, np.uint32)  # Mark, then opacity, then colour: the highest wins.
    for mark in np.flatnonzero(np.bincount(marks)).tolist():
        down, across, opacity = stamp(mark, size)
        ours = marks == mark
        pixels = hit[ours, None] + (down * codes.shape[1] + across)
        values = colours[ours, None] | (opacity << 8 | mark << 16)
        np.maximum.at(layers, pixels.ravel(), values.ravel())
    pixels = palette(dark).take(layers & 0xFF) | layers >> 8 << 24
    return np.reshape(pixels, codes.shape)


def _shaded(codes: Array, counts: Array, dark: bool) -> Array:
    levels = 16
    typical = counts.sum() / np.count_nonzero(counts)
    step = int(typical // 4) + 1  # How many points make one level darker.
    level = np.minimum(counts // step if step > 1 else counts, levels - 1).astype(np.uint16)
    fill = np.minimum(1, 0.35 + 0.65 * np.sqrt(np.arange(levels) * step / (2 * typical)))
    opacity = np.outer([_PIXEL_OPACITY.get(mark, 1) for mark in Mark], fill)
    table = (255 * opacity).astype(np.uint32)[:, None] << 24 | palette(dark)[:, None]
    pixels: Array = table.take(codes * np.uint16(levels) + level)
    return pixels
