"""Where the sketching tools put points, and which they reach. Sizes are in pixels."""

from dataclasses import dataclass

import numpy as np

from densiscope.analysis.clustered import EARTH_RADIUS
from densiscope.api import Flags, Floats
from densiscope.picture.globe import Projection
from densiscope.picture.view import Canvas

_TRAIL_GAP = 16
_METRES_A_DEGREE = np.radians(EARTH_RADIUS)


@dataclass(frozen=True)
class Plane:
    """The way between a canvas's pixels and the values of its two columns."""

    canvas: Canvas
    projection: Projection | None = None  # Only if the columns are in degrees.

    @property
    def size(self) -> Floats:
        return np.array([self.canvas.width, self.canvas.height], float)

    @property
    def pixel(self) -> Floats:
        """How far a pixel across and a pixel down go on the plot's axes."""
        left, right, bottom, top = self.canvas.bounds
        return np.array([(right - left) / self.canvas.width, (bottom - top) / self.canvas.height])

    def on_axes(self, pixels: Floats) -> Floats:
        """Where pixels are on the plot's axes, which on a map are not the columns."""
        left, _, _, top = self.canvas.bounds
        return pixels * self.pixel + (left, top)

    def pixels(self, positions: Floats) -> Floats:
        if self.projection:
            positions = np.column_stack(self.projection.place(*positions.T))
        with np.errstate(invalid="ignore", over="ignore"):
            return self.canvas.drawable(positions)

    def positions(self, pixels: Floats) -> Floats:
        """The columns' values at some pixels, or NaN where those are off the map."""
        positions = self.on_axes(pixels)
        if self.projection:
            positions = self.projection.inverse(positions)
            positions[:, 0] = (positions[:, 0] + 180) % 360 - 180
        return self._rounded(positions)

    def shifted(self, positions: Floats, pixels: Floats) -> Floats:
        """Positions moved by so many pixels across and down. They keep the digits that they had."""
        if self.projection:
            return self.positions(self.pixels(positions) + pixels) if pixels.any() else positions
        shift = self._rounded(pixels[None] * self.pixel)
        # Fifteen digits drop what the addition adds, as in 0.1 + 0.2.
        sums = [float(f"{value:.15g}") for value in (positions + shift).ravel().tolist()]
        return np.where(shift == 0, positions, np.reshape(sums, (-1, 2)))

    def _rounded(self, values: Floats) -> Floats:
        """With no more digits than it takes to tell one pixel from the next."""
        steps = np.abs(self.pixel) / (_METRES_A_DEGREE if self.projection else 1)
        across, up = (-np.floor(np.log10(steps))).astype(int).tolist()
        rounded = [(round(x, across), round(y, up)) for x, y in values.tolist()]
        return np.reshape(rounded, (-1, 2)) + 0.0  # Adding zero turns -0.0 into 0.0.


def trail(last: Floats, to: Floats) -> Floats:
    """Evenly spaced pixels on the way from the `last` point, however fast the mouse went."""
    length = float(np.hypot(*(to - last)))
    steps = np.arange(1, length // _TRAIL_GAP + 1)[:, None]
    pixels: Floats = last + (to - last) * steps * _TRAIL_GAP / max(length, 1)
    return pixels


@dataclass(frozen=True)
class Brush:
    radius: float

    def spray(self, start: Floats, end: Floats, least: int, random: np.random.Generator) -> Floats:
        """Pixels scattered along a move, thickest in the middle and never beyond the brush."""
        count = max(least, int(np.hypot(*(end - start)) / 5))
        centres = start + random.random((count, 1)) * (end - start)
        # The distances of a normal scatter that is cut off at two deviations.
        reaches = self.radius / 2 * np.sqrt(-2 * np.log1p(-random.random(count) * (1 - np.exp(-2))))
        angles = random.uniform(0, 2 * np.pi, count)
        pixels: Floats = centres + (reaches * [np.cos(angles), np.sin(angles)]).T
        return pixels

    def swept(self, pixels: Floats, start: Floats, end: Floats) -> Flags:
        """Flags the pixels that the brush passes over on a move."""
        along = end - start
        shares = ((pixels - start) @ along / max(float(along @ along), 1e-9)).clip(0, 1)
        flags: Flags = np.hypot(*(pixels - start - shares[:, None] * along).T) <= self.radius
        return flags
