"""Parquet with a geometry: GeoParquet, and Parquet's own geometry and geography types."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from densiscope.api import Position, Table, checkpoint, require_memory
from densiscope_plugins.readers._faults import unreadable_on
from densiscope_plugins.readers._geometry import map_table, point_wkb
from densiscope_plugins.readers._typed import typed_table


def read_geoparquet(path: Path, in_a_plain_type: Callable[[pl.Series], pl.Series]) -> Table:
    faults = pa.ArrowException, OSError, ValueError, LookupError, TypeError
    with unreadable_on(path, "Parquet file", *faults):
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            size = 24 * file.metadata.num_rows * file.metadata.num_columns
            require_memory(size, f"Reading {path.name}")
            name, about = _main_geometry(file)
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
        crs = _crs_text(about.get("crs", Position.WGS84))
    if geometries is not None:
        try:
            return map_table(attributes, geometries, crs)
        except NotImplementedError:  # shapely has no curves.
            pass
    table = typed_table(columns)
    return replace(table, notes=(f"The shapes in {name} are in a form that is not read.",))


def _main_geometry(file: Any) -> tuple[str, dict[str, Any]]:
    """The name of the geometry column, and its description in GeoParquet's terms."""
    metadata = file.metadata.metadata or {}
    if b"geo" in metadata:
        geo = json.loads(metadata[b"geo"])
        return geo["primary_column"], geo["columns"][geo["primary_column"]]
    for column in map(file.schema.column, range(len(file.schema))):
        logical = json.loads(column.logical_type.to_json())
        if logical["Type"] in ("Geometry", "Geography") and column.path == column.name:
            return column.name, {"crs": _native_crs(logical.get("crs"), metadata)}
    raise ValueError("it has a column of an unknown type")


def _native_crs(crs: str | None, metadata: Mapping[bytes, bytes]) -> str | None:
    scheme, _, key = (crs or Position.WGS84).partition(":")
    if scheme == "projjson":
        return metadata[key.encode()].decode()
    if scheme == "srid":
        return None if key == "0" else f"EPSG:{key}"
    return crs or Position.WGS84


def _crs_text(crs: Any) -> str | None:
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
    """The geometries as WKB, or None if they are lines or areas in GeoArrow's nested lists."""
    if column.dtype == pl.Binary:
        return column
    if about.get("encoding") != "point":
        return None
    axes = column.struct.unnest().select(pl.selectors.by_name(*"xyz", require_all=False))
    return point_wkb(axes.cast(pl.Float64))
