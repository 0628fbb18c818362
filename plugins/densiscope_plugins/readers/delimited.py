"""CSV, TSV and columns aligned with spaces."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

from densiscope.api import InputError, Parameter, Reader, Table, hookimpl
from densiscope_plugins.readers._options import DECIMAL, HEADER_ROW
from densiscope_plugins.readers._text import ENCODING, Text

_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "space": " ",
    "spaces": "  ",
    "pipe": "|",
    "none": "",
}
_NAMES = {separator: name for name, separator in _SEPARATORS.items()}
SEPARATOR = Parameter(
    "separator",
    str,
    label="Separator",
    help="What stands between cells: comma, semicolon, tab, pipe, space (any run of blanks), "
    "spaces (two or more), none (one column), or any one character.",
)


def read(
    path: Path,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Table:
    from densiscope_plugins.readers._layout import table_from_grid
    from densiscope_plugins.readers._splitting import find_separator, sample_of, split, width_of

    text = Text(path, encoding)
    blocks = text.blocks()
    first = next(blocks, "\n")
    if declared := re.match(r'"?sep=([^"\n])"?\n', first):  # Excel's way to name the separator
        first = first[declared.end() - 1 :]
    sample = sample_of(first)
    if separator is not None:
        mark = _parse_separator(separator)
    else:
        mark = declared[1] if declared else find_separator(sample)
    table = table_from_grid(
        split(chain([first], blocks), mark, width_of(sample, mark)),
        header_row=header_row,
        decimal=decimal,
        separator=mark,
        check_lengths=separator is None,
        default_names="xyz" if ".xyz" in path.name.lower() else (),
    )
    doubts = table.doubts
    if separator is None and decimal is None and not mark and table.options["decimal"] == ",":
        doubts += _one_number_or_two(first)
    options = {**table.options, "separator": _NAMES.get(mark, mark)}
    choices = {"separator": tuple(_SEPARATORS)}
    return text.described(replace(table, options=options, choices=choices, doubts=doubts))


def _parse_separator(given: str) -> str:
    mark = _SEPARATORS.get(given.lower(), given.replace("\\t", "\t"))
    if (len(mark) > 1 and mark not in _NAMES) or mark in ('"', "\n", "\r"):
        raise InputError(
            f"separator must be one character or one of {', '.join(_SEPARATORS)}, not {given!r}."
        )
    return mark


def _one_number_or_two(sample: str) -> tuple[str, ...]:
    """Lines such as 12,5 below one word: a column and its name, or two columns and a title."""
    found = re.search(r"^-?\d+,\d+$", sample, re.MULTILINE)
    if not found or re.search(r"^-?\d+$", sample, re.MULTILINE):
        return ()
    line = sample.count("\n", 0, found.start()) + 1
    return (
        f"Line {line} has {found[0]!r}, which may be one number or two. "
        "Set separator to none for one, or to comma for two.",
    )


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader(
            "delimited",
            read,
            (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xyz", ".ascii"),
            label="Delimited text",
            parameters=(SEPARATOR, DECIMAL, ENCODING, HEADER_ROW),
        )
    ]
