"""An index for a metric that has a cheap lower bound, which is a norm."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import (
    NONE,
    Flags,
    Floats,
    Ints,
    NormSpace,
    Pairs,
    PluginError,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.index.distance_measures import Measure, RowMeasure, describe_point
from densiscope.index.pair_chunks import selected
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation
from densiscope.index.tree.tree_index import TreeIndex

_PIVOTS = 8
_ROUGHNESS = 1e-3
"""The relative error allowed in a lower bound. It is large, as arccos is imprecise near 0."""


class BoundedIndex(ScanIndex):
    """A KD-tree of the lower bound proposes pairs, and the metric measures only those."""

    def __init__(
        self, measure: Measure, lower_bound: NormSpace, separation: Separation | None
    ) -> None:
        self._bound = TreeIndex(lower_bound, separation)
        super().__init__(measure, separation, self._bound.rows)
        random = np.random.default_rng(0)
        points = random.integers(len(self), size=min(len(self), 256))
        others = np.append((points + 1) % len(self), random.permutation(points))
        points = np.tile(points, 2)
        gaps = lower_bound.points[self.rows[points]] - lower_bound.points[self.rows[others]]
        least = np.linalg.norm(gaps, lower_bound.p, axis=1)
        self._tolerance = _ROUGHNESS * least.mean()
        self._verified(Pairs(points, others, least))

    def _verified(self, bounds: Pairs) -> Pairs:
        """Measure the pairs exactly, and raise `PluginError` if the lower bound proves false.

        A false bound would lose neighbours silently. So it is tested on some near and far pairs at
        the start, and then on every pair that is measured.
        """
        pairs = self._exact_pairs(bounds.source, bounds.target)
        broken = bounds.distance > self._bound.space.to_norm(pairs.distance) + self._tolerance
        if broken.any():
            is_row = isinstance(self.measure, RowMeasure)
            a, b = (
                describe_point(self.measure.points[self.rows[end[broken][0]]]) for end in pairs[:2]
            )
            raise PluginError(
                f"{self.measure.culprit} breaks the "
                f"{'triangle inequality' if is_row else 'lower bound'} that it declares: "
                f"it puts {a} and {b} too close together."
            )
        return pairs

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        def refine(candidates: Pairs) -> Pairs:
            pairs = self._verified(candidates)
            return selected(pairs, pairs.distance <= radii[pairs.source])

        return self._bound.list_pairs(sources, radii, later_only, refine, self.measure.threads)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        if radius < np.inf:
            return self.pairs_within(radius, sources)
        if not isinstance(self.measure, RowMeasure):
            # Far out a bound lets most pairs through, and whole blocks are then cheaper.
            return super()._nearest_candidates(k, sources, among, radius)
        asking = np.zeros(len(self), bool)
        asking[sources] = True
        radii = np.zeros(len(self))
        for guesses in self._bound.nearest(k, asking=asking, among=among).points.T:
            source, target = sources[guesses != NONE], guesses[guesses != NONE]
            radii[source] = np.maximum(radii[source], self._exact_pairs(source, target).distance)
        return self._pairs_in_radii(sources, radii * TIE_MARGIN, later_only=False)


def pivot_bound(measure: Measure) -> NormSpace:
    """Build a lower bound from each point's distances to a few pivot points that lie far apart.

    By the triangle inequality, two points are at least as far apart as the difference between their
    distances to any pivot.
    """
    rows = np.arange(len(measure.points), dtype=np.int32)
    columns = [measure.matrix(rows[:1], rows)[0]]
    to_nearest_pivot = columns[0]
    for _ in range(_PIVOTS - 1):
        columns.append(measure.matrix(rows[[to_nearest_pivot.argmax()]], rows)[0])
        to_nearest_pivot = np.minimum(to_nearest_pivot, columns[-1])
    profile = np.column_stack(columns)
    rounding = (1e-6 if measure.points.dtype == np.float32 else 1e-12) * profile.max()
    return NormSpace(
        profile, np.inf, to_norm=lambda distance: distance * (1 + _ROUGHNESS) + rounding
    )
