"""The product index for so many rows that compiled loops repay their loading."""

from collections.abc import Iterator
from threading import Lock

import numpy as np

from densiscope.api import (
    SLACK,
    Array,
    Flags,
    Ints,
    Pairs,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.api.threads import THREADS, serial_blas
from densiscope.index.measures import NormMeasure
from densiscope.index.product import ProductIndex
from densiscope.index.streams import selected, streamed

MANY_ROWS = 10_000
_TILE = 1024
_SPARE_PLACES = 6
_VALUES_AT_ONCE = 1 << 24


class _CompiledMeasure(NormMeasure):
    def _paired(self, sources: Ints, targets: Ints) -> Array:
        from densiscope.index.product_kernels import paired_norms

        norms, step = np.empty(len(sources)), 1 + _VALUES_AT_ONCE // self.points.shape[1]
        for start in range(0, len(sources), step):
            checkpoint()
            some = slice(start, start + step)
            ours, theirs = sources[some].astype(np.int32), targets[some].astype(np.int32)
            paired_norms(self.points, ours, theirs, norms[some])
        return np.asarray(self.space.from_norm(norms))


class LargeProductIndex(ProductIndex):
    """Its rechecks are cheap, and it finds the nearest with one product for each pair."""

    measure_type = _CompiledMeasure
    recheck_cost = 1500, 5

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
            pairs = self._remeasured(some.repeat(length), shortlists[lines].ravel())
            distances = pairs.distance.reshape(-1, length)
            kth = np.partition(distances, k - 1)[:, k - 1]
            reach[some] = np.minimum(kth * TIE_MARGIN, radius * SLACK)
            is_unsure[some] = self._least_distances(lowest[lines]) <= reach[some]
            wanted = (distances <= reach[some, None]) & ~is_unsure[some, None]
            return selected(pairs, wanted.ravel())

        lines, most = np.arange(len(sources), dtype=np.int32), 1 + (1 << 15) // length
        yield from streamed(measure, lines, threads=THREADS, most=most, least=most)
        if is_unsure.any():
            yield from self._within(self._points[is_unsure], reach * is_unsure, later_only=False)

    def _shortlists(self, length: int, sources: Ints, among: Flags) -> tuple[Array, Ints]:
        """A product that no unlisted target exceeds, and the targets of the highest, by source."""
        from densiscope.index import product_kernels as kernels

        require_memory(8 * len(sources) * length, f"Finding {length:,} neighbours for each point")
        heaps = np.full((len(sources), length), -np.inf, np.float32)
        holders, factor = np.empty(heaps.shape, np.int32), self._whole_factor
        is_mutual = len(sources) == len(self) and among.all()
        blocks = [slice(start, start + _TILE) for start in range(0, len(self), _TILE)]
        locks = [Lock() for _ in range(0, len(sources), _TILE)]
        lines, columns = np.indices((len(locks), len(blocks)), np.int32).reshape(2, -1)
        # In sorted data the nearest are near the diagonal, and once found they bar the others.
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
                    kernels.keep_highest_of_lines(
                        products, theirs.start, heaps[ours], holders[ours]
                    )
                if is_mutual and line != column:
                    with locks[column]:
                        lists = heaps[theirs], holders[theirs], heaps[theirs, 0].copy()
                        kernels.keep_highest_of_columns(products, ours.start, *lists)

        with serial_blas:
            in_parallel(scan, len(order), grain=1)
        return heaps[:, 0], holders
