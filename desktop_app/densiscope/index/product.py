"""Euclidean search in many dimensions: a float32 matrix product, then an exact recheck."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, NormSpace, Pairs, checkpoint
from densiscope.index.measures import NormMeasure
from densiscope.index.scan import ScanIndex
from densiscope.index.streams import joined, selected, streamed

_SAMPLE_SIZE = 1000
_TILE = 2048
_RECHECK_COST = 150  # Rechecking a pair costs about as much as this many pairs of the product.
_MOST_AXES_TO_ROTATE = 1024


class ProductIndex(ScanIndex):
    cells_at_once = 1 << 22
    fewest_sources = 64

    def __init__(self, space: NormSpace, culprit: str) -> None:
        super().__init__(NormMeasure(space, culprit))
        self.measure.threads = 1  # The product uses every core by itself.
        self.space = space
        points = space.points
        self._centre = np.median(points[:: max(1, len(points) // 100)], axis=0)
        # Rescaling keeps float32 from overflowing or underflowing.
        self._scale = float(points.max() - points.min()) or 1.0

    def _factor(self, axes: Floats | None) -> Array:
        """Rows (x, 1, -|x|²/2), whose product after `_flipped` is minus half a squared distance.

        The squared lengths are shrunk by more than the product's rounding error can be, so that
        a distance is never overestimated.
        """
        count, width = len(self), self.space.points.shape[1] if axes is None else axes.shape[1]
        factor = np.ones((count, width + 2), np.float32)
        shrink = 1 - 2 * (width + 8) * float(np.finfo(np.float32).eps)
        for start in range(0, count, 256):
            checkpoint()
            some = slice(start, start + 256)
            centred = (self.space.points[some] - self._centre) / self._scale
            centred = centred if axes is None else centred @ axes
            factor[some, :width] = centred
            factor[some, -1] = 1e-30 - np.einsum("ij,ij->i", centred, centred) * (shrink / 2)
        return factor

    @cached_property
    def _whole_factor(self) -> Array:
        return self._factor(None)

    @cached_property
    def _principal_sample(self) -> tuple[Floats, Floats]:
        """The principal axes, widest first, and a sample of the points along them."""
        sample = self.space.points[:: max(1, len(self) // (4 * _SAMPLE_SIZE))] - self._centre
        sample /= self._scale
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
        return axes, sample[::4] @ axes

    def _filter_for(self, reach: float) -> Array:
        """Points that are far apart along a few principal axes need no look at the others."""
        dimensions = self.space.points.shape[1]
        if dimensions > _MOST_AXES_TO_ROTATE or len(self) < 4 * _SAMPLE_SIZE:
            return self._whole_factor
        axes, sample = self._principal_sample
        squares, costs = np.zeros((len(sample), len(sample))), {}
        for width in range(30, dimensions + 32, 32):
            checkpoint()
            part = sample[:, max(0, width - 32) : width]
            lengths = (part * part).sum(axis=1)
            squares += lengths[:, None] + lengths - 2 * part @ part.T
            passing = np.count_nonzero(squares <= reach**2) / squares.size
            costs[width] = width + passing * _RECHECK_COST * dimensions
            if width > min(costs.values()):
                break
        return self._factor(axes[:, : min(costs, key=costs.__getitem__)])

    def _within(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        reach = float(self.space.to_norm(radii.max())) / self._scale
        reach = min(reach, 1e15)  # Beyond any pair, and its square still fits in float32.
        factor = self._filter_for(reach) if len(sources) > _SAMPLE_SIZE else self._whole_factor
        threshold = np.float32(-(reach**2) / 2 * (1 + 1e-6))

        def find(some: Ints) -> Pairs | None:
            ours, found, count = _flipped(factor[some]), [], 0
            for start in range(some[0] if later_only else 0, len(self), _TILE):
                products = ours @ factor[start : start + _TILE].T
                line, column = np.divmod(np.flatnonzero(products >= threshold), products.shape[1])
                count += len(line)
                if count > self.cells_at_once and len(some) > 1:
                    return None
                source, target = some[line], self._points[start + column]
                wanted = target > source if later_only else slice(None)
                found.append(self._remeasured(source[wanted], target[wanted]))
            pairs = joined(found)
            return selected(pairs, pairs.distance <= radii[pairs.source])

        return streamed(find, sources, threads=1, most=1024, least=512, triangular=later_only)

    def _lower_bounds(self, sources: Ints, targets: Ints) -> Array:
        products = _flipped(self._whole_factor[sources]) @ self._whole_factor.T
        products = products if len(targets) == len(self) else products[:, targets]
        np.sqrt(np.maximum(products * -2, 0, out=products), out=products)
        bounds: Array = self.space.from_norm(products * np.float64(self._scale * (1 - 1e-6)))
        return bounds

    def _measured(self, sources: Ints, targets: Ints, bounds: Array, which: Flags) -> Pairs:
        source, target, _ = super()._measured(sources, targets, bounds, which)
        return self._remeasured(source, target)


def _flipped(factor: Array) -> Array:
    """Swap the last two columns of a copy of some rows."""
    factor[:, -2:] = factor[:, :-3:-1].copy()
    return factor
