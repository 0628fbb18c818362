"""An order of the rows that follows from their values, and not from where they stand in a file."""

import numpy as np

from densiscope.api import Array, Distances, Floats, Ints, SparseRows


def rows_by_value(points: Array | SparseRows | Distances) -> Ints:
    """The rows in that order. Rows with no values to sort by keep their own order."""
    keys = _sort_keys(points)
    if keys is None:
        return np.arange(len(points))
    return _quick_argsort(keys) if keys.dtype == np.float64 else np.argsort(keys, stable=True)


def _quick_argsort(keys: Floats) -> Ints:
    """Like a stable `np.argsort`, and several times as quick for millions of keys.

    Each row's number replaces the last bits of its key, so a plain sort can carry it along.
    """
    lowest, row_bits = keys.min(), (1 << len(keys).bit_length()) - 1
    if not np.isfinite(lowest):
        return np.argsort(keys, stable=True)
    with np.errstate(over="ignore"):
        packed = (keys - lowest).view(np.int64)  # The bits of positive floats sort as they do.
    packed &= (2**63 - 1) ^ row_bits
    packed |= np.arange(len(keys), dtype=np.int32)
    packed.sort()
    rows: Ints = packed.astype(np.int32)
    rows &= row_bits
    packed |= row_bits
    is_tied = np.append(packed[1:] == packed[:-1], False)
    is_tied[1:] |= is_tied[:-1]
    tied = rows[is_tied]
    rows[is_tied] = tied[np.argsort(keys[tied], stable=True)]
    return rows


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
