"""CSV, TSV and columns aligned with spaces."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from densiscope.api import InputError, Parameter, Reader, Table, hookimpl
from densiscope_plugins.readers.shared.reader_options import GRID_OPTIONS, SEPARATORS, GridOptions
from densiscope_plugins.readers.shared.text_blocks import ENCODING, Text

_NAMES = {separator: name for name, separator in SEPARATORS.items()}
SEPARATOR = Parameter(
    "separator",
    str,
    label="Separator",
    help="What stands between cells: comma, semicolon, tab, pipe, space (any run of blanks), "
    "spaces (two or more), none (one column), or any one character.",
    choice_labels={
        "comma": "Comma",
        "semicolon": "Semicolon",
        "tab": "Tab",
        "space": "Any blanks",
        "spaces": "Two or more spaces",
        "pipe": "Vertical bar",
        "none": "None (one column)",
    },
)


def read(
    path: Path, separator: str | None = None, encoding: str | None = None, **options: Any
) -> Table:
    from densiscope_plugins.readers.grid import cell_splitting
    from densiscope_plugins.readers.grid.grid_table import Splitting, table_from_grid

    text, given = Text(path, encoding), GridOptions(**options)
    blocks = text.blocks()
    first = next(blocks, "\n")
    _refuse_other_formats(path, first)
    if declared := re.match(r'"?sep=([^"\n])"?\n', first):  # Excel's way to name the separator
        first = first[declared.end() - 1 :]
    sample, sample_line = cell_splitting.sample_of(first, given.first_line or 1, given.last_line)
    if separator is not None:
        mark = _parse_separator(separator)
    else:
        mark = declared[1] if declared else cell_splitting.find_separator(sample)
    width, content = cell_splitting.width_of(sample, mark), chain([first], blocks)
    if cell_splitting.is_widening(sample, mark):
        whole = list(content)
        last = "".join(whole[-2:]).rstrip().rpartition("\n")[2]
        width, content = max(width, cell_splitting.width_of(f"{last}\n", mark)), chain(whole)
        cell_splitting.require_room(width, width)
    is_whole = text.is_large and text.encoding == "utf-8" and not (declared or text.has_quotes)
    grid = cell_splitting.split_plain_file(path, mark, width) if is_whole else None
    grid = cell_splitting.split(content, mark, width) if grid is None else grid
    table = table_from_grid(
        cell_splitting.with_wrapped_rows_split(grid, mark),
        given,
        Splitting(
            mark, separator is not None, cell_splitting.lengths_of(sample, mark, sample_line)
        ),
        default_names="xyz" if ".xyz" in path.name.lower() else (),
    )
    doubts = table.doubts
    if separator is None and given.decimal is None and not mark and table.options["decimal"] == ",":
        doubts += _one_number_or_two(first)
    settled = {**table.options, "separator": _NAMES.get(mark, mark)}
    choices = {"separator": tuple(SEPARATORS)}
    return text.described(replace(table, options=settled, choices=choices, doubts=doubts))


def _refuse_other_formats(path: Path, start: str) -> None:
    if re.match(r"(?i)\s*<(\?xml|!doctype|html|\w+[^<>]*>\s*<\w)", start[:2000]):
        raise InputError(
            f"{path.name} holds XML or HTML, which Densiscope cannot read. Save it as CSV."
        )
    if re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', start[:2000]):
        raise InputError(f"{path.name} holds JSON. End its name with .json to open it.")


def _parse_separator(given: str) -> str:
    mark = SEPARATORS.get(given.lower(), given.replace("\\t", "\t"))
    if (len(mark) > 1 and mark not in _NAMES) or mark in ('"', "\n", "\r"):
        raise InputError(
            f"`separator` must be one character or one of {', '.join(SEPARATORS)}, not {given!r}."
        )
    return mark


def _one_number_or_two(sample: str) -> tuple[str, ...]:
    """Return a doubt if lines such as 12,5 could be one decimal number or two columns."""
    found = re.search(r"^-?\d+,\d+$", sample, re.MULTILINE)
    if not found or re.search(r"^-?\d+$", sample, re.MULTILINE):
        return ()
    line = sample.count("\n", 0, found.start()) + 1
    return (
        f"Line {line} has {found[0]!r}, which may be one number or two. Set `separator` to `none` "
        "for one number, or to `comma` for two.",
    )


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader(
            "delimited",
            read,
            (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xyz", ".ascii"),
            label="Delimited text",
            parameters=(SEPARATOR, ENCODING, *GRID_OPTIONS),
        )
    ]
