"""`densiscope predict`: label a file's rows with the run that a project shows."""

import argparse
from pathlib import Path

from densiscope.api import InputError
from densiscope.cli import reporting
from densiscope.cli.reader_flags import assignments, configure_reading, reader_options
from densiscope.cli.reporting import STANDARD_OUTPUT
from densiscope.describe.findings import Findings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.downloads import DOWNLOAD_HELP, downloads_allowed
from densiscope.host.registry import Registry
from densiscope.predict.next_files import load_shown, read_like
from densiscope.storage import exporting
from densiscope.storage.targets import Targets

_MOST_LISTED = 30


def configure(parser: argparse.ArgumentParser, registry: Registry) -> None:
    add = parser.add_argument
    add(
        "project",
        type=Path,
        help="a project saved in the window, or with: densiscope cluster FILE -o X.densiscope",
    )
    add("file", type=Path, help="the new rows, with the columns that the run used")
    add(
        "-o",
        "--output",
        type=reporting.output_path,
        default=STANDARD_OUTPUT,
        metavar="OUT",
        help="the file to write: .csv, .xlsx, .parquet and more (default: standard output)",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other option for reading the file",
    )
    add("--download", action="store_true", help=DOWNLOAD_HELP)
    configure_reading(parser, registry)


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    from densiscope.predict.prediction import predict

    target, options = arguments.output, reader_options(arguments) | assignments(arguments.set)
    if target == STANDARD_OUTPUT:
        reporting.require_standard_output()
    else:
        targets = Targets([arguments.project, arguments.file])
        reporting.claim(targets, target, exporting.export_formats(registry))
    with reporting.working(), downloads_allowed(arguments.download):
        project, record = load_shown(arguments.project)
        if not record:
            raise InputError(f"{arguments.project.name} holds no run. Open it, run it and save it.")
        table = read_like(arguments.file, registry, project.table, options)
        pipeline = Pipeline(project.table, registry).shaped(record.run.settings)
        found = predict(pipeline, record.run, table)
        findings, labelled = Findings(pipeline, record.run), (found.table or table, found.run)
        export = exporting.rows_export(findings, record.names, labelled=labelled)
        notes = [] if target == STANDARD_OUTPUT else exporting.save_export(export, target, registry)
    if target == STANDARD_OUTPUT:
        reporting.print_rows(export, registry)
    reporting.say(
        *table.notes,
        *found.describe(record.names, _MOST_LISTED),
        *exporting.notes_on(target, notes),
    )
    return 0
