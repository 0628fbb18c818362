"""Writing one layer with GDAL."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyogrio

from densiscope.api import Cancelled, InputError, Table
from densiscope_plugins.readers.shared.crs_names import crs_in_file
from densiscope_plugins.writers.shared.column_conversion import CELLS_AT_A_TIME, slices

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

    interruptions: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            yield None
            for some in slices(rows, min(CELLS_AT_A_TIME, _ROWS_AT_A_TIME * rows.width)):
                yield from as_arrow(some).to_batches()
        except (Exception, Cancelled, KeyboardInterrupt) as error:
            interruptions.append(error)  # GDAL reports Cancel or Ctrl+C as an error of its own.
            raise

    # Ctrl+C is raised where Python next runs, so the generator must already be inside its `try`.
    next(started := batches())
    stream = pa.RecordBatchReader.from_batches(as_arrow(rows.clear()).schema, started)
    crs = crs_in_file(crs)
    try:
        with warnings.catch_warnings(action="ignore"):
            pyogrio.write_arrow(stream, str(path), geometry_name=name, crs=crs, **options)
    except RuntimeError as error:
        if interruptions:
            raise interruptions[0] from None
        raise InputError(f"The rows cannot be written as {options['driver']}: {error}") from None
