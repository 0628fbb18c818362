"""The options that several readers share."""

from collections.abc import Collection
from typing import NamedTuple

from densiscope.api import InputError, Parameter

DECIMAL = Parameter(
    "decimal",
    str,
    label="Decimal mark",
    help="Whether one and a half is written 1.5 or 1,5. The other mark is taken to separate "
    "thousands.",
    choices=(".", ","),
    choice_labels={".": "Point (1.5)", ",": "Comma (1,5)"},
)
HEADER_ROW = Parameter(
    "header_row",
    int,
    label="Header row",
    help="The line that names the columns, counted from 1, or 0 if there is none.",
    minimum=0,
    maximum=100_000,
)
FIRST_LINE = Parameter(
    "first_line",
    int,
    label="First line",
    help="The line on which the table begins, counted from 1. Use it to skip titles above the "
    "table.",
    minimum=1,
)
LAST_LINE = Parameter(
    "last_line",
    int,
    label="Last line",
    help="The line on which the table ends. Use it to skip totals and notes below the table.",
    minimum=1,
)
GRID_OPTIONS = (DECIMAL, HEADER_ROW, FIRST_LINE, LAST_LINE)
SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "space": " ",
    "spaces": "  ",
    "pipe": "|",
    "none": "",
}


class GridOptions(NamedTuple):
    """The values of `GRID_OPTIONS`. None means that it is worked out from the cells."""

    decimal: str | None = None
    header_row: int | None = None
    first_line: int | None = None
    last_line: int | None = None


def find_named(names: Collection[str], given: str, noun: str) -> str:
    """The sheet or layer that an option means: by its name in any case, or its position from 1."""
    known = {str(at): name for at, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names} | {name: name for name in names}
    if name := known.get(given) or known.get(given.casefold()):
        return name
    raise InputError(f"There is no {noun} {given!r}. Choose from: {', '.join(names)}.")
