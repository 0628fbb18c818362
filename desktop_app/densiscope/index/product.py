"""Euclidean search in many dimensions: a float32 matrix product, and an exact recheck.

The product gives each squared distance to within a known margin. Only the pairs that the margin
leaves in doubt, or whose distance is itself wanted, are measured again in float64.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, NormSpace, Pairs, checkpoint, in_parallel
from densiscope.api.threads import THREADS, serial_blas
from densiscope.index.measures import NormMeasure
from densiscope.index.scan import ScanIndex
from densiscope.index.separation import Separation
from densiscope.index.streams import joined, selected, streamed

_SAMPLE_SIZE = 1000
_TILE = 1024
_BLOCK = 384
_WORTH_SETTLING = 10_000  # Fewer pairs from a tile wait for those of the next.
_SPARSE_SHARE = 0.03
_MOST_AXES_TO_ROTATE = 1024


def _rounding(width: int) -> float:
    """A bound on the error of a squared distance, as a share of the two squared lengths."""
    return (width + 8) * float(np.finfo(np.float32).eps) * 1.1


class ProductIndex(ScanIndex):
    cells_at_once = 1 << 22
    fewest_sources = 64
    measure_type = NormMeasure
    recheck_cost = 1500, 80
    """What rechecking a pair costs, at all and for each column, in terms of the product."""

    def __init__(
        self, space: NormSpace, culprit: str, separation: Separation | None = None
    ) -> None:
        super().__init__(self.measure_type(space, culprit), separation)

        self.space = space
        self._dimensions = space.points.shape[1]
        self._centre = np.median(space.points[:: max(1, len(self) // 100)], axis=0)
        # Rescaling keeps float32 from overflowing.
        self._scale = float(space.points.max() - space.points.min()) or 1.0
        self._all_products = self._multiply_all() if len(self) <= 2 * self._dimensions else None

    def _factor(self, axes: Floats | None) -> Array:
        """Return the float32 matrix whose products give the squared distances.

        Rows (x, 1, -|x|²/2). With one side `_flipped`, their product is -distance²/2.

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
                right = np.ascontiguousarray(_flipped(factor[theirs]).T)
                for ours in (block for block in blocks if block.start >= theirs.start):
                    checkpoint()
                    products[ours, theirs] = square = left[ours] @ right
                    products[theirs, ours] = square.T

        with serial_blas:
            in_parallel(multiply, len(blocks), grain=1)
        return products

    def _multiplier(self, factor: Array, sources: Ints) -> Callable[[slice], Array]:
        """A function that gives the products of `sources` with a stretch of the points."""
        if (kept := self._all_products) is not None:
            return lambda targets: kept[sources, targets]
        ours = _flipped(factor[sources])
        return lambda targets: ours @ factor[targets].T

    def _least_distances(self, products: Array) -> Floats:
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
        # The axes flatter the rows that they are fitted to, so others judge them.
        fitted, others = sample[_SAMPLE_SIZE // 2 :], sample[: _SAMPLE_SIZE // 2]
        axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]
        return axes, others @ axes

    def _filtering_axes(self, reach: float) -> Floats | None:
        """A few principal axes, if they alone show that most pairs are out of reach."""
        if self._dimensions > _MOST_AXES_TO_ROTATE or len(self) < 4 * _SAMPLE_SIZE:
            return None
        axes, sample = self._principal_sample
        squares = np.zeros((len(sample), len(sample)))
        best, least_cost = None, float(self._dimensions)
        recheck = self.recheck_cost[0] + self.recheck_cost[1] * self._dimensions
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

    def _within(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        radius = float(radii.max())
        # The limit lets their squares fit.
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
                if len(cells) > _WORTH_SETTLING or start + _TILE >= window.stop:
                    found.append(settled(joined(pending)))
                    pending.clear()
            return joined(found)

        def settled(pairs: Pairs) -> Pairs:
            """The pairs in reach, from pairs that hold products in place of distances."""
            if self.separation:
                pairs = selected(pairs, self._parted(*pairs) < np.inf)
            if later_only and axes is None:
                least = self._least_distances(pairs.distance)
                return self._narrowed(pairs._replace(distance=least), radius)
            pairs = self._remeasured(pairs.source, pairs.target)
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
        least[doubtful] = self._remeasured(source[doubtful], target[doubtful]).distance
        return selected(links, least <= reach) if doubtful.any() else links

    @cached_property
    def _margins(self) -> Floats:
        squares = -2 * self._whole_factor[:, -1].astype(np.float64)
        share = _rounding(self._dimensions)
        return np.abs(squares) * (2 * share / (1 - share)) + 1e-29

    def _lower_bounds(self, sources: Ints, targets: Ints) -> Array:
        products = self._multiplier(self._whole_factor, sources)(slice(targets[0], targets[-1] + 1))
        if len(targets) < products.shape[1]:
            products = products[:, targets - targets[0]]
        return self._parted(sources[:, None], targets, self._least_distances(products))

    def _measured(self, sources: Ints, targets: Ints, bounds: Array, which: Flags) -> Pairs:
        source, target, _ = super()._measured(sources, targets, bounds, which)
        return self._remeasured(source, target)


def _flipped(factor: Array) -> Array:
    """A copy with the last two columns swapped."""
    flipped = factor.copy()
    flipped[:, -2:] = factor[:, :-3:-1]
    return flipped
