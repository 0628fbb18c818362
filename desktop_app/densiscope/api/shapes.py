"""Reading shapes that are written as text, and choosing the point that stands for each shape."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from densiscope.api.arrays import Array, Flags, Floats
from densiscope.api.progress import checkpoint

if TYPE_CHECKING:
    import polars as pl

_GEOJSON = r'(?s:\{.*"coordinates")'
_WKT = r"(?i:(SRID=\d+;\s*)?((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)[\sZM]*\()"
_WKB = r"(?i:01(0[1-7]0000[02468ACE]0|E[9A-F]030000)[0-9A-F]{32,}$)"
SHAPE_TEXT = rf"^\s*({_GEOJSON}|{_WKT}|{_WKB})"
"""A pattern for the cells that `parse_shapes` tries to read."""

_SHAPES_AT_A_TIME = 2000
_LONGEST_EDGE_DEGREES = 300
"""A longer edge is taken to go the short way round. A shorter one may be the side of a wide box."""


def parse_shapes(texts: pl.Series) -> Array:
    """A shapely geometry for each cell of GeoJSON, WKT or hexadecimal WKB, and None for any other.

    A ring that is left open is closed. A GeoJSON position keeps its first three numbers.
    """
    import shapely

    shapes = np.full(len(texts), None)
    for start in range(0, len(texts), _SHAPES_AT_A_TIME):
        checkpoint(start / len(texts))
        cells = texts.slice(start, _SHAPES_AT_A_TIME).cast(str).fill_null("").str.strip_chars()
        parsed = shapes[start : start + len(cells)]
        is_json = cells.str.starts_with("{")
        for parse, is_chosen in (
            (shapely.from_geojson, is_json),
            (shapely.from_wkt, cells.str.contains(f"^{_WKT}")),
            (shapely.from_wkb, cells.str.contains(f"^{_WKB}")),
        ):
            chosen = cells.filter(is_chosen).str.replace(r"(?i)^SRID=\d+;", "")
            parsed[is_chosen.to_numpy()] = _parse_all(parse, chosen.to_numpy())
        for row in np.flatnonzero(is_json.to_numpy() & shapely.is_missing(parsed)).tolist():
            parsed[row] = _parse_loose_geojson(cells[row])
    return shapes


def points_on_shapes(shapes: Array, *, may_be_degrees: bool) -> Floats:
    """The x, y and z of a point on each shapely geometry, with NaN for what a geometry lacks.

    A line gives its middle. An area gives its centroid, or an inner point if the centroid is
    outside. With `may_be_degrees`, a shape may cross the 180th meridian.
    """
    points = np.empty((len(shapes), 3))
    for start in range(0, len(shapes), _SHAPES_AT_A_TIME):
        checkpoint(start / len(shapes))
        batch = slice(start, start + _SHAPES_AT_A_TIME)
        with np.errstate(invalid="ignore"):
            points[batch] = _middles(shapes[batch])
            if may_be_degrees:
                rows = start + np.flatnonzero(crosses_antimeridian(shapes[batch]))
                points[rows] = _middles_across_antimeridian(shapes[rows])
    return points


def crosses_antimeridian(shapes: Array) -> Flags:
    """Flag the shapes in degrees that have an edge such as one from 179° to -179°.

    With longitudes from 0 to 360, an edge from 359° to 1° counts too. An edge that runs all the
    way round, as along the bottom of Antarctica, does not.
    """
    import shapely

    west, south, east, north = shapely.bounds(shapes).reshape(-1, 4).T
    is_on_globe = (west >= -360) & (east <= 360) & (south >= -90) & (north <= 90)
    flags = np.zeros(len(shapes), bool)
    for row in np.flatnonzero(is_on_globe & (east - west > _LONGEST_EDGE_DEGREES)):
        parts = shapely.get_parts(shapely.get_parts(shapes[row]))
        lines = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1]]
        corners, owners = shapely.get_coordinates(np.array(lines, object), return_index=True)
        is_edge = (np.diff(owners) == 0) & (np.abs(corners[1:, 1]) < 89.9)
        spans = np.abs(np.diff(corners[:, 0]))[is_edge]
        flags[row] = ((spans > _LONGEST_EDGE_DEGREES) & (spans < 360 - 1e-9)).any()
    return flags


def _parse_all(parse: Callable[..., Any], texts: Array) -> Any:
    """Apply one of shapely's parsers. It raises for the whole array if a text holds a curve."""
    import shapely

    try:
        with np.errstate(invalid="ignore"):
            shapes = parse(texts, on_invalid="fix")
        # A curve inside a collection raises only when the collection is taken apart.
        parts = shapes
        while len(
            parts := parts[shapely.get_type_id(parts) == shapely.GeometryType.GEOMETRYCOLLECTION]
        ):
            parts = shapely.get_parts(parts)
        return shapes
    except NotImplementedError:
        if len(texts) == 1:
            return [None]
        return np.concatenate([_parse_all(parse, half) for half in np.array_split(texts, 2)])


def _middles(shapes: Array) -> Floats:
    import shapely

    types = shapely.GeometryType
    kinds, middles = shapely.get_type_id(shapes), np.full(len(shapes), None)
    is_finite = np.isfinite(shapely.length(shapes)) & ~shapely.is_empty(shapes)
    is_line = is_finite & np.isin(kinds, (types.LINESTRING, types.MULTILINESTRING))
    is_line &= shapely.length(shapes) > 0
    middles[is_line] = shapely.line_interpolate_point(shapes[is_line], 0.5, normalized=True)
    is_area = is_finite & np.isin(kinds, (types.POLYGON, types.MULTIPOLYGON))
    centroids = shapely.centroid(shapes[is_area])
    is_inside = shapely.contains_xy(
        shapes[is_area], shapely.get_x(centroids), shapely.get_y(centroids)
    )
    middles[np.flatnonzero(is_area)[is_inside]] = centroids[is_inside]
    is_other = is_finite & shapely.is_missing(middles)
    middles[is_other] = shapely.point_on_surface(shapes[is_other])

    points = np.full((len(shapes), 3), np.nan)
    found, rows = shapely.get_coordinates(middles, include_z=True, return_index=True)
    points[rows] = found
    # Only a point on a line comes with a height. Other shapes give the mean of their corners.
    lacking = np.flatnonzero(shapely.has_z(shapes) & ~is_line)
    corners, owners = shapely.get_coordinates(shapes[lacking], include_z=True, return_index=True)
    has_height = np.isfinite(corners[:, 2])
    heights, owners = corners[has_height, 2], owners[has_height]
    counts = np.bincount(owners, minlength=len(lacking))
    points[lacking, 2] = np.bincount(owners, heights, len(lacking)) / counts
    return points


def _middles_across_antimeridian(shapes: Array) -> Floats:
    """`_middles` for shapes that cross: a line from 179° to -179° has it at 180°, and not at 0°."""
    import shapely

    middles = np.empty((len(shapes), 3))
    for row, shape in enumerate(shapes):
        corners = shapely.get_coordinates(shape, include_z=shape.has_z)
        west = 0 if corners[:, 0].max() > 180 else -180  # Where the file's longitudes begin.
        corners[:, 0] -= 360 * np.round((corners[:, 0] - corners[0, 0]) / 360)
        middles[row] = _middles(shapely.set_coordinates(shapes[[row]], corners))[0]
        middles[row, 0] = (middles[row, 0] - west) % 360 + west
    return middles


def _parse_loose_geojson(text: str) -> Any:
    """Parse a geometry that GEOS refuses for an open ring or a fourth number. None if it fails."""
    import shapely

    def trimmed(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: trimmed(value) for key, value in part.items()}
        if not isinstance(part, list):
            return part
        if part and isinstance(part[0], int | float):
            return [number for number in part[:3] if number is not None]
        return [trimmed(each) for each in part]

    faults = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError
    try:
        return shapely.geometry.shape(trimmed(json.loads(text)))
    except (*faults, shapely.errors.ShapelyError):
        return None
