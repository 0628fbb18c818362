"""The `.densiscope` file: a zip of JSON and Parquet. docs/project-format.md describes it."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from densiscope.api import (
    EXCLUDED,
    Floats,
    InputError,
    Ints,
    Result,
    Table,
    checkpoint,
    require_memory,
    stage,
)
from densiscope.blame import describe
from densiscope.data.atomic import replacing
from densiscope.pipeline import Run
from densiscope.settings import Settings

if TYPE_CHECKING:
    import polars as pl

EXTENSION = ".densiscope"
FORMAT_VERSION = 1
_CELLS_A_PART = 1_000_000


@dataclass(eq=False)
class Record:
    """A run as the Runs list keeps it. `asked` is what the user had set, without suggestions."""

    number: int
    asked: Settings
    run: Run
    colours: Ints
    clusters: pl.DataFrame
    scores: list[tuple[str, float | None, str]] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    """What the plot shows. `kind` is "columns", "components" or "distances"; "" is the default.

    An `x` or `y` of None is the row number. `bounds` are left, right, bottom and top.
    """

    kind: str = ""
    x: str | None = None
    y: str | None = None
    colour_by: str = ""
    equal_aspect: bool | None = None
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Project:
    name: str
    table: Table
    settings: Settings
    records: list[Record] = field(default_factory=list)
    shown: int | None = None  # The number of a record.
    view: View = field(default_factory=View)
    name_column: str | None = None
    class_column: str | None = None
    positions: Floats | None = None  # A layout from distances, which needs the metric to redo.


def is_project(path: Path) -> bool:
    return path.suffix.lower() == EXTENSION


def save_project(project: Project, path: Path) -> None:
    import polars as pl

    stage(f"Saving {path.name}")
    table = project.table
    frames = {"cells": table.cells, "numbers": table.numbers}
    if project.positions is not None:
        frames["positions"] = pl.DataFrame(project.positions, ["x", "y"], orient="row")
    runs = []
    for record in project.records:
        run, result = record.run, record.run.result
        reasons = np.full(len(table), -1, np.int32)
        for number, rows in enumerate(run.exclusions.values()):
            reasons[rows] = number
        extras = {f"extra {name}": values for name, values in result.extras.items()}
        columns = {"label": result.labels, "core": result.core, "reason": reasons, **extras}
        frames[f"run-{record.number}/rows"] = pl.DataFrame(columns)
        frames[f"run-{record.number}/clusters"] = record.clusters
        frames[f"run-{record.number}/colours"] = pl.DataFrame({"colour": record.colours})
        runs.append(
            {"number": record.number, "asked": asdict(record.asked), "scores": record.scores}
            | {"settings": asdict(run.settings), "suggested": run.suggested}
            | {"seconds": run.seconds, "reasons": list(run.exclusions)}
        )
    header = {"format": FORMAT_VERSION, "settings": asdict(project.settings), "runs": runs}
    header |= {
        key: getattr(project, key) for key in ("name", "shown", "name_column", "class_column")
    }
    header |= {"view": asdict(project.view), "options": dict(table.options)}
    header |= {"notes": table.notes, "features": table.features}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("project.json", json.dumps(header, indent=1))
        total, done = sum(frame.height * frame.width for frame in frames.values()), 0
        for name, frame in frames.items():
            height = max(10_000, _CELLS_A_PART // max(1, frame.width))
            for number, start in enumerate(range(0, max(1, frame.height), height)):
                checkpoint(done / total)
                part, buffer = frame.slice(start, height), io.BytesIO()
                part.write_parquet(buffer, compression="lz4", statistics=False)
                archive.writestr(f"{name}/{number}.parquet", buffer.getbuffer())
                done += part.height * part.width


def load_project(path: Path, *, data_only: bool = False) -> Project:
    import polars as pl

    stage(f"Opening {path.name}")
    try:
        with zipfile.ZipFile(path) as archive:
            require_memory(4 * sum(item.file_size for item in archive.infolist()), path.name)
            header = json.loads(archive.read("project.json"))
            if header["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{path.name} was saved by a newer Densiscope. Upgrade to open it."
                )
            return _project(archive, header | {"runs": []} if data_only else header)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from None
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Damage can take any form.
        raise InputError(f"{path.name} is damaged, or is no project. {describe(error)}") from error


def _project(archive: zipfile.ZipFile, header: dict[str, Any]) -> Project:
    table = Table(
        _frame(archive, "cells"),
        _frame(archive, "numbers"),
        options=header["options"],
        notes=tuple(header["notes"]),
        features=tuple(header["features"]),
    )
    has_positions = "positions/0.parquet" in archive.namelist()
    return Project(
        header["name"],
        table,
        _settings(header["settings"]),
        [_record(archive, entry, len(table)) for entry in header["runs"]],
        header["shown"],
        View(**header["view"] | {"bounds": tuple(header["view"]["bounds"])}),
        header["name_column"],
        header["class_column"],
        _frame(archive, "positions").to_numpy() if has_positions else None,
    )


def _record(archive: zipfile.ZipFile, entry: dict[str, Any], row_count: int) -> Record:
    folder = f"run-{entry['number']}"
    rows = {column.name: column.to_numpy() for column in _frame(archive, f"{folder}/rows")}
    labels, core, reason = rows.pop("label"), rows.pop("core"), rows.pop("reason")
    result = Result(labels, core, {name.removeprefix("extra "): rows[name] for name in rows})
    colours = _frame(archive, f"{folder}/colours")["colour"].to_numpy()
    if len(labels) != row_count or labels.min() < EXCLUDED or len(colours) != result.cluster_count:
        raise ValueError(f"Run {entry['number']} does not fit the data.")
    exclusions = {text: np.flatnonzero(reason == at) for at, text in enumerate(entry["reasons"])}
    settings, suggested = _settings(entry["settings"]), tuple(entry["suggested"])
    run = Run(settings, result, exclusions, suggested, entry["seconds"])
    scores = [(name, value, note) for name, value, note in entry["scores"]]
    clusters = _frame(archive, f"{folder}/clusters")
    return Record(entry["number"], _settings(entry["asked"]), run, colours, clusters, scores)


def _settings(stored: dict[str, Any]) -> Settings:
    return replace(Settings(**stored), columns=tuple(stored["columns"]))


def _frame(archive: zipfile.ZipFile, name: str) -> pl.DataFrame:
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
