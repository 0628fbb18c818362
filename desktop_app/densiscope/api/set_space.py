"""The space of a metric that takes rows as sets, and measures them by their overlap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import numpy as np

from densiscope.api.arrays import Floats
from densiscope.api.metric import BlockSpace
from densiscope.api.sparse import SparseRows

FromOverlap: TypeAlias = Callable[[Floats, Floats, Floats], Floats]
"""(overlap, one set's size, the other's size) -> the distance. The arrays broadcast together."""


@dataclass(frozen=True)
class SetSpace(BlockSpace):
    """A `BlockSpace` whose `points` are `SparseRows` of ones. Make it with `SetSpace.of`.

    `from_overlap` gives the distance from the number of columns that two rows share and the number
    that each has. It must never rise with the overlap. The index then compares rows only through
    the columns that they share, which is far quicker than calling `distances` for all pairs.
    """

    _: KW_ONLY
    from_overlap: FromOverlap | None = None

    @classmethod
    def of(cls, rows: Floats | SparseRows, from_overlap: FromOverlap) -> SetSpace:
        """Return the space in which each row is the set of its columns that are not zero."""

        def distances(first: SparseRows, second: SparseRows) -> Floats:
            overlaps = (first.csr @ second.csr.T).toarray()
            return from_overlap(overlaps, first.csr.sum(axis=1)[:, None], second.csr.sum(axis=1))

        return cls(_as_sets(rows), distances, place=_as_sets, from_overlap=from_overlap)


def _as_sets(points: Floats | SparseRows) -> SparseRows:
    rows = SparseRows.of(points)
    present = rows.with_values(np.where(rows.values != 0, 1.0, 0.0)).csr.copy()
    present.eliminate_zeros()
    return SparseRows(present, rows.names)
