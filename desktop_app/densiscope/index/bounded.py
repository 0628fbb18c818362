"""A scan that measures only the pairs which the KD-tree finds near in a lower bound."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import (
    NONE,
    SLACK,
    Flags,
    Floats,
    InputError,
    Ints,
    NormSpace,
    Pairs,
    PluginError,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.index.measures import Measure, RowMeasure
from densiscope.index.scan import ScanIndex
from densiscope.index.streams import selected
from densiscope.index.tree.index import TreeIndex

_PIVOTS = 8


class BoundedIndex(ScanIndex):
    def __init__(self, measure: Measure, lower_bound: NormSpace) -> None:
        self._bound = TreeIndex(lower_bound)
        super().__init__(measure, self._bound.rows)
        self._spot_check(lower_bound)

    def _spot_check(self, bound: NormSpace) -> None:
        """A false promise would lose neighbours silently, so some near and far pairs test it."""
        random = np.random.default_rng(0)
        points = random.integers(len(self), size=min(len(self), 256))
        others = np.append((points + 1) % len(self), random.permutation(points))
        sources, targets = self.rows[np.tile(points, 2)], self.rows[others]
        least = np.linalg.norm(bound.points[sources] - bound.points[targets], bound.p, axis=1)
        if (least > bound.to_norm(self.measure.paired(sources, targets) * SLACK)).any():
            promise = (
                "triangle inequality" if isinstance(self.measure, RowMeasure) else "lower bound"
            )
            raise PluginError(f"{self.measure.culprit} breaks the {promise} that it declares.")

    def _within(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        def refine(candidates: Pairs) -> Pairs:
            pairs = self._remeasured(candidates.source, candidates.target)
            return selected(pairs, pairs.distance <= radii[pairs.source])

        return self._bound.listed(sources, radii, later_only, refine, self.measure.threads)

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
            radii[source] = np.maximum(radii[source], self._remeasured(source, target).distance)
        return self._within(sources, radii * TIE_MARGIN, later_only=False)


def pivot_bound(measure: Measure) -> NormSpace:
    """Describe each point by its distances to a few far-flung pivots.

    By the triangle inequality, two points are at least as far apart as these differ.
    """
    rows = np.arange(len(measure.points), dtype=np.int32)
    columns = [measure.matrix(rows[:1], rows)[0]]
    to_nearest_pivot = columns[0]
    for _ in range(_PIVOTS - 1):
        columns.append(measure.matrix(rows[[to_nearest_pivot.argmax()]], rows)[0])
        to_nearest_pivot = np.minimum(to_nearest_pivot, columns[-1])
    profile = np.column_stack(columns)
    if not np.isfinite(profile).all():
        raise InputError(f"{measure.culprit} declares the triangle inequality, yet gave infinity.")
    rounding = 1e-12 * profile.max()
    return NormSpace(profile, np.inf, to_norm=lambda distance: distance + rounding)
