"""A matrix as a table, with the names and classes in the side files beside it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from densiscope.api import Column, Floats, Parameter, Role, SparseRows, Table
from densiscope_plugins.readers.shared.text_blocks import Text

DENSE = Parameter(
    "dense",
    bool,
    label="Expand the matrix",
    help="A sparse matrix stores only the values that are not zero. Expanding it (true) gives "
    "ordinary columns, but needs more memory. By default only a small matrix is expanded.",
    choices=("true", "false"),
    choice_labels={"true": "Yes, with the zeros", "false": "No, keep it sparse"},
)
_FEW_COLUMNS = 40
_MOST_DENSE_CELLS, _MOST_DENSE_COLUMNS = 5_000_000, 10_000


def table_of(
    matrix: Floats | SparseRows, path: Path, encoding: str | None, dense: bool | None
) -> Table:
    import polars as pl

    from densiscope_plugins.readers.grid.cell_splitting import require_room

    (rows, columns), notes = matrix.shape, list[str]()
    sides = {
        name: labels
        for name, suffix in (("name", ".rlabel"), ("class", ".rclass"))
        if (labels := _side_file(path, suffix, rows, encoding, notes))
    }
    terms = _side_file(path, ".clabel", columns, encoding, notes)
    options = {"encoding": encoding, **({} if dense is None else {"dense": dense})}
    roles = {name: Column(role=Role(name)) for name in sides}
    if dense is None:
        is_small = rows * columns <= _MOST_DENSE_CELLS and columns <= _MOST_DENSE_COLUMNS
        dense = is_small or columns <= _FEW_COLUMNS
    sparse = None
    if isinstance(matrix, SparseRows):
        sparse = replace(matrix, names=tuple(Table.unique_names(terms)))
        if not dense:
            table = Table.from_sparse(sparse)
            notes.append(
                f"This is a sparse matrix of {columns:,} columns, with {len(sparse.values):,} "
                f"stored values. It appears as the single column {table.matrix_column!r}, which "
                "shows each row's largest values."
            )
            return replace(
                table,
                cells=pl.DataFrame([*pl.DataFrame(sides), *table.cells]),
                columns={**roles, **table.columns},
                options=options,
                notes=tuple(notes),
                is_typed=False,
            )
        require_room(max(rows, 1), columns, 8)
        matrix = sparse.csr.toarray(order="F")  # Each column then becomes polars' own, uncopied.
    names = Table.unique_names([*sides, *Table.unique_names(terms or [""] * columns)])[len(sides) :]
    numbers = pl.DataFrame(dict(zip(names, np.transpose(matrix), strict=True)))
    return Table(
        pl.DataFrame([*pl.DataFrame(sides), *numbers]),
        numbers,
        options=options,
        features=tuple(names),
        notes=tuple(notes),
        columns=roles,
        matrix=sparse,
    )


def _side_file(
    path: Path, suffix: str, count: int, encoding: str | None, notes: list[str]
) -> list[str]:
    """Return the `count` labels in a matrix's side file, or [] if there is no such file.

    For text.norm.mat and the suffix .rlabel, it tries text.norm.mat.rlabel, text.norm.rlabel and
    text.rlabel in turn.
    """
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
