"""`densiscope cluster`: a file in, and its rows with their clusters out."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from threading import Event, Thread

from densiscope.api import Table
from densiscope.api.progress import Monitor
from densiscope.commands.options import assignments, column_names
from densiscope.data import export
from densiscope.data.opening import reader_for
from densiscope.data.points import SCALES
from densiscope.files import check_target, map_positions, read_without_doubt
from densiscope.pipeline import Pipeline, Run, checked
from densiscope.registry import Registry
from densiscope.settings import Settings
from densiscope.wording import excluded_lines, listed, outcome

READER_OPTIONS = {
    "sheet": "the sheet of a workbook",
    "separator": "between cells: a character, tab or space",
    "decimal": "the decimal mark: . or ,",
    "encoding": "such as utf-8, cp1252 or gb18030",
    "header_row": "the line of the column names, from 1; 0 for none",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a data file, or a project to take the data from")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"{', '.join(export.FORMATS)}; else CSV on standard output",
    )
    add("--algorithm", default="dbscan", metavar="A", help="dbscan, java-dbscan or gauss-dbscan")
    add("--metric", default="euclidean", metavar="M", help="see: densiscope plugins list")
    add("--eps", metavar="E", help="the radius; without it, settings are suggested")
    add("--min-samples", metavar="N", help="MinPts, counting the point itself")
    add("--columns", metavar="a,b", help="by name, or by position from 1")
    add("--scale", default="none", choices=SCALES)
    add("--weights", metavar="COLUMN")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="any other parameter")
    reading = parser.add_argument_group("reading the file (worked out when not given)")
    for name, text in READER_OPTIONS.items():
        reading.add_argument(f"--{name.replace('_', '-')}", help=text)


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    source, target = arguments.file, arguments.output
    parameters = {"eps": arguments.eps, "min_samples": arguments.min_samples}
    options = {name: getattr(arguments, name) for name in READER_OPTIONS}
    of_reader = {parameter.name for parameter in reader_for(source, registry).parameters}
    for name, value in assignments(arguments.set).items():
        (options if name in of_reader else parameters)[name] = value
    columns = column_names(arguments.columns)
    settings = Settings(
        arguments.algorithm,
        arguments.metric,
        columns,
        arguments.scale,
        arguments.weights,
        parameters,
    )
    settings = checked(settings, registry)
    if target:
        check_target(target, export.FORMATS, source)

    # Whatever a plugin prints must not end up among the rows.
    with _showing_progress(), redirect_stdout(sys.stderr):
        table = read_without_doubt(source, registry, options)
        found = Pipeline(table, registry).run(settings)
        if target:
            metric = registry.metrics[settings.metric]
            positions = map_positions(table, found.settings.columns, metric)
            export.write_frame(export.with_result(table, found.result), target, positions, table)
    if not target:
        export.write_csv(export.with_result(table, found.result), sys.stdout.buffer)
        sys.stdout.flush()
    print(*_summary(table, found), sep="\n", file=sys.stderr)
    return 0


def _summary(table: Table, found: Run) -> Iterator[str]:
    from densiscope.analysis.scores import hint

    settings = found.settings
    yield from table.notes
    yield f"Columns: {listed(settings.columns, 20)}"
    values = (
        f"{name}={value}{' (suggested)' * (name in found.suggested)}"
        for name, value in settings.parameters.items()
    )
    yield f"{settings.algorithm}, {settings.metric}: {', '.join(values)}"
    yield from excluded_lines(found)
    yield outcome(found)
    yield from filter(None, (found.remark, hint(found)))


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
