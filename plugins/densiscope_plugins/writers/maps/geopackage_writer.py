"""Writing a GeoPackage of one layer."""

import re
import shutil
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from densiscope.api import Export, InputError, temporary_folder
from densiscope_plugins.writers.maps.export_geometry import (
    attributes_of,
    geometries_of,
    known_crs,
    type_names,
)
from densiscope_plugins.writers.maps.gdal_writing import free_name, write_layer
from densiscope_plugins.writers.shared.column_conversion import (
    distinct_in_any_case,
    flat,
    in_plain_numbers,
    refuse_characters,
    with_dates,
)

_MOST_COLUMNS = 1998  # SQLite's limit, less the key and the geometry.
_RESERVED_START = re.compile(r"(?i)gpkg|sqlite_|rtree_|\W")


def write(export: Export, file: BinaryIO) -> None:
    frame = _fields(with_dates(attributes_of(export), export))
    if frame.width > _MOST_COLUMNS:
        raise InputError(f"GeoPackage holds {_MOST_COLUMNS:,} columns, not {frame.width:,}.")
    refuse_characters(frame, r"\x00", "GeoPackage")
    geometries, types = geometries_of(export)
    kinds = type_names(types)
    own_id = export.position and export.position.id
    key = own_id if own_id and _is_key(frame.get_column(own_id, default=None)) else None
    with temporary_folder() as folder:  # GDAL cannot write to an open file.
        write_layer(
            path := Path(folder, "layer.gpkg"),
            frame,
            geometries,
            known_crs(export),
            driver="GPKG",
            layer=f"layer {export.stem}" if _RESERVED_START.match(export.stem) else export.stem,
            geometry_type=kinds[0] if len(kinds) == 1 else "Unknown",
            layer_options={
                "FID": key or free_name("fid", frame),
                "GEOMETRY_NAME": free_name("geom", frame),
            },
        )
        with path.open("rb") as draft:
            shutil.copyfileobj(draft, file, 1 << 20)


def _is_key(ids: pl.Series | None) -> bool:
    """Whether the features' own ids can be the key, by which the rows are ordered."""
    if ids is None or ids.dtype != pl.Int64 or ids.null_count():
        return False
    return bool((ids >= 0).all() and (ids.diff() > 0).all())


def _fields(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame in GeoPackage's types, with text for any other, and names that SQL tells apart."""
    frame = in_plain_numbers(frame)
    times = [
        each for each in frame.select(cs.datetime()) if (each.dt.nanosecond() % 10**6 == 0).all()
    ]
    kept = [*frame.select(cs.date() | cs.binary()), *map(_in_milliseconds, times)]
    frame = frame.with_columns(flat(frame.drop(column.name for column in kept))).with_columns(kept)
    return distinct_in_any_case(frame)


def _in_milliseconds(times: pl.Series) -> pl.Series:
    has_zone = getattr(times.dtype, "time_zone", None)
    return (times.dt.convert_time_zone("UTC") if has_zone else times).dt.cast_time_unit("ms")
