"""The user's rows with their clusters, as a file in a writer's format."""

from __future__ import annotations

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from densiscope.api import (
    EXCLUDED,
    Export,
    Flags,
    InputError,
    Position,
    Result,
    Table,
    Writer,
    stage,
)
from densiscope.columns.column_choice import numbers_of, own_columns, position_under
from densiscope.columns.coordinate_systems import metres_per_z
from densiscope.columns.places import unplaced_rows
from densiscope.describe.canonical_names import canonical_names
from densiscope.describe.findings import Findings, Names, names_of
from densiscope.describe.outlines import cluster_outlines
from densiscope.describe.row_roles import ROLES, role_codes
from densiscope.engine.run import Run
from densiscope.host.atomic import is_stream, replacing
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.storage.targets import Targets

if TYPE_CHECKING:
    import polars as pl


def with_result(
    table: Table, result: Result, names: Names | None = None, canonical: pl.Series | None = None
) -> pl.DataFrame:
    """Return the table's cells with added columns: `cluster`, `role` and the result's extras.

    With `names`, `cluster_name` follows `cluster`. A column's name that is already in
    use gets a number, as in `cluster_2`.
    """
    import polars as pl

    excluded = result.labels == EXCLUDED
    added = [
        ("cluster", pl.Series(result.labels).set(pl.Series(excluded), None)),
        ("role", pl.Series(ROLES).gather(role_codes(result))),
    ]
    if names:
        added.insert(1, ("cluster_name", names_of(added[0][1], names)))
    if canonical is not None:
        added.append(("canonical", canonical))
    for name, values in result.extras.items():
        added.append(
            (name, pl.Series(values, nan_to_null=True).scatter(excluded.nonzero()[0], None))
        )
    # Spreadsheets and databases ignore case in column names.
    taken = [name.lower() for name in table.cells.columns]
    titles = Table.unique_names([*taken, *(name for name, _ in added)])[len(taken) :]
    named = zip(titles, added, strict=True)
    return table.cells[own_columns(table)].hstack(
        [column.alias(name) for name, (_, column) in named]
    )


def rows_export(
    findings: Findings,
    names: Names | None = None,
    only: Flags | None = None,
    labelled: tuple[Table, Run] | None = None,
) -> Export:
    """Return an export of a run's rows with its result. `only` flags the rows to keep.

    `labelled` has other rows to export in their place, with the labels that this run gave them.
    """
    registry, own = findings.source.registry, (findings.table, findings.run)
    table, run = labelled or own
    position = position_under(
        table, run.settings.columns, registry.metrics.get(run.settings.metric)
    )
    canonical = canonical_names(table, run, registry, names, labelled and own)
    frame = with_result(table, run.result, findings.names_for_rows(names), canonical)
    coordinates = _coordinates(table, position) if position else None
    if only is not None:
        frame = frame.filter(only)
        coordinates = None if coordinates is None else coordinates.filter(only)
    return Export(frame, table, position=position, coordinates=coordinates)


def table_export(table: Table) -> Export:
    """Return an export of a settled table's own rows, with no result."""
    coordinates = _coordinates(table, table.position) if table.position else None
    frame = table.cells[own_columns(table)]
    return Export(frame, table, position=table.position, coordinates=coordinates)


def _coordinates(table: Table, position: Position) -> pl.DataFrame:
    """Return each row's x, y and any z, with null for an impossible latitude or longitude."""
    import polars as pl

    axes = filter(None, (position.x, position.y, position.z))
    coordinates = pl.DataFrame([numbers_of(table, name) for name in axes])
    if position.is_geographic and not position.is_geometry:
        for flags in unplaced_rows(*(axis.to_numpy() for axis in coordinates[:, :2])).values():
            coordinates = coordinates.select(pl.when(pl.Series(~flags)).then(pl.all()).name.keep())
    return coordinates


def save_clusters(findings: Findings, path: Path, names: Names | None = None) -> list[str]:
    """Write the cluster table, which ends with the lines for the noise and for all rows.

    In a map format it has only the clusters, each with its outline.
    """
    table, registry = findings.table, findings.source.registry
    writers, position = _writers(registry), position_of(findings)
    writer = writers[format_of(path, writers)]
    if writer.needs_positions and writer.takes_shapes and position:
        frame = findings.clusters(names, outlined=position)
        shapes, crs = cluster_outlines(table, position, findings.run.result.labels)
        export = Export(frame, table, shapes=shapes[frame["cluster"].to_numpy()], crs=crs)
    else:
        export = Export(findings.clusters(names, totals=True), table)
    return save_export(export, path, registry)


def position_of(findings: Findings) -> Position | None:
    metric = findings.source.registry.metrics.get(findings.run.settings.metric)
    return position_under(findings.table, findings.columns, metric)


def save_anomalies(findings: Findings, path: Path, names: Names | None = None) -> list[str]:
    """Write all the rows of noise, furthest out first."""
    frame, table = findings.anomalies(names), findings.table
    position, rows = position_of(findings), frame[:, 0] - 1
    coordinates = _coordinates(table, position)[rows] if position else None
    export = Export(frame, table, position=position, coordinates=coordinates)
    return save_export(export, path, findings.source.registry)


def clipboard_text(frame: pl.DataFrame, registry: Registry) -> str:
    """Return the frame as tab-separated text to paste, with would-be formulas made harmless."""
    buffer = io.BytesIO()
    _built_in_csv(registry).write(Export(frame, extension=".tsv"), buffer)
    return buffer.getvalue().decode("utf-8-sig")


def export_formats(
    registry: Registry, *, with_positions: bool = True, with_shapes: bool = False
) -> dict[str, str]:
    """Each extension that can be written, with its format's label."""
    return {
        extension: writer.label or writer.name
        for extension, writer in _writers(registry).items()
        if with_positions or not writer.needs_positions or (with_shapes and writer.takes_shapes)
    }


def format_of(path: Path, formats: Collection[str]) -> str:
    """Return the longest extension in `formats` that ends the name, or raise `InputError`.

    A pipe or device with no such extension takes CSV, or else the first of the formats.
    """
    fitting = [extension for extension in formats if path.name.lower().endswith(extension)]
    if not fitting and is_stream(path):
        return ".csv" if ".csv" in formats else next(iter(formats))
    if not fitting:
        raise InputError(f"Cannot write {path.name}: end its name with {', '.join(formats)}.")
    return max(fitting, key=len)


def check_target(target: Path, formats: Collection[str], source: Path | None) -> None:
    """Refuse a name with none of the extensions, and the file that the data came from.

    An export lacks the source's titles, notes and other sheets, so it must not replace it.
    """
    format_of(target, formats)
    Targets([source] if source else []).claim(target)


def save_export(export: Export, path: Path, registry: Registry) -> list[str]:
    """Write a file in the format of its extension, and return the writer's notes.

    A failure leaves any old file whole.
    """
    writers = _writers(registry)
    extension = format_of(path, writers)
    writer = writers[extension]
    has_shapes = writer.takes_shapes and export.shapes is not None
    if writer.needs_positions and not (export.position or has_shapes):
        raise InputError(
            f"Cannot write {path.name}: {writer.label or writer.name} needs a position for each "
            "row, and the table has no columns such as latitude and longitude, or x and y."
        )
    if export.position:
        export = replace(export, metres_per_z=metres_per_z(export.source, export.position))
    stage(f"Writing {path.name}")
    with replacing(path) as file, guarding(registry.writers.culprit(writer.name), but=OSError):
        # A stream, so write plain text for a program.
        if not path.name.lower().endswith(extension):
            export = replace(export, plain=True)
        stem = path.name[: -len(extension)] or export.stem
        writer.write(export := replace(export, stem=stem, extension=extension, notes=[]), file)
    return export.notes


def notes_on(path: Path, notes: list[str]) -> list[str]:
    """A writer's notes, each with the name of the file that it is about."""
    return [f"{path.name}: {note}" for note in notes]


def print_export(export: Export, stream: BinaryIO, registry: Registry) -> None:
    """Write plain CSV, for another program to read."""
    _built_in_csv(registry).write(replace(export, plain=True), stream)


def _built_in_csv(registry: Registry) -> Writer:
    return next(writer for writer in registry.writers if ".csv" in writer.extensions)


def _writers(registry: Registry) -> dict[str, Writer]:
    """Map each extension to its writer. A third party's writer overrides a built-in one."""
    return {extension: writer for writer in registry.writers for extension in writer.extensions}
