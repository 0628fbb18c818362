"""The report as the sheets of a workbook: the summary, clusters, profiles, rows and method."""

from collections.abc import Collection

import polars as pl

from densiscope.api import NOISE, Export, Sheet
from densiscope.describe.column_wording import writer_for
from densiscope.report.contents import Contents
from densiscope.report.methods import method_sentences
from densiscope.storage.exporting import rows_export
from densiscope.storage.shaped_exports import source_rows_export


def workbook_export(contents: Contents, title: str) -> Export:
    """Return the sheets. Under `per`, the summarised rows have a sheet beside the file's own."""
    findings, clusters = contents.findings, contents.clusters
    first = ["cluster", "name", *contents.key_columns]
    clusters = clusters[[*first, *(name for name in clusters.columns if name not in first)]]
    names = dict(clusters["cluster", "name"].head(contents.count).iter_rows())
    clusters = clusters.filter(pl.col("cluster").ne_missing(NOISE) | (pl.col("size") > 0))
    source, run = findings.source, findings.run
    if (goal := source.registry.goals.get(run.settings.find)) and goal.canonical:
        names = contents.names  # A name replaces the canonical text, which only the user's may do.
    rows = rows_export(findings, names)
    row_sheets = [Sheet("Rows", rows.frame, source=rows.source)]
    if run.settings.per:
        summarised = Sheet("Summarised rows", rows.frame, source=rows.source)
        rows = source_rows_export(findings, names)
        row_sheets = [summarised, Sheet("Rows", rows.frame, source=rows.source)]
    formats = _number_formats(clusters, contents.rates)
    sheets = (
        Sheet("Summary", pl.Series(title, contents.summary()).to_frame()),
        Sheet("Clusters", clusters, number_formats=formats),
        Sheet("Profiles", clusters["cluster", "name", "size", "profile"], number_formats=formats),
        *row_sheets,
        Sheet("Method", _method(contents)),
    )
    return Export(rows.frame, rows.source, sheets=sheets)


def _method(contents: Contents) -> pl.DataFrame:
    lines = [("Method", sentence) for sentence in method_sentences(contents.findings)]
    for reason, rows in contents.run.exclusions.items():
        lines.append(("Excluded rows", f"{len(rows):,}, because {reason}."))
    for name, value, note in contents.findings.scores:
        lines.append((name, note if value is None else f"{value:.3f}. {note}"))
    return pl.DataFrame(lines, ["subject", "detail"], orient="row")


def _number_formats(frame: pl.DataFrame, rates: Collection[str]) -> dict[str, str]:
    """Return format codes that show the digits which the page shows. The cells keep them all."""
    formats = {}
    for column in frame.drop("cluster"):
        if not (column.dtype.is_numeric() and column.count()):
            continue
        text = writer_for(column, is_rate=column.name in rates)(column.abs().max())
        decimals = "0" * len(text.partition(".")[2])
        if text.endswith("%"):
            formats[column.name] = "0.0%"
        elif "e" in text:
            formats[column.name] = "0.00E+00"
        else:
            whole = "#,##0" if "," in text else "0"
            formats[column.name] = f"{whole}.{decimals}" if decimals else whole
    return formats
