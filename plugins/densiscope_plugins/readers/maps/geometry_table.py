"""Building a table from a map's attributes and geometries, for every map format."""

import re
import struct
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from densiscope.api import (
    Column,
    Floats,
    Kind,
    Position,
    Role,
    Table,
    checkpoint,
    parse_shapes,
    points_on_shapes,
)
from densiscope_plugins.readers.shared.crs_names import crs_in_table
from densiscope_plugins.readers.shared.typed_table import typed_table

_POINT_AXES = {1: "xy", 1001: "xyz", 0x80000001: "xyz", 2001: "xym", 3001: "xyzm"}
"""The numbers in a point, by its WKB type."""
_ZONE = r"(Z|[-+]\d\d:?\d\d)$"
_SHAPES_AT_A_TIME = 5000


@dataclass(frozen=True)
class Geometries:
    """The geometries of a map's rows.

    `points` has each row's position: x, y, and perhaps z and m. `shapes` has the GeoJSON of the
    rows that are more than a plain point, or is None if there are none.
    """

    points: pl.DataFrame
    shapes: pl.Series | None = None
    notes: tuple[str, ...] = ()


class GeoJsonGeometries:
    """Collects geometries that are given as GeoJSON objects, one for each row."""

    def __init__(self) -> None:
        self._x: list[float | None] = []
        self._y: list[float | None] = []
        self._z: list[float | None] = []
        self._shapes: list[str | None] = []

    def add(self, geometry: Any) -> None:
        x, y, z = _point_of(geometry)
        self._x.append(x)
        self._y.append(y)
        self._z.append(z)
        is_plain = x is not None and len(geometry["coordinates"]) < 4
        is_shape = isinstance(geometry, dict) and not is_plain
        self._shapes.append(msgspec.json.encode(geometry).decode() if is_shape else None)

    def finished(self, *, may_be_degrees: bool) -> Geometries:
        axes = {"x": self._x, "y": self._y, "z": self._z}
        points = pl.DataFrame(axes, dict.fromkeys(axes, pl.Float64))
        shapes = pl.Series("geometry", self._shapes, pl.String)
        rows = (shapes.is_not_null() & points["x"].is_null()).arg_true().to_numpy()
        places = np.empty((len(rows), 3))
        for start in range(0, len(rows), _SHAPES_AT_A_TIME):
            batch = slice(start, start + _SHAPES_AT_A_TIME)
            parsed = parse_shapes(shapes[rows[batch]])
            places[batch] = points_on_shapes(parsed, may_be_degrees=may_be_degrees)
        return Geometries(_with_places(points, rows, places), shapes if shapes.count() else None)


def wkb_geometries(wkb: pl.Series, crs: str | None) -> Geometries:
    """Read a column of WKB. Raises `NotImplementedError` for curves, which shapely lacks."""
    points, is_plain = _plain_points(wkb)
    rows = (wkb.is_not_null() & ~is_plain).arg_true().to_numpy()
    if not len(rows):
        return Geometries(points)
    import shapely

    may_be_degrees = Position("", "", crs=crs_in_table(crs)).is_geographic
    texts, places, measured, damaged = [], np.empty((len(rows), 3)), 0, 0
    for start in range(0, len(rows), _SHAPES_AT_A_TIME):
        checkpoint(start / len(rows))
        batch = slice(start, start + _SHAPES_AT_A_TIME)
        shapes = shapely.from_wkb(wkb[rows[batch]].to_numpy(), on_invalid="fix")
        # A curve inside a collection is parsed, but nothing can be done with it.
        is_collection = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        for row in np.flatnonzero(is_collection):
            if re.search("CURVE|CIRCULAR|SURFACE", shapes[row].wkt):
                shapes[row] = None
        places[batch] = points_on_shapes(shapes, may_be_degrees=may_be_degrees)
        measured += shapely.has_m(shapes).sum()
        damaged += shapely.is_missing(shapes).sum()
        shapes[shapely.get_type_id(shapes) == shapely.GeometryType.POINT] = None
        texts += shapely.to_geojson(shapes).tolist()
    losses = {
        "Features whose geometry is damaged, and was left out": damaged,
        "Shapes whose measures (M) were left out": measured,
    }
    notes = tuple(f"{what}: {count:,}." for what, count in losses.items() if count)
    column = pl.repeat(None, len(wkb), dtype=pl.String, eager=True).alias("geometry")
    column = column.scatter(rows, pl.Series(texts, dtype=pl.String))
    return Geometries(_with_places(points, rows, places), column if column.count() else None, notes)


def map_table(
    attributes: list[pl.Series],
    geometries: Geometries,
    crs: str | None,
    *,
    id_name: str | None = None,
    json_attributes: Collection[int] = (),
    keep_repeats: bool = False,
) -> Table:
    """A table of the coordinates, then the attributes, then any shapes.

    `json_attributes` are the places in `attributes` of the columns that hold JSON text.
    An attribute that only repeats the coordinate of its name is left out, unless `keep_repeats`.
    """
    points, shapes = geometries.points.fill_nan(None), geometries.shapes  # NaN is an empty point.
    position = Position("x", "y", crs=crs_in_table(crs))
    usual = ("longitude", "latitude", "altitude") if position.is_geographic else "xyz"
    titles = dict(zip("xyzm", (*usual, "measure"), strict=True))
    axes = {
        axis.name: axis.alias(titles[axis.name])
        for axis in points
        if axis.name in "xy" or axis.count()
    }
    by_name = {} if keep_repeats else {column.name: column for column in attributes}
    repeated = {name for axis in axes.values() if _same(axis, by_name.get(name := axis.name))}
    kept = [at for at, column in enumerate(attributes) if column.name not in repeated]
    others = [attributes[at] for at in kept]
    columns = [*axes.values(), *others, *([] if shapes is None else [shapes])]
    table = typed_table(columns)
    names = table.cells.columns
    json_names = {
        name for name, at in zip(names[len(axes) :], kept, strict=False) if at in json_attributes
    }
    described = {
        name: Column(
            role=Role.ID if name == id_name else None,
            name_in_file=column.name if name != column.name or name in repeated else None,
            is_json=name in json_names,
        )
        for name, column in zip(names, columns, strict=True)
    }
    if "m" in axes:
        described["measure"] = Column(role=Role.UNUSED)
    if shapes is not None:
        described[names[-1]] = Column(Kind.POSITION, is_json=True)
    position = Position(
        *(titles[axis] for axis in "xyz" if axis in axes),
        crs=position.crs,
        is_geometry=True,
        shape=None if shapes is None else names[-1],
        id=id_name if id_name in names[len(axes) :] else None,
    )
    notes, lacking = list(geometries.notes), points["x"].null_count()
    if lacking:
        notes.append(f"Features with no usable geometry, and so no coordinates: {lacking:,}.")
    if shapes is not None:
        is_extended = shapes.str.contains("LineString|Polygon|MultiPoint")
        if placed := (is_extended & points["x"].is_not_null()).sum():
            notes.append(f"Lines and areas that are each represented by one point: {placed:,}.")
    if not position.unit:
        notes.append(Table.NO_CRS)
    return replace(
        table,
        columns=described,
        position=position,
        features=(position.x, position.y) if lacking < len(points) else (),
        notes=tuple(notes),
    )


def point_wkb(axes: pl.DataFrame) -> pl.Series:
    """WKB for each row of x, y and perhaps z. It is null without an x, and flat without a z."""
    import pyarrow as pa

    kind = np.dtype([("order", "u1"), ("type", "<u4"), *((name, "<f8") for name in axes.columns)])
    records = np.empty(axes.height, kind)
    records["order"], records["type"] = 1, 1 if axes.width == 2 else 1001
    for axis in axes:
        records[axis.name] = axis.to_numpy()
    ends = np.arange(0, records.nbytes + 1, kind.itemsize, dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(records.view(np.uint8))]
    points = pl.Series("geometry", pa.Array.from_buffers(pa.large_binary(), len(records), buffers))
    if axes.width == 3 and axes[:, 2].null_count():
        return points.zip_with(
            axes[:, 2].is_not_null() & axes[:, 0].is_not_null(), point_wkb(axes[:, :2])
        )
    return pl.select(pl.when(axes[:, 0].is_not_null()).then(points)).to_series()


def as_times(texts: pl.Series) -> pl.Series:
    """Parse ISO 8601 texts as times, in UTC if they have zones. If any fails, return the texts."""
    zone = "%#z" if texts.str.contains(_ZONE).any() else ""
    times = texts.str.to_datetime(f"%FT%T%.f{zone}", time_unit="us", strict=False)
    return times if times.count() == texts.count() else texts


def _same(axis: pl.Series, attribute: pl.Series | None) -> bool:
    return attribute is not None and attribute.dtype.is_numeric() and axis.equals(attribute)


def _plain_points(geometries: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """The x, y, z and m of the rows that are little-endian points, and which rows those are."""
    axes = dict.fromkeys("xyzm", pl.repeat(None, len(geometries), dtype=pl.Float64, eager=True))
    is_plain = pl.repeat(False, len(geometries), eager=True)
    sizes = geometries.bin.size()
    for code, letters in _POINT_AXES.items():
        fits = (sizes == 5 + 8 * len(letters)).fill_null(False)
        if not fits.any():
            continue
        fits &= geometries.bin.starts_with(struct.pack("<BI", 1, code))
        numbers = geometries.to_frame().select(
            pl.first().bin.slice(5 + 8 * at, 8).bin.reinterpret(dtype=pl.Float64).alias(letter)
            for at, letter in enumerate(letters)
        )
        axes |= {axis.name: axis.zip_with(fits, axes[axis.name]) for axis in numbers}
        is_plain |= fits
    return pl.DataFrame(axes), is_plain


def _with_places(points: pl.DataFrame, rows: np.ndarray, places: Floats) -> pl.DataFrame:
    """The points, with the x, y and z of these rows taken from `places`."""
    return points.with_columns(
        points[axis].scatter(rows, values) for axis, values in zip("xyz", places.T, strict=True)
    )


def _point_of(geometry: Any) -> tuple[float | None, float | None, float | None]:
    """The x, y and z of a GeoJSON point, with None for what it lacks and for any other value."""
    try:
        if geometry["type"] == "Point":
            at = geometry["coordinates"]
            return float(at[0]), float(at[1]), None if at[2:3] in ([], [None]) else float(at[2])
    except (TypeError, ValueError, LookupError, OverflowError):
        pass
    return None, None, None
