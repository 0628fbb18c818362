"""The options that more than one subcommand takes."""

import argparse
import csv
import io

from densiscope.api import InputError
from densiscope.scripting.flags import READER_OPTIONS, flag_for


def configure_reading(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the file (worked out when not given)")
    for name, text in READER_OPTIONS.items():
        reading.add_argument(flag_for(name), help=text)


def reader_options(arguments: argparse.Namespace) -> dict[str, object]:
    return {name: getattr(arguments, name) for name in READER_OPTIONS}


def column_names(text: str | None) -> tuple[str, ...]:
    """The names in `--columns`. A name that holds a comma is in double quotes."""
    lines = csv.reader(io.StringIO(text or "", newline=""), skipinitialspace=True)
    return tuple(name for line in lines for name in line)


def assignments(given: list[str]) -> dict[str, str]:
    """The name and value of each `--set NAME=VALUE`."""
    values = {}
    for assignment in given:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        values[name] = value
    return values
