"""Marks, colours and palettes.

A point's *code* says how it is drawn: its mark is the high byte and its colour number the low byte.
"""

from enum import IntEnum
from functools import cache

import numpy as np

from densiscope.api import Array, Ints
from densiscope.describe.cluster_colours import CLUSTER_COLOURS


class Mark(IntEnum):
    """The symbol that a point is drawn with. Where points overlap, the higher value shows."""

    HIDDEN = 0
    LEFT_OUT = 1
    FADED = 2
    PLAIN = 3
    NOISE = 4
    ASSIGNED = 5
    REACHED = 6
    BORDER = 7
    CORE = 8
    QUEUED = 9
    FLAGGED = 10


GREY, SLATE, INK, FIRST_CLUSTER_COLOUR, FIRST_SHADE = 0, 1, 2, 3, 64
SHADES = 256 - FIRST_SHADE
FIRST_HEAT, HEATS = 32, 32  # The scale for clusters' measures, whose high end stands out most.
ACCENT = "#d81b60"

# Any two cluster colours may be the only two in a run, so each pair differs clearly in hue or in
# lightness. The light theme uses the colour-blind-safe schemes of Okabe and Ito, and Paul Tol.
_ON_LIGHT = "0072b2 e69f00 009e73 aa4499 cc3311 33bbee 332288 999933 ee99aa 663333"
_ON_DARK = "3d9be0 e69f00 00b386 d070d0 f2545b a8e6f5 9a8cf0 c2d94c ffc2d1 b08968"
_HEAT_ON_LIGHT = [(250, 200, 90), (243, 132, 44), (212, 48, 40), (112, 0, 48)]
_HEAT_ON_DARK = [(128, 64, 140), (214, 72, 98), (250, 150, 50), (255, 246, 160)]
_VIRIDIS = [(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)]


def code(mark: Mark, colour: int) -> int:
    return mark << 8 | colour


@cache
def palette(dark: bool) -> Array:
    """Return the colour, as 0xRRGGBB, of each colour number."""
    colours = np.zeros(256, np.uint32)
    fixed = f"7d838b 9fb0c4 ffffff {_ON_DARK}" if dark else f"9aa0a8 4d5d73 111111 {_ON_LIGHT}"
    colours[: FIRST_CLUSTER_COLOUR + CLUSTER_COLOURS] = [int(text, 16) for text in fixed.split()]
    # One end of the scale would vanish into the background, so it is cut short.
    along = np.linspace(0.7, 4, SHADES) if dark else np.linspace(0, 3.7, SHADES)
    for shift, channel in zip((16, 8, 0), np.transpose(_VIRIDIS), strict=True):
        colours[FIRST_SHADE:] |= np.interp(along, range(5), channel).astype(np.uint32) << shift
    heats = np.transpose(_HEAT_ON_DARK if dark else _HEAT_ON_LIGHT)
    for shift, channel in zip((16, 8, 0), heats, strict=True):
        levels = np.interp(np.linspace(0, 3, HEATS), range(4), channel)
        colours[FIRST_HEAT : FIRST_HEAT + HEATS] |= levels.astype(np.uint32) << shift
    return colours


def with_opacity(colour: int, opacity: int) -> int:
    return opacity << 24 | colour & 0xFFFFFF if opacity else 0


def colour_of(number: int, dark: bool, opacity: int = 255) -> int:
    """Return the colour, as 0xAARRGGBB, of a colour number or of a point's code."""
    return with_opacity(int(palette(dark)[number & 0xFF]), opacity)


def cluster_colour(colours: Ints, cluster: int, dark: bool, opacity: int = 255) -> int:
    """Return a cluster's colour, as 0xAARRGGBB, from its run's `colours`. Noise is grey."""
    number = GREY if cluster < 0 else FIRST_CLUSTER_COLOUR + int(colours[cluster])
    return colour_of(number, dark, opacity)


def accent(opacity: int = 255) -> int:
    return with_opacity(int(ACCENT[1:], 16), opacity)


def paper(dark: bool, opacity: int = 255) -> int:
    """Return the plot's background colour."""
    return with_opacity(0x202226 if dark else 0xFFFFFF, opacity)


def axis_colour(dark: bool, opacity: int = 255) -> int:
    return with_opacity(0xC9CED6 if dark else 0x454B54, opacity)
