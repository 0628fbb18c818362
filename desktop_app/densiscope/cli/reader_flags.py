"""The options that more than one subcommand takes."""

import argparse
from contextlib import suppress

from densiscope.api import InputError
from densiscope.columns.chosen_kinds import CHOICES, KINDS
from densiscope.columns.settling import TABLE_OPTIONS
from densiscope.host.registry import Registry
from densiscope.scripting.flags import flag_for, has_reader_flag

_OF_A_READER = "reader option "


def configure_reading(parser: argparse.ArgumentParser, registry: Registry) -> None:
    """Add a flag for each option that a reader declares. Call it after adding all other flags."""
    reading = parser.add_argument_group("reading the file (worked out when not given)")
    reading.add_argument(
        "--kind",
        action="append",
        default=[],
        metavar="COLUMN=KIND",
        help=f"correct the kind of a column that was misread: {', '.join(CHOICES)}",
    )
    declared = [parameter for reader in registry.readers for parameter in reader.parameters]
    for parameter in filter(lambda each: has_reader_flag(each.name), (*declared, *TABLE_OPTIONS)):
        with suppress(argparse.ArgumentError):  # Several readers share an option.
            reading.add_argument(
                flag_for(parameter.name),
                dest=_OF_A_READER + parameter.name,
                metavar=parameter.name.upper(),
                help=(parameter.help or parameter.title).replace("%", "%%"),
            )


def reader_options(arguments: argparse.Namespace) -> dict[str, object]:
    """The value of each reader's flag, or None where it was not given."""
    flags = vars(arguments)
    options = {n.removeprefix(_OF_A_READER): flags[n] for n in flags if n.startswith(_OF_A_READER)}
    for assignment in arguments.kind:
        name, equals, kind = assignment.rpartition("=")  # The column's name may have an = in it.
        if not equals:
            raise InputError(f"--kind takes COLUMN=KIND, as in zone=id, not {assignment!r}.")
        options.setdefault(KINDS, {})[name] = kind
    return options


def assignments(given: list[str]) -> dict[str, str]:
    """The name and value of each `--set NAME=VALUE`."""
    values = {}
    for assignment in given:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        values[name] = value
    return values
