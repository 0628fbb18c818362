"""What the player writes on the plot: the names of points, and their densities."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.describe.sentence_parts import spoken
from densiscope.picture.drawing.shapes import Box, Discs, Lines, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import INK, SLATE, axis_colour, colour_of, paper
from densiscope.picture.drawing.view import Canvas

_NAME_SIZE, _NUMBER_SIZE = 12, 10
_CORNERS_FIRST = np.array([(1, -1), (-1, -1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (0, 1)])
_BELOW_FIRST = np.array([(0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1)])
_MOST_NUMBERED = 60
_CLASH = 100


def _candidate_places(
    spot: Floats, half: Floats, gap: float, sides: Ints, canvas: Canvas
) -> Floats:
    """Return the possible centres of a text box, one on each of the `sides` of a point.

    `half` is half the box's width and height. Each centre keeps the box within the canvas.
    """
    places: Floats = spot + sides * (half + gap / np.linalg.norm(sides, axis=1, keepdims=True))
    return places.clip(half + 1, np.array([canvas.width, canvas.height]) - half - 1)


def _count_hidden(places: Floats, points: Floats, reach: Floats) -> Ints:
    """Return how many points a box would hide at each place: those within `reach` on both axes."""
    counts: Ints = (np.abs(places[:, None] - points) < reach).all(axis=2).sum(axis=1)
    return counts


@dataclass(frozen=True, eq=False)
class PointNames:
    """A layer of name labels, each joined by a line to its point in `spots`.

    Each label is placed where it hides the fewest of the `others`, which are points too.
    """

    spots: Floats
    names: tuple[str, ...]
    others: Floats

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        spots, others, dark = canvas.drawable(self.spots), canvas.drawable(self.others), canvas.dark
        along = np.linspace(0, 1, 9)[:, None, None]
        links = (spots[:1] + along * (spots[1:] - spots[:1])).reshape(-1, 2)
        middles, halves = np.empty((2, 0, 2))
        ties: list[Shape] = []
        boxes: list[Shape] = []
        for at in np.flatnonzero(canvas.holds(spots)).tolist():
            text = one_line(self.names[at], 32)
            half = np.array([text_width(text, _NAME_SIZE) * 1.1 + 8, _NAME_SIZE + 6]) / 2
            places = _candidate_places(
                spots[at], half, marker_size / 2 + 12, _CORNERS_FIRST, canvas
            )
            reach = half + marker_size / 2 + 3
            costs = _count_hidden(places, others, reach).clip(max=20) + 5 * _count_hidden(
                places, links, half
            )
            costs += _CLASH * _count_hidden(places, spots, reach)
            costs += _CLASH * _count_hidden(places, middles, halves + half + 2)
            place = places[costs.argmin()]
            middles, halves = np.vstack([middles, place]), np.vstack([halves, half])
            way = spots[at].clip(place - half + 2, place + half - 2) - spots[at]
            shares = np.array([[marker_size / 2 / max(np.hypot(*way), marker_size)], [1]])
            ties.append(Lines([spots[at] + way * shares], axis_colour(dark)))
            (left, top), (width, height) = (place - half).tolist(), (2 * half).tolist()
            boxes.append(Box(left, top, width, height, paper(dark, 235), axis_colour(dark), 4))
            x, y = place.tolist()
            boxes.append(Text(x, y, text, colour_of(INK, dark), size=_NAME_SIZE, bold=True))
        return ties + boxes


@dataclass(frozen=True, eq=False)
class Halos:
    """A layer with a disc behind each point, whose area is proportional to the point's value.

    If few points are in view, their values are also written beside them.
    """

    positions: Floats
    values: Floats

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        known = np.isfinite(self.values)
        pixels, values = canvas.drawable(self.positions[known]), self.values[known]
        highest, seen = values.max(initial=0) or 1, np.flatnonzero(canvas.holds(pixels))
        pixels, values, is_few = pixels[seen], values[seen], len(seen) <= _MOST_NUMBERED
        radii = (np.sqrt(values.clip(0) / highest) * 1.5 * marker_size * 2).round() / 2
        fill = colour_of(SLATE, canvas.dark, 42 if is_few else 22)
        discs = [
            Discs(pixels[radii == each], each, fill=fill) for each in np.unique(radii).tolist()
        ]
        shown = values.round(2 - int(np.floor(np.log10(highest))))
        return [*discs, *(_numbers(pixels, shown, canvas, marker_size) if is_few else ())]


def _numbers(pixels: Floats, values: Floats, canvas: Canvas, marker_size: int) -> list[Shape]:
    """Return a text beside each point with its value.

    The highest values are placed first, and a value with no free place is left out.
    """
    middles, halves = np.empty((2, 0, 2))
    shapes: list[Shape] = []
    for at in np.argsort(-values, kind="stable").tolist():
        text = spoken(values[at])
        half = np.array([text_width(text, _NUMBER_SIZE), _NUMBER_SIZE]) / 2
        places = _candidate_places(pixels[at], half, marker_size / 2 + 4, _BELOW_FIRST, canvas)
        costs = _count_hidden(places, pixels, half + marker_size / 2)
        costs += _count_hidden(places, middles, halves + half + 1)
        if not costs.all():
            x, y = place = places[costs.argmin()].tolist()
            middles, halves = np.vstack([middles, place]), np.vstack([halves, half])
            shapes.append(Text(x, y, text, axis_colour(canvas.dark), size=_NUMBER_SIZE))
    return shapes
