"""An index for a metric that has a `sieve`: its own quick way to propose the near pairs."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import BlockSpace, Flags, Floats, Ints, Pairs, PluginError
from densiscope.api.index import TIE_MARGIN
from densiscope.host.guards import guarding
from densiscope.index.distance_measures import BlockMeasure, describe_point
from densiscope.index.pair_chunks import joined, regrouped, selected
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation

_CELLS_AT_ONCE = 1 << 23
_FEWEST_SOURCES = 2048  # That a block may hold, however many the rows.
_PROBES = 4


class SievedIndex(ScanIndex):
    def __init__(self, space: BlockSpace, culprit: str, separation: Separation | None) -> None:
        super().__init__(BlockMeasure(space, culprit), separation)
        assert space.sieve
        with guarding(culprit):
            self._sieve = space.sieve(space.points[self.rows])
        for probe in np.array_split(self._points, min(_PROBES, len(self))):
            self._require_nearest_kept(probe[:1])

    def _require_nearest_kept(self, probe: Ints) -> None:
        """Check that the sieve keeps a point's nearest neighbour. A faulty one would lose pairs."""
        distances = self.distances(probe, self._points)[0]
        distances[probe] = np.inf
        nearest = distances.argmin()
        if distances[nearest] == np.inf:
            return
        with guarding(self.measure.culprit):
            kept = self._sieve(probe, slice(0, len(self)), distances[nearest] * TIE_MARGIN)
        if kept is not None and nearest not in kept[1]:
            a, b = map(describe_point, self.measure.points[self.rows[[probe[0], nearest]]])
            raise PluginError(f"{self.measure.culprit} has a sieve that loses {a} and {b}.")

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        def find(some: Ints) -> Pairs:
            window = self._window(some, later_only=later_only)
            with guarding(self.measure.culprit):
                kept = self._sieve(some, window, radii[some].max())
            if kept is None:
                parts = np.array_split(some, min(len(some), cells // self.cells_at_once))
                return joined(self._scan_chunk(radii, later_only, each) for each in parts)
            source, target = kept
            wanted = target > source if later_only else slice(None)
            pairs = self._exact_pairs(source[wanted], target[wanted])
            return selected(pairs, pairs.distance <= radii[pairs.source])

        cells = max(_CELLS_AT_ONCE, _FEWEST_SOURCES * len(self))
        if np.isinf(radii).any():
            return super()._pairs_in_radii(sources, radii, later_only=later_only)
        # Blocks hold few pairs, and some of their users pass over all the points for each chunk.
        return regrouped(self._blocks(find, sources, triangular=later_only, cells=cells), len(self))

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        if radius < np.inf:
            return self.pairs_within(radius, sources)
        return super()._nearest_candidates(k, sources, among, radius)
