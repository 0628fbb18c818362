"""What the map writers share: an export's attributes, and its geometry in several forms."""

from dataclasses import replace

import numpy as np
import polars as pl

from densiscope.api import (
    SHAPE_TEXT,
    Array,
    Column,
    Export,
    InputError,
    Position,
    Table,
    crosses_antimeridian,
    parse_shapes,
)
from densiscope_plugins.readers.shared.crs_names import crs_in_table
from densiscope_plugins.writers.shared.column_conversion import typed

_TYPES = (
    *("Unknown", "Point", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)
_MEASURES = r'(\[|"coordinates":)\s*\[([-+\d.eE ]+,){3}'
"""A pattern for GeoJSON whose positions have a fourth number."""
_NEAR_OR_PAST_180 = r"(?:[\[(]|^[^{].*,)\s*-?(1[5-9]|[23]\d)\d\b|^\s*01"
"""A pattern for WKT or GeoJSON with a longitude of 150 or more, and for any WKB."""


def crs_of(export: Export) -> str | None:
    return crs_in_table(export.position.crs if export.position else export.crs)


def known_crs(export: Export) -> str | None:
    """The coordinate system, unless it is a text that pyproj does not know."""
    crs = crs_of(export)
    return crs if Position("", "", crs=crs).unit else None


def attribute_titles(export: Export, *, keep_axes: bool = False) -> dict[str, str]:
    """Map each attribute column to its name in the output: the source file's name, if free."""
    position, names = export.position, export.frame.columns
    if not (position and position.is_geometry):
        return {name: name for name in names}
    columns = export.source.columns if export.source else {}
    own = {name: columns.get(name, Column()).name_in_file for name in names}
    axes = () if keep_axes else (position.x, position.y, position.z)
    apart = {position.shape, *(axis for axis in axes if axis and own.get(axis) != axis)}
    own = {name: title for name, title in own.items() if name not in apart}
    return {name: title if title and title not in own else name for name, title in own.items()}


def attributes_of(export: Export, *, keep_axes: bool = False) -> pl.DataFrame:
    frame, titles = typed(export), attribute_titles(export, keep_axes=keep_axes)
    names = Table.unique_names(titles.values())
    return pl.DataFrame(dict(zip(names, (frame[name] for name in titles), strict=True)))


def coordinates_of(export: Export) -> pl.DataFrame | None:
    """Columns x, y and perhaps z, all null in a row that has no position."""
    if not export.position or export.coordinates is None:
        return None
    axes = export.coordinates.cast(pl.Float64)
    axes.columns = list("xyz")[: axes.width]
    x = pl.col("x")
    if export.position.is_geographic and not export.position.is_geometry:
        axes = axes.with_columns(pl.when(x > 180).then((x - 360).round(10)).otherwise(x))
    is_placed = x.is_finite() & pl.col("y").is_finite()
    return axes.select(pl.when(is_placed & pl.all().is_finite()).then(pl.all()))


def point_texts(coordinates: pl.DataFrame, before: str, after: str) -> pl.Series:
    """Each row's coordinates with commas, between two texts. It is null with no position."""
    point = before + pl.concat_str(pl.all(), separator=",", ignore_nulls=True) + after
    return coordinates.select(pl.when(pl.col("x").is_not_null()).then(point)).to_series()


def shape_texts(export: Export) -> pl.Series | None:
    """Return each row's shape as text, or null for a plain point. None if there are no shapes.

    A map's shapes are GeoJSON. Those of a table are the cells that its position was taken from.
    """
    position, source = export.position, export.source
    if position and position.shape:
        return export.frame[position.shape]
    name = position and source and source.columns.get(position.x, Column()).made_from
    if not name or name not in export.frame or export.coordinates is None:
        return None
    if export.frame[name].dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    texts = export.frame[name].cast(pl.String)
    is_point = texts.str.contains(r"(?i)^\s*(SRID=\d+;\s*)?POINT")
    is_shape = texts.str.contains(SHAPE_TEXT) & ~is_point & export.coordinates[:, 0].is_not_null()
    return texts.scatter((~is_shape).arg_true(), None) if is_shape.any() else None


def shapes_of(export: Export) -> Array | None:
    """Each row's shape as a shapely geometry, or None if the export has only plain points."""
    if export.shapes is not None:
        return anticlockwise(np.asarray(export.shapes, object))
    if (texts := shape_texts(export)) is None:
        return None
    import shapely

    shapes = parsed_without_measures(export, texts)
    if len(broken := np.flatnonzero(shapely.is_missing(shapes) & texts.is_not_null().to_numpy())):
        raise InputError(
            f"The geometry of row {broken[0] + 1:,} is not valid. Only GeoJSON can keep it."
        )
    return shapes


def parsed_without_measures(export: Export, texts: pl.Series) -> Array:
    """Parse shapes to x, y and z. The export gets a note if that leaves numbers out."""
    import shapely

    shapes, note = parse_shapes(texts), "The shapes' measures (M) were left out."
    is_measured = shapely.has_m(shapes)
    shapes[is_measured] = shapely.transform(shapes[is_measured], np.asarray, include_z=None)
    if (is_measured.any() or texts.str.contains(_MEASURES).any()) and note not in export.notes:
        export.notes.append(note)
    return shapes


def anticlockwise(shapes: Array) -> Array:
    """The shapes with outer rings anticlockwise and holes clockwise, as GeoJSON and KML ask."""
    import shapely

    oriented: Array = shapely.orient_polygons(shapes)
    return oriented


def geometries_of(export: Export) -> tuple[pl.Series, pl.Series]:
    """Each row's WKB or null, and the code of its type."""
    from densiscope_plugins.readers.maps.geometry_table import point_wkb

    coordinates, shapes = coordinates_of(export), shapes_of(export)
    if coordinates is None:
        coordinates = pl.DataFrame(schema=dict.fromkeys("xy", float)).clear(export.frame.height)
    geometries = point_wkb(coordinates)
    if shapes is not None:
        import shapely

        wkb = shapely.to_wkb(shapes, flavor="iso", byte_order=1)
        geometries = pl.Series("geometry", wkb.tolist(), pl.Binary).fill_null(geometries)
    return geometries, geometries.bin.slice(1, 4).bin.reinterpret(dtype=pl.UInt32)


def type_names(codes: pl.Series) -> list[str]:
    """The names of the WKB types among these, such as "Point Z"."""
    found = codes.drop_nulls().unique().sort()
    return [_TYPES[code % 1000] + (" Z" if code // 1000 % 2 else "") for code in found]


def in_degrees(export: Export, label: str) -> Export:
    """The export in WGS 84, with longitudes from -180 to 180 and heights in metres.

    Shapes are cut at 180 degrees. Converted coordinates stay as columns too. `label` names the
    format in messages. An export that needs no change is returned as it is.
    """
    crs = known_crs(export)
    if not crs:
        raise InputError(
            f"{label} needs longitude and latitude, and the rows' coordinate system is not known. "
            "Set `crs` when you open the file, or export to GeoPackage."
        )
    coordinates, off_globe = coordinates_of(export), 0
    if Position("", "", crs=crs).is_geographic:
        export = _cut_at_180(export)
        if coordinates is not None and (off_globe := int((coordinates["y"].abs() > 90).sum())):
            coordinates = coordinates.select(pl.when(pl.col("y").abs() <= 90).then(pl.all()))
            export.notes.append(
                "Rows exported without a position, as their latitude is beyond the poles: "
                f"{off_globe:,}."
            )
    if crs == Position.WGS84 and export.metres_per_z == 1 and not off_globe:
        if coordinates is None or not (coordinates["x"].abs() > 180).any():
            return export
        return replace(export, coordinates=_within_180(coordinates))
    from pyproj.exceptions import ProjError

    from densiscope_plugins.writers.maps.wgs84 import Converter

    shapes = shapes_of(export)
    try:
        converter = Converter(crs, export.metres_per_z)
        if coordinates is not None:
            converted = converter.points(coordinates.to_numpy())
            coordinates = _within_180(pl.DataFrame(converted, coordinates.columns, orient="row"))
        if shapes is not None:
            shapes = converter.shapes(shapes)
    except ProjError as error:
        raise InputError(
            f"{label} needs longitude and latitude, and the rows' coordinate system gives none: "
            f"{error}."
        ) from None
    if converter.is_geocentric:
        export.notes.append("Heights are above the WGS 84 ellipsoid, and not above the sea.")
    return replace(
        export,
        frame=attributes_of(export, keep_axes=True),
        source=export.source and replace(export.source, is_typed=True),
        position=export.position and Position("", "", crs=Position.WGS84),
        coordinates=coordinates,
        metres_per_z=1.0,
        shapes=shapes,
        crs=Position.WGS84,
    )


def _within_180(coordinates: pl.DataFrame) -> pl.DataFrame:
    x = pl.col("x")
    turned = (x - 360 * (x / 360).round()).round(10)
    return coordinates.with_columns(pl.when(x.abs() > 180).then(turned).otherwise(x))


def _cut_at_180(export: Export) -> Export:
    """An export in degrees, with its shapes moved to within 180, and cut where they cross that."""
    if export.shapes is None:
        # Parsing every shape is slow, so their text is first searched for a large longitude.
        texts = shape_texts(export)
        if texts is None or not texts.str.contains(_NEAR_OR_PAST_180).any():
            return export
    import shapely

    from densiscope_plugins.writers.maps.antimeridian import cut_at_antimeridian

    shapes = shapes_of(export)
    assert shapes is not None
    crosses = crosses_antimeridian(shapes)
    reach = np.abs(shapely.bounds(shapes).reshape(-1, 4)[:, ::2]).max(axis=1)
    for row in np.flatnonzero(crosses | (reach > 180)):
        if crosses[row] or reach[row] > 180 + 1e-9:
            shapes[row] = cut_at_antimeridian(shapes[row], unwrap=crosses[row])
        else:  # Only rounding took it past the line, and a cut would leave a sliver.
            shapes[row] = shapely.transform(shapes[row], _clipped_to_180, include_z=None)
    return replace(export, shapes=shapes)


def _clipped_to_180(corners: Array) -> Array:
    return np.column_stack([corners[:, 0].clip(-180, 180), corners[:, 1:]])
