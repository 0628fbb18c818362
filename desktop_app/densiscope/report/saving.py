"""Writing the report to a file, as a web page or as a workbook."""

from pathlib import Path

from densiscope.api import stage
from densiscope.describe.findings import Findings, Names
from densiscope.describe.run_descriptions import cluster_noun
from densiscope.describe.run_record import RunRecord
from densiscope.describe.sentence_parts import capitalised
from densiscope.host.atomic import replacing
from densiscope.host.registry import Registry
from densiscope.picture.drawing.view import View
from densiscope.report.contents import Contents
from densiscope.report.page import page_text
from densiscope.report.workbook import workbook_export
from densiscope.storage.exporting import export_formats, format_of, save_export

_PAGE_FORMATS = {".html": "Web page", ".htm": "Web page"}


def report_formats(registry: Registry) -> dict[str, str]:
    """Return each extension that a report can have, with its format's label."""
    takes_sheets = {each: w.takes_sheets for w in registry.writers for each in w.extensions}
    formats = export_formats(registry).items()
    return _PAGE_FORMATS | {each: label for each, label in formats if takes_sheets[each]}


def report_title(findings: Findings, data_name: str) -> str:
    """Return a title such as "Hotspots in crashes.csv". The data may have no name."""
    found = capitalised(f"{cluster_noun(findings.run.settings, findings.source.registry)}s")
    return f"{found} in {data_name}" if data_name else found


def save_report(
    findings: Findings,
    path: Path,
    names: Names | None = None,
    *,
    title: str = "",
    record: RunRecord | None = None,
    view: View | None = None,
) -> list[str]:
    """Write the report in the format of the path's extension, and return the writer's notes.

    The window gives its `record` and `view`, so that the plot has the same colours and axes.
    """
    registry = findings.source.registry
    extension = format_of(path, report_formats(registry))
    stage("Making the report")
    contents = Contents(findings, names or {})
    title = title or report_title(findings, contents.file_name)
    if extension not in _PAGE_FORMATS:
        return save_export(workbook_export(contents, title), path, registry)
    text = page_text(contents, title, record, view)
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))
    return []
