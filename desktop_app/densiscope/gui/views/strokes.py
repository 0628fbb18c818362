"""What each sketching tool does with one press, drag and release. Positions are in pixels."""

from typing import Protocol

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.gui.state.sketch import Sketch
from densiscope.sketch.brushes import Brush, Plane, trail

DRAW, SPRAY, ERASE = TOOLS = "draw", "spray", "erase"
_FIRST_PUFF = 6


class Stroke(Protocol):
    """One drag of the mouse, which gets each `move` and then an `end`."""

    def move(self, to: Floats, plane: Plane) -> None: ...

    def end(self) -> None: ...


class _SketchStroke:
    def __init__(self, sketch: Sketch, at: Floats) -> None:
        self._sketch, self._last = sketch, at

    def end(self) -> None:
        self._sketch.finish()

    def _add(self, pixels: Floats, plane: Plane, *, circle: bool = False) -> None:
        """Add points at these pixels, except beyond the plot's edge, where they would not show."""
        if edit := self._sketch.edit:
            positions = plane.positions(pixels[plane.canvas.holds(pixels)])
            more = edit.added(positions[np.isfinite(positions).all(axis=1)])
            self._sketch.change(more, int(more.rows[-1]) if circle and more is not edit else None)


class Drawing(_SketchStroke):
    """Adds one point at the press, and a trail of points as the mouse moves."""

    def __init__(self, sketch: Sketch, at: Floats, plane: Plane) -> None:
        super().__init__(sketch, at)
        self._add(at[None], plane, circle=True)

    def move(self, to: Floats, plane: Plane) -> None:
        if len(pixels := trail(self._last, to)):
            self._last = pixels[-1]
            self._add(pixels, plane, circle=True)


class Spraying(_SketchStroke):
    def __init__(self, sketch: Sketch, at: Floats, plane: Plane, brush: Brush) -> None:
        super().__init__(sketch, at)
        self._brush, self._random, self._mouse = brush, np.random.default_rng(), at
        self._add(brush.spray(at, at, _FIRST_PUFF, self._random), plane)

    def move(self, to: Floats, plane: Plane) -> None:
        """Spray in proportion to the distance moved, however often the mouse reports."""
        self._mouse = to
        if len(pixels := self._brush.spray(self._last, to, 0, self._random)):
            self._last = to
            self._add(pixels, plane)

    def linger(self, plane: Plane) -> None:
        """Spray one more point at the mouse. A timer calls this while the button is down."""
        self._add(self._brush.spray(self._mouse, self._mouse, 1, self._random), plane)


class Erasing(_SketchStroke):
    def __init__(self, sketch: Sketch, at: Floats, plane: Plane, brush: Brush) -> None:
        super().__init__(sketch, at)
        self._brush = brush
        self.move(at, plane)

    def move(self, to: Floats, plane: Plane) -> None:
        if edit := self._sketch.edit:
            swept = self._brush.swept(plane.pixels(edit.positions), self._last, to)
            self._last = to
            self._sketch.change(edit.erased(swept))


class Moving(_SketchStroke):
    """Drags points, which keep their positions relative to the mouse and to each other."""

    def __init__(self, sketch: Sketch, at: Floats, points: Ints, *, are_selected: bool) -> None:
        super().__init__(sketch, at)
        assert sketch.edit
        self._points = points[np.isfinite(sketch.edit.positions[points]).all(axis=1)]
        self._starts, self._are_selected = sketch.edit.positions[self._points], are_selected

    def move(self, to: Floats, plane: Plane) -> None:
        if edit := self._sketch.edit:
            positions = plane.shifted(self._starts, to.clip(0, plane.size) - self._last)
            if np.isfinite(positions).all():
                self._sketch.change(edit.moved(self._points, positions))

    def end(self) -> None:
        self._sketch.finish(keep_selection=self._are_selected)
