"""The points' marker symbols, as vector shapes and as small bitmaps."""

from functools import cache

import numpy as np

from densiscope.api import Array, Floats, Ints
from densiscope.picture.drawing.shapes import Discs, Lines
from densiscope.picture.drawing.style import Mark, with_opacity

_CORNERS = {
    Mark.QUEUED: [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    Mark.REACHED: [(0, -1), (1, 0), (0, 1), (-1, 0)],
    Mark.FLAGGED: [(0, -1), (1, 1), (-1, 1)],
}
_ARMS = 0.65 * np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
_RADII = {Mark.LEFT_OUT: 0.6, Mark.FADED: 0.8, Mark.PLAIN: 0.75, Mark.CORE: 1.0}
_OPACITIES = {Mark.HIDDEN: 0, Mark.LEFT_OUT: 60, Mark.FADED: 55}
_SAMPLES = 6  # Along each side of a pixel.


def mark_shape(mark: int, centres: Floats, size: float, colour: int) -> Lines | Discs:
    """Return one shape that draws the mark at each of the centres."""
    mark = Mark(mark)
    radius, stroke = size / 2, max(1.0, size / 6)
    colour = with_opacity(colour, _OPACITIES.get(mark, 255))
    if mark is Mark.NOISE:
        colour = with_opacity(colour, round(min(255, 90 + 22 * size)))  # Paler where it is crowded.
        return Lines((centres[:, None, None] + radius * _ARMS).reshape(-1, 2, 2), colour, stroke)
    if mark is Mark.ASSIGNED:  # The cross of noise, in its cluster's colour.
        return Lines((centres[:, None, None] + radius * _ARMS).reshape(-1, 2, 2), colour, stroke)
    if mark is Mark.BORDER:
        return Discs(centres, radius - stroke / 2, colour, stroke)
    if mark in _CORNERS:
        return Lines(centres[:, None] + radius * np.array(_CORNERS[mark]), fill=colour, closed=True)
    return Discs(centres, radius * _RADII.get(mark, 0), fill=colour)


def size_of(mark: int, size: int) -> int:
    return max(size, 7) if mark == Mark.FLAGGED else size


@cache
def stamp(mark: int, size: int) -> tuple[Ints, Ints, Array]:
    """Return the pixels of a mark: their offsets down and across, and their opacities."""
    shape = mark_shape(mark, np.zeros((1, 2)), size_of(mark, size), 0)
    side = size_of(mark, size) // 2 * 2 + 3
    along = (np.arange(side * _SAMPLES) + 0.5) / _SAMPLES - side / 2
    covered = _covers(shape, along + 1j * along[:, None]).reshape(side, _SAMPLES, side, _SAMPLES)
    opacity = (covered.mean(axis=(1, 3)) * ((shape.fill | shape.stroke) >> 24)).astype(np.uint32)
    down, across = np.nonzero(opacity > 24)
    return down - side // 2, across - side // 2, opacity[down, across]


def _covers(shape: Lines | Discs, spots: Array) -> Array:
    """Return which of the `spots`, given as complex numbers, a mark centred on 0 covers.

    A polygon must be convex, with its corners in clockwise order.
    """
    if isinstance(shape, Discs):
        beyond = np.abs(spots) - shape.radius
        return np.asarray(beyond <= 0 if shape.fill else np.abs(beyond) <= shape.width / 2)
    runs = np.asarray(shape.runs) @ np.array([1, 1j])
    starts, ends = (runs[0], np.roll(runs[0], -1)) if shape.closed else runs.T
    lengths = np.abs(ends - starts)
    turned = (spots[..., None] - starts) * lengths / (ends - starts)  # Each edge now runs along x.
    if shape.closed:
        covered = np.all(turned.imag >= 0, axis=-1)
    else:
        gaps = np.abs(turned - turned.real.clip(0, lengths))
        covered = np.any(gaps <= shape.width / 2 + 1e-9, axis=-1)  # A tie must not favour an arm.
    return np.asarray(covered)
