"""Which view of the data a plot shows, and which part of the plane."""

from dataclasses import dataclass

from densiscope.api import Floats

Bounds = tuple[float, float, float, float]
"""Left, right, bottom and top."""


@dataclass(frozen=True)
class View:
    """What the user has chosen for the plot to show: its axes, colouring and aspect.

    `kind` is "columns", "components", "embedding" or "distances", or "" for the default. An `x` or
    `y` of None is the row number. `bounds` are empty unless a project stored them.
    """

    kind: str = ""
    x: str | None = None
    y: str | None = None
    colour_by: str = ""
    equal_aspect: bool | None = None
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Canvas:
    """A part of the plane, and its size in logical pixels."""

    bounds: Bounds
    width: int
    height: int
    pixel_ratio: float = 1.0
    dark: bool = False

    def pixels(self, positions: Floats) -> Floats:
        left, right, bottom, top = self.bounds
        scale = self.width / (right - left), self.height / (bottom - top)
        return (positions - (left, top)) * scale
