"""Neighbour search among sparse rows, through their dot products.

The few columns that many rows share, such as the commonest words, go through a dense matrix
product. Every other value is multiplied only with the rows that have its column. All of this is in
float64, and a pair that has lost digits to cancellation is measured again by subtraction.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from densiscope.api import (
    Array,
    Flags,
    Floats,
    Ints,
    NormSpace,
    Pairs,
    PluginError,
    SetSpace,
    SparseRows,
    checkpoint,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.host.guards import guarding
from densiscope.host.latest import Latest
from densiscope.index.distance_measures import Measure
from densiscope.index.pair_chunks import joined, selected
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation
from densiscope.index.sparse_kernels import (
    add_products,
    flag_nearest,
    flag_overlapping,
    flag_reaching,
    list_most_overlapping,
)

_COMMON = 0.18  # From this share of the rows, a column is quicker in the dense product.
_MOST_CELLS_A_VALUE = 4
_VALUES_AT_ONCE = 1 << 19


class _Parts(NamedTuple):
    common: Floats  # The common columns, as a dense matrix.
    by_row: tuple[Ints, Ints, Floats]  # The other columns, as the three arrays of CSR.
    by_column: tuple[Ints, Ints, Floats]  # Their transpose: for each column, the rows that have it.


def _arrays(csr: Any) -> tuple[Ints, Ints, Floats]:
    """A CSR matrix's arrays, in the types that the kernels are built for."""
    return csr.indptr.astype(np.int64), csr.indices.astype(np.int32), csr.data.astype(np.float64)


def _flags_from(kernel: Callable[..., None], products: Floats, *arguments: object) -> Flags:
    """Run a kernel that fills in a flag for each product, and return the flags."""
    flags = np.empty(products.shape, bool)
    kernel(products, *arguments, flags)
    return flags


class SparseMeasure(Measure):
    """Computes the dot products of sparse rows, which its subclasses turn into distances."""

    def __init__(self, rows: SparseRows, culprit: str) -> None:
        super().__init__(cast(Array, rows), culprit)
        self._rows = rows
        self._squares = rows.by_row(np.add, np.square(rows.values))
        self._longest = int(np.diff(rows.csr.indptr).max(initial=0))

    @cached_property
    def _parts(self) -> _Parts:
        csr, count = self._rows.in_use()[0], len(self._rows)
        holders = np.bincount(csr.indices, minlength=csr.shape[1])
        commonest = np.argsort(-holders, stable=True)[: _MOST_CELLS_A_VALUE * csr.nnz // count]
        is_common = np.zeros(csr.shape[1], bool)
        is_common[commonest] = holders[commonest] > _COMMON * count
        rare = csr[:, np.flatnonzero(~is_common)]
        common = csr[:, np.flatnonzero(is_common)].toarray()
        return _Parts(common, _arrays(rare), _arrays(rare.T.tocsr()))

    def products(self, sources: Ints, targets: Ints) -> Floats:
        """Return the dot product of every source with every target."""
        common, by_row, by_column = self._parts
        is_stretch = len(targets) > 0 and bool((np.diff(targets) == 1).all())
        theirs: Any = slice(targets[0], targets[-1] + 1) if is_stretch else targets
        products: Floats = common[sources] @ common[theirs].T
        places = None if is_stretch else np.full(len(common), -1, np.int32)
        if places is not None:
            places[targets] = np.arange(len(targets))
        if products.size:
            lowest = int(targets.min())
            add_products(sources.astype(np.int32), *by_row, *by_column, lowest, places, products)
        if places is not None:  # A repeated target was filled in at only one place.
            return products.take(places[targets], axis=1)
        return products

    @abstractmethod
    def from_products(self, sources: Ints, targets: Ints, products: Floats) -> Floats:
        """Return the distances of some pairs. The three arrays are broadcast together."""

    @abstractmethod
    def radius_filter(self, radius: float) -> Callable[[Ints, Ints, Floats], Flags]:
        """Return a function of (sources, targets, products) that flags the pairs worth measuring.

        It flags at least those within `radius`.
        """

    @abstractmethod
    def flag_nearest(self, sources: Ints, products: Floats, among: Flags, k: int) -> Flags:
        """Flag at least each source's `k` nearest rows in `among`, given its products with all."""

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        return self.from_products(sources[:, None], targets, self.products(sources, targets))

    def _squared_gaps(self, sources: Ints, targets: Ints) -> Floats:
        """Return the squared Euclidean distance of each pair, by subtracting the rows."""
        squares, csr = np.zeros(len(sources)), self._rows.csr
        others = np.flatnonzero(sources != targets)
        step = 1 + _VALUES_AT_ONCE // (self._longest + 1)
        for start in range(0, len(others), step):
            checkpoint()
            some = others[start : start + step]
            gaps = SparseRows(csr[sources[some]] - csr[targets[some]])
            squares[some] = gaps.by_row(np.add, np.square(gaps.values))
        return squares


class SparseNormMeasure(SparseMeasure):
    """Measures the Euclidean norm between sparse rows."""

    def __init__(self, space: NormSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        self._space = space
        # A bound on the error of a squared distance, as a share of the two squared lengths.
        self._rounding = (self._longest + 8) * 4 * float(np.finfo(float).eps)

    def from_products(self, sources: Ints, targets: Ints, products: Floats) -> Floats:
        lengths = self._squares[sources] + self._squares[targets]
        squares = lengths - 2 * products
        has_lost_digits = squares * 100 < lengths
        distances = np.asarray(self._space.from_norm(np.sqrt(np.maximum(squares, 0, out=squares))))
        ends = (np.broadcast_to(each, squares.shape) for each in (sources, targets))
        distances[has_lost_digits] = self._paired(*(each[has_lost_digits] for each in ends))
        return distances

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        return np.asarray(self._space.from_norm(np.sqrt(self._squared_gaps(sources, targets))))

    def radius_filter(self, radius: float) -> Callable[[Ints, Ints, Floats], Flags]:
        reach = min(float(self._space.to_norm(radius)), 1e153)
        # Two rows within the radius have a product of at least the sum of their entries here.
        least = self._squares * (1 - self._rounding) / 2 - reach**2 * (1 + 1e-12) / 4
        return lambda sources, targets, products: _flags_from(
            flag_reaching, products, least[sources], least[targets]
        )

    def flag_nearest(self, sources: Ints, products: Floats, among: Flags, k: int) -> Flags:
        squares, margins = self._squares, (self._rounding, TIE_MARGIN**4)
        scratch = np.empty(len(squares)), np.empty(k)
        return _flags_from(
            flag_nearest, products, squares[sources], squares, among, *margins, *scratch
        )


class SetMeasure(SparseMeasure):
    """Measures sets with a plugin's function of their overlap and their sizes.

    The dot product of two rows of ones is their overlap. The distance cannot rise with the overlap,
    so for two given sizes a radius amounts to a least overlap, which a compiled loop can test.
    """

    def __init__(self, space: SetSpace, culprit: str) -> None:
        super().__init__(space.points, culprit)
        assert space.from_overlap
        self._from_overlap = space.from_overlap
        self._sizes, self._size_numbers = np.unique(self._squares, return_inverse=True)
        self._latest_bounds: Latest[Floats] = Latest()
        self._require_falling_and_symmetric()

    def _require_falling_and_symmetric(self) -> None:
        """Try the function on two sizes, since one that rises would lose neighbours silently."""
        middle, largest = self._sizes[len(self._sizes) // 2], self._sizes[-1]
        overlaps = np.arange(middle + 1)
        distances = self._distances(overlaps, middle, largest)
        if (np.diff(distances) > 0).any():
            raise PluginError(f"{self.culprit} must not give a larger overlap a larger distance.")
        if not np.allclose(distances, self._distances(overlaps, largest, middle)):
            raise PluginError(f"{self.culprit} is not symmetric in the sizes of the two sets.")

    def _distances(self, overlaps: Floats, sizes: Floats, other_sizes: Floats) -> Floats:
        with guarding(self.culprit):
            return np.asarray(self._from_overlap(overlaps, sizes, other_sizes), np.float64)

    def from_products(self, sources: Ints, targets: Ints, products: Floats) -> Floats:
        distances = self._distances(products, self._squares[sources], self._squares[targets])
        return self._checked(distances, sources, targets)

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        sizes = self._squares[sources] + self._squares[targets]
        overlaps = (sizes - self._squared_gaps(sources, targets)) / 2
        return self.from_products(sources, targets, overlaps)

    def _least_overlaps(self, sizes: Floats, radii: Floats | float) -> Floats:
        """Return the least overlap that is within the radius, from each of `sizes` to each size.

        It is found by binary search, and is infinite where no overlap is enough.
        """
        most = np.minimum(sizes[:, None], self._sizes)
        least, step = np.zeros(most.shape), 1 << int(most.max()).bit_length()
        while step := step // 2:
            checkpoint()
            trial = np.minimum(least + (step - 1), most)
            is_too_far = self._distances(trial, sizes[:, None], self._sizes) > radii
            least += step * is_too_far  # Several times as quick as adding through a mask.
        least[self._distances(most, sizes[:, None], self._sizes) > radii] = np.inf
        return least

    def _linear_bounds(self, sizes: Floats, radii: Floats | float) -> Floats:
        """Return for each of `sizes` a line below its least overlaps, as (intercept, slope).

        The line is a function of the other set's size. Testing it is quicker than a table lookup.
        """
        least, others = self._least_overlaps(sizes, radii), self._sizes
        is_possible, lines = np.isfinite(least), np.arange(len(sizes))
        first, last = is_possible.argmax(axis=1), -1 - is_possible[:, ::-1].argmax(axis=1)
        finite = np.where(is_possible, least, 0)
        rises = finite[lines, last] - finite[lines, first]
        slopes = rises / np.maximum(others[last] - others[first], 1)
        intercepts = (least - slopes[:, None] * others).min(axis=1)
        return np.column_stack([intercepts - 1e-6, slopes])  # The margin covers rounding.

    def radius_filter(self, radius: float) -> Callable[[Ints, Ints, Floats], Flags]:
        bounds = self._latest_bounds.get(radius, lambda: self._linear_bounds(self._sizes, radius))
        return lambda sources, targets, products: _flags_from(
            flag_overlapping, products, bounds[self._size_numbers[sources]], self._squares[targets]
        )

    def flag_nearest(self, sources: Ints, products: Floats, among: Flags, k: int) -> Flags:
        """Guess `k` near rows for each source, and flag all that are no further than those."""
        sizes = self._squares[sources]
        guesses = np.empty((len(sources), k), np.intp)
        list_most_overlapping(products, sizes, self._squares, among, np.empty(k), guesses)
        overlaps = np.take_along_axis(products, guesses, axis=1)
        radii = self.from_products(sources[:, None], guesses, overlaps).max(axis=1, keepdims=True)
        bounds = self._linear_bounds(sizes, radii * TIE_MARGIN)
        return _flags_from(flag_overlapping, products, bounds, self._squares)


class SparseIndex(ScanIndex):
    """A scan that picks the near pairs out of the dot products with a compiled loop."""

    fewest_sources = 32

    def __init__(self, measure: SparseMeasure, separation: Separation | None) -> None:
        super().__init__(measure, separation)
        self._sparse = measure
        # A block is read several times, so it should stay in the cache, yet hold enough sources.
        self.cells_at_once = min(max(64 * len(self), 1 << 20), 1 << 21)

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        flag_near = self._sparse.radius_filter(float(radii.max()))

        def find(some: Ints) -> Pairs:
            window = self._window(some, later_only=later_only)
            targets = self._points[window]
            products = self._sparse.products(self.rows[some], self.rows[window])
            flags = flag_near(self.rows[some], self.rows[window], products)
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
        if self.separation:
            return super()._nearest_candidates(k, sources, among, radius)
        measure, last = self._sparse, min(k, int(among.sum()))

        def find(some: Ints) -> Pairs:
            if not last:
                return joined([])
            products = measure.products(some, self._points)
            flags = measure.flag_nearest(some, products, among, last)
            return self._flagged(some, self._points, products, flags)

        return self._blocks(find, sources)

    def _flagged(self, sources: Ints, targets: Ints, products: Floats, flags: Flags) -> Pairs:
        cells = np.flatnonzero(flags)
        line, column = np.divmod(cells, len(targets))
        source, target = sources[line], targets[column]
        ends = self.rows[source], self.rows[target]
        distances = self._sparse.from_products(*ends, products.take(cells))
        return Pairs(source, target, self._apply_separation(source, target, distances))
