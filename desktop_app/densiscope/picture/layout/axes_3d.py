"""The axes of a plot in three dimensions: the three far walls of a box, with ticks and titles."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Floats
from densiscope.picture.drawing.axis_ranges import Span
from densiscope.picture.drawing.shapes import Lines, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import axis_colour
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.axis_ticks import ticks_between

_AROUND = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True)
class Cage:
    """The layer that draws the 3-D axes. Coordinates -1 and 1 are the ends of an axis's span."""

    spans: tuple[Span, ...]
    titles: tuple[str, ...]
    are_dates: tuple[bool, ...]

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        assert canvas.camera
        right, _, toward = canvas.camera.matrix
        far, dark = np.where(toward > 0, -1.0, 1.0), canvas.dark
        walls = np.array([np.insert(_AROUND, axis, far[axis], axis=1) for axis in range(3)], float)
        shapes: list[Shape] = [
            Lines(canvas.drawable(walls), axis_colour(dark, 70), 1, axis_colour(dark, 7), True)
        ]
        # The ticks are on the floor's two near edges, and on the leftmost upright.
        edges = [(0, -far[1], far[2]), (-far[0], 0, far[2]), (*np.where(right[:2] > 0, -1, 1), 0)]
        written: list[Floats] = []
        for axis, edge in enumerate(np.array(edges, float)):
            shapes += self._axis(canvas, axis, edge, far, written)
        return shapes

    def _axis(
        self, canvas: Canvas, axis: int, middle: Floats, far: Floats, written: list[Floats]
    ) -> list[Shape]:
        """Return an axis's shapes. `written` has the centre and the size of each tick label so far.

        A label that would touch one of those, as happens where two axes meet, is left out.
        """
        unit, (low, high) = np.eye(3)[axis], self.spans[axis]
        centre, start, end = canvas.drawable(np.array([np.zeros(3), middle - unit, middle + unit]))
        if (length := float(np.hypot(*(end - start)))) < 24:
            return []
        along, colour = (end - start) / length, axis_colour(canvas.dark)
        outward = np.array([-along[1], along[0]])
        outward *= 1 if outward @ (start - centre) > 0 else -1
        ticks = ticks_between(low, high, min(max(1.3 * length, 300), 1500), self.are_dates[axis])
        shapes: list[Shape] = [Lines(np.array([[start, end]]), axis_colour(canvas.dark, 150))]
        first, second = (each for each in range(3) if each != axis)
        depth = 0.0
        for value, text in ticks:
            share = (value - low) / (high - low)
            rule = np.tile(far, (3, 1))
            rule[:, axis] = 2 * share - 1
            rule[0, first], rule[2, second] = -far[first], -far[second]
            shapes.append(Lines([canvas.drawable(rule)], axis_colour(canvas.dark, 26)))
            size = np.array([text_width(text, 11), 12])
            at = start + share * (end - start) + outward * (5 + np.abs(outward) @ size / 2)
            if all((np.abs(at - other) > (size + room) / 2 + 3).any() for other, room in written):
                depth = max(depth, np.abs(outward) @ size)
                written.append(np.array([at, size]))
                shapes.append(Text(at[0], at[1], text, colour, size=11))
        x, y = (start + end) / 2 + outward * (depth + 17)
        angle = (np.degrees(np.arctan2(along[1], along[0])) + 90) % 180 - 90
        return [*shapes, Text(x, y, one_line(self.titles[axis], 50), colour, angle=angle)]
