"""Indexes for precomputed distances: a whole matrix, or a sparse graph of the near pairs."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import Array, Distances, Flags, Floats, Ints, Pairs, checkpoint, require_memory
from densiscope.index.distance_measures import Measure
from densiscope.index.pair_chunks import joined, selected, spans
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation

_PAIRS_AT_ONCE = 1 << 20


class PrecomputedMeasure(Measure):
    """Looks up precomputed distances, which were checked on reading and may be infinite."""

    def __init__(self, distances: Distances, culprit: str) -> None:
        super().__init__(distances.rows, culprit)
        self.given = distances

    def _matrix(self, sources: Ints, targets: Ints) -> Array:
        return self.given[sources].to(self.given[targets])

    def _paired(self, sources: Ints, targets: Ints) -> Array:
        pairs = zip(sources[:, None], targets[:, None], strict=True)
        return np.array([self._matrix(*pair)[0, 0] for pair in pairs])

    def _checked(self, distances: Array, sources: Ints, targets: Ints) -> Floats:
        return distances


class MatrixIndex(ScanIndex):
    """Searches a dense matrix in place. Every row must be in use, and in its original order."""

    def __init__(self, measure: PrecomputedMeasure) -> None:
        super().__init__(measure)
        self._matrix = np.asarray(measure.given.matrix)

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        if not later_only:
            return super()._pairs_in_radii(sources, radii, later_only=False)
        reach = np.minimum(radii.max(), np.finfo(float).max)

        def find(some: Ints) -> Pairs:
            block = self._matrix[some[0] : some[-1] + 1, some[0] :]
            line, column = np.divmod(np.flatnonzero(block <= reach), block.shape[1])
            pairs = Pairs(some[line], self._points[some[0] + column], block[line, column])
            pairs = pairs._replace(distance=pairs.distance.astype(float, copy=False))
            return selected(pairs, column > line)

        return self._blocks(find, sources, triangular=True)


class GraphIndex(ScanIndex):
    """Searches a sparse graph, in time proportional to the number of stored pairs."""

    def __init__(self, measure: PrecomputedMeasure, separation: Separation | None) -> None:
        super().__init__(measure, separation)
        source, target, lengths = measure.given.links
        source, target = self.points_by_row[source], self.points_by_row[target]
        links = Pairs(source, target, self._apply_separation(source, target, lengths.copy()))
        own = Pairs(self._points, self._points, np.zeros(len(self)))
        links = joined([own, selected(links, links.distance < np.inf)])
        self._pairs = selected(links, np.argsort(links.source, stable=True))
        self._starts = np.searchsorted(self._pairs.source, np.arange(len(self) + 1))

    def path_lengths(self, sources: Ints) -> Floats:
        """Return the lengths of the shortest paths from each of `sources` to every point."""
        from scipy.sparse import csgraph, csr_array

        require_memory(8 * len(sources) * len(self), f"Laying out a graph of {len(self):,} rows")
        parts = self._pairs.distance, self._pairs.target, self._starts.astype(np.int32)
        graph, lengths = csr_array(parts, (len(self),) * 2), np.empty((len(sources), len(self)))
        for line, source in enumerate(sources):
            checkpoint(line / len(sources))
            lengths[line] = csgraph.dijkstra(graph, indices=source)
        return lengths

    def _stored(self, sources: Ints) -> Iterator[Pairs]:
        """Yield the stored pairs of the sorted `sources`. A source's pairs share one chunk."""
        sizes = self._starts[sources + 1] - self._starts[sources]
        ends = np.flatnonzero(np.diff(sizes.cumsum() // _PAIRS_AT_ONCE)) + 1
        for some, counts in zip(np.split(sources, ends), np.split(sizes, ends), strict=True):
            checkpoint()
            yield selected(self._pairs, spans(self._starts[some], counts))

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        for pairs in self._stored(sources):
            wanted = pairs.distance <= radii[pairs.source]
            yield selected(pairs, wanted & (pairs.target > pairs.source) if later_only else wanted)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        return self._stored(sources)

    def _near_point(self, point: int, among: Flags, radius: float) -> Ints:
        return joined(self.pairs_within(radius, np.array([point]))).target

    def _shortest_links_out(
        self, groups: Ints, own: Floats, floors: Floats, sources: Ints
    ) -> Iterator[Pairs]:
        for source, target, gap in self._stored(sources):
            lengths = np.maximum(np.maximum(gap, own[source]), floors[target])
            lengths[groups[source] == groups[target]] = np.inf
            firsts = np.flatnonzero(np.diff(source, prepend=-1))
            least = np.minimum.reduceat(lengths, firsts).repeat(np.diff(firsts, append=len(source)))
            best = np.flatnonzero(lengths == least)
            yield selected(Pairs(source, target, lengths), best[np.searchsorted(best, firsts)])
