"""From a distance matrix in any of its usual forms to checked `Distances`."""

from collections.abc import Callable, Iterator, Sequence
from math import isqrt
from typing import Any

import numpy as np

from densiscope.api import (
    Array,
    Distances,
    Flags,
    InputError,
    SparseRows,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope.columns.sparsity import is_sparse

_TILE = 256
_ROUNDING = 1e-5  # What float32 may leave, as a share of the distance.


def given_distances(given: Any, names: Sequence[str] = ()) -> Distances:
    """Check a square or triangular matrix, SciPy's condensed form, or a sparse graph.

    `names` are the rows', for the messages.
    """

    def cell(line: int, column: int) -> str:
        place = f"row {line + 1:,}, column {column + 1:,}"
        return f"{place} ({names[line]} to {names[column]})" if len(names) == len(matrix) else place

    matrix: Array | SparseRows
    if is_sparse(given):
        matrix = SparseRows.of(given)
        _require_square(matrix.shape)
        matrix = _checked_graph(matrix, cell)
    else:
        matrix = _squared(_numbers(given))
        if not _is_clean(matrix):
            matrix = _mended(matrix, cell)
    return Distances(matrix, np.arange(len(matrix)))


def new_distances(given: Any, own: Distances) -> tuple[Distances, Flags]:
    """Return new rows from their distances to the rows of `own.matrix`, and flags for any gaps."""
    added: Array | SparseRows = SparseRows.of(given) if is_sparse(given) else _numbers(given)
    count = len(own.matrix)
    if not len(added):
        added = np.empty((0, count))
    if added.shape[1:] != (count,):
        raise InputError(
            f"Each new row needs its distances to the {count:,} rows of the run, and the new "
            f"matrix has the shape {added.shape}."
        )
    if isinstance(added, SparseRows):
        lines, columns, values = added.lines, added.csr.indices, added.values
    else:
        lines, columns = np.nonzero(~(added >= 0))
        values = added[lines, columns]
    is_used = np.isin(columns, own.rows)  # A distance to an excluded row has no say.
    if len(wrong := np.flatnonzero((values < -_ROUNDING) & is_used)):
        at = wrong[0]
        raise _negative(f"row {lines[at] + 1:,}, column {columns[at] + 1:,}", values[at])
    has_gap = np.bincount(lines[np.isnan(values) & is_used], minlength=len(added)) > 0
    if isinstance(added, SparseRows):
        added = added.with_values(np.maximum(values, 0))
        if not isinstance(own.matrix, SparseRows):
            require_memory(8 * added.size, "The distances from the new rows")
            added = np.full(added.shape, np.inf)
            added[lines, columns] = np.maximum(values, 0)
    else:
        added = np.maximum(added, 0) if len(values) else added
        if isinstance(own.matrix, SparseRows):
            stored = np.nonzero(added < np.inf)
            added = SparseRows(type(own.matrix.csr)((added[stored], stored), added.shape))
    return Distances(own.matrix, count + np.arange(len(added)), added), has_gap


def _numbers(given: Any) -> Array:
    """Floats, with NaN after the end of any short row."""
    try:
        if isinstance(given, list | tuple) and given and all(map(np.ndim, given)):
            padded = np.full((len(given), max(map(len, given))), np.nan)
            for line, row in zip(padded, given, strict=True):
                line[: len(row)] = row
            return padded
        values = np.asarray(given)
        if values.dtype.kind in "cmM":
            raise ValueError(f"it has the type {values.dtype}")
        values = values if values.dtype == np.float32 else values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"A distance matrix must hold numbers: {error}.") from None
    return np.where(given.mask, np.nan, values) if np.ma.isMaskedArray(given) else values


def _squared(values: Array) -> Array:
    """Return a condensed or triangular matrix in square shape, with NaN for absent cells."""
    if values.ndim == 1:
        from scipy.spatial.distance import squareform

        count = (1 + isqrt(1 + 8 * len(values))) // 2
        if not len(values) or count * (count - 1) // 2 != len(values):
            raise InputError(
                f"A condensed distance matrix of n rows has n(n-1)/2 values, not {len(values):,}."
            )
        require_memory(values.itemsize * count**2, f"A distance matrix of {count:,} rows")
        return np.asarray(squareform(values, checks=False))
    if values.ndim == 2 and len(values) == values.shape[1] + 1:
        # A triangle with no diagonal has one empty row.
        if np.isnan(values[0]).all():
            values = np.pad(values, [(0, 0), (0, 1)], constant_values=np.nan)
        elif np.isnan(values[-1]).all():
            values = np.pad(values, [(0, 0), (1, 0)])
    _require_square(values.shape)
    count = len(values)
    if count > 1 and not values[:-1, 0].any() and np.isnan(values[-1, 1:]).all():
        past_end = np.arange(count) >= count - np.arange(count)[:, None]
        if np.array_equal(np.isnan(values), past_end):  # An upper triangle, pushed to the left.
            upper = np.full_like(values, np.nan)
            upper[past_end[:, ::-1] == 0] = values[~past_end]
            return upper
    return values


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"A distance matrix has a column for each row, and this one has the shape {shape}."
        )


def _tiles(count: int) -> Iterator[tuple[slice, slice]]:
    """Yield square tiles of the upper triangle, small enough to transpose in the CPU's cache."""
    for top in range(0, count, _TILE):
        for left in range(top, count, _TILE):
            yield slice(top, top + _TILE), slice(left, left + _TILE)


def _is_clean(matrix: Array) -> bool:
    """Whether the matrix is symmetric and non-negative with a zero diagonal, so needs no copy."""
    tiles, faults = list(_tiles(len(matrix))), [True] if matrix.diagonal().any() else []

    def check(first: int, last: int) -> None:
        for lines, columns in () if faults else tiles[first:last]:
            tile = matrix[lines, columns]
            if not (tile.min() >= 0 and np.array_equal(tile, matrix[columns, lines].T)):
                faults.append(True)

    in_parallel(check, len(tiles), grain=4, report=False)
    return not faults


def _mended(matrix: Array, cell: Callable[[int, int], str]) -> Array:
    """Return a full symmetric copy without rounding errors. Any other fault raises `InputError`."""
    count = len(matrix)
    require_memory(matrix.nbytes, f"A distance matrix of {count:,} rows")
    has_upper, has_lower = (
        any((np.abs(half[line, line + 1 :]) > 0).any() for line in range(count))
        for half in (matrix, matrix.T)
    )
    slack = _slack(matrix[:: 1 + count // 100])
    _require_zero_diagonal(matrix.diagonal(), slack, cell)
    mended = np.empty((count, count), matrix.dtype)
    for lines, columns in _tiles(count):
        checkpoint(lines.start / count)
        upper, lower = matrix[lines, columns], matrix[columns, lines].T
        if has_upper != has_lower:
            upper = lower = upper if has_upper else lower
        tile = np.fmin(upper, lower)
        is_wrong = ~(tile >= -slack) | _differ(upper, lower, slack)
        if lines == columns:
            is_wrong, tile = np.triu(is_wrong, 1), np.triu(tile, 1)
            tile = tile + tile.T
        if is_wrong.any():
            line, column = np.argwhere(is_wrong)[0] + (lines.start, columns.start)
            if not has_upper:
                line, column = column, line
            raise _fault(line, column, matrix[line, column], matrix[column, line], slack, cell)
        mended[lines, columns] = tile = np.maximum(tile, 0)
        mended[columns, lines] = tile.T
    return mended


def _checked_graph(graph: SparseRows, cell: Callable[[int, int], str]) -> SparseRows:
    """Check a sparse graph and make it symmetric, as a pair may be stored in one direction only."""
    count, slack = len(graph), _slack(graph.values)
    _require_zero_diagonal(graph.csr.diagonal(), slack, cell)
    require_memory(80 * len(graph.values), f"A graph of {len(graph.values):,} distances")
    # Adding SciPy's matrices would drop stored zeros, so the entries' numbers are added instead.
    numbered = graph.with_values(np.arange(1.0, len(graph.values) + 1)).csr
    both = (numbered + 1j * numbered.T).tocsr()
    both.sort_indices()
    values = np.append(np.nan, graph.values)
    there, back = (values[part.astype(np.intp)] for part in (both.data.real, both.data.imag))
    lengths = np.fmin(there, back)
    whole = SparseRows(type(graph.csr)((lengths, both.indices, both.indptr), (count, count)))
    is_wrong = (~(lengths >= -slack) | _differ(there, back, slack)) & (both.data.real > 0)
    if len(wrong := np.flatnonzero(is_wrong & (whole.lines != both.indices))):
        at = wrong[0]
        raise _fault(whole.lines[at], both.indices[at], there[at], back[at], slack, cell)
    return whole.with_values(np.fmax(lengths, 0))


def _slack(values: Array) -> float:
    """Return the tolerance for rounding error around zero, scaled to a small typical distance."""
    some = values.ravel()[:: 1 + values.size // 10_000]
    some = some[(some > 0) & (some < np.inf)]
    return _ROUNDING * float(np.quantile(some, 0.1)) if len(some) else 0


def _differ(there: Array, back: Array, slack: float) -> Flags:
    with np.errstate(invalid="ignore"):
        differ: Flags = np.abs(there - back) > _ROUNDING * np.minimum(there, back) + slack
    return differ


def _require_zero_diagonal(diagonal: Array, slack: float, cell: Callable[[int, int], str]) -> None:
    # 1 - cos in float32 has a rounding error relative to 1, however small the distances are.
    if len(wrong := np.flatnonzero(np.abs(diagonal) > 1000 * slack)):
        raise InputError(
            f"A row is at distance 0 from itself, and {cell(wrong[0], wrong[0])} has "
            f"{diagonal[wrong[0]]:.9g}. If these are similarities, turn them into distances first."
        )


def _fault(
    line: int, column: int, there: float, back: float, slack: float, cell: Callable[[int, int], str]
) -> InputError:
    if there < -slack:
        return _negative(cell(line, column), there)
    if back < -slack:
        return _negative(cell(column, line), back)
    if np.isnan(there):
        return InputError(
            f"The distance in {cell(line, column)} is missing. For rows that are far apart, "
            "write inf."
        )
    return InputError(
        f"The distances are not symmetric: {cell(line, column)} has {there:.9g}, and "
        f"{cell(column, line)} has {back:.9g}."
    )


def _negative(cell: str, value: float) -> InputError:
    return InputError(f"A distance cannot be negative, and {cell} has {value:.9g}.")
