"""What the window, the command line and Python share about opening and saving files."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from densiscope.api import InputError, Metric, Table
from densiscope.data.export import format_of
from densiscope.data.opening import open_table
from densiscope.data.project import is_project, load_project
from densiscope.registry import Registry

if TYPE_CHECKING:
    import polars as pl


def read_without_doubt(path: Path, registry: Registry, options: Mapping[str, object]) -> Table:
    """For callers who cannot be asked: a doubt is an error. A project gives its data."""
    if is_project(path):
        return load_project(path, data_only=True).table
    table = open_table(path, registry, options)
    if table.doubts:
        raise InputError(" ".join(table.doubts))
    return table


def check_target(target: Path, formats: Collection[str], source: Path | None) -> None:
    """An export lacks the source's titles, notes and other sheets, so it must not replace it."""
    format_of(target, formats)
    with suppress(OSError):  # Then they are not one file, and writing will report any fault.
        if source and target.samefile(source):
            raise InputError(
                f"{target.name} is the file that the data came from. Choose another name."
            )


def map_positions(table: Table, columns: tuple[str, ...], metric: Metric) -> pl.DataFrame | None:
    """The two columns that place a row in GeoJSON: longitude and latitude, or x and y."""
    import polars as pl

    from densiscope.data.columns import numbers_of

    if len(columns) < 2 or metric.takes != "numbers":
        return None
    return pl.DataFrame([numbers_of(table, columns[axis]) for axis in metric.plot_axes])
