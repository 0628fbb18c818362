"""The few shapes that every picture is made of, in pixels from its top left corner.

The window's painter and the SVG writer both draw these, and nothing else. A colour is 0xAARRGGBB,
and 0 draws nothing.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol
from unicodedata import east_asian_width

import numpy as np

from densiscope.api import Array, Floats
from densiscope.picture.drawing.view import Canvas

TEXT_SIZE = 12


class Lines(NamedTuple):
    """Polylines, each an array of shape (n, 2). Closed ones are filled by the even-odd rule."""

    runs: Sequence[Floats] | Floats
    stroke: int = 0
    width: float = 1
    fill: int = 0
    closed: bool = False


class Discs(NamedTuple):
    centres: Floats
    radius: float
    stroke: int = 0
    width: float = 1
    fill: int = 0


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    fill: int = 0
    stroke: int = 0
    rounding: float = 0


class Text(NamedTuple):
    """One line of plain text, centred vertically on `y` and rotated by `angle` degrees."""

    x: float
    y: float
    text: str
    colour: int
    anchor: Literal["start", "middle", "end"] = "middle"
    size: int = TEXT_SIZE
    bold: bool = False
    angle: float = 0


class Bitmap(NamedTuple):
    """A grid of colours, stretched over a rectangle."""

    pixels: Array
    left: float
    top: float
    width: float
    height: float


class Group(NamedTuple):
    """Shapes with their own origin. If `clip` is a (width, height), they are clipped to it."""

    shapes: Sequence["Shape"]
    left: float = 0
    top: float = 0
    clip: tuple[float, float] | None = None


Shape = Lines | Discs | Box | Text | Bitmap | Group


class Layer(Protocol):
    """Something that is drawn under or over the points."""

    def shapes(self, canvas: Canvas, marker_size: int, /) -> list[Shape]: ...


@lru_cache(maxsize=2048)
def text_width(text: str, size: int = TEXT_SIZE) -> float:
    """Estimate a text's width in pixels, generously, since an SVG's viewer chooses the font."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "mwMW%@…" or east_asian_width(letter) in "WF":
        return 1.0
    if letter in "frt":
        return 0.42
    return 0.35 if letter in " .,:;'!|()ijlI" else 0.72 if letter.isupper() else 0.63


@lru_cache(maxsize=2048)
def one_line(text: str, longest: int = 1000) -> str:
    """Return the text cut to `longest`, with spaces for line breaks and unprintable characters."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in text)


def as_rgba(pixels: Array) -> Array:
    """Turn a grid of colours into bytes of shape (height, width, 4)."""
    return np.stack([pixels >> shift for shift in (16, 8, 0, 24)], axis=-1).astype(np.uint8)
