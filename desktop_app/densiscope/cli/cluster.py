"""`densiscope cluster`: a file in, and its rows with their clusters out."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from threading import Event, Thread

from densiscope.api import InputError, Table
from densiscope.api.progress import Monitor
from densiscope.cli.options import assignments, column_names
from densiscope.engine.run import Run
from densiscope.engine.settings import BY_COLUMNS, PREPARATION, Settings, checked
from densiscope.host.phrases import listed
from densiscope.host.registry import Registry
from densiscope.pipeline.advice import Advice, advise
from densiscope.pipeline.clustering import Pipeline
from densiscope.pipeline.descriptions import (
    describe_exclusions,
    describe_outcome,
    describe_preparation,
)
from densiscope.scripting.flags import PARAMETER_OPTIONS, READER_OPTIONS, flag_for
from densiscope.storage import exporting
from densiscope.storage.opening import options_for, read_unambiguous


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a data file, or a project to take the data from")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=".csv, .tsv, .txt, .xlsx, .parquet, .geojson or a plugin's; else standard output",
    )
    see = "see: densiscope plugins list"
    add("--algorithm", default=Settings.algorithm, metavar="A", help=see)
    add(
        "--metric",
        default=BY_COLUMNS,
        metavar="M",
        help="euclidean, or haversine for latitude and longitude, unless named",
    )
    for name, text in PARAMETER_OPTIONS.items():
        add(flag_for(name), help=text)
    add("--columns", metavar="a,b", help="by name, or by position from 1")
    add("--scale", help="none, standard, minmax, robust, log or a plugin's")
    add("--reduce", help="none, pca, umap or a plugin's; distances are then the embedding's")
    add("--gaps", default=Settings.gaps, help="exclude their rows, or fill them with usual values")
    add("--by", metavar="COLUMN", help="cluster each category, or each day, by itself")
    add("--time", metavar="COLUMN", help="neighbours must also be near in this column")
    add("--time-eps", metavar="7d", help="how near in time")
    add("--where", default="", metavar="SQL", help="only the rows that meet this: \"kind = 'a'\"")
    add("--least-size", default=0, metavar="N", help="a smaller cluster becomes noise")
    add("--weights", metavar="COLUMN")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any other parameter")
    reading = parser.add_argument_group("reading the file (worked out when not given)")
    for name, text in READER_OPTIONS.items():
        reading.add_argument(flag_for(name), help=text)


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    source, target = arguments.file, arguments.output
    settings, options = _settings_and_options(arguments, registry)
    if target:
        exporting.check_target(target, exporting.export_formats(registry), source)
    elif sys.stdout is None:
        raise InputError("Standard output is closed. Name a file for the rows with -o.")

    # Whatever a plugin prints must not end up among the rows.
    with _showing_progress(), redirect_stdout(sys.stderr):
        table = read_unambiguous(source, registry, options)
        pipeline = Pipeline(table, registry)
        found = pipeline.run(settings)
        advice = advise(pipeline, found)
        export = exporting.rows_export(table, found, registry)
        if target:
            exporting.save_export(export, target, registry)
    if not target:
        exporting.print_export(export, sys.stdout.buffer, registry)
        sys.stdout.flush()
    print(*_summary(table, found, advice), sep="\n", file=sys.stderr)
    return 0


def _settings_and_options(
    arguments: argparse.Namespace, registry: Registry
) -> tuple[Settings, dict[str, object]]:
    """The checked settings, and the options for the file's reader."""
    flags = {name: getattr(arguments, name) for name in PARAMETER_OPTIONS}
    parameters = {name: value for name, value in flags.items() if value is not None}
    options = {name: getattr(arguments, name) for name in READER_OPTIONS}
    chosen = (
        registry.metrics[arguments.metric or Settings.metric],
        registry.algorithms[arguments.algorithm],
    )
    # A reader's new option must not take a name away from a metric or an algorithm.
    of_reader = set(options_for(arguments.file, registry))
    of_reader -= {each.name for item in chosen for each in item.parameters}
    for name, value in assignments(arguments.set).items():
        (options if name in of_reader else parameters)[name] = value
    settings = Settings(
        arguments.algorithm,
        arguments.metric,
        column_names(arguments.columns),
        arguments.scale or Settings.scale,
        arguments.weights,
        parameters,
        arguments.where.strip(),
        arguments.by,
        arguments.gaps,
        arguments.reduce or Settings.reduce,
        tuple(name for name in PREPARATION if not getattr(arguments, name)),
        arguments.time,
        arguments.time_eps,
        arguments.least_size,
    )
    return checked(settings, registry), options


def _summary(table: Table, found: Run, advice: list[Advice]) -> Iterator[str]:
    settings = found.settings
    yield from table.notes
    yield f"Columns: {listed(settings.columns)}"
    values = (
        f"{name}={value}{' (suggested)' * (name in found.suggested)}"
        for name, value in settings.parameters.items()
    )
    yield f"{settings.algorithm}, {settings.metric}: {', '.join(values)}"
    yield from describe_preparation(found)
    yield from describe_exclusions(found)
    yield describe_outcome(found)
    for text, remedy in advice:
        option = (
            f" Try {flag_for(remedy.setting)} {remedy.value}." if remedy and remedy.value else ""
        )
        yield text + option


@contextmanager
def _showing_progress() -> Iterator[None]:
    """One line that is rewritten on a terminal, and a line now and then in a log."""
    monitor, done, terminal = Monitor(), Event(), sys.stderr.isatty()

    def show() -> None:
        width = 0
        while not done.wait(0.5 if terminal else 10):
            text = monitor.describe() + (f" ({monitor.fraction:.0%})" if monitor.fraction else "")
            width = max(width, len(text))
            print(text.ljust(width), end="\r" if terminal else "\n", file=sys.stderr, flush=True)
        if terminal:
            print(" " * width, end="\r", file=sys.stderr)

    reporter = Thread(target=show)
    reporter.start()
    try:
        with monitor.watching():
            yield
    finally:
        done.set()
        reporter.join()
