"""Rows that are mostly zeros, held so that memory follows the values that are not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from densiscope.api.arrays import Array, Flags, Floats, Ints
from densiscope.api.errors import InputError
from densiscope.api.memory import require_memory

# Code that needs the dense matrix goes on to scale or index it, which makes copies.
_COPIES_IN_USE = 3


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A sparse matrix that supports `len` and row indexing, as a NumPy matrix does.

    `csr` is a SciPy `csr_array` of float64 with sorted column indices, and must not be
    changed. It may store zeros. `names` are the columns', or empty. `np.asarray` fills in the
    zeros, and raises `InputError` if they do not fit in memory.
    """

    ndim: ClassVar[int] = 2
    dtype: ClassVar[np.dtype[np.float64]] = np.dtype(np.float64)

    csr: Any
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, matrix: Any, names: tuple[str, ...] = ()) -> SparseRows:
        """From a NumPy matrix or any of SciPy's formats. Entries for one cell are added up."""
        from scipy.sparse import csr_array

        if isinstance(matrix, SparseRows):
            return matrix
        if matrix.ndim != 2 or not matrix.shape[1]:
            raise InputError(f"points must have one row a point, not the shape {matrix.shape}.")
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"The matrix holds {matrix.dtype}, and not real numbers.")
        # Converting the type first keeps small integers from overflowing when they are added.
        csr = csr_array(
            matrix if isinstance(matrix, np.ndarray) else matrix.astype(float, copy=False),
            dtype=float,
        )
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        return cls(csr, names)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.csr.shape[0]), int(self.csr.shape[1])

    @property
    def size(self) -> int:
        """The number of cells, zeros included."""
        return self.shape[0] * self.shape[1]

    @property
    def values(self) -> Floats:
        """The stored values, row by row."""
        values: Floats = self.csr.data
        return values

    @property
    def lines(self) -> Ints:
        """The row of each of `values`."""
        return np.arange(len(self), dtype=np.int32).repeat(np.diff(self.csr.indptr))

    def __getitem__(self, rows: Any) -> SparseRows:
        """Some rows, by a slice, numbers or flags. One number gives a matrix of one row."""
        return replace(self, csr=self.csr[[rows] if isinstance(rows, int | np.integer) else rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        work = f"Filling in the zeros of {len(self):,} rows by {self.shape[1]:,} columns"
        try:
            require_memory(_COPIES_IN_USE * 8 * self.size, work)
        except InputError as error:
            raise InputError(
                f"{error} To save memory, use the cosine, Euclidean or Jaccard distance, with no "
                "scaling, and no reduction other than UMAP."
            ) from None
        return np.asarray(self.csr.toarray(), dtype)

    def name_of(self, column: int) -> str:
        return self.names[column] if self.names else f"column {column + 1}"

    def with_values(self, values: Floats) -> SparseRows:
        """Return a matrix with the same stored cells, holding `values` instead."""
        csr = self.csr
        return replace(self, csr=type(csr)((values, csr.indices, csr.indptr), csr.shape))

    def by_row(self, combine: np.ufunc, values: Array) -> Array:
        """Reduce an array with an entry for each stored value by row. An empty row gets 0."""
        starts, reduced = self.csr.indptr, np.zeros(len(self), values.dtype)
        is_filled = starts[1:] > starts[:-1]
        reduced[is_filled] = combine.reduceat(values, starts[:-1][is_filled])
        return reduced

    def has(self, flags: Flags) -> Flags:
        """Flag the rows that have a flagged value. `flags` has an entry for each stored value."""
        return self.by_row(np.logical_or, flags)

    def largest(self, most: int) -> tuple[Ints, Ints, Floats]:
        """The row, column and value of each row's `most` values furthest from 0, in that order."""
        lines, sizes, found = self.lines, np.nan_to_num(np.abs(self.values)), []
        for _ in range(most):
            tops = np.flatnonzero((sizes == self.by_row(np.maximum, sizes)[lines]) & (sizes > 0))
            found.append(tops[np.diff(lines[tops], prepend=-1) > 0])
            sizes[found[-1]] = 0
        entries = np.concatenate(found)
        entries = entries[np.argsort(lines[entries], stable=True)]
        return lines[entries], self.csr.indices[entries], self.values[entries]

    def followed_by(self, other: SparseRows) -> SparseRows:
        from scipy.sparse import vstack

        return replace(self, csr=vstack([self.csr, other.csr], format="csr"))

    def in_use(self) -> tuple[Any, Ints]:
        """Return `csr` without its empty columns, and the numbers of the columns that remain.

        A sparse matrix may have billions of empty columns.
        """
        csr = self.csr
        if csr.shape[1] <= csr.nnz:
            is_used = np.bincount(csr.indices, minlength=csr.shape[1]) > 0
            used, places = np.flatnonzero(is_used), (is_used.cumsum() - 1)[csr.indices]
        else:
            used, places = np.unique(csr.indices, return_inverse=True)
        kind = np.int32 if csr.nnz < 2**31 else np.int64
        parts = csr.data, places.astype(kind), csr.indptr.astype(kind)
        return type(csr)(parts, (len(self), len(used))), used
