"""An order of the rows that follows from their values, and not from where they stand in a file."""

import numpy as np

from densiscope.api import Array, Distances, Floats, Ints, SparseRows


def value_ranks(points: Array | SparseRows | Distances) -> Ints:
    """Each row's place in the order. Rows with no values to sort by keep their own order."""
    keys = _sort_keys(points)
    ranks = np.arange(len(points), dtype=np.int32)
    if keys is not None:
        ranks[np.argsort(keys, stable=keys.dtype == object)] = ranks.copy()
    return ranks


def _sort_keys(points: Array | SparseRows | Distances) -> Array | None:
    if isinstance(points, SparseRows):
        matrix, used_columns = points.in_use()
        return np.asarray(matrix @ _direction(len(used_columns)))
    if not isinstance(points, np.ndarray):
        return None
    cells = points.reshape(len(points), -1)
    if cells.dtype.kind in "biuf":
        direction = _direction(cells.shape[1])
        along: Floats = np.einsum("ij,j->i", cells, direction)
        has_gap = np.isnan(along)
        along[has_gap] = np.einsum("ij,j->i", np.nan_to_num(cells[has_gap], nan=-np.pi), direction)
        return along
    if all(isinstance(cell, str) for cell in cells.flat):
        return np.array(["\n".join(row) for row in cells.tolist()], object)
    return None


def _direction(width: int) -> Floats:
    """A line along which different points all but surely lie at different places."""
    return np.random.default_rng(0).random(width) / width
