"""The geometry column and the metadata that make a Parquet file GeoParquet 1.1."""

import json

import polars as pl

from densiscope.api import Export, Position, Table
from densiscope_plugins.writers._geometry import attributes_of, geometries_of, known_crs, type_names


def with_geometry(export: Export, *, keep_axes: bool) -> tuple[pl.DataFrame, dict[str, str]]:
    frame, (geometries, types) = attributes_of(export, keep_axes=keep_axes), geometries_of(export)
    name = Table.unique_names([*frame.columns, "geometry"])[-1]
    about: dict[str, object] = {"encoding": "WKB", "geometry_types": type_names(types)}
    # With no entry it is WGS 84, and with null it is not known.
    if (crs := known_crs(export)) != Position.WGS84:
        from pyproj import CRS

        about["crs"] = CRS(crs).to_json_dict() if crs else None
    geo = {"version": "1.1.0", "primary_column": name, "columns": {name: about}}
    return pl.DataFrame([*frame, geometries.alias(name)]), {"geo": json.dumps(geo)}
