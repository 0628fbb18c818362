"""A table from a map's attributes and the WKB of its geometries."""

import struct
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from densiscope.api import Column, Kind, Position, Role, Table, checkpoint
from densiscope_plugins.readers._crs import crs_in_table
from densiscope_plugins.readers._typed import typed_table

_POINT_AXES = {1: "xy", 1001: "xyz", 0x80000001: "xyz", 2001: "xym", 3001: "xyzm"}
"""The numbers in a point, by its WKB type."""
_ZONE = r"(Z|[-+]\d\d:?\d\d)$"
_SHAPES_AT_A_TIME = 20_000


def map_table(
    attributes: list[pl.Series],
    geometries: pl.Series,
    crs: str | None,
    *,
    id_name: str | None = None,
    json_names: Collection[str] = (),
) -> Table:
    """The coordinates, then the attributes, then any shapes, as for GeoJSON."""
    points, shapes, notes = _taken_apart(geometries)
    position = Position("x", "y", crs=crs_in_table(crs))
    usual = ("longitude", "latitude", "altitude") if position.is_geographic else "xyz"
    titles = dict(zip("xyzm", (*usual, "measure"), strict=True))
    axes = {axis.name: axis.alias(titles[axis.name]) for axis in points}
    # A file often has its coordinates as attributes too, and they are not shown twice.
    by_name = {column.name: column for column in attributes}
    repeated = {name for axis in axes.values() if _same(axis, by_name.get(name := axis.name))}
    others = [column for column in attributes if column.name not in repeated]
    columns = [*axes.values(), *others, *([] if shapes is None else [shapes])]
    table = typed_table(columns)
    names = table.cells.columns
    described = {
        name: Column(
            role=Role.ID if column.name == id_name else None,
            name_in_file=column.name if name != column.name or name in repeated else None,
            is_json=column.name in json_names,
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
    if lacking := points["x"].null_count():
        notes.append(f"Features that are not points, and so have no coordinates: {lacking:,}.")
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
    """ISO 8601 as times, in UTC if they have zones. It stays text if any would be lost."""
    zone = "%#z" if texts.str.contains(_ZONE).any() else ""
    times = texts.str.to_datetime(f"%FT%T%.f{zone}", time_unit="us", strict=False)
    return times if times.count() == texts.count() else texts


def _same(axis: pl.Series, attribute: pl.Series | None) -> bool:
    return attribute is not None and attribute.dtype.is_numeric() and axis.equals(attribute)


def _taken_apart(geometries: pl.Series) -> tuple[pl.DataFrame, pl.Series | None, list[str]]:
    """The points' coordinates, the GeoJSON of any other geometries, and notes."""
    points, is_plain = _plain_points(geometries)
    rows = (geometries.is_not_null() & ~is_plain).arg_true().to_numpy()
    shapes, notes = None, list[str]()
    if len(rows):
        points, shapes, notes = _with_shapes(points, geometries, rows)
    points = points.fill_nan(None)  # An empty point is stored as NaN.
    return points.select("x", "y", *(n for n in "zm" if points[n].count())), shapes, notes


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


def _with_shapes(
    points: pl.DataFrame, geometries: pl.Series, rows: np.ndarray
) -> tuple[pl.DataFrame, pl.Series | None, list[str]]:
    """Parse these rows. A set of one point gives its coordinates too."""
    import shapely

    texts, places, measured, damaged = [], np.full((len(rows), 3), np.nan), 0, 0
    for start in range(0, len(rows), _SHAPES_AT_A_TIME):
        checkpoint(start / len(rows))
        some = geometries[rows[start : start + _SHAPES_AT_A_TIME]].to_numpy()
        shapes = shapely.from_wkb(some, on_invalid="fix")
        is_one = shapely.get_num_coordinates(shapes) == 1
        found = shapely.get_coordinates(shapes[is_one], include_z=True)
        places[start + np.flatnonzero(is_one)] = found
        measured += shapely.has_m(shapes).sum()
        damaged += shapely.is_missing(shapes).sum()
        shapes[shapely.get_type_id(shapes) == shapely.GeometryType.POINT] = None
        texts += shapely.to_geojson(shapes).tolist()
    points = points.with_columns(
        points[axis].scatter(rows, values) for axis, values in zip("xyz", places.T, strict=True)
    )
    column = pl.repeat(None, len(points), dtype=pl.String, eager=True).alias("geometry")
    losses = {
        "Features whose geometry is damaged, and was left out": damaged,
        "Shapes whose measures (M) were left out": measured,
    }
    notes = [f"{what}: {count:,}." for what, count in losses.items() if count]
    column = column.scatter(rows, pl.Series(texts, dtype=pl.String))
    return points, column if column.count() else None, notes
