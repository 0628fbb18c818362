"""`View`, which is what the user chose to plot, and `Canvas`, which is the area that is drawn."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from densiscope.api import Flags, Floats
from densiscope.engine.settings import RANK
from densiscope.host.registry import Registry
from densiscope.picture.drawing.camera import Camera

Bounds = tuple[float, float, float, float]
"""Left, right, bottom and top."""
Ticks = list[tuple[float, str]]
"""The place and the text of each tick on an axis."""

COLUMN, MEASURE = "column:", "measure:"
_FAR = 1e6  # Qt's painting misbehaves much further out than this many pixels.


@dataclass(frozen=True)
class View:
    """What the user has chosen for the plot to show: its axes, colouring, aspect and layers.

    `kind` is "columns", "columns 3d", "components", "components 3d", "embedding", "distances", or
    "" for the default. An axis of None is the row number. `colour_by` is "" for the cluster, the
    name of an extra, `COLUMN` followed by a column's name, or `MEASURE` followed by "rank" or the
    name of a measure or of any other column of the cluster table. `label_by` is such a name, whose
    value is written on each cluster. `outlines` of None means only on a map.

    The other fields are empty unless a project stored them: the `bounds`, the map `projection` or
    the camera `angles` that the bounds belong to, and whether the axes were suggested, not chosen.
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
    label_by: str = ""

    @property
    def is_3d(self) -> bool:
        return self.kind.endswith("3d")

    @property
    def caption(self) -> str:
        """The measure to write on each cluster. Colouring by rank shows the cluster's number."""
        return self.label_by or ("cluster" if self.colour_by == MEASURE + RANK else "")

    @property
    def axes(self) -> "View":
        """A copy with only the fields that decide each row's position."""
        return View(self.kind, self.x, self.y, z=self.z)


def goal_view(registry: Registry, name: str) -> dict[str, Any]:
    """The fields of `View` that a goal sets. Any that is unknown is left out."""
    goal, known = registry.goals.get(name), {each.name for each in fields(View)}
    return {field: value for field, value in goal.view.items() if field in known} if goal else {}


@dataclass(frozen=True)
class Canvas:
    """The plot area: its bounds in axis units, and its size in logical pixels.

    In 3-D, the bounds are in the plane that `camera` projects onto.
    """

    bounds: Bounds
    width: int
    height: int
    pixel_ratio: float = 1.0
    dark: bool = False
    camera: Camera | None = None

    def pixels(self, positions: Floats) -> Floats:
        """Convert positions of two or three coordinates to pixels on the canvas."""
        if self.camera and positions.shape[-1] == 3:
            positions = self.camera.project(positions)[..., :2]
        left, right, bottom, top = self.bounds
        scale = self.width / (right - left), self.height / (bottom - top)
        return (positions - (left, top)) * scale

    def holds(self, pixels: Floats) -> Flags:
        """Return a mask of the pixels that are on the canvas."""
        return np.asarray(((pixels >= 0) & (pixels <= (self.width, self.height))).all(axis=-1))

    def drawable(self, positions: Floats) -> Floats:
        """Convert positions to pixels, with NaN and distant values limited to what Qt can paint."""
        near: Floats = self.pixels(positions).clip(-_FAR, _FAR)
        near[near != near] = _FAR
        return near


def widened(bounds: Bounds, proportion: float) -> Bounds:
    """Return the smallest bounds around `bounds` that are `proportion` times as wide as high."""
    left, right, bottom, top = bounds
    x, y = (left + right) / 2, (bottom + top) / 2
    half = max(right - left, (top - bottom) * proportion) / 2
    return x - half, x + half, y - half / proportion, y + half / proportion
