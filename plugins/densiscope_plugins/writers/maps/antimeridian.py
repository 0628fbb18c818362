"""Cutting shapes at 180 degrees of longitude, as GeoJSON and KML require."""

from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate

from densiscope.api import Array

_GLOBE = shapely.box(-180, -90, 180, 90)


def cut_at_antimeridian(shape: Any, *, unwrap: bool) -> Any:
    """The shape with its longitudes from -180 to 180, in several parts if it crosses that line.

    With `unwrap`, a step of over 180 degrees between two corners goes the short way round, as is
    right for corners that have just been converted from a projection.
    """
    if shape.geom_type == "GeometryCollection":
        members = [cut_at_antimeridian(member, unwrap=unwrap) for member in shape.geoms]
        return shapely.GeometryCollection(members)
    parts = [part for part in shapely.get_parts(shape) if not part.is_empty]
    dimensions = shapely.get_dimensions(shape)
    if dimensions == 2:
        pieces = [piece for part in parts for piece in _cut_polygon(part, unwrap)]
    else:
        pieces = [piece for part in parts for piece in _cut_line_or_point(part, unwrap)]
    if len(pieces) == 1 and not shape.geom_type.startswith("Multi"):
        return pieces[0]
    if dimensions == 2:
        return shapely.MultiPolygon(pieces)
    return shapely.MultiLineString(pieces) if dimensions == 1 else shapely.MultiPoint(pieces)


def _cut_line_or_point(part: Any, unwrap: bool) -> list[Any]:
    corners = _corners(part, unwrap)
    if part.geom_type == "Point":
        corners[:, 0] -= 360 * np.round(corners[:, 0] / 360)
        return [shapely.Point(corners[0])]
    return _pieces(shapely.LineString(corners))


def _cut_polygon(polygon: Any, unwrap: bool) -> list[Any]:
    outer, *holes = (
        shapely.union_all(_pieces(_filled(_corners(ring, unwrap))))
        for ring in shapely.get_rings(polygon)
    )
    return list(shapely.get_parts(shapely.difference(outer, shapely.union_all(holes))))


def _corners(part: Any, unwrap: bool) -> Array:
    corners: Array = shapely.get_coordinates(part, include_z=part.has_z)
    if unwrap:
        corners[:, 0] = np.unwrap(corners[:, 0], period=360)
    return corners


def _filled(ring: Array) -> Any:
    """The area inside a ring. A ring that ends a full turn from its start has a pole inside."""
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        at_pole = ring[[-1, 0]]
        at_pole[:, 1] = np.copysign(90, ring[:, 1].mean())
        ring = np.vstack([ring, at_pole])
    else:
        ring[-1] = ring[0]
    return shapely.make_valid(shapely.Polygon(ring), method="structure")


def _pieces(shape: Any) -> list[Any]:
    """Cut a line or an area at each antimeridian, and move the pieces to between -180 and 180."""
    west, _, east, _ = shape.bounds
    pieces = []
    for turn in range(round(west / 360), round(east / 360) + 1):
        moved = translate(shape, -360 * turn)
        if shapely.covers(_GLOBE, moved):  # Clipping would also split a line where it meets itself.
            return list(shapely.get_parts(moved))
        pieces += list(shapely.get_parts(shapely.intersection(moved, _GLOBE)))
    dimensions = shapely.get_dimensions(shape)
    return [p for p in pieces if shapely.get_dimensions(p) == dimensions and not p.is_empty]
