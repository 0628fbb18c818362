"""Parquet with a geometry: GeoParquet, and Parquet's own geometry and geography types."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from densiscope.api import Position, Table, checkpoint, require_memory
from densiscope_plugins.readers.maps.geometry_table import map_table, point_wkb, wkb_geometries
from densiscope_plugins.readers.shared.read_faults import unreadable_on
from densiscope_plugins.readers.shared.typed_table import typed_table

GEOMETRY_COLUMNS = "geoparquet columns"
"""In a table's metadata: GeoParquet's `geo` document for the source's geometry columns."""

_NESTING = {"linestring": 1, "polygon": 2, "multipoint": 1, "multilinestring": 2, "multipolygon": 3}
"""How many lists lie round a point, in each of GeoArrow's encodings."""


def read_geoparquet(path: Path, in_a_plain_type: Callable[[pl.Series], pl.Series]) -> Table:
    faults = pa.ArrowException, OSError, ValueError, LookupError, TypeError
    with unreadable_on(path, "Parquet file", *faults):
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            size = 24 * file.metadata.num_rows * file.metadata.num_columns
            require_memory(size, f"Reading {path.name}")
            geo = _geometry_columns(file)
            about = geo["columns"][name := geo["primary_column"]]
            groups = [file.schema_arrow.empty_table()]
            for group in range(file.num_row_groups):
                checkpoint(group / file.num_row_groups)
                groups.append(file.read_row_group(group))
        rows = pa.concat_tables(groups)
        columns = [
            in_a_plain_type(pl.Series(n, rows[at])) for at, n in enumerate(rows.column_names)
        ]
        geometries = _as_wkb(columns[rows.column_names.index(name)], about)
        # A covering only repeats each geometry's bounds, for searching.
        covering = about.get("covering", {}).get("bbox", {}).get("xmin", [None])[0]
        attributes = [column for column in columns if column.name not in (name, covering)]
        crs = crs_text(about.get("crs", Position.WGS84))
    if geometries is not None:
        try:
            table = map_table(attributes, wkb_geometries(geometries, crs), crs)
            return replace(table, metadata={GEOMETRY_COLUMNS: json.dumps(geo).encode()})
        except NotImplementedError:  # shapely has no curves.
            pass
    table = typed_table(columns)
    return replace(
        table, notes=(f"The shapes in {name} are in a format that Densiscope cannot read.",)
    )


def _geometry_columns(file: Any) -> dict[str, Any]:
    """GeoParquet's `geo` document, or one made from Parquet's own geometry types."""
    metadata = file.metadata.metadata or {}
    if b"geo" in metadata:
        return dict(json.loads(metadata[b"geo"]))
    columns = {}
    for column in map(file.schema.column, range(len(file.schema))):
        logical = json.loads(column.logical_type.to_json())
        if logical["Type"] in ("Geometry", "Geography") and column.path == column.name:
            about = {"encoding": "WKB", "crs": _native_crs(logical.get("crs"), metadata)}
            if logical["Type"] == "Geography":
                about["edges"] = "spherical"
            columns[column.name] = about
    if not columns:
        raise ValueError("it has a column of an unknown type")
    return {"primary_column": next(iter(columns)), "columns": columns}


def _native_crs(crs: str | None, metadata: Mapping[bytes, bytes]) -> str | None:
    scheme, _, key = (crs or Position.WGS84).partition(":")
    if scheme == "projjson":
        return metadata[key.encode()].decode()
    if scheme == "srid":
        return None if key == "0" else f"EPSG:{key}"
    return crs or Position.WGS84


def crs_text(crs: Any) -> str | None:
    """A system's code if it has one, and else its definition."""
    if isinstance(crs, str) and crs.startswith("{"):
        crs = json.loads(crs)
    if not isinstance(crs, dict):
        return None if crs is None else str(crs)
    if code := crs.get("id"):
        return f"{code['authority']}:{code['code']}"
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS.from_json_dict(crs).to_wkt()
    except CRSError:
        return None


def _as_wkb(column: pl.Series, about: Mapping[str, Any]) -> pl.Series | None:
    """The geometries as WKB, or None if their encoding is not known."""
    encoding = about.get("encoding")
    if column.dtype == pl.Binary:
        return column
    if encoding == "point":
        return point_wkb(_axes(column))
    if encoding not in _NESTING:
        return None
    import shapely

    level, offsets = column.to_arrow(), list[Any]()
    for _ in range(_NESTING[encoding]):
        offsets.insert(0, np.r_[0, np.cumsum(level.value_lengths().fill_null(0).to_numpy())])
        level = level.flatten()
    corners = _axes(pl.Series(level)).to_numpy(order="c", writable=True)
    shapes = shapely.from_ragged_array(shapely.GeometryType[encoding.upper()], corners, offsets)
    shapes[column.is_null().to_numpy()] = None
    return pl.Series(shapely.to_wkb(shapes, flavor="iso").tolist(), dtype=pl.Binary)


def _axes(points: pl.Series) -> pl.DataFrame:
    """The x, y and any z of GeoArrow's points."""
    axes = points.struct.unnest().select(pl.selectors.by_name(*"xyz", require_all=False))
    return axes.cast(pl.Float64)
