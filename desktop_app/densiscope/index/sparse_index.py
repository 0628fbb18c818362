"""Neighbour search among sparse rows, through their dot products.

The few columns that many rows share, such as the commonest words, go through a dense matrix
product. Every other value is multiplied only with the rows that have its column. All of this is in
float64, and a pair that has lost digits to cancellation is measured again by subtraction.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import (
    Array,
    Flags,
    Floats,
    Ints,
    NormSpace,
    Pairs,
    SetSpace,
    SparseRows,
    checkpoint,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.index.distance_measures import Measure
from densiscope.index.scan import ScanIndex
from densiscope.index.separation import Separation
from densiscope.index.streams import joined, selected

WORTH_COMPILING = 3000
_COMMON = 0.18  # From this share of the rows, a column is quicker in the dense product.
_MOST_CELLS_A_VALUE = 4
_VALUES_AT_ONCE = 1 << 19


class _Parts(NamedTuple):
    common: Floats
    rare: Any  # By row.
    holders: Any  # The same by column.


class SparseMeasure(Measure):
    """Measures the Euclidean norm, or between sets Jaccard's distance."""

    def __init__(self, space: NormSpace | SetSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self.space, self.is_of_sets = space, isinstance(space, SetSpace)
        rows = SparseRows.of(space.points)
        self._rows = rows
        self.squares = rows.by_row(np.add, np.square(rows.values))
        self.longest = int(np.diff(rows.csr.indptr).max(initial=0))
        self.rounding = (self.longest + 8) * 4 * float(np.finfo(float).eps)
        """A bound on the error of a squared distance, as a share of the two squared lengths."""

    @cached_property
    def _parts(self) -> _Parts:
        csr, count = self._rows.in_use()[0], len(self._rows)
        holders = np.bincount(csr.indices, minlength=csr.shape[1])
        commonest = np.argsort(-holders, stable=True)[: _MOST_CELLS_A_VALUE * csr.nnz // count]
        is_common = np.zeros(csr.shape[1], bool)
        is_common[commonest] = holders[commonest] > _COMMON * count
        rare = csr[:, np.flatnonzero(~is_common)]
        return _Parts(csr[:, np.flatnonzero(is_common)].toarray(), rare, rare.T.tocsr())

    def products(self, sources: Ints, targets: Ints) -> Floats:
        """The matrix of dot products from some rows to others."""
        common, rare, holders = self._parts
        is_stretch = len(targets) > 0 and bool((np.diff(targets) == 1).all())
        theirs: Any = slice(targets[0], targets[-1] + 1) if is_stretch else targets
        products: Floats = common[sources] @ common[theirs].T
        if len(common) <= WORTH_COMPILING:
            products += (rare[sources] @ holders).toarray()[:, theirs]
            return products
        from densiscope.index.sparse_kernels import add_products

        places = None if is_stretch else np.full(len(common), -1, np.int32)
        if places is not None:
            places[targets] = np.arange(len(targets))
        if products.size:
            by_row = rare.indptr, rare.indices, rare.data
            by_column = holders.indptr, holders.indices, holders.data
            lowest = int(targets.min())
            add_products(sources.astype(np.int32), *by_row, *by_column, lowest, places, products)
        if places is not None:  # A target that is there twice was filled in at only one place.
            return products.take(places[targets], axis=1)
        return products

    def from_products(self, sources: Ints, targets: Ints, products: Floats) -> Floats:
        """The distances of some pairs. The three arrays broadcast together."""
        lengths = self.squares[sources] + self.squares[targets]
        squares = lengths - 2 * products
        if self.is_of_sets:  # These are whole numbers, and so exact.
            return self._from_squares(squares, lengths)
        has_lost_digits = squares * 100 < lengths
        distances = self._from_squares(np.maximum(squares, 0, out=squares), lengths)
        ends = (np.broadcast_to(each, squares.shape) for each in (sources, targets))
        distances[has_lost_digits] = self._paired(*(each[has_lost_digits] for each in ends))
        return distances

    def _from_squares(self, squares: Floats, lengths: Floats) -> Floats:
        if isinstance(self.space, SetSpace):
            return 2 * squares / np.maximum(lengths + squares, 1)
        return np.asarray(self.space.from_norm(np.sqrt(squares)))

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        return self.from_products(sources[:, None], targets, self.products(sources, targets))

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        squares, csr = np.zeros(len(sources)), self._rows.csr
        others = np.flatnonzero(sources != targets)
        step = 1 + _VALUES_AT_ONCE // (self.longest + 1)
        for start in range(0, len(others), step):
            checkpoint()
            some = others[start : start + step]
            gaps = SparseRows(csr[sources[some]] - csr[targets[some]])
            squares[some] = gaps.by_row(np.add, np.square(gaps.values))
        return self._from_squares(squares, self.squares[sources] + self.squares[targets])

    def least_products(self, radius: float) -> Floats:
        """A number for each row. Rows within `radius` have a product of at least their two."""
        if isinstance(self.space, SetSpace):
            likeness = max(1 - radius, 0)
            return self.squares * (likeness / (1 + likeness) - 1e-12)
        reach = min(float(self.space.to_norm(radius)), 1e153)
        return self.squares * (1 - self.rounding) / 2 - reach**2 * (1 + 1e-12) / 4


class SparseIndex(ScanIndex):
    """A scan that picks its pairs from the products in one compiled pass."""

    cells_at_once = 1 << 21
    fewest_sources = 32

    def __init__(self, measure: SparseMeasure, separation: Separation | None) -> None:
        super().__init__(measure, separation)
        self._sparse = measure

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        from densiscope.index.sparse_kernels import flag_reaching

        least = self._sparse.least_products(float(radii.max()))[self.rows]

        def find(some: Ints) -> Pairs:
            window = self._window(some, later_only=later_only)
            targets = self._points[window]
            products = self._sparse.products(self.rows[some], self.rows[window])
            flags = flag_reaching(products, least[some], least[window])
            if later_only:
                first = slice(some[-1] - some[0] + 1)
                flags[:, first] &= targets[first] > some[:, None]
            pairs = self._flagged(some, targets, products, flags)
            limits = np.minimum(radii[pairs.source], np.finfo(float).max)
            return selected(pairs, pairs.distance <= limits)

        return self._blocks(find, sources, triangular=later_only)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        from densiscope.index.sparse_kernels import flag_nearest

        if self.separation:
            return super()._nearest_candidates(k, sources, among, radius)
        measure, last = self._sparse, min(k, int(among.sum()))

        def find(some: Ints) -> Pairs:
            if not last:
                return joined([])
            products, squares = measure.products(some, self._points), measure.squares
            margins = measure.rounding, TIE_MARGIN**4
            flags = flag_nearest(
                products, squares[some], squares, among, last, measure.is_of_sets, *margins
            )
            return self._flagged(some, self._points, products, flags)

        return self._blocks(find, sources)

    def _flagged(self, sources: Ints, targets: Ints, products: Floats, flags: Flags) -> Pairs:
        cells = np.flatnonzero(flags)
        line, column = np.divmod(cells, len(targets))
        source, target = sources[line], targets[column]
        ends = self.rows[source], self.rows[target]
        distances = self._sparse.from_products(*ends, products.take(cells))
        return Pairs(source, target, self._apply_separation(source, target, distances))
