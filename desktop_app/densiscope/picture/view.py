"""Which view of the data a plot shows, and which part of the plane."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Flags, Floats
from densiscope.picture.camera import Camera

Bounds = tuple[float, float, float, float]
"""Left, right, bottom and top."""
Ticks = list[tuple[float, str]]
"""The place and the text of each tick on an axis."""

COLUMN = "column:"
_FAR = 1e6  # Qt's painting misbehaves much further out than this many pixels.


@dataclass(frozen=True)
class View:
    """What the user has chosen for the plot to show: its axes, colouring, aspect and layers.

    `kind` is "columns", "components", either with " 3d" after it, "embedding" or "distances"; or ""
    for the default. An axis of None is the row number. `colour_by` is "" for the cluster, the name
    of an extra, or `COLUMN` and a column's name. `outlines` of None means only on a map.

    The rest is empty unless a project stored it: the `bounds`, with the map `projection` or the
    camera's `angles` that they are under, and whether the axes were suggested, not chosen.
    """

    kind: str = ""
    x: str | None = None
    y: str | None = None
    colour_by: str = ""
    equal_aspect: bool | None = None
    bounds: tuple[float, ...] = ()
    z: str | None = None
    labels: bool = True
    outlines: bool | None = None
    projection: str = ""
    angles: tuple[float, ...] = ()
    is_suggested: bool = False

    @property
    def is_3d(self) -> bool:
        return self.kind.endswith("3d")

    @property
    def axes(self) -> "View":
        """Only the part that decides where each row goes."""
        return View(self.kind, self.x, self.y, z=self.z)


@dataclass(frozen=True)
class Canvas:
    """A part of the plane, and its size in logical pixels. In 3-D, `camera` makes the plane."""

    bounds: Bounds
    width: int
    height: int
    pixel_ratio: float = 1.0
    dark: bool = False
    camera: Camera | None = None

    def pixels(self, positions: Floats) -> Floats:
        """Where positions of two or three coordinates are on the canvas."""
        if self.camera and positions.shape[-1] == 3:
            positions = self.camera.project(positions)[..., :2]
        left, right, bottom, top = self.bounds
        scale = self.width / (right - left), self.height / (bottom - top)
        return (positions - (left, top)) * scale

    def holds(self, pixels: Floats) -> Flags:
        """Flags the pixels that are on the canvas."""
        return np.asarray(((pixels >= 0) & (pixels <= (self.width, self.height))).all(axis=-1))

    def drawable(self, positions: Floats) -> Floats:
        """As `pixels`, but with whatever is far out of view brought nearer."""
        near: Floats = self.pixels(positions).clip(-_FAR, _FAR)
        near[near != near] = _FAR
        return near


def widened(bounds: Bounds, proportion: float) -> Bounds:
    """The least bounds about the same centre that are `proportion` times as wide as high."""
    left, right, bottom, top = bounds
    x, y = (left + right) / 2, (bottom + top) / 2
    half = max(right - left, (top - bottom) * proportion) / 2
    return x - half, x + half, y - half / proportion, y + half / proportion
