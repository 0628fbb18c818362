"""Exports of a run whose table may have derived columns, or one row for each key."""

from pathlib import Path

from densiscope.api import Export, Flags, InputError
from densiscope.describe.findings import Findings, Names
from densiscope.engine.source_rows import on_source_rows, summarising
from densiscope.storage.exporting import rows_export, save_export


def source_rows_export(
    findings: Findings, names: Names | None = None, only: Flags | None = None
) -> Export:
    """Return the file's rows with the derived columns and the run's result.

    Under `per`, each row gets its key's cluster. `only` flags the clustered rows to keep.
    """
    if not (shaping := summarising(findings.source, findings.run)):
        return rows_export(findings, names, only)
    labelled = shaping.derived, on_source_rows(shaping, findings.run)
    return rows_export(
        findings, names, None if only is None else shaping.spread(only, False), labelled
    )


def save_summarised(findings: Findings, path: Path, names: Names | None = None) -> list[str]:
    """Write the table that has one row for each key, with the keys' clusters."""
    if not findings.run.settings.per:
        raise InputError("There is no summarised table, because per names no key.")
    return save_export(rows_export(findings, names), path, findings.source.registry)
