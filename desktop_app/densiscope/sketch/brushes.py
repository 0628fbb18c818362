"""The geometry of the sketching tools: where they add points, and which points they touch.

Sizes are in pixels.
"""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Flags, Floats
from densiscope.columns.units import EARTH_RADIUS
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.maps.map_projections import Projection

_TRAIL_GAP = 16
_METRES_A_DEGREE = np.radians(EARTH_RADIUS)


@dataclass(frozen=True)
class Plane:
    """Converts between a canvas's pixels and the values of the two columns that it shows."""

    canvas: Canvas
    projection: Projection | None = None  # Only if the columns are in degrees.

    @property
    def size(self) -> Floats:
        return np.array([self.canvas.width, self.canvas.height], float)

    @property
    def pixel(self) -> Floats:
        """The width and height of a pixel in axis units. The height is negative: y runs down."""
        left, right, bottom, top = self.canvas.bounds
        return np.array([(right - left) / self.canvas.width, (bottom - top) / self.canvas.height])

    def on_axes(self, pixels: Floats) -> Floats:
        """Convert pixels to axis coordinates. On a map these are projected, not column values."""
        left, _, _, top = self.canvas.bounds
        return pixels * self.pixel + (left, top)

    def pixels(self, positions: Floats) -> Floats:
        """Convert column values to pixels."""
        if self.projection:
            positions = np.column_stack(self.projection.place(*positions.T))
        with np.errstate(invalid="ignore", over="ignore"):
            return self.canvas.drawable(positions)

    def positions(self, pixels: Floats) -> Floats:
        """Convert pixels to column values. A pixel that is off the map gives NaN."""
        positions = self.on_axes(pixels)
        if self.projection:
            positions = self.projection.inverse(positions)
            positions[:, 0] = (positions[:, 0] + 180) % 360 - 180
        return self._rounded(positions)

    def shifted(self, positions: Floats, pixels: Floats) -> Floats:
        """Return the positions moved by an offset in pixels, keeping the digits that they had."""
        if self.projection:
            return self.positions(self.pixels(positions) + pixels) if pixels.any() else positions
        shift = self._rounded(pixels[None] * self.pixel)
        # Rounding to 15 digits removes floating-point error, as in 0.1 + 0.2.
        sums = [float(f"{value:.15g}") for value in (positions + shift).ravel().tolist()]
        return np.where(shift == 0, positions, np.reshape(sums, (-1, 2)))

    def _rounded(self, values: Floats) -> Floats:
        """Round column values to the fewest digits that tell one pixel from the next."""
        steps = np.abs(self.pixel) / (_METRES_A_DEGREE if self.projection else 1)
        across, up = (-np.floor(np.log10(steps))).astype(int).tolist()
        rounded = [(round(x, across), round(y, up)) for x, y in values.tolist()]
        return np.reshape(rounded, (-1, 2)) + 0.0  # Adding zero turns -0.0 into 0.0.


def trail(last: Floats, to: Floats) -> Floats:
    """Return evenly spaced pixels from `last` towards `to`, however fast the mouse moved."""
    length = float(np.hypot(*(to - last)))
    steps = np.arange(1, length // _TRAIL_GAP + 1)[:, None]
    pixels: Floats = last + (to - last) * steps * _TRAIL_GAP / max(length, 1)
    return pixels


@dataclass(frozen=True)
class Brush:
    """A round brush, which sprays new points or sweeps over existing ones."""

    radius: float

    def spray(self, start: Floats, end: Floats, least: int, random: np.random.Generator) -> Floats:
        """Return random pixels within the brush along a mouse move, densest in the middle."""
        count = max(least, int(np.hypot(*(end - start)) / 5))
        centres = start + random.random((count, 1)) * (end - start)
        # Radii from a 2-D normal distribution, truncated at two standard deviations.
        reaches = self.radius / 2 * np.sqrt(-2 * np.log1p(-random.random(count) * (1 - np.exp(-2))))
        angles = random.uniform(0, 2 * np.pi, count)
        pixels: Floats = centres + (reaches * [np.cos(angles), np.sin(angles)]).T
        return pixels

    def swept(self, pixels: Floats, start: Floats, end: Floats) -> Flags:
        """Return a mask of the pixels that the brush covers as it moves from `start` to `end`."""
        along = end - start
        shares = ((pixels - start) @ along / max(float(along @ along), 1e-9)).clip(0, 1)
        flags: Flags = np.hypot(*(pixels - start - shares[:, None] * along).T) <= self.radius
        return flags
