"""Clustering many files with the same settings, into one folder and one summary table."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from densiscope.api import NOISE, Cancelled, Export, InputError, Table, stage
from densiscope.api.progress import Monitor, part
from densiscope.describe.findings import Findings
from densiscope.engine.run import Run
from densiscope.engine.settings import PREPARATION, Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.expressions.formulas import NamedFormulas
from densiscope.goals.planning import planned
from densiscope.host.guards import describe_error
from densiscope.host.registry import Registry
from densiscope.predict.carried_edits import EditedRun, carry_edits
from densiscope.predict.carried_settings import for_table
from densiscope.predict.clashing_columns import with_room_for_derived
from densiscope.predict.next_files import read_like
from densiscope.refine.chain import finished_run
from densiscope.storage.exporting import export_formats, format_of, notes_on, save_export
from densiscope.storage.shaped_exports import source_rows_export
from densiscope.storage.targets import Targets

if TYPE_CHECKING:
    import polars as pl

SUMMARY, CLUSTERS = "densiscope-summary", "densiscope-clusters"
_COUNTS = ("rows", "clusters", "noise", "excluded")
_OPTIONAL = ("suggested", "notes", "output")


@dataclass(frozen=True, eq=False)
class Batch:
    """Files to cluster with the same settings, and where to save the results.

    Each file's labelled rows go into `folder`, and the clusters of all files into the one table
    `clusters`. `model` is the table that the settings were made for: it settles how to read the
    files where `options` do not. `kept` lists other files that must not be overwritten. Unless
    `replacing` is true, no existing file in the folder is overwritten. The edits of the
    run `edited` are carried over to each file.
    """

    files: Sequence[Path]
    settings: Settings
    folder: Path | None = None
    clusters: Path | None = None
    extension: str = ".csv"
    model: Table | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    kept: Sequence[Path] = ()
    replacing: bool = False
    edited: EditedRun | None = None

    def read(self, path: Path, registry: Registry) -> Table:
        """Read one of the files. It may be an export, which has the model's derived columns."""
        table = read_like(path, registry, self.model, self.options)
        return table if self.model is None else with_room_for_derived(table, self.settings)


class Outcome(NamedTuple):
    """What became of one file. It has a `run` or an `error`.

    `measured` has each measure's value for all the file's rows.
    """

    name: str
    run: Run | None = None
    error: str = ""
    notes: tuple[str, ...] = ()
    measured: Sequence[pl.Series] = ()


class Summary(NamedTuple):
    """A line for each file, and where that table was saved, if there was a folder.

    `clusters` is the table of all the files' clusters, if it was asked for. `measures` are those of
    the settings.
    """

    frame: pl.DataFrame
    path: Path | None
    clusters: pl.DataFrame | None = None
    measures: NamedFormulas = ()

    @property
    def failures(self) -> int:
        return self.frame["error"].count()


def cluster_files(
    batch: Batch, registry: Registry, tell: Callable[[Outcome], object] = lambda _: None
) -> Summary:
    """Cluster each file, passing its outcome to `tell`. A failure does not stop the other files.

    After a cancel, the summary is still saved, and says which files were done.
    """
    stage("Preparing the files")
    import polars as pl

    files = list(dict.fromkeys(batch.files))
    targets, summary_path = _plan(batch, files, registry)
    lines: list[dict[str, Any]] = [{"file": name, "error": "Cancelled."} for name in _names(files)]
    tables: list[pl.DataFrame] = []
    try:
        for at, (path, target) in enumerate(zip(files, targets, strict=True)):
            name = lines[at]["file"]
            try:
                with part(f"File {at + 1:,} of {len(files):,}"):
                    outcome, clusters = _cluster(batch, path, name, target, registry)
                tables += clusters
            except (InputError, MemoryError) as error:
                reason = " ".join(str(error).splitlines()) or "There is not enough memory."
                outcome = Outcome(name, error=reason)
            except (Exception, pl.exceptions.PanicException) as error:
                outcome = Outcome(name, error=describe_error(error))
            lines[at] = _line(outcome, target, batch.options)
            tell(outcome)
    except (Cancelled, KeyboardInterrupt):
        with Monitor().watching():  # A new monitor, as the cancelled one would stop the writing.
            _summarise(lines, summary_path, registry)
        raise
    summary = _summarise(lines, summary_path, registry)
    summary = summary._replace(measures=batch.settings.measures)
    if batch.clusters and tables:
        frame = pl.concat(tables, how="diagonal_relaxed")
        summary = summary._replace(clusters=frame)
        save_export(Export(frame), batch.clusters, registry)
    return summary


def _plan(
    batch: Batch, files: list[Path], registry: Registry
) -> tuple[Sequence[Path | None], Path | None]:
    """Return the output path for each file's rows, and the path of the summary.

    Every name is checked here, so that nothing is written if any name is refused.
    """
    targets, folder = Targets([*files, *batch.kept]), batch.folder
    if batch.clusters:
        format_of(batch.clusters, export_formats(registry, with_positions=False))
        targets.claim(batch.clusters)
    if not folder:
        return [None] * len(files), None
    format_of(Path(f"rows{batch.extension}"), export_formats(registry))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror or error}.") from None
    summary = targets.free(folder, SUMMARY, ".csv", replacing=batch.replacing)
    stems = (f"{Path(path.name.removesuffix('.gz')).stem}-clustered" for path in files)
    return [
        targets.free(folder, stem, batch.extension, replacing=batch.replacing) for stem in stems
    ], summary


def _names(files: list[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell them all apart."""
    parts = [Path(os.path.abspath(path)).parts for path in files]  # noqa: PTH100
    depths = range(1, max(map(len, parts), default=1) + 1)
    depth = max(depths, key=lambda last: len({each[-last:] for each in parts}))
    return [os.fsencode(Path(*each[-depth:]).as_posix()).decode(errors="replace") for each in parts]


def _cluster(
    batch: Batch, path: Path, name: str, target: Path | None, registry: Registry
) -> tuple[Outcome, list[pl.DataFrame]]:
    """Cluster one file and save its rows. Its cluster table is returned if one is wanted."""
    import polars as pl

    pipeline = Pipeline(batch.read(path, registry), registry)
    settings = planned(pipeline, for_table(batch.settings, pipeline.table, batch.model))
    run, notes = carry_edits(batch.edited, pipeline, finished_run(pipeline, settings))
    tables, findings = [], Findings(pipeline, run)
    if batch.clusters:
        frame = findings.clusters().drop("name")
        title = Table.unique_names([*map(str.lower, frame.columns), "file"])[-1]
        names = pl.repeat(name, len(frame), dtype=pl.String, eager=True)
        tables.append(frame.insert_column(0, names.alias(title)))
    if target:
        notes += notes_on(target, save_export(source_rows_export(findings), target, registry))
    measured = [each.tail(1) for each in findings.measures.columns] if run.settings.measures else []
    return Outcome(name, run, notes=(*pipeline.table.notes, *notes), measured=measured), tables


def _line(outcome: Outcome, target: Path | None, options: Mapping[str, object]) -> dict[str, Any]:
    """Return a file's line of the summary: its counts, settings and reader options."""
    if not (run := outcome.run):
        return {"file": outcome.name, "error": outcome.error}
    labels, chosen = run.result.labels, run.settings.arguments
    noise = int(np.count_nonzero(labels == NOISE))
    counts = len(labels), run.result.cluster_count, noise, run.excluded_count
    named = (*PREPARATION, *run.suggested) if run.suggested else ()
    return {
        "file": outcome.name,
        **dict(zip(_COUNTS, counts, strict=True)),
        "measured": outcome.measured,
        "suggested": _listed((name, chosen.get(name)) for name in named),
        "settings": _listed([*chosen.items(), *options.items()]),
        "notes": " ".join(outcome.notes) or None,
        "output": target and os.fsencode(target.name).decode(errors="replace"),
    }


def _listed(values: Iterable[tuple[str, object]]) -> str | None:
    return ", ".join(f"{name}={value}" for name, value in values if value is not None) or None


def _summarise(lines: list[dict[str, Any]], path: Path | None, registry: Registry) -> Summary:
    import polars as pl

    optional = [name for name in _OPTIONAL if any(each.get(name) for each in lines)]
    titles = ["file", *_COUNTS, *optional, "error", "settings"]
    schema = {title: int if title in _COUNTS else str for title in titles}
    frame = pl.DataFrame([{title: each.get(title) for title in titles} for each in lines], schema)
    # The first column gives a line to a file that failed, and so has no measures.
    measured = [pl.DataFrame([pl.Series("", [0]), *each.get("measured", ())]) for each in lines]
    columns = pl.concat(measured, how="diagonal_relaxed").get_columns()[1:] if lines else []
    names = Table.unique_names([*titles, *(each.name for each in columns)])[len(titles) :]
    for at, (name, column) in enumerate(zip(names, columns, strict=True), 1 + len(_COUNTS)):
        frame.insert_column(at, column.alias(name))
    if path:
        save_export(Export(frame), path, registry)
    return Summary(frame, path)
