"""Exports of a run whose table may have derived columns, or one row for each key."""

from pathlib import Path

from densiscope.api import Export, Flags, InputError
from densiscope.describe.findings import Findings, Names
from densiscope.engine.run import Run
from densiscope.engine.source_rows import on_source_rows
from densiscope.engine.table_pipeline import Pipeline
from densiscope.storage.exporting import rows_export, save_export


def source_rows_export(
    pipeline: Pipeline, run: Run, only: Flags | None = None, names: Names | None = None
) -> Export:
    """Return the file's rows with the derived columns and the run's result.

    Under `per`, each row gets its key's cluster. `only` flags the clustered rows to keep.
    """
    shaping = pipeline.shaped(run.settings).shaping
    only = None if only is None else shaping.spread(only, False)
    run = on_source_rows(shaping, run)
    return rows_export(shaping.derived, run, pipeline.registry, only, names)


def save_summarised(findings: Findings, path: Path, names: Names | None = None) -> list[str]:
    """Write the table that has one row for each key, with the keys' clusters."""
    if not findings.run.settings.per:
        raise InputError("There is no summarised table, because per names no key.")
    registry = findings.source.registry
    export = rows_export(findings.table, findings.run, registry, names=names)
    return save_export(export, path, registry)
