"""`densiscope sample`: list the bundled samples, or write one to a file."""

import argparse

from densiscope.api import InputError
from densiscope.cli import reporting
from densiscope.columns.settling import settled
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry
from densiscope.storage import exporting


def configure(parser: argparse.ArgumentParser, registry: Registry) -> None:
    add = parser.add_argument
    add("name", nargs="?", help="the sample, such as iris; without it, the samples are listed")
    add(
        "-o",
        "--output",
        type=reporting.output_path,
        default=reporting.STANDARD_OUTPUT,
        metavar="OUT",
        help="the file to write: .csv, .xlsx, .parquet and more (default: standard output)",
    )


def run(arguments: argparse.Namespace, registry: Registry) -> int:
    from densiscope.storage.sample_data import SAMPLES

    samples = {_as_one_word(each.name): each for each in SAMPLES}
    if arguments.name is None:
        width = max(map(len, samples))
        for name, each in samples.items():
            print(f"{name:{width}}  {each.description}")
        return 0
    sample = samples.get(_as_one_word(arguments.name))
    if not sample:
        raise InputError(
            f"There is no sample named {arguments.name}. The samples are: {', '.join(samples)}."
        )
    table, target = settled(sample.load()), arguments.output
    export = exporting.table_export(table)
    if target == reporting.STANDARD_OUTPUT:
        reporting.require_standard_output()
        reporting.print_rows(export, registry)
    else:
        notes = exporting.save_export(export, target, registry)
        reporting.say(f"Wrote {counted(len(table), 'row')} to {target}", *notes)
    return 0


def _as_one_word(name: str) -> str:
    """Return a sample's name in a form that needs no quotes, such as `customer-segments`."""
    return name.lower().replace(" ", "-")
