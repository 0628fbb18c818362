"""Euclidean search in many dimensions: a float32 matrix product, and an exact recheck.

The product gives each squared distance to within a known margin. Only the pairs that the margin
leaves in doubt, or whose distance is itself wanted, are measured again in float64.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from densiscope.api import (
    SLACK,
    Array,
    Flags,
    Floats,
    Ints,
    NormSpace,
    Pairs,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.api.threads import THREADS, serial_blas
from densiscope.compile.kernels import inline, kernel, summing_kernel
from densiscope.host.guards import read_only
from densiscope.index.distance_measures import NormMeasure
from densiscope.index.pair_chunks import joined, selected, streamed
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation
from densiscope.index.tree.simd import bit, places_in

_SAMPLE_SIZE = 1000
_TILE = 1024
_BLOCK = 384
_WORTH_RECHECKING = 10_000  # With fewer pairs, a tile's recheck waits for the next tile.
_SPARSE_SHARE = 0.03
_MOST_AXES_TO_ROTATE = 1024
_SPARE_PLACES = 6
_VALUES_AT_ONCE = 1 << 24
_RUN = 64  # Products are screened in runs of this length, as SIMD rules most out at once.


def _rounding(width: int) -> float:
    """Bound the float32 error of a squared distance, as a share of the two squared lengths."""
    return (width + 8) * float(np.finfo(np.float32).eps) * 1.1


class _CompiledMeasure(NormMeasure):
    """Measures pairs with a compiled loop."""

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        norms, step = np.empty(len(sources)), 1 + _VALUES_AT_ONCE // self.points.shape[1]
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            ours, theirs = sources[some].astype(np.int32), targets[some].astype(np.int32)
            _paired_norms(read_only(self.points), ours, theirs, norms[some])
        return np.asarray(self.space.from_norm(norms))


class ProductIndex(ScanIndex):
    """A scan that filters pairs by a float32 matrix product.

    Kernels recheck the pairs, and keep a shortlist of each point's nearest neighbours while
    the products are computed.
    """

    cells_at_once = 1 << 22
    fewest_sources = 64

    def __init__(self, space: NormSpace, culprit: str, separation: Separation | None) -> None:
        super().__init__(_CompiledMeasure(space, culprit), separation)
        self.space = space
        self._dimensions = space.points.shape[1]
        self._centre = np.median(space.points[:: max(1, len(self) // 100)], axis=0)
        # Rescaling keeps float32 from overflowing.
        self._scale = float(space.points.max() - space.points.min()) or 1.0
        self._all_products = self._multiply_all() if len(self) <= 2 * self._dimensions else None

    def _factor(self, axes: Floats | None) -> Array:
        """Return the float32 matrix whose products give the squared distances.

        A point x, centred and projected on `axes` if given, becomes the row (x, 1, -|x|²/2). The
        product of one such row with another whose last two columns are swapped is -distance²/2.
        The squared lengths are shrunk by the rounding error, so no distance is overestimated.
        """
        width = self._dimensions if axes is None else axes.shape[1]
        factor = np.empty((len(self), width + 2), np.float32)

        def fill(first: int, last: int) -> None:
            rows = self.rows[first:last] if self.separation else slice(first, last)
            centred = self.space.points[rows] - self._centre
            centred /= self._scale
            centred = centred if axes is None else centred @ axes
            squares = np.einsum("ij,ij->i", centred, centred) * (1 - _rounding(width))
            own = factor[first:last]
            own[:, :width], own[:, -2], own[:, -1] = centred, 1, 1e-30 - squares / 2

        with serial_blas:
            in_parallel(fill, len(self), grain=2, report=False)
        return factor

    @cached_property
    def _whole_factor(self) -> Array:
        return self._factor(None)

    def _multiply_all(self) -> Array:
        """Compute the products of all pairs, for reuse. For few, long rows they are small."""
        factor, products = self._whole_factor, np.empty((len(self), len(self)), np.float32)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(self), _BLOCK)]
        left: Any = factor
        if len(self) > _SAMPLE_SIZE and np.mean(factor[::16] != 0) < _SPARSE_SHARE:
            from scipy.sparse import csr_array

            cells = np.flatnonzero(factor != 0)  # Such as counts of words in documents.
            left = csr_array((factor.take(cells), np.divmod(cells, factor.shape[1])), factor.shape)

        def multiply(first: int, last: int) -> None:
            for theirs in blocks[first:last]:
                right = np.ascontiguousarray(_swap_last_columns(factor[theirs]).T)
                for ours in (block for block in blocks if block.start >= theirs.start):
                    checkpoint()
                    products[ours, theirs] = square = left[ours] @ right
                    products[theirs, ours] = square.T

        with serial_blas:
            in_parallel(multiply, len(blocks), grain=1)
        return products

    def _multiplier(self, factor: Array, sources: Ints) -> Callable[[slice], Array]:
        """Return a function that gives the products of `sources` with a slice of the points."""
        if (kept := self._all_products) is not None:
            return lambda targets: kept[sources, targets]
        ours = _swap_last_columns(factor[sources])
        return lambda targets: ours @ factor[targets].T

    def _least_distances(self, products: Array) -> Floats:
        """Convert products to lower bounds on the distances."""
        norms = np.sqrt(np.maximum(products * -2, 0))
        least: Floats = self.space.from_norm(norms * np.float64(self._scale * (1 - 1e-6)))
        return least

    @cached_property
    def _principal_sample(self) -> tuple[Floats, Floats]:
        """The principal axes, widest first, and a sample of the points along them."""
        rows = np.random.default_rng(0).choice(len(self), 4 * _SAMPLE_SIZE, replace=False)
        sample = self.space.points[rows]
        sample -= self._centre
        sample /= self._scale
        # The axes fit their own rows too well, so they are judged on other rows.
        fitted, others = sample[_SAMPLE_SIZE // 2 :], sample[: _SAMPLE_SIZE // 2]
        axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]
        return axes, others @ axes

    def _filtering_axes(self, reach: float) -> Floats | None:
        """Return a few principal axes if they alone rule out most pairs, and otherwise None."""
        if self._dimensions > _MOST_AXES_TO_ROTATE or len(self) < 4 * _SAMPLE_SIZE:
            return None
        axes, sample = self._principal_sample
        squares = np.zeros((len(sample), len(sample)))
        best, least_cost = None, float(self._dimensions)
        # The cost of rechecking one pair, in units of one column of the matrix product.
        recheck = 1500 + 5 * self._dimensions
        for width in range(14, self._dimensions, 16):
            checkpoint()
            if width > least_cost:
                break
            part = sample[:, max(0, width - 16) : width]
            lengths = (part * part).sum(axis=1)
            squares += lengths[:, None] + lengths - 2 * part @ part.T
            passing = (np.count_nonzero(squares <= reach**2) - len(sample)) / squares.size
            if (cost := width + passing * recheck) < least_cost:
                best, least_cost = axes[:, :width], float(cost)
        return best

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        radius = float(radii.max())
        # The reaches are capped so that their squares fit float32.
        reaches = np.minimum(self.space.to_norm(radii), 1e15 * self._scale) / self._scale
        with serial_blas:
            axes = self._filtering_axes(reaches.max()) if len(sources) > _SAMPLE_SIZE else None
        factor = self._whole_factor if axes is None else self._factor(axes)
        thresholds = np.asarray(-(reaches**2) / 2 * (1 + 1e-6), np.float32)

        def find(some: Ints) -> Pairs | None:
            found, pending, count = [], [], 0
            window = self._window(some, later_only=later_only)
            multiply, bars = self._multiplier(factor, some), thresholds[some, None]
            for start in range(window.start, window.stop, _TILE):
                checkpoint()
                products = multiply(slice(start, min(start + _TILE, window.stop)))
                cells = np.flatnonzero(products >= bars)
                count += len(cells)
                if count > self.cells_at_once and len(some) > 1:
                    return None
                line, column = np.divmod(cells, products.shape[1])
                pairs = Pairs(some[line], self._points[start:][column], products.take(cells))
                if later_only and start <= some[-1]:
                    pairs = selected(pairs, pairs.target > pairs.source)
                pending.append(pairs)
                if len(cells) > _WORTH_RECHECKING or start + _TILE >= window.stop:
                    found.append(rechecked(joined(pending)))
                    pending.clear()
            return joined(found)

        def rechecked(pairs: Pairs) -> Pairs:
            """Return the pairs within the radius, given pairs that hold products as their
            distances.
            """
            if self.separation:
                pairs = selected(pairs, self._apply_separation(*pairs) < np.inf)
            if later_only and axes is None:
                least = self._least_distances(pairs.distance)
                return self._narrowed(pairs._replace(distance=least), radius)
            pairs = self._exact_pairs(pairs.source, pairs.target)
            return selected(pairs, pairs.distance <= radii[pairs.source])

        return streamed(find, sources, threads=THREADS, most=512, least=512, triangular=later_only)

    def _narrowed(self, links: Pairs, reach: float) -> Pairs:
        """Keep the pairs within `reach`, remeasuring those that rounding leaves in doubt.

        The other distances may be lower bounds, short by no more than the margin.
        """
        source, target, least = links = selected(links, links.distance <= reach)
        margins = self._margins
        most = (
            np.square(self.space.to_norm(least) / self._scale) + margins[source] + margins[target]
        )
        doubtful = np.sqrt(most) * (1 + 1e-5) > self.space.to_norm(reach) / self._scale
        least[doubtful] = self._exact_pairs(source[doubtful], target[doubtful]).distance
        return selected(links, least <= reach) if doubtful.any() else links

    @cached_property
    def _margins(self) -> Floats:
        """Each point's share of the greatest error in a squared distance."""
        squares = -2 * self._whole_factor[:, -1].astype(np.float64)
        share = _rounding(self._dimensions)
        return np.abs(squares) * (2 * share / (1 - share)) + 1e-29

    def _lower_bounds(self, sources: Ints, targets: Ints) -> Array:
        products = self._multiplier(self._whole_factor, sources)(slice(targets[0], targets[-1] + 1))
        if len(targets) < products.shape[1]:
            products = products[:, targets - targets[0]]
        return self._apply_separation(sources[:, None], targets, self._least_distances(products))

    def _exact_cells(self, sources: Ints, targets: Ints, bounds: Array, which: Flags) -> Pairs:
        source, target, _ = super()._exact_cells(sources, targets, bounds, which)
        return self._exact_pairs(source, target)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        """Measure a shortlist for each source, and search again where it may have missed a tie."""
        length = k + k // 8 + _SPARE_PLACES
        if self.separation or length >= among.sum():
            yield from super()._nearest_candidates(k, sources, among, radius)
            return
        lowest, shortlists = self._shortlists(length, sources, among)
        reach, is_unsure = np.zeros(len(self)), np.zeros(len(self), bool)

        def measure(lines: Ints) -> Pairs:
            some = sources[lines]
            pairs = self._exact_pairs(some.repeat(length), shortlists[lines].ravel())
            distances = pairs.distance.reshape(-1, length)
            kth = np.partition(distances, k - 1)[:, k - 1]
            reach[some] = np.minimum(kth * TIE_MARGIN, radius * SLACK)
            is_unsure[some] = self._least_distances(lowest[lines]) <= reach[some]
            wanted = (distances <= reach[some, None]) & ~is_unsure[some, None]
            return selected(pairs, wanted.ravel())

        lines, most = np.arange(len(sources), dtype=np.int32), 1 + (1 << 15) // length
        yield from streamed(measure, lines, threads=THREADS, most=most, least=most)
        if is_unsure.any():
            yield from self._pairs_in_radii(
                self._points[is_unsure], np.where(is_unsure, reach, 0), later_only=False
            )

    def _shortlists(self, length: int, sources: Ints, among: Flags) -> tuple[Array, Ints]:
        """Find for each source the `length` targets with the highest products.

        Returns the lowest product on each shortlist, which no other target exceeds, and the lists.
        """
        require_memory(8 * len(sources) * length, f"Finding {length:,} neighbours for each point")
        heaps = np.full((len(sources), length), -np.inf, np.float32)
        holders, factor = np.empty(heaps.shape, np.int32), self._whole_factor
        is_mutual = len(sources) == len(self) and among.all()
        blocks = [slice(start, start + _TILE) for start in range(0, len(self), _TILE)]
        locks = [Lock() for _ in range(0, len(sources), _TILE)]
        lines, columns = np.indices((len(locks), len(blocks)), np.int32).reshape(2, -1)
        # In sorted data the nearest lie near the diagonal. Finding them first saves heap updates.
        order = np.argsort(abs(columns - sources[lines * _TILE] // _TILE), stable=True)
        order = order[columns[order] >= lines[order]] if is_mutual else order

        def scan(first: int, last: int) -> None:
            for line, column in zip(
                lines[order[first:last]], columns[order[first:last]], strict=True
            ):
                checkpoint()
                ours, theirs = blocks[line], blocks[column]
                products = self._multiplier(factor, sources[ours])(theirs)
                products[:, ~among[theirs]] = -np.inf
                with locks[line]:
                    keep_highest_of_lines(products, theirs.start, heaps[ours], holders[ours])
                if is_mutual and line != column:
                    with locks[column]:
                        lists = heaps[theirs], holders[theirs], heaps[theirs, 0].copy()
                        _keep_highest_of_columns(products, ours.start, *lists)

        with serial_blas:
            in_parallel(scan, len(order), grain=1)
        return heaps[:, 0], holders


def _swap_last_columns(factor: Array) -> Array:
    """A copy with the last two columns swapped."""
    flipped = factor.copy()
    flipped[:, -2:] = factor[:, :-3:-1]
    return flipped


@summing_kernel
def _paired_norms(points: Floats, sources: Ints, targets: Ints, norms: Floats) -> None:
    """Measure the Euclidean distance from each source to the target beside it."""
    for pair in range(len(sources)):
        ours, theirs, total = points[sources[pair]], points[targets[pair]], 0.0
        for axis in range(len(ours)):
            gap = ours[axis] - theirs[axis]
            total += gap * gap
        norms[pair] = np.sqrt(total)


@inline
def _replace_lowest(heaps: Array, holders: Ints, heap: Any, product: float, holder: Any) -> None:
    """Replace the lowest product in one min-heap. `holders` has the point of each entry."""
    products, points = heaps[heap], holders[heap]
    one, last = np.uintp(1), np.uintp(len(products) - 1)  # Unsigned, so that no index wraps around.
    place, left = np.uintp(0), one
    while left <= last:
        child = left + np.uintp(products[min(left + one, last)] < products[left])
        if products[child] >= product:
            break
        products[place], points[place] = products[child], points[child]
        place, left = child, child + child + one
    products[place], points[place] = product, holder


@kernel
def keep_highest_of_lines(products: Array, first: int, heaps: Array, holders: Ints) -> None:
    """Push each row of `products` onto its heap. The columns are the points from `first` on."""
    for line in range(len(products)):
        for start in range(0, products.shape[1], _RUN):
            run, lowest, higher = products[line][start : start + _RUN], heaps[line, 0], np.uint64(0)
            for place in range(len(run)):
                higher |= bit(place, run[place] > lowest)
            for place in places_in(higher):
                if run[place] > heaps[line, 0]:
                    _replace_lowest(
                        heaps, holders, line, run[place], first + start + np.int64(place)
                    )


@kernel
def _keep_highest_of_columns(
    products: Array, first: int, heaps: Array, holders: Ints, lowest: Array
) -> None:
    """Push each column of `products` onto its heap. The rows are the points from `first` on.

    `lowest` is a copy of the first column of `heaps`.
    """
    for line in range(len(products)):
        for start in range(0, products.shape[1], _RUN):
            run, bars = products[line][start : start + _RUN], lowest[start : start + _RUN]
            higher = np.uint64(0)
            for place in range(len(run)):
                higher |= bit(place, run[place] > bars[place])
            for place in places_in(higher):
                column = np.uintp(start) + place
                _replace_lowest(heaps, holders, column, run[place], first + line)
                bars[place] = heaps[column, 0]
