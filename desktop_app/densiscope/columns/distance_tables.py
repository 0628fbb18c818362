"""Tables that hold a distance matrix: recognising one, and reading its distances."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Column, Distances, Floats, InputError, Kind, Role, Table, require_memory
from densiscope.columns import name_hints
from densiscope.columns.distance_matrices import given_distances
from densiscope.columns.kinds import parse_numbers

if TYPE_CHECKING:
    import polars as pl

_FEWEST_ROWS = 3
_MOST_OTHER_COLUMNS = 20
_NEARLY_ZERO = 1e-6
_DISTANCE = Column(Kind.NUMBER, Role.FEATURE)


def with_distances_recognised(table: Table) -> Table:
    """Mark a settled table as distances if it is labelled and symmetric, with a zero diagonal."""
    count = len(table)
    has_room = _FEWEST_ROWS <= count <= table.cells.width <= count + _MOST_OTHER_COLUMNS
    if not has_room or table.matrix is not None or table.position or table.is_distances:
        return table
    label, columns = _labelled(table)
    is_twice_labelled, as_read = bool(columns), table
    if label and len(columns) < count:
        table = _with_unlisted_row(table, label, columns)
        (label, columns), count = _labelled(table), len(table)
    if not columns:
        columns = tuple(table.numbers.columns)
        label = None if table.cells.columns[0] in columns else table.cells.columns[0]
    if not columns or len(columns) < count - is_twice_labelled or len(columns) > count:
        return as_read
    values = _numbers(table, columns)
    if len(columns) == count and (np.abs(values.diagonal()) > _NEARLY_ZERO).any():
        return as_read
    try:
        matrix = given_distances(values, _labels(table, label)).matrix
    except InputError as error:
        note = f"This looks like a distance matrix, but was read as an ordinary table. {error}"
        return replace(as_read, notes=(*table.notes, note))
    if not np.any(np.asarray(matrix)):
        return as_read
    is_unnamed = all(name_hints.is_like(name, name_hints.UNNAMED) for name in columns)
    if label is None and is_unnamed:
        note = "This may be a distance matrix. If it is, set `metric` to `precomputed`."
        return replace(as_read, notes=(*table.notes, note))
    note = "This is a distance matrix, so its cells are taken as the distances between its rows."
    return _as_distances(table, label, columns, note)


def _with_unlisted_row(table: Table, label: str, columns: tuple[str, ...]) -> Table:
    """Add the empty row that a triangular matrix with no diagonal names only as a column."""
    import polars as pl

    order, labels = table.cells.columns, _labels(table, label)
    is_lower = _key(labels[0]) == _key(columns[0])
    place = order.index(columns[0]) - 1 if is_lower else order.index(columns[-1]) + 1
    if not 0 <= place < len(order) or order[place] == label or order[place] not in table.numbers:
        return table
    name = pl.Series(label, [order[place]]).cast(table.cells[label].dtype, strict=False)

    def grown(frame: pl.DataFrame) -> pl.DataFrame:
        row = frame.clear(1)
        row = row.with_columns(name.cast(row[label].dtype, strict=False)) if label in row else row
        return pl.concat([row, frame] if is_lower else [frame, row])

    return replace(table, cells=grown(table.cells), numbers=grown(table.numbers))


def expanded(table: Table) -> Table:
    """Expand a table in SciPy's condensed form, one column or one row, to a square matrix."""
    import polars as pl

    if table.is_distances:
        return table
    if 1 not in table.numbers.shape:
        raise InputError("A condensed distance matrix is one column or one row of numbers.")
    square = np.asarray(given_distances(table.numbers.to_numpy().ravel()).matrix)
    titles = Table.unique_names([None] * len(square))
    numbers = pl.DataFrame(dict(zip(titles, square, strict=True)))
    return replace(
        table,
        cells=numbers,
        numbers=numbers,
        columns=dict.fromkeys(titles, _DISTANCE),
        features=tuple(titles),
        position=None,
        matrix=None,
        is_distances=True,
    )


def distance_columns(table: Table) -> tuple[str, ...]:
    """The columns that are likeliest to be the distances."""
    if table.is_distances or table.matrix is not None:
        return table.features
    numbers = tuple(table.numbers.columns)
    return _labelled(table)[1] or (numbers if len(numbers) == len(table) else table.features)


def distances_in(table: Table, columns: tuple[str, ...]) -> Distances:
    labels = _labels(table, table.column_with(Role.NAME))
    if table.matrix is not None and columns == table.features:
        return given_distances(table.matrix, labels)
    if len(columns) not in (len(table), len(table) - 1) or not columns:
        hint = (
            " If it is SciPy's condensed form, set `condensed` to `true`."
            if len(columns) == 1
            else ""
        )
        raise InputError(
            f"A distance matrix has a column for each row, and this table has {len(table):,} rows "
            f"and {len(columns):,} columns to cluster on.{hint}"
        )
    return given_distances(_numbers(table, columns), labels)


def _numbers(table: Table, columns: Sequence[str]) -> Floats:
    """Return the columns as a matrix of floats.

    A nearly empty column of a triangular matrix may not have been read as numbers, so it is parsed
    here.
    """
    require_memory(8 * len(table) * len(columns), f"A distance matrix of {len(table):,} rows")
    numbers = {each.name: each for each in table.numbers}
    values = np.empty((len(columns), len(table)))
    for line, name in zip(values, columns, strict=True):
        line[:] = (numbers[name] if name in numbers else _parsed(table, name)).to_numpy()
    return values.T


def _parsed(table: Table, name: str) -> pl.Series:
    return parse_numbers(table.cells[name].cast(str).str.strip_chars(), table)


def _labelled(table: Table) -> tuple[str | None, tuple[str, ...]]:
    """Return the column whose cells name other columns, and the named columns in its order."""
    by_key = {_key(name): name for name in table.cells.columns}
    for label in table.cells.columns[:_MOST_OTHER_COLUMNS]:
        if table.cells[label].dtype.is_nested() or len(table) > table.cells.width:
            continue
        texts = _labels(table, label)
        found = [text if text in table.columns else by_key.get(_key(text)) for text in texts]
        # A triangle with no diagonal has no use for its first or its last column.
        columns = tuple(filter(None, found))
        is_whole = len(set(columns)) == len(columns) >= max(2, len(found) - 1) and all(found[1:-1])
        if is_whole and label not in columns:
            return label, columns
    return None, ()


def _key(label: str) -> str:
    """Normalise a label, so that it still matches after R or a spreadsheet has altered it.

    R changes punctuation and prefixes "X" to digits. A spreadsheet turns 1 into 1.0.
    """
    return re.sub(r"^x(?=\d)", "", re.sub(r"\.0$|[\W_]", "", label.strip().casefold()))


def _labels(table: Table, label: str | None) -> list[str]:
    if label is None or table.cells[label].dtype.is_nested():
        return []
    return [str(cell) for cell in table.cells[label].to_list()]


def _as_distances(table: Table, label: str | None, columns: tuple[str, ...], note: str) -> Table:
    import polars as pl

    cells, numbers = table.cells, {each.name: each for each in table.numbers}
    if label is None:
        label = Table.unique_names([*cells.columns, "name"])[-1]
        cells = pl.DataFrame([pl.Series(label, columns), *cells])
    numbers |= {name: _parsed(table, name) for name in columns if name not in numbers}
    described = {
        name: replace(column, role=Role.UNUSED) if column.role is Role.NAME else column
        for name, column in table.columns.items()
    }
    described |= dict.fromkeys(columns, _DISTANCE)
    described[label] = Column(Kind.NUMBER if label in numbers else Kind.TEXT, Role.NAME)
    return replace(
        table,
        cells=cells,
        numbers=pl.DataFrame([numbers[name] for name in cells.columns if name in numbers]),
        columns={name: described[name] for name in cells.columns},
        features=columns,
        notes=(*table.notes, note),
        is_distances=True,
    )
