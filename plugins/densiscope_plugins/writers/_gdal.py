"""Writing one layer with GDAL."""

import warnings
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyogrio

from densiscope.api import InputError, Table, checkpoint
from densiscope_plugins.readers._crs import crs_in_file
from densiscope_plugins.writers._frames import CELLS_AT_A_TIME, slices

_ROWS_AT_A_TIME = 10_000  # GDAL takes some microseconds a row, and Cancel waits for a batch.


def free_name(wanted: str, frame: pl.DataFrame) -> str:
    """A name that no column has, in any letter case."""
    return Table.unique_names([*(name.lower() for name in frame.columns), wanted])[-1]


def write_layer(
    path: Path, frame: pl.DataFrame, geometries: pl.Series, crs: str | None, **options: Any
) -> None:
    name = free_name("geom", frame)
    rows = pl.DataFrame([*frame, geometries.alias(name)])

    def as_arrow(some: pl.DataFrame) -> Any:
        return some.to_arrow(compat_level=pl.CompatLevel.oldest())

    parts = slices(rows, min(CELLS_AT_A_TIME, _ROWS_AT_A_TIME * rows.width))
    batches = (batch for some in parts for batch in as_arrow(some).to_batches())
    stream = pa.RecordBatchReader.from_batches(as_arrow(rows.clear()).schema, batches)
    crs = crs_in_file(crs)
    try:
        with warnings.catch_warnings(action="ignore"):
            pyogrio.write_arrow(stream, str(path), geometry_name=name, crs=crs, **options)
    except RuntimeError as error:
        checkpoint()  # GDAL turns a Cancel inside the stream into an error of its own.
        raise InputError(f"The rows cannot be written as {options['driver']}: {error}") from None
