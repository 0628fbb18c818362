"""`densiscope cluster`: files in, and their rows with their clusters out."""

import argparse
import glob
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from densiscope.api import Export, InputError, Role, Table
from densiscope.batch.many_files import Batch, Outcome, cluster_files
from densiscope.cli import reporting, setting_flags
from densiscope.cli.reader_flags import configure_reading
from densiscope.cli.reporting import STANDARD_OUTPUT, output_path, say
from densiscope.describe.cluster_names import Naming, names_for
from densiscope.describe.findings import Findings
from densiscope.describe.run_descriptions import (
    describe_exclusions,
    describe_outcome,
    describe_text_model,
)
from densiscope.describe.run_record import make_record
from densiscope.describe.stability import describe_stability
from densiscope.engine.run import Run
from densiscope.engine.settings import Settings
from densiscope.engine.source_rows import describe_summarising
from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.planning import planned
from densiscope.host.atomic import is_stream
from densiscope.host.downloads import DOWNLOAD_HELP, downloads_allowed
from densiscope.host.phrases import counted, listed
from densiscope.host.registry import Registry
from densiscope.predict.carried_edits import EditedRun, carry_edits
from densiscope.predict.carried_settings import ROW_LISTS_DROPPED, for_table, portable
from densiscope.predict.next_files import load_shown
from densiscope.refine.chain import finished_run
from densiscope.scripting.flags import flag_for
from densiscope.scripting.snippets import as_options
from densiscope.storage import exporting
from densiscope.storage.exporting import notes_on
from densiscope.storage.opening import options_for
from densiscope.storage.project import EXTENSION, Project, is_project, load_project, save_project
from densiscope.storage.shaped_exports import save_summarised, source_rows_export
from densiscope.storage.targets import Targets
from densiscope.suggest.advice import Advice, advise


def configure(parser: argparse.ArgumentParser, registry: Registry) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a data file, or a project to take the data from",
    )
    outputs = parser.add_argument_group("outputs (with none, the rows go to standard output)")
    add = outputs.add_argument
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="the rows, as .csv, .xlsx, .parquet, .gpkg and more; a .densiscope project; "
        "a folder for each file's rows and a summary; or - for standard output",
    )
    add(
        "--format",
        metavar="EXTENSION",
        help="the file format for the rows when -o is a folder (default: csv)",
    )
    add(
        "--clusters",
        type=Path,
        metavar="OUT",
        help="the cluster table: one row for each cluster, from all the files",
    )
    add(
        "--summarised",
        type=Path,
        metavar="OUT",
        help="with --per: the summarised table, with one row for each value of that column",
    )
    add(
        "--anomalies",
        type=Path,
        metavar="OUT",
        help="the noise rows, starting with the furthest from any cluster",
    )
    add(
        "--report",
        type=Path,
        metavar="OUT.html",
        help="a report, as a web page or an .xlsx workbook",
    )
    add(
        "--stability",
        action="store_true",
        help="add each cluster's stability to the cluster table: how reliably it is found again "
        "in random samples of the rows",
    )
    parser.add_argument("--download", action="store_true", help=DOWNLOAD_HELP)
    setting_flags.configure(parser, registry)
    configure_reading(parser, registry)


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    files = [each for given in arguments.files for each in _matches(given)]
    is_batch = len(files) > 1 or _is_folder(arguments.output)
    if arguments.format and not _is_folder(arguments.output):
        raise InputError(
            "--format applies only with -o FOLDER. For a file, the extension sets the format."
        )
    like = model = edited = None
    if arguments.like:
        like, model, edited = _project_settings(arguments.like, registry)
    of_readers: set[str] = set()
    for path in files:
        with suppress(InputError):  # A file with no reader is reported when its turn comes.
            of_readers |= set(options_for(path, registry))
    settings, options = setting_flags.settings_and_options(arguments, registry, like, of_readers)
    kept = [arguments.like] if arguments.like else []
    batch = Batch(files, settings, model=model, options=options, kept=kept, replacing=True)
    if arguments.edits is None:
        batch = replace(batch, edited=edited)
    # Under --like, it may be the project and not the named goal that wants a model.
    is_asked_for = arguments.metric or (arguments.find and not arguments.like)
    with downloads_allowed(bool(arguments.download or is_asked_for)):
        return (_cluster_many if is_batch else _cluster_one)(batch, arguments, registry)


def _matches(path: Path) -> list[Path]:
    """The files that a pattern such as *.csv stands for. Windows's shells leave that to us."""
    found = [] if os.path.lexists(path) else sorted(glob.glob(str(path)))  # noqa: PTH207
    is_pattern = "*" in str(path) or "?" in str(path)
    return [Path(each) for each in found if is_pattern] or [path]


def _is_folder(output: str | None) -> bool:
    if not output or Path(output) == STANDARD_OUTPUT or is_stream(Path(output)):
        return False
    is_bare = "." not in Path(output).name
    return is_bare or output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112


def _project_settings(path: Path, registry: Registry) -> tuple[Settings, Table, EditedRun | None]:
    """A project's settings for other files, the table that they were made for, and its run."""
    project, record = load_shown(path)
    own = record.run.settings if record else project.settings
    pipeline = Pipeline(project.table, registry)
    settings = portable(pipeline, own)
    if settings.where != own.where:
        say(ROW_LISTS_DROPPED)
    return settings, project.table, EditedRun(pipeline, record.run) if record else None


def _cluster_one(batch: Batch, arguments: argparse.Namespace, registry: Registry) -> int:
    formats, targets = exporting.export_formats(registry), Targets([*batch.files, *batch.kept])
    offered: list[tuple[Path | None, Collection[str], Callable[..., list[str]]]] = [
        (arguments.clusters, formats, exporting.save_clusters),
        (arguments.anomalies, formats, exporting.save_anomalies),
        (arguments.summarised, formats, save_summarised),
    ]
    if arguments.report:
        from densiscope.report.saving import report_formats, save_report

        offered.append((arguments.report, report_formats(registry), save_report))
    others = [(path, known, save) for path, known, save in offered if path]
    target = None if others and not arguments.output else output_path(arguments.output or "-")
    if target == STANDARD_OUTPUT:
        reporting.require_standard_output()
    elif target:
        reporting.claim(targets, target, [*formats, EXTENSION])
    for path, known, _ in others:
        reporting.claim(targets, path, known)

    with reporting.working():
        table = batch.read(batch.files[0], registry)
        pipeline = Pipeline(table, registry)
        batch = replace(
            batch, settings=planned(pipeline, for_table(batch.settings, table, batch.model))
        )
        found, notes = carry_edits(batch.edited, pipeline, finished_run(pipeline, batch.settings))
        if arguments.summarised and not found.settings.per:
            raise InputError("--summarised needs --per, which names the column to summarise by.")
        pipeline = pipeline.shaped(found.settings)
        advice, findings, printed = advise(pipeline, found), Findings(pipeline, found), None
        if arguments.stability and found.result.cluster_count:
            advice.append(Advice(describe_stability(findings.stability())))
        namings = load_project(batch.files[0]).all_namings if is_project(batch.files[0]) else ()
        names = _names_for(pipeline, found, namings)
        if target and is_project(target):
            project = replace(_as_project(pipeline, batch, found), namings=namings)
            project.records[0].names = names
            save_project(project, target)
        elif target == STANDARD_OUTPUT:
            printed = source_rows_export(findings, names)
        elif target:
            export = source_rows_export(findings, names)
            notes += notes_on(target, exporting.save_export(export, target, registry))
        for path, _, save in others:
            notes += notes_on(path, save(findings, path, names))
    if printed:
        reporting.print_rows(printed, registry)
    say(*_summary(pipeline, batch.settings, found, advice), *notes)
    return 0


def _names_for(pipeline: Pipeline, found: Run, namings: tuple[Naming, ...]) -> dict[int, str]:
    """The names for a run's clusters, from those of the project that the rows came from."""
    return names_for(make_record(pipeline, found.settings, None, found), namings) if namings else {}


def _as_project(pipeline: Pipeline, batch: Batch, found: Run) -> Project:
    table, asked = pipeline.shaping.source, pipeline.settle(batch.settings)
    asked = replace(asked, edits=found.settings.edits)
    record = make_record(pipeline, asked, None, found)
    record.number = 1
    return Project(
        batch.files[0].name,
        table,
        asked,
        [record],
        record.number,
        name_column=table.column_with(Role.NAME),
        class_column=table.column_with(Role.CLASS),
    )


def _cluster_many(batch: Batch, arguments: argparse.Namespace, registry: Registry) -> int:
    output, clusters = arguments.output, arguments.clusters
    folder = Path(output) if _is_folder(output) else None
    stream = None if folder else output_path(output or "-")
    if stream and stream != STANDARD_OUTPUT and not is_stream(stream):
        raise InputError(f"With several files, -o takes a folder. For {output}, write {output}/.")
    if arguments.report or arguments.anomalies or arguments.stability or arguments.summarised:
        raise InputError(
            "--summarised, --stability, --report and --anomalies work only with one input file, "
            "and not with -o FOLDER."
        )
    if stream == STANDARD_OUTPUT:
        reporting.require_standard_output()
    if clusters and not (folder and clusters.parent.absolute() == folder.absolute()):
        reporting.require_folder_of(clusters)
    extension = f".{(arguments.format or 'csv').lower().lstrip('.')}"
    batch = replace(batch, folder=folder, clusters=clusters, extension=extension)
    with reporting.working():
        summary = cluster_files(batch, registry, _tell)
    if stream == STANDARD_OUTPUT:
        reporting.print_rows(Export(summary.frame), registry)
    elif stream:
        exporting.save_export(Export(summary.frame), stream, registry)
    count, failures = len(summary.frame), summary.failures
    place = f" The summary is in {summary.path}." if summary.path else ""
    say(f"Clustered {count - failures:,} of {counted(count, 'file')}.{place}")
    return 0 if not failures else 2 if failures == count else 1


def _tell(outcome: Outcome) -> None:
    run = outcome.run
    lines = [*outcome.notes, describe_outcome(run)] if run else [f"failed. {outcome.error}"]
    say(*(f"{outcome.name}: {line}" for line in lines))


def _summary(
    pipeline: Pipeline, asked: Settings, found: Run, advice: list[Advice]
) -> Iterator[str]:
    settings = found.settings
    yield from pipeline.table.notes
    yield from describe_summarising(pipeline.shaping)
    yield f"Columns: {listed(settings.columns)}"
    values = (
        f"{name}={value} (suggested)" if name in found.suggested else f"{name}={value}"
        for name, value in settings.parameters.items()
    )
    yield f"{settings.algorithm}, {settings.metric}: {', '.join(values)}"
    yield from describe_text_model(pipeline, settings)
    yield from pipeline.situation(settings, found.gap_count).sentences()
    if found.suggested:
        chosen = {name: getattr(settings, name) for name in asked.left_open}
        parameters = {name: settings.parameters[name] for name in found.suggested}
        yield f"To repeat this, add: {as_options(chosen, parameters)}"
    yield from describe_exclusions(found)
    yield describe_outcome(found)
    for text, remedy in advice:
        option = (
            f" Try {flag_for(remedy.setting)} {remedy.value}." if remedy and remedy.value else ""
        )
        yield text + option
