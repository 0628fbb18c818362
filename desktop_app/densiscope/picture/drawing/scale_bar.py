"""The scale bar in the corner of a plot whose axes are lengths."""

from dataclasses import dataclass

import numpy as np

from densiscope.columns.units import amount_in_words
from densiscope.picture.drawing.shapes import Box, Lines, Shape, Text, text_width
from densiscope.picture.drawing.style import axis_colour, paper
from densiscope.picture.drawing.view import Canvas

_LONGEST_BAR, _NARROWEST_PLOT = 130, 150


def scale_bar(canvas: Canvas, pixel_length: float, unit: str, remark: str = "") -> list[Shape]:
    """Return a bar of a round length, for a plot on which a pixel is `pixel_length` units long."""
    if not 0 < pixel_length < np.inf or canvas.width < _NARROWEST_PLOT:
        return []
    most = pixel_length * min(_LONGEST_BAR, canvas.width / 3)
    rounds = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(most))
    length = float(max(each for each in rounds if each <= most * 1.001))
    text = amount_in_words(length, unit) + remark
    width, foot, ink = length / pixel_length, canvas.height - 12, axis_colour(canvas.dark)
    bar = np.array([[(12, foot - 4), (12, foot), (12 + width, foot), (12 + width, foot - 4)]])
    backing = max(width, text_width(text, 11)) + 12
    return [
        Box(6, foot - 22, backing, 28, paper(canvas.dark, 200), rounding=4),
        Lines(bar, ink, 1.5),
        Text(12, foot - 13, text, ink, "start", 11),
    ]


@dataclass(frozen=True)
class LengthBar:
    """The scale bar of a plot that is not a map. It shows while all axes have the same scale.

    `steps` has, for each axis, how many of `unit` there are in one step of its coordinate.
    """

    unit: str
    steps: tuple[float, ...] = (1, 1)

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        left, right, bottom, top = canvas.bounds
        pixel = np.array([(right - left) / canvas.width, (top - bottom) / canvas.height])
        stretch = canvas.camera.stretch if canvas.camera else 1
        lengths = np.outer(pixel, np.divide(self.steps, stretch))
        is_even = lengths.max() < 1.02 * lengths.min()
        return scale_bar(canvas, float(lengths[0, 0]), self.unit) if is_even else []
