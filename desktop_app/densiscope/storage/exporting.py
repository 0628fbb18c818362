"""The user's rows with their clusters, as a file in a writer's format."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Export, Flags, InputError, Result, Table, Writer, stage
from densiscope.engine.run import Run
from densiscope.host.atomic import replacing
from densiscope.host.registry import Registry
from densiscope.prepare.columns import numbers_of

if TYPE_CHECKING:
    import polars as pl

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


def rows_export(table: Table, run: Run, registry: Registry, only: Flags | None = None) -> Export:
    """The table's rows, or `only` some, with a run's result."""
    import polars as pl

    frame, positions = with_result(table, run.result), None
    columns, metric = run.settings.columns, registry.metrics.get(run.settings.metric)
    if len(columns) > 1 and (not metric or metric.takes == "numbers"):
        axes = metric.plot_axes if metric else (0, 1)
        positions = pl.DataFrame([numbers_of(table, columns[axis]) for axis in axes])
    if only is not None:
        frame, positions = frame.filter(only), None if positions is None else positions.filter(only)
    return Export(frame, table, positions=positions)


def export_formats(registry: Registry, *, with_positions: bool = True) -> dict[str, str]:
    """Each extension that can be written, with its format's label."""
    return {
        extension: writer.label or writer.name
        for extension, writer in _writers(registry).items()
        if with_positions or not writer.needs_positions
    }


def format_of(path: Path, formats: Collection[str]) -> str:
    """The longest of the extensions `formats` that ends the file's name."""
    fitting = [extension for extension in formats if path.name.lower().endswith(extension)]
    if not fitting:
        raise InputError(f"Cannot write {path.name}: end its name with {', '.join(formats)}.")
    return max(fitting, key=len)


def check_target(target: Path, formats: Collection[str], source: Path | None) -> None:
    """Refuse a name with none of the extensions, and the file that the data came from.

    An export lacks the source's titles, notes and other sheets, so it must not replace it.
    """
    format_of(target, formats)
    with suppress(OSError):  # Then they are not one file, and writing will report any fault.
        if source and target.samefile(source):
            raise InputError(
                f"{target.name} is the file that the data came from. Choose another name."
            )


def save_export(export: Export, path: Path, registry: Registry) -> None:
    """Write a file in the format of its extension. A failure leaves any old file whole."""
    writers = _writers(registry)
    writer = writers[format_of(path, writers)]
    stage(f"Writing {path.name}")
    with replacing(path) as file:
        writer.write(export, file)


def print_export(export: Export, stream: BinaryIO, registry: Registry) -> None:
    """Write plain CSV, for another program to read."""
    _writers(registry)[".csv"].write(replace(export, plain=True), stream)


def _writers(registry: Registry) -> dict[str, Writer]:
    """The writer for each extension. A third party's comes later, and so wins."""
    return {extension: writer for writer in registry.writers for extension in writer.extensions}
