"""Converting points and shapes to WGS 84 longitude and latitude, with heights in metres."""

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from densiscope.api import Array, Position
from densiscope_plugins.writers.maps.antimeridian import cut_at_antimeridian

_STEPS_ROUND_A_SHAPE = 360


class Converter:
    """Converts from one coordinate system. It raises `ProjError` for what cannot be converted.

    A height changes its unit and keeps its datum, since GPX and KML count from the sea as most
    surveys do, and the grids between datums are not installed.
    """

    def __init__(self, crs: str, metres_per_z: float) -> None:
        system = CRS(crs)
        self.is_geocentric = system.is_geocentric
        self._is_geographic, self._metres_per_z = system.is_geographic, metres_per_z
        source, target = system, "EPSG:4979"  # WGS 84 with heights
        if not self.is_geocentric:
            source, target = system.to_2d(), Position.WGS84
        self._transformer = Transformer.from_crs(source, target, always_xy=True)

    def points(self, points: Array) -> Array:
        """Convert rows of x, y and perhaps z. A row of NaN stays so."""
        if not self.is_geocentric:
            across = self._transformer.transform(points[:, 0], points[:, 1])
            converted = np.column_stack([*across, points[:, 2:] * self._metres_per_z])
        elif points.shape[1] == 3:
            converted = np.column_stack(self._transformer.transform(*points.T))
        elif len(points):
            raise ProjError("it is geocentric, and there is no z")
        else:
            return points
        is_given = np.isfinite(points[:, 0])
        if not np.isfinite(converted[is_given, 0]).all():
            raise ProjError("some positions lie outside it")
        converted[~is_given] = np.nan
        return converted

    def shapes(self, shapes: Array) -> Array:
        """Convert an array of shapely geometries, and cut those that cross 180 degrees."""
        converted: Array = shapely.transform(shapes, self.points, include_z=None)
        west, _, east, _ = shapely.bounds(converted).T
        for at in np.flatnonzero((east - west > 180) | (west < -180) | (east > 180)):
            shape = shapes[at]
            # With short edges, only an edge that crosses the line jumps by over 180 degrees.
            if shape.length:
                shape = shapely.segmentize(shape, shape.length / _STEPS_ROUND_A_SHAPE)
            shape = shapely.transform(shape, self.points, include_z=None)
            if _crosses(shape):
                plain = self._is_geographic and not -180 <= west[at] <= east[at] <= 180
                converted[at] = cut_at_antimeridian(
                    converted[at] if plain else shape, unwrap=not plain
                )
        return converted


def _crosses(shape: object) -> bool:
    """Whether a shape with short edges has a longitude past 180, or an edge that jumps over it."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    lines = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) < 2]]
    longitudes = (shapely.get_coordinates(line)[:, 0] for line in lines)
    return any((np.abs(x) > 180).any() or (np.abs(np.diff(x)) > 180).any() for x in longitudes)
