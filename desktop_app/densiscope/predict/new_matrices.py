"""New rows for a run on a sparse matrix or on distances, whose columns are not read one by one."""

from typing import Any

import numpy as np

from densiscope.api import Distances, InputError, SparseRows, Table
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.distance_matrices import new_distances
from densiscope.host.phrases import counted, listed
from densiscope.predict.column_matching import namesake
from densiscope.prepare.points import Rows


def distances_to(own: Distances, points: Any, columns: tuple[str, ...]) -> Rows:
    """New rows from their distances. A table's columns are matched to the run's `columns`."""
    if isinstance(table := points, Table):
        if table.matrix is not None:
            points = table.matrix
        elif len(columns) < len(own.matrix):
            points = table.numbers.to_numpy()
        else:
            found = {name: namesake(table, name) for name in columns}
            if missing := [repr(name) for name, theirs in found.items() if theirs is None]:
                raise InputError(f"The new rows lack their distances to {listed(missing)}.")
            points = np.column_stack([numbers_of(table, str(each)) for each in found.values()])
    values, has_gap = new_distances(points, own)
    return Rows(values, unusable={"a distance is missing": has_gap})


def in_columns_of(own: SparseRows, table: Table) -> tuple[SparseRows, list[str]]:
    """Return a table's values as sparse rows with the run's columns, and notes for the user.

    Columns are matched by name if both sides have names, and otherwise by position.
    """
    new = table.matrix
    if new is None:
        new = SparseRows.of(table.numbers.to_numpy(), tuple(table.numbers.columns))
    if not (own.names and new.names):
        if new.shape[1] != own.shape[1]:
            raise InputError(
                f"The run used {counted(own.shape[1], 'column')}, and the new rows have "
                f"{new.shape[1]:,}. Without names for both, they cannot be matched."
            )
        return new, []
    known = {name: place for place, name in enumerate(own.names)}
    places = np.array([known.get(name, -1) for name in new.names])
    if (places < 0).all():
        raise InputError(f"The new rows have none of the run's columns: {listed(own.names)}.")
    columns = places[new.csr.indices]
    kept = columns >= 0
    cells = new.values[kept], (new.lines[kept], columns[kept])
    others = counted(int((places < 0).sum()), "column")
    notes = [f"Left out {others} that the run did not have."] if (places < 0).any() else []
    return SparseRows.of(type(new.csr)(cells, (len(new), own.shape[1])), own.names), notes
