"""Drawing a legend, with its entries wrapped into lines."""

import numpy as np

from densiscope.picture.drawing.marks import mark_shape
from densiscope.picture.drawing.shapes import Box, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import FIRST_HEAT, FIRST_SHADE, HEATS, INK, colour_of
from densiscope.picture.layers.overlays import Stroke, stroked
from densiscope.picture.scenes.scene import Legend

LEGEND_LINE = 20
_SWATCH = 22
_SCALES = {Stroke.SHADES: (FIRST_SHADE, 255), Stroke.HEATS: (FIRST_HEAT, FIRST_HEAT + HEATS - 1)}


def legend_shapes(legend: Legend, width: float, dark: bool) -> tuple[list[Shape], int]:
    """Return the legend's shapes within a width, and the height that they take."""
    shapes: list[Shape] = []
    x, y = 0.0, LEGEND_LINE / 2
    for symbol, meaning in legend:
        text = one_line(meaning, 70)
        length = _SWATCH + text_width(text) + 12
        if x and x + length > width:
            x, y = 0.0, y + LEGEND_LINE
        shapes += _symbol(symbol, x + 9, y, dark)
        shapes.append(Text(x + _SWATCH, y, text, colour_of(INK, dark), "start"))
        x += length
    return shapes, round(y + LEGEND_LINE / 2) if legend else 0


def _symbol(symbol: int | Stroke, x: float, y: float, dark: bool) -> list[Shape]:
    if isinstance(symbol, int):
        return [mark_shape(symbol >> 8, np.array([(x, y)]), 11, colour_of(symbol, dark))]
    if symbol in _SCALES:
        shades = np.linspace(*_SCALES[symbol], 8).astype(int).tolist()
        return [Box(x - 8 + 2 * n, y - 5, 3, 10, colour_of(s, dark)) for n, s in enumerate(shades)]
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    offsets = {
        Stroke.RING: np.zeros((1, 2)),
        Stroke.FLAG: np.array([(0, 2)]),
        Stroke.OUTLINE: 7 * np.column_stack([np.cos(turn), np.sin(turn)]),
    }
    return [stroked(symbol, offsets.get(symbol, np.array([[(-8, 0), (8, 0)]])) + (x, y), 6, dark)]
