"""The options that more than one subcommand takes."""

import csv
import io

from densiscope.api import InputError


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
