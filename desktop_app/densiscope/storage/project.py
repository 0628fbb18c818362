"""The `.densiscope` file: a zip of JSON and Parquet. docs/project-format.md describes it."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import msgspec
import numpy as np

from densiscope.api import (
    EXCLUDED,
    Column,
    Floats,
    InputError,
    Ints,
    Kind,
    Position,
    Result,
    Role,
    SparseRows,
    Table,
    checkpoint,
    require_memory,
    stage,
)
from densiscope.columns.settling import EDITED, settled
from densiscope.columns.times import unix_ticks_per_second
from densiscope.describe.cluster_names import Naming, in_force, namings_in
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.describe.findings import names_of
from densiscope.describe.run_record import RunRecord
from densiscope.describe.scores import Score
from densiscope.engine.edit_language import edits_in
from densiscope.engine.reasons import Reason
from densiscope.engine.refinement import Refinement, label_map
from densiscope.engine.run import Run
from densiscope.engine.settings import Settings
from densiscope.host.atomic import replacing
from densiscope.host.guards import describe_error
from densiscope.shape.shaping import Shaping, shape_table
from densiscope.storage import schema
from densiscope.storage.schema import (
    SavedColumn,
    SavedNaming,
    SavedNote,
    SavedPosition,
    SavedProject,
    SavedReason,
    SavedRun,
    SavedSettings,
    SavedView,
)
from densiscope.storage.stored_vectors import restore_vectors, vectors_to_store

if TYPE_CHECKING:
    import polars as pl

EXTENSION = ".densiscope"
_CELLS_A_PART = 1_000_000
_NOTES_BY_CODE = {"edited": EDITED, "no_crs": Table.NO_CRS}
Converted = TypeVar("Converted")
Fingerprint: TypeAlias = frozenset[tuple[str, int]]
"""The name and checksum of each member of a project file. Unlike the file's time, it changes with
every change of content, and not when a backup or a cloud drive touches the file."""


@dataclass(frozen=True, eq=False)
class Project:
    """Everything that a project file stores: the data, settings, runs, names and view."""

    name: str
    table: Table
    settings: Settings
    records: list[RunRecord] = field(default_factory=list)
    shown: int | None = None  # The number of a record.
    view: SavedView = field(default_factory=SavedView)
    name_column: str | None = None
    class_column: str | None = None
    positions: Floats | None = None  # A layout that needs a metric or a reduction to redo.
    is_sketch: bool = False  # It opens with the sketching tools out.
    namings: tuple[Naming, ...] = ()  # They include names that no run in `records` shows.
    fingerprint: Fingerprint | None = None  # Of the file that it was loaded from.

    @property
    def all_namings(self) -> tuple[Naming, ...]:
        """The namings, or for a project that has none, those that its runs' names stand for."""
        shown_last = sorted(self.records, key=lambda record: record.number == self.shown)
        return self.namings or namings_in(shown_last)


class ChangedOnDiskError(InputError):
    """Saving would erase what another window or program has written to the file."""


def is_project(path: Path) -> bool:
    return path.suffix.lower() == EXTENSION


def save_project(
    project: Project, path: Path, seen: set[Fingerprint] | None = None, *, overwrite: bool = True
) -> None:
    """Write a project file, and add its fingerprint to `seen`.

    Unless `overwrite`, an existing file must have a fingerprint in `seen`, or it is left as it is
    and `ChangedOnDiskError` is raised.
    """
    stage(f"Saving {path.name}")
    seen = set() if seen is None else seen
    namings = tuple(in_force(project.namings))
    project = replace(project, table=settled(project.table), namings=namings)
    frames, saved = _frames_of(project), _saved_project(project)
    runs = [record.run.settings for record in project.records]
    for number, (entry, frame) in enumerate(vectors_to_store(project.table, runs)):
        saved.vectors.append(entry)
        frames[f"vectors-{number}"] = frame
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        document = schema.to_document(saved)
        archive.writestr("project.json", json.dumps(document, indent=1))
        total, done = sum(frame.height * frame.width for frame in frames.values()), 0
        for name, frame in frames.items():
            height = max(10_000, _CELLS_A_PART // max(1, frame.width))
            for number, start in enumerate(range(0, max(1, frame.height), height)):
                checkpoint(done / max(1, total))
                part, buffer = frame.slice(start, height), io.BytesIO()
                part.write_parquet(buffer, compression="lz4", statistics=False)
                archive.writestr(f"{name}/{number}.parquet", buffer.getbuffer())
                done += part.height * part.width
        # Checked last, as the other window may save while this one writes.
        if not overwrite and _has_unseen_content(path, seen):
            raise ChangedOnDiskError(f"{path.name} was changed by another window or program.")
        seen.add(_fingerprint(archive))


def _fingerprint(archive: zipfile.ZipFile) -> Fingerprint:
    return frozenset((member.filename, member.CRC) for member in archive.infolist())


def _has_unseen_content(path: Path, seen: set[Fingerprint]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _fingerprint(archive) not in seen
    except FileNotFoundError:
        return False
    except zipfile.BadZipFile:
        return True


def load_project(path: Path, *, data_only: bool = False) -> Project:
    import polars as pl

    stage(f"Opening {path.name}")
    try:
        with zipfile.ZipFile(path) as archive:
            require_memory(4 * sum(item.file_size for item in archive.infolist()), path.name)
            saved = schema.from_document(json.loads(archive.read("project.json")))
            return _read_project(archive, saved, [] if data_only else saved.runs)
    except schema.NewerFormatError:
        raise InputError(
            f"{path.name} was saved by a newer Densiscope. Upgrade to open it."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from None
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Damage can take any form.
        reason = describe_error(error)
        raise InputError(
            f"{path.name} is damaged, or is not a Densiscope project. {reason}"
        ) from error


def read_project_name(path: Path) -> str | None:
    """The name of the data in a project file, or None if the file cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive:
            return str(json.loads(archive.read("project.json"))["name"])
    except (OSError, zipfile.BadZipFile, ValueError, KeyError):
        return None


def _frames_of(project: Project) -> dict[str, pl.DataFrame]:
    """Each table of the archive, by the name of its folder."""
    import polars as pl

    frames = {"cells": project.table.cells, "numbers": project.table.numbers}
    if (matrix := project.table.matrix) is not None:
        entries = {"row": matrix.lines, "column": matrix.csr.indices, "value": matrix.values}
        frames["matrix"] = pl.DataFrame(entries)
        frames["matrix-columns"] = pl.Series("name", matrix.names, pl.String).to_frame()
    if project.positions is not None:
        frames["positions"] = pl.DataFrame(project.positions, ["x", "y"], orient="row")
    if project.namings:
        frames["namings"] = pl.DataFrame(_naming_columns(project.namings)[0])
    for record in project.records:
        result, reasons = record.run.result, np.full(len(record.run.result.labels), -1, np.int32)
        for number, rows in enumerate(record.run.exclusions.values()):
            reasons[rows] = number
        extras = {f"extra {name}": values for name, values in result.extras.items()}
        columns = {"label": result.labels, "core": result.core, "reason": reasons, **extras}
        if refinement := record.run.refinement:
            frames |= _refinement_frames(f"run-{record.number}", refinement)
        frames[f"run-{record.number}/rows"] = pl.DataFrame(columns)
        frames[f"run-{record.number}/clusters"] = _clusters_of(record)
        frames[f"run-{record.number}/colours"] = pl.DataFrame({"colour": record.colours})
    return frames


def _refinement_frames(folder: str, refinement: Refinement) -> dict[str, pl.DataFrame]:
    import polars as pl

    own, edits = refinement.own, range(len(refinement.edited))
    columns = {"label": own.labels, "core": own.core, "unedited": refinement.unedited}
    edited = {f"edit {at + 1}": refinement.rows_edited_by(at) for at in edits}
    return {
        f"{folder}/own-rows": pl.DataFrame(columns | edited),
        f"{folder}/own-clusters": pl.DataFrame({"cluster": refinement.renumbering[:EXCLUDED]}),
    }


def _with_refinement(archive: zipfile.ZipFile, folder: str, run: Run) -> Run:
    """Return a stored run with the steps that finished it, if it had any."""
    if f"{folder}/own-rows/0.parquet" not in archive.namelist():
        return run
    labels, core, unedited, *edited = map(np.asarray, _read_frame(archive, f"{folder}/own-rows"))
    own, kept = (
        Result(labels, core, run.result.extras),
        _read_frame(archive, f"{folder}/own-clusters"),
    )
    sizes = len(run.result.labels), len(kept), len(edits_in(run.settings.edits))
    if (len(labels), own.cluster_count, len(edited)) != sizes:
        raise ValueError(f"The steps of {folder} do not fit its result.")
    renumbering = label_map(kept["cluster"].to_numpy())
    refinement = Refinement(own, renumbering, unedited, tuple(map(np.packbits, edited)))
    return replace(run, result=refinement.result_with(run.result.labels), refinement=refinement)


def _naming_columns(namings: tuple[Naming, ...]) -> tuple[dict[str, Ints], list[SavedNaming]]:
    """A column of labels for each run in which names were given, and the entries that use them."""
    titles: dict[int, str] = {}
    columns, entries = {}, []
    for naming in namings:
        title = titles.setdefault(id(naming.labels), str(len(titles)))
        columns[title] = naming.labels
        entries.append(SavedNaming(naming.name, int(naming.cluster), title))
    return columns, entries


def _clusters_of(record: RunRecord) -> pl.DataFrame:
    import polars as pl

    clusters = pl.int_range(len(record.sizes), eager=True)
    names = names_of(clusters, record.names)
    return pl.DataFrame({"cluster": clusters, "size": record.sizes, "name": names})


def _saved_project(project: Project) -> SavedProject:
    table = project.table
    coded_notes = {text: SavedNote(code) for code, text in _NOTES_BY_CODE.items()}
    runs = [
        SavedRun(
            number=record.number,
            asked=saved_settings(record.asked),
            settings=saved_settings(record.run.settings),
            suggested=record.run.suggested,
            seconds=record.run.seconds,
            gap_count=record.run.gap_count,
            reason=_converted(record.run.reason, SavedReason),
            reasons=list(record.run.exclusions),
            scores=[(name, value, note) for name, value, note in record.scores],
        )
        for record in project.records
    ]
    return SavedProject(
        name=project.name,
        options=dict(table.options),
        notes=tuple(coded_notes.get(note, note) for note in table.notes),
        features=table.features,
        columns={name: _converted(column, SavedColumn) for name, column in table.columns.items()},
        position=_converted(table.position, SavedPosition) if table.position else None,
        is_typed=table.is_typed,
        metadata=dict(table.metadata),
        file_name=table.file_name,
        matrix_width=0 if table.matrix is None else table.matrix.shape[1],
        is_distances=table.is_distances,
        name_column=project.name_column,
        class_column=project.class_column,
        settings=saved_settings(project.settings),
        runs=runs,
        shown=project.shown,
        view=project.view,
        is_sketch=project.is_sketch,
        namings=_naming_columns(project.namings)[1],
    )


def saved_settings(settings: Settings) -> SavedSettings:
    return vars(replace(settings, parameters=dict(settings.parameters)))


def read_settings(saved: SavedSettings) -> Settings:
    return msgspec.convert(saved, Settings)


def _converted(value: object, kind: type[Converted]) -> Converted:
    """Convert a value to another class that has the same fields."""
    return msgspec.convert(msgspec.to_builtins(value), kind)


def _read_table(archive: zipfile.ZipFile, saved: SavedProject) -> Table:
    import polars as pl

    cells, numbers = _read_frame(archive, "cells"), _read_frame(archive, "numbers")
    if saved.columns is None:
        # The stored runs saw numbers as numbers, and typed times in the ticks of their type.
        used = {name for run in saved.runs for name in run.settings["columns"]}
        times = [each for each in cells if each.name in used and each.dtype.is_temporal()]
        numbers = pl.DataFrame([*numbers, *(each.to_physical().cast(float) for each in times)])
        columns = dict.fromkeys(numbers.columns, Column(Kind.NUMBER))
    else:
        columns = {name: _converted(column, Column) for name, column in saved.columns.items()}
    table = Table(
        cells,
        numbers,
        options=saved.options,
        notes=tuple(n if isinstance(n, str) else _NOTES_BY_CODE[n.code] for n in saved.notes),
        features=saved.features,
        columns=columns,
        position=_converted(saved.position, Position) if saved.position else None,
        is_typed=saved.is_typed,
        metadata=saved.metadata,
        file_name=saved.file_name,
        matrix=_read_matrix(archive, len(cells), saved.matrix_width),
        is_distances=saved.is_distances,
    )
    return _with_unix_times(settled(table), saved)


def _with_unix_times(table: Table, saved: SavedProject) -> Table:
    """Format 2 kept Unix times as numbers. They become times, unless a run needs the numbers."""
    every = [saved.settings, *(each for run in saved.runs for each in (run.asked, run.settings))]
    as_numbers = {
        name for each in every for name in (*each["columns"], each.get("by"), each["weights"])
    }
    columns = dict(table.columns)
    for name, column in table.columns.items():
        is_timestamp = (column.kind, column.role) == (Kind.NUMBER, Role.TIMESTAMP)
        if not (is_timestamp and (ticks := unix_ticks_per_second(table.numbers[name]))):
            continue
        if name not in as_numbers:
            columns[name] = replace(column, kind=Kind.DATETIME, unit="s", ticks_per_second=ticks)
            continue
        columns[name] = replace(column, role=Role.FEATURE)
        for settings in every:
            if settings.get("time") == name and isinstance(settings["time_eps"], float):
                settings["time_eps"] *= ticks  # It was in seconds.
    return replace(table, columns=columns)


def _read_matrix(archive: zipfile.ZipFile, height: int, width: int) -> SparseRows | None:
    if not width:
        return None
    from scipy.sparse import coo_array

    entries, names = _read_frame(archive, "matrix"), _read_frame(archive, "matrix-columns")["name"]
    row, column, value = (entries[name].to_numpy() for name in ("row", "column", "value"))
    if len(names) not in (0, width):
        raise ValueError("The names do not fit the matrix.")
    return SparseRows.of(coo_array((value, (row, column)), (height, width)), tuple(names))


def _read_project(archive: zipfile.ZipFile, saved: SavedProject, runs: list[SavedRun]) -> Project:
    table = _read_table(archive, saved)
    for number, entry in enumerate(saved.vectors):
        restore_vectors(table, entry, _read_frame(archive, f"vectors-{number}"))
    has_positions = "positions/0.parquet" in archive.namelist()
    shapings = [Shaping.plain(table)]

    def shaping_of(run: SavedRun) -> Shaping:
        """A shaping that has the run's rows. Derived columns alone leave the rows as they are."""
        shape = read_settings(run.settings).shape
        if not shape.per:
            return shapings[0]
        shape = shape._replace(summaries=(("count", "count(*)"),))
        if not (found := next((each for each in shapings if each.shape == shape), None)):
            shapings.append(found := shape_table(table, shape, shapings))
        return found

    return Project(
        saved.name,
        table,
        read_settings(saved.settings),
        [_read_record(archive, run, shaping_of(run)) for run in runs],
        saved.shown,
        saved.view,
        saved.name_column,
        saved.class_column,
        _read_frame(archive, "positions").to_numpy() if has_positions else None,
        saved.is_sketch,
        _read_namings(archive, saved.namings, len(table)),
        _fingerprint(archive),
    )


def _read_namings(
    archive: zipfile.ZipFile, saved: list[SavedNaming], row_count: int
) -> tuple[Naming, ...]:
    if not saved:
        return ()
    frame = _read_frame(archive, "namings")
    if len(frame) != row_count:
        raise ValueError("The names do not fit the data.")
    columns = {column.name: column.to_numpy() for column in frame}
    return tuple(Naming(columns[each.column], each.cluster, each.name) for each in saved)


def _read_record(archive: zipfile.ZipFile, saved: SavedRun, shaping: Shaping) -> RunRecord:
    row_count = len(shaping.table)
    folder = f"run-{saved.number}"
    rows = {column.name: column.to_numpy() for column in _read_frame(archive, f"{folder}/rows")}
    labels, core, reason = rows.pop("label"), rows.pop("core"), rows.pop("reason")
    result = Result(labels, core, {name.removeprefix("extra "): rows[name] for name in rows})
    colours = _read_frame(archive, f"{folder}/colours")["colour"].to_numpy()
    if len(labels) != row_count or labels.min() < EXCLUDED or len(colours) != result.cluster_count:
        raise ValueError(f"Run {saved.number} does not fit the data.")
    exclusions = {text: np.flatnonzero(reason == at) for at, text in enumerate(saved.reasons)}
    run = Run(
        read_settings(saved.settings),
        result,
        exclusions,
        saved.suggested,
        saved.seconds,
        gap_count=saved.gap_count,
        reason=_converted(saved.reason, Reason),
    )
    run = _with_refinement(archive, folder, run)
    clusters = _read_frame(archive, f"{folder}/clusters")
    named = clusters["cluster", "name"].drop_nulls().rows() if "name" in clusters else []
    names = {int(cluster): str(name) for cluster, name in named if 0 <= cluster < len(colours)}
    scores, asked = [Score(*score) for score in saved.scores], read_settings(saved.asked)
    sizes = cluster_sizes(result)
    return RunRecord(saved.number, asked, run, colours, sizes, scores, names, keys=shaping.keys)


def _read_frame(archive: zipfile.ZipFile, name: str) -> pl.DataFrame:
    import polars as pl

    count = sum(member.startswith(f"{name}/") for member in archive.namelist())
    parts = []
    for number in range(count):
        checkpoint(number / count)
        part = pl.scan_parquet(io.BytesIO(archive.read(f"{name}/{number}.parquet")))
        cells = part.select(pl.len()).collect().item() * len(part.collect_schema())
        require_memory(16 * cells * (count - number), "This project")
        parts.append(part.collect())
    return pl.concat(parts)
