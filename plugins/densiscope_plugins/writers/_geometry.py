"""What the map writers share: an export's attributes, and its geometry in several forms."""

from dataclasses import replace

import numpy as np
import polars as pl

from densiscope.api import Array, Column, Export, InputError, Position, Table
from densiscope_plugins.readers._crs import crs_in_table
from densiscope_plugins.writers._frames import typed

_TYPES = (
    *("Unknown", "Point", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)


def crs_of(export: Export) -> str | None:
    return crs_in_table(export.position.crs if export.position else export.crs)


def known_crs(export: Export) -> str | None:
    """The coordinate system, unless it is a text that pyproj does not know."""
    crs = crs_of(export)
    return crs if Position("", "", crs=crs).unit else None


def attribute_titles(export: Export, *, keep_axes: bool = False) -> dict[str, str]:
    """The columns beside the geometry. Each has the source file's own name, if that is free."""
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


def shapes_of(export: Export) -> Array | None:
    """A shapely geometry for each row that is more than its coordinates. None if no row can be."""
    if export.shapes is None and not (export.position and export.position.shape):
        return None
    import shapely

    if export.shapes is not None:
        # GeoJSON and KML want outer rings to run anticlockwise.
        oriented: Array = shapely.orient_polygons(np.asarray(export.shapes, object))
        return oriented
    assert export.position and export.position.shape
    texts = export.frame[export.position.shape]
    shapes: Array = shapely.from_geojson(texts.to_numpy(), on_invalid="ignore")
    if len(broken := np.flatnonzero(shapely.is_missing(shapes) & texts.is_not_null().to_numpy())):
        raise InputError(
            f"The geometry of row {broken[0] + 1:,} is not valid. Only GeoJSON can keep it."
        )
    return shapes


def geometries_of(export: Export) -> tuple[pl.Series, pl.Series]:
    """Each row's WKB or null, and the code of its type."""
    from densiscope_plugins.readers._geometry import point_wkb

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
            "Set crs when you open the file, or export to GeoPackage."
        )
    coordinates = coordinates_of(export)
    if crs == Position.WGS84 and export.metres_per_z == 1 and not _has_shapes_past_180(export):
        if coordinates is None or not (coordinates["x"].abs() > 180).any():
            return export
        return replace(export, coordinates=_within_180(coordinates))
    from pyproj.exceptions import ProjError

    from densiscope_plugins.writers._wgs84 import Converter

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


def _has_shapes_past_180(export: Export) -> bool:
    # Parsing every shape is slow, so their text is first searched for such a longitude.
    texts = export.frame[name] if (name := export.position and export.position.shape) else None
    if texts is not None and not texts.str.contains(r"\[\s*-?(1[89]|[23]\d)\d\b").any():
        return False
    if (shapes := shapes_of(export)) is None:
        return False
    import shapely

    return bool((np.abs(shapely.bounds(shapes)[:, ::2]) > 180).any())
