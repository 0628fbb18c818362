"""The camera that projects a 3-D plot onto the screen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densiscope.api import Floats


@dataclass(frozen=True)
class Camera:
    """A parallel projection, so that a length looks the same near and far.

    `azimuth` is the rotation about the z axis and `elevation` the angle above the x-y plane, both
    in degrees. Each axis is multiplied by its `stretch` before it is projected.
    """

    azimuth: float = 30.0
    elevation: float = 30.0
    stretch: tuple[float, ...] = (3**-0.5,) * 3

    @cached_property
    def matrix(self) -> Floats:
        """The 3 by 3 projection matrix. Its rows point right, up, and toward the viewer."""
        angles = np.radians([self.azimuth, self.elevation])
        (sine, rise), (cosine, level) = np.sin(angles), np.cos(angles)
        directions = [
            (cosine, sine, 0),
            (-sine * rise, cosine * rise, level),
            (sine * level, -cosine * level, rise),
        ]
        return np.array(directions, np.float64) * np.array(self.stretch, np.float64)

    def project(self, positions: Floats) -> Floats:
        """Project positions of shape (..., 3) to (right, up, nearness). Infinity gives NaN."""
        with np.errstate(invalid="ignore"):
            seen: Floats = np.einsum("...j,ij->...i", positions, self.matrix)
        return seen

    def turned(self, across: float, up: float) -> "Camera":
        elevation = min(max(self.elevation + up, -90), 90)
        return replace(self, azimuth=(self.azimuth + across) % 360, elevation=elevation)
