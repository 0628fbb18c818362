"""The geometry column and the metadata that make a Parquet file GeoParquet 1.1."""

import json
from typing import Any

import polars as pl

from densiscope.api import Export, Position, Table
from densiscope_plugins.readers.maps.geoparquet_reader import GEOMETRY_COLUMNS, crs_text
from densiscope_plugins.readers.shared.crs_names import crs_in_table
from densiscope_plugins.writers.maps.export_geometry import (
    attributes_of,
    geometries_of,
    known_crs,
    type_names,
)


def with_geometry(export: Export, *, keep_axes: bool) -> tuple[pl.DataFrame, dict[str, str]]:
    """The frame to write and the file's metadata, with what a GeoParquet source declared."""
    frame, (geometries, types) = attributes_of(export, keep_axes=keep_axes), geometries_of(export)
    stored = export.source.metadata.get(GEOMETRY_COLUMNS) if export.source else None
    source: Any = json.loads(stored) if stored else {"primary_column": "geometry", "columns": {}}
    declared = source["columns"].pop(source["primary_column"], {})
    name = Table.unique_names([*frame.columns, source["primary_column"]])[-1]
    crs = known_crs(export)
    about = {"encoding": "WKB", "geometry_types": type_names(types), **_crs_entry(crs)}
    # An epoch and edges belong to the source's own system, and outlines have flat edges.
    if crs == crs_in_table(crs_text(declared.get("crs", Position.WGS84))):
        kept = ("epoch",) if export.shapes is not None else ("epoch", "edges")
        about |= {key: declared[key] for key in kept if key in declared}
    is_whole = export.source is not None and len(export.source) == frame.height
    further = {
        other: _further_column(entry, is_whole=is_whole)
        for other, entry in source["columns"].items()
        if other in frame and export.shapes is None
    }
    geo = {"version": "1.1.0", "primary_column": name, "columns": {name: about, **further}}
    return pl.DataFrame([*frame, geometries.alias(name)]), {"geo": json.dumps(geo)}


def _further_column(declared: dict[str, Any], *, is_whole: bool) -> dict[str, Any]:
    """The entry for a geometry column that is written back as it was read."""
    about: dict[str, Any] = {"encoding": "WKB", "geometry_types": [], **declared}
    if not is_whole:  # Some of the rows may lack a type, and have tighter bounds.
        about["geometry_types"] = []
        about.pop("bbox", None)
    if isinstance(about.get("crs"), str):  # Parquet's own types name a system in text.
        crs = crs_in_table(crs_text(about.pop("crs")))
        about |= _crs_entry(crs if Position("", "", crs=crs).unit else None)
    return about


def _crs_entry(crs: str | None) -> dict[str, Any]:
    """Return GeoParquet's `crs` entry: absent for WGS 84, and null for an unknown system."""
    if crs == Position.WGS84:
        return {}
    from pyproj import CRS

    return {"crs": CRS(crs).to_json_dict() if crs else None}
