"""An order of the rows that follows from their values, and not from where they stand in a file."""

import numpy as np

from densiscope.api import Array, Distances, Floats, Ints, SparseRows, in_parallel

_GRAIN = 256  # No chunk is then too large for the processor's cache.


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
    packed, rows = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    is_tied = np.zeros(len(keys), bool)

    def pack(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):  # The bits of positive floats sort as they do.
            bits = (keys[start:stop] - lowest).view(np.int64)
        packed[start:stop] = bits & ((2**63 - 1) ^ row_bits) | np.arange(start, stop)

    def sort(start: int, stop: int) -> None:
        for half in halves[start:stop]:
            half.sort()

    def unpack(start: int, stop: int) -> None:
        rows[start:stop] = packed[start:stop] & row_bits
        bits = packed[start : stop + 1] | row_bits
        ties = start + np.flatnonzero(bits[1:] == bits[:-1])
        is_tied[ties] = is_tied[ties + 1] = True

    in_parallel(pack, len(keys), grain=_GRAIN, report=False)
    packed.partition(middle := len(keys) // 2)
    halves = packed[:middle], packed[middle:]
    in_parallel(sort, len(halves), grain=1, report=False)
    in_parallel(unpack, len(keys), grain=_GRAIN, report=False)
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
        direction, along = _direction(cells.shape[1]), np.empty(len(cells))

        def project(start: int, stop: int) -> None:
            along[start:stop] = np.einsum("ij,j->i", cells[start:stop], direction)

        in_parallel(project, len(cells), grain=_GRAIN, report=False)
        has_gap = np.isnan(along)
        along[has_gap] = np.einsum("ij,j->i", np.nan_to_num(cells[has_gap], nan=-np.pi), direction)
        return along
    if all(isinstance(cell, str) for cell in cells.flat):
        return np.array(["\n".join(row) for row in cells.tolist()], object)
    return None


def _direction(width: int) -> Floats:
    """A line along which different points all but surely lie at different places."""
    return np.random.default_rng(0).random(width) / width
