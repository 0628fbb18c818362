"""CLUTO's dense and sparse matrices, with the names and classes in their side files."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from densiscope.api import (
    Floats,
    InputError,
    Ints,
    Reader,
    SparseRows,
    Table,
    hookimpl,
    require_memory,
)
from densiscope_plugins.readers.matrices.matrix_table import DENSE, table_of
from densiscope_plugins.readers.shared.text_blocks import ENCODING, Text

_SIZES = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})(?:[ \t]+([0-9]{1,18}))?[ \t]*\n")
_MATLAB = (b"MATLAB", b"\x89HDF", b"# Created by Octave")
_Lines = tuple[int, Ints, Floats]


def read(path: Path, encoding: str | None = None, dense: bool | None = None) -> Table:
    from densiscope_plugins.readers.grid.cell_splitting import require_room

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
    lines = _numbers(chain([first[sizes.end() :]], blocks), sizes[0].count("\n") + 1)
    if sizes[3] is not None:
        return table_of(_sparse(rows, columns, lines, int(sizes[3])), path, encoding, dense)
    require_room(max(rows, 1), columns, 8)
    matrix = np.zeros((rows, columns), order="F")  # Each column then becomes polars' own, uncopied.
    _fill_dense(matrix, lines)
    return table_of(matrix, path, encoding, dense)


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
        _refuse(line + np.flatnonzero((counts > 0) & (counts != columns)), f"{columns:,} values")
        more = np.count_nonzero(counts)
        if done + more <= rows:
            matrix[done : done + more] = values.reshape(more, columns)
        done += int(more)
    _require_count(rows, done, "rows")


def _sparse(rows: int, columns: int, lines: Iterable[_Lines], total: int) -> SparseRows:
    from scipy.sparse import coo_array

    require_memory(100 * rows + 50 * total, f"A matrix of {rows:,} rows and {total:,} values")
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    done = filled = 0
    for line, counts, values in lines:
        _refuse(line + np.flatnonzero(counts % 2), "pairs of a column and a value")
        row, column = np.repeat(np.arange(len(counts)), counts // 2), values[::2]
        known = (column >= 1) & (column <= columns) & (column == np.floor(column))
        _refuse(line + row[~known], f"columns from 1 to {columns:,}")
        _refuse(line + row[row + done >= rows], f"nothing, as it is past the {rows:,} rows")
        parts.append((row + done, column.astype(np.int64) - 1, values[1::2].copy()))
        done, filled = done + len(counts), filled + len(row)
    # Blank lines at the end may be empty rows or not, so the count of values is the check.
    _require_count(total, filled, "values")
    row, column, values = map(np.concatenate, zip(*parts, strict=True))
    return SparseRows.of(coo_array((values, (row, column)), (rows, columns)))


def _refuse(lines: Ints, wanted: str) -> None:
    if len(lines):
        raise InputError(f"Line {lines[0]:,} should hold {wanted}.")


def _require_count(promised: int, found: int, things: str) -> None:
    if promised != found:
        raise InputError(
            f"The first line promises {promised:,} {things}, and the file has {found:,}."
        )


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("cluto", read, (".mat",), label="CLUTO matrix", parameters=(ENCODING, DENSE))]
