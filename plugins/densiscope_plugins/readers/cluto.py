"""CLUTO's dense and sparse matrices, with the names and classes in their side files."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from densiscope.api import Column, Floats, InputError, Ints, Reader, Role, Table, hookimpl
from densiscope_plugins.readers._text import ENCODING, Text

_SIZES = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})(?:[ \t]+([0-9]{1,18}))?[ \t]*\n")
_MATLAB = (b"MATLAB", b"\x89HDF", b"# Created by Octave")
_Lines = tuple[int, Ints, Floats]


def read(path: Path, encoding: str | None = None) -> Table:
    import polars as pl

    from densiscope_plugins.readers._splitting import require_room

    with path.open("rb") as file:
        if file.read(20).startswith(_MATLAB):
            raise InputError(
                f"{path.name} is a MATLAB file, not CLUTO text. Save the matrix as CSV with "
                "MATLAB's writematrix, and open that."
            )
    blocks = Text(path, None).blocks()
    first = next(blocks, "")
    if not (sizes := _SIZES.match(first)):
        raise InputError(
            f"{path.name} is not a CLUTO matrix, whose first line is 'rows columns' or "
            "'rows columns nonzeros'."
        )
    rows, columns = int(sizes[1]), int(sizes[2])
    require_room(max(rows, 1), columns, 8)
    matrix = np.zeros((rows, columns), order="F")  # Each column then becomes polars' own, uncopied.
    lines = _numbers(chain([first[sizes.end() :]], blocks), sizes[0].count("\n") + 1)
    if sizes[3] is None:
        _fill_dense(matrix, lines)
    else:
        _fill_sparse(matrix, lines, int(sizes[3]))
    notes: list[str] = []
    sides = {
        name: labels
        for name, suffix in (("name", ".rlabel"), ("class", ".rclass"))
        if (labels := _side_file(path, suffix, rows, encoding, notes))
    }
    terms = _side_file(path, ".clabel", columns, encoding, notes) or [""] * columns
    names = Table.unique_names([*sides, *Table.unique_names(terms)])[len(sides) :]
    numbers = pl.DataFrame(dict(zip(names, matrix.T, strict=True)))
    cells = pl.DataFrame([*pl.DataFrame(sides), *numbers])
    options = {"encoding": encoding}
    roles = {name: Column(role=Role(name)) for name in sides}
    return Table(
        cells, numbers, options=options, features=tuple(names), notes=tuple(notes), columns=roles
    )


def _numbers(blocks: Iterable[str], line: int) -> Iterator[_Lines]:
    """For each block: its first line's number, each line's count of values, and the values."""
    import polars as pl

    for block in blocks:
        words = pl.Series(block.split("\n")[:-1], dtype=pl.String).str.extract_all(r"\S+")
        counts = words.list.len().to_numpy().astype(np.int64)
        texts = words.explode(empty_as_null=False)
        values = texts.cast(pl.Float64, strict=False)
        wrong = (values.is_null() & ~texts.str.contains(Table.MISSING)).arg_true()
        if len(wrong):
            at = line + np.searchsorted(counts.cumsum(), wrong[0], side="right")
            raise InputError(f"Line {at:,} has {texts[wrong[0]][:50]!r}, which is not a number.")
        yield line, counts, values.to_numpy()
        line += len(counts)


def _fill_dense(matrix: Floats, lines: Iterable[_Lines]) -> None:
    rows, columns = matrix.shape
    done = 0
    for line, counts, values in lines:
        _refuse(line + np.flatnonzero(counts * (counts != columns)), f"{columns:,} values")
        more = np.count_nonzero(counts)
        if done + more <= rows:
            matrix[done : done + more] = values.reshape(more, columns)
        done += int(more)
    _require_count(rows, done, "rows")


def _fill_sparse(matrix: Floats, lines: Iterable[_Lines], total: int) -> None:
    rows, columns = matrix.shape
    done = filled = 0
    for line, counts, values in lines:
        _refuse(line + np.flatnonzero(counts % 2), "pairs of a column and a value")
        row, column = np.repeat(np.arange(len(counts)), counts // 2), values[::2]
        known = (column >= 1) & (column <= columns) & (column == np.floor(column))
        _refuse(line + row[~known], f"columns from 1 to {columns:,}")
        _refuse(line + row[row + done >= rows], f"nothing, as it is past the {rows:,} rows")
        np.add.at(matrix, (row + done, column.astype(np.int64) - 1), values[1::2])
        done, filled = done + len(counts), filled + len(row)
    # Blank lines at the end may be empty rows or not, so the count of values is the check.
    _require_count(total, filled, "values")


def _refuse(lines: Ints, wanted: str) -> None:
    if len(lines):
        raise InputError(f"Line {lines[0]:,} should hold {wanted}.")


def _require_count(promised: int, found: int, things: str) -> None:
    if promised != found:
        raise InputError(
            f"The first line promises {promised:,} {things}, and the file has {found:,}."
        )


def _side_file(
    path: Path, suffix: str, count: int, encoding: str | None, notes: list[str]
) -> list[str]:
    """For text.norm.mat, the first of text.norm.mat.rlabel, text.norm.rlabel and text.rlabel."""
    parts = path.name.split(".")
    for end in range(len(parts), 0, -1):
        side = path.with_name(".".join(parts[:end]) + suffix)
        if side.is_file():
            lines = [line.strip() for line in "".join(Text(side, encoding).blocks()).split("\n")]
            if len(lines) > count and not any(lines[count:]):
                return lines[:count]
            found = sum(map(bool, lines))
            notes.append(f"{side.name} was not used: it has {found:,} names, not {count:,}.")
    return []


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("cluto", read, (".mat",), label="CLUTO matrix", parameters=(ENCODING,))]
