"""Rows that are known only by their distances from each other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densiscope.api.arrays import Array, Floats, Ints
from densiscope.api.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Distances:
    """A subset of the rows of a distance matrix. Selecting rows copies no distances.

    `matrix` is square and symmetric. If it is sparse, an absent pair is infinitely far apart.
    `added` holds the distances from new rows to the rows of `matrix`, in the same form. `rows` are
    indices into `matrix`, and those past its end continue into `added`. New rows are infinitely far
    from each other.
    """

    ndim: ClassVar[int] = 1
    dtype: ClassVar[np.dtype[np.float64]] = np.dtype(np.float64)

    matrix: Array | SparseRows
    rows: Ints
    added: Array | SparseRows | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def size(self) -> int:
        return len(self)

    def __getitem__(self, rows: Any) -> Distances:
        return replace(self, rows=np.atleast_1d(self.rows[rows]))

    def followed_by(self, new: Distances) -> Distances:
        return replace(new, rows=np.append(self.rows, new.rows))

    def to(self, other: Distances) -> Floats:
        """The matrix of distances from these rows to others of the same matrix."""
        ours, theirs, count = self.rows, other.rows, len(self.matrix)
        if self.added is None:
            found = _cells(self.matrix, ours, theirs)
        else:
            found = np.full((len(ours), len(theirs)), np.inf)
            old, olds = ours < count, theirs < count
            found[np.ix_(old, olds)] = _cells(self.matrix, ours[old], theirs[olds])
            found[np.ix_(~old, olds)] = _cells(self.added, ours[~old] - count, theirs[olds])
            found[np.ix_(old, ~olds)] = _cells(self.added, theirs[~olds] - count, ours[old]).T
        if self.added is not None or isinstance(self.matrix, SparseRows):
            found[ours[:, None] == theirs] = 0
        return found

    @cached_property
    def links(self) -> tuple[Ints, Ints, Floats]:
        """The stored pairs of a sparse matrix: sources, targets (both indices into `rows`) and
        lengths.

        Each pair is listed in both directions, and no row is paired with itself.
        """
        assert isinstance(self.matrix, SparseRows)
        count, parts = len(self.matrix), [(self.matrix.lines, self.matrix.csr.indices)]
        lengths = self.matrix.values
        if isinstance(self.added, SparseRows):
            ends = self.added.lines + count, self.added.csr.indices
            parts += [ends, ends[::-1]]
            lengths = np.concatenate([lengths, self.added.values, self.added.values])
            count += len(self.added)
        places = np.full(count, -1, np.int32)
        places[self.rows] = np.arange(len(self))
        source, target = (places[np.concatenate(each)] for each in zip(*parts, strict=True))
        kept = (source >= 0) & (target >= 0) & (source != target) & (lengths < np.inf)
        return source[kept], target[kept], lengths[kept]


def _cells(matrix: Array | SparseRows, lines: Ints, columns: Ints) -> Floats:
    if isinstance(matrix, SparseRows):
        found = np.full((len(lines), len(columns)), np.inf)
        stored = matrix.csr[lines][:, columns].tocoo()
        found[stored.row, stored.col] = stored.data
        return found
    are_few = 8 * len(columns) < matrix.shape[1]
    cells = matrix[np.ix_(lines, columns)] if are_few else matrix[lines].take(columns, axis=1)
    return np.asarray(cells, np.float64)
