"""The user's rows with their clusters, as a file. Importing this loads no polars."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from densiscope.api import EXCLUDED, NOISE, InputError, Result, Table, stage
from densiscope.data.atomic import replacing

if TYPE_CHECKING:
    import polars as pl

FORMATS = {
    ".csv": "CSV",
    ".tsv": "Tab-separated text",
    ".xlsx": "Excel workbook",
    ".parquet": "Parquet",
    ".geojson": "GeoJSON points",
}
_ROLES = ("border", "core", "noise", "excluded")


def with_result(table: Table, result: Result) -> pl.DataFrame:
    """The cells, then `cluster`, `role` and the extras. A name in use becomes `cluster_2`."""
    import polars as pl

    excluded = result.labels == EXCLUDED
    role = np.select([excluded, result.labels == NOISE], [3, 2], result.core.astype(int))
    added = [
        ("cluster", pl.Series(result.labels).set(pl.Series(excluded), None)),
        ("role", pl.Series(_ROLES).gather(role)),
    ]
    for name, values in result.extras.items():
        added.append(
            (name, pl.Series(values, nan_to_null=True).scatter(excluded.nonzero()[0], None))
        )
    # Spreadsheets and databases do not tell Cluster from cluster.
    taken = [name.lower() for name in table.cells.columns]
    names = Table.unique_names([*taken, *(name for name, _ in added)])[len(taken) :]
    named = zip(names, added, strict=True)
    return table.cells.hstack([column.alias(name) for name, (_, column) in named])


def format_of(path: Path, formats: Collection[str]) -> str:
    """The extension, which must be one of `formats`."""
    if path.suffix.lower() not in formats:
        raise InputError(f"Cannot write {path.name}: end its name with {', '.join(formats)}.")
    return path.suffix.lower()


def write_frame(
    frame: pl.DataFrame,
    path: Path,
    coordinates: pl.DataFrame | None = None,
    table: Table | None = None,
) -> None:
    """Save in the format of the extension. GeoJSON needs `coordinates`: longitude, then latitude.

    Formats with types get numbers for a column of text that holds only plain numbers. Give the
    `table` that the rows came from, so that its text columns and its decimal mark are respected.
    """
    from densiscope.data import writers

    kind = format_of(path, FORMATS)
    stage(f"Writing {path.name}")
    with replacing(path) as file:
        if kind in (".csv", ".tsv"):
            writers.write_delimited(frame, file, "," if kind == ".csv" else "\t", guard=True)
        elif kind == ".xlsx":
            from densiscope.data.xlsx import write_xlsx

            write_xlsx(writers.typed(frame, table), file)
        elif kind == ".parquet":
            writers.write_parquet(writers.typed(frame, table), file)
        elif coordinates is None or coordinates.width != 2:
            raise InputError("GeoJSON needs two columns of coordinates: longitude and latitude.")
        else:
            writers.write_geojson(writers.typed(frame, table), file, coordinates)


def write_csv(frame: pl.DataFrame, stream: BinaryIO) -> None:
    """CSV for another program to read: no byte-order mark, and no apostrophes."""
    from densiscope.data import writers

    writers.write_delimited(frame, stream, ",", guard=False)
