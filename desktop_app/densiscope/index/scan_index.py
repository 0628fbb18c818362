"""The brute-force index, which measures all pairs a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import numpy as np

from densiscope.api import (
    NONE,
    SLACK,
    Array,
    Flags,
    Floats,
    Index,
    Ints,
    Neighbours,
    Pairs,
    Pool,
    checkpoint,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.index.base_index import BaseIndex
from densiscope.index.distance_measures import SOURCES_A_BLOCK, BlockMeasure, Measure, NormMeasure
from densiscope.index.neighbour_lists import cores_from_lists, walk_from_lists
from densiscope.index.pair_chunks import Answer, empty_lists, fill_lists, joined, selected, streamed
from densiscope.index.separation import Separation
from densiscope.index.spanning_trees import spanning_tree

_MOST_VALUES_UNCHUNKED = 1 << 17
_KEPT_PAIRS = 6_000_000
_SOURCES_WORTH_A_BLOCK = 48
_LONGEST_LIST = 64  # Beyond it, sorting the neighbours can cost more than measuring every pair.


class ScanIndex(BaseIndex):
    """An index that finds neighbours by measuring every pair.

    Subclasses make it faster by overriding `_pairs_in_radii` or `_lower_bounds` with a filter.

    With groups or times, the points are sorted by them, and each is measured only against its
    *window*: the range of points that may be its neighbours.
    """

    cells_at_once = 1 << 20
    fewest_sources = 1

    def __init__(
        self, measure: Measure, separation: Separation | None = None, rows: Ints | None = None
    ) -> None:
        super().__init__(separation)
        self.measure = measure
        self.is_slow, self.remark = measure.is_slow, measure.remark
        self._points = np.arange(len(measure.points), dtype=np.int32)
        if rows is None and separation:
            rows = np.argsort(separation.sort_keys(), kind="stable").astype(np.int32)
        self.rows = self._points if rows is None else rows
        self._windows = separation.take(self.rows).windows() if separation else None
        self._kept: tuple[float, list[Pairs]] = (-1.0, [])
        if isinstance(measure, BlockMeasure) and measure.favours_tall_blocks:
            self.fewest_sources = SOURCES_A_BLOCK
            self.cells_at_once = min(max(self.cells_at_once, SOURCES_A_BLOCK * len(self)), 1 << 22)

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        each = np.ones(len(self), np.int32) if weights is None else weights
        counts = each.copy()
        for source, target, _ in self._neighbour_pairs(radius):
            np.add.at(counts, source, each[target])
            np.add.at(counts, target, each[source])
        return np.where(counts >= cap / SLACK, cap, counts)

    def weigh_within(self, radius: float, cap: int, weights: Floats, asking: Flags) -> Floats:
        if not self._are_few_asking(asking, radius):
            return self.count_within(radius, cap, weights)
        counts = np.zeros(len(self))
        for source, target, _ in self.pairs_within(radius, self._points[asking]):
            np.add.at(counts, source, weights[target])
        return np.where(counts >= cap / SLACK, cap, counts)

    def components(self, radius: float, marked: Flags) -> Ints:
        first_row = self._points.copy()  # For each row, the lowest row known to be connected.
        for source, target, _ in self._neighbour_pairs(radius):
            both = marked[source] & marked[target]
            first_row = united(first_row, self.rows[source[both]], self.rows[target[both]])
        labels = np.full(len(self), NONE, np.int32)
        labels[marked] = np.unique(first_row[self.rows[marked]], return_inverse=True)[1]
        return labels

    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        unsigned = values.astype(np.uint32)  # So that NONE is the highest.
        lowest = unsigned.copy()
        few = self._points[asking] if self._are_few_asking(asking, radius) else None
        for source, target, _ in (
            self._neighbour_pairs(radius) if few is None else self.pairs_within(radius, few)
        ):
            np.minimum.at(lowest, source, unsigned[target])
            np.minimum.at(lowest, target, unsigned[source])
        return np.where(asking, lowest, unsigned).view(np.int32)

    def nearest(
        self,
        k: int,
        *,
        asking: Flags | None = None,
        among: Flags | None = None,
        radius: float = np.inf,
    ) -> Neighbours:
        sources = self._points if asking is None else self._points[asking]
        among = np.ones(len(self), bool) if among is None else among
        answer = empty_lists(len(sources), k)
        for pairs in self._nearest_candidates(k, sources, among, radius) if among.any() else ():
            wanted = among[pairs.target] & _in_reach(pairs.distance, radius * SLACK)
            fill_lists(answer, sources, selected(pairs, wanted), self.rows)
        return answer

    def spanning_tree(self, floors: Floats) -> Pairs:
        targets, lengths = self._points.copy(), floors.copy()

        def shortest_links(groups: Ints) -> tuple[Ints, Floats]:
            # A link that is now inside a group is still a lower bound on its point's next link.
            stale = groups[targets] == groups
            to_beat = np.full(len(self), np.inf)
            np.minimum.at(to_beat, groups[~stale], lengths[~stale])
            sources = self._points[stale & (lengths < to_beat[groups])]
            for links in self._shortest_links_out(groups, floors, floors, sources):
                targets[links.source], lengths[links.source] = links.target, links.distance
            return targets, np.where(groups[targets] == groups, np.inf, lengths)

        return spanning_tree(len(self), shortest_links)

    def first_reachers(self, cores: Floats) -> tuple[Ints, Floats]:
        links = self._shortest_links_out(self._points, np.zeros(len(self)), cores, self._points)
        _, others, costs = joined(links)
        return np.where(costs < cores, others, self._points), np.minimum(costs, cores)

    def _core_distances(
        self, min_samples: float, weights: Floats | None, points: Ints | None
    ) -> Floats:
        points = self._points if points is None else points
        if weights is not None or min_samples <= max(_LONGEST_LIST, len(self) / 100):
            return cores_from_lists(self, min_samples, weights, points)
        place = ceil(min_samples) - 1

        def find(some: Ints) -> Floats:
            targets = self._points[self._window(some)]
            if len(targets) <= place:
                return np.full(len(some), np.inf)
            return np.partition(self.distances(some, targets), place)[:, place].copy()

        return np.concatenate([np.empty(0), *self._blocks(find, points)])

    def _walk(self, cores: Floats, min_samples: int, radius: float) -> tuple[Ints, Floats, Ints]:
        return walk_from_lists(self, cores, min_samples, radius, self._points)

    def pairs_within(self, radius: float, sources: Ints | None = None) -> Iterator[Pairs]:
        sources = self._points if sources is None else np.unique(sources).astype(np.int32)
        return self._pairs_in_radii(sources, np.full(len(self), radius * SLACK), later_only=False)

    def distances(self, sources: Ints, targets: Ints) -> Floats:
        window = self._window(sources)
        inside = (window.start <= targets) & (targets < window.stop)
        if not inside.all():
            matrix = np.full((len(sources), len(targets)), np.inf)
            matrix[:, inside] = self.distances(sources, targets[inside])
            return matrix
        matrix = self.measure.matrix(self.rows[sources], self.rows[targets])
        # A plugin's rounding error must not give a point a distance from itself.
        matrix[sources[:, None] == targets] = 0
        return self._apply_separation(sources[:, None], targets, matrix)

    def pool(self, radius: float) -> Pool:
        if sum(len(pairs.source) for pairs in self._neighbour_pairs(radius)) > _KEPT_PAIRS:
            return _ScanPool(self, lambda point, rest: self._near_point(point, rest, radius))
        source, target, _ = joined(self._neighbour_pairs(radius))
        ends = np.concatenate([self._points, source, target])
        order = np.argsort(ends)
        others = np.concatenate([self._points, target, source])[order]
        bounds = np.searchsorted(ends[order], np.arange(len(self) + 1))
        return _ScanPool(self, lambda point, _: others[bounds[point] : bounds[point + 1]])

    def _near_point(self, point: int, among: Flags, radius: float) -> Ints:
        """Return the points flagged in `among` that are within `radius` of one point."""
        itself = np.array([point])
        targets = self._targets(itself, among)
        near: Ints = targets[_in_reach(self.distances(itself, targets)[0], radius * SLACK)]
        return near

    def _are_few_asking(self, asking: Flags, radius: float) -> bool:
        """Whether listing the neighbours of the asking points costs less than listing all pairs."""
        return bool(radius * SLACK > self._kept[0] and asking.mean() < 0.5)

    def _neighbour_pairs(self, radius: float) -> Iterator[Pairs]:
        """Yield each pair of neighbours once. If they are few, cache them for later queries."""
        reach = radius * SLACK
        kept_reach, kept = self._kept
        if reach <= kept_reach:
            for pairs in kept:
                checkpoint()
                yield pairs if reach == kept_reach else self._narrowed(pairs, reach)
            return
        found, count = [], 0
        for pairs in self._pairs_in_radii(self._points, np.full(len(self), reach), later_only=True):
            count += len(pairs.source)
            found.append(pairs)
            if count > _KEPT_PAIRS:
                found.clear()
            yield pairs
        if count <= _KEPT_PAIRS:
            self._kept = reach, found

    def _narrowed(self, links: Pairs, reach: float) -> Pairs:
        """Keep the cached pairs that are within a smaller radius."""
        return selected(links, links.distance <= reach)

    def _pairs_in_radii(self, sources: Ints, radii: Floats, *, later_only: bool) -> Iterator[Pairs]:
        """Yield the pairs that lie within each source's radius, in chunks.

        `radii` has an entry for every point. With `later_only`, only targets with a higher number
        than their source are included.
        """
        find = partial(self._scan_chunk, radii, later_only)
        return self._blocks(find, sources, triangular=later_only)

    def _scan_chunk(self, radii: Floats, later_only: bool, some: Ints) -> Pairs:
        targets = self._points[self._window(some, later_only=later_only)]
        bounds = self._lower_bounds(some, targets)
        pairs = self._exact_cells(some, targets, bounds, bounds <= radii[some, None])
        wanted = _in_reach(pairs.distance, radii[pairs.source])
        return selected(pairs, wanted & (pairs.target > pairs.source) if later_only else wanted)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        """Yield pairs that include each source's `k` nearest. A source's pairs share one chunk."""

        def find(some: Ints) -> Pairs:
            if not len(targets := self._targets(some, among)):
                return joined([])
            bounds, last = self._lower_bounds(some, targets), min(k, len(targets)) - 1
            likely = _in_reach(bounds, np.partition(bounds, last, axis=1)[:, last, None])
            reach = np.zeros(len(self))
            guesses = self._exact_cells(some, targets, bounds, likely)
            np.maximum.at(reach, guesses.source, guesses.distance)
            reach = np.minimum(reach[some, None], radius) * TIE_MARGIN
            return self._exact_cells(some, targets, bounds, bounds <= reach)

        return self._blocks(find, sources)

    def _shortest_links_out(
        self, groups: Ints, own: Floats, floors: Floats, sources: Ints
    ) -> Iterator[Pairs]:
        """Yield each source's shortest link to another group, in chunks.

        A link is as long as the largest of its distance, `own[source]` and `floors[target]`.
        """
        return self._blocks(partial(self._links_out_of_chunk, groups, own, floors), sources)

    def _links_out_of_chunk(
        self, groups: Ints, own: Floats, floors: Floats, sources: Ints
    ) -> Pairs:
        """Compute one chunk of `_shortest_links_out`."""
        window = self._window(sources)
        targets = self._points[window]
        bounds = self._lower_bounds(sources, targets)
        lengths = np.maximum(np.maximum(bounds, floors[window]), own[sources, None])
        lengths[groups[sources, None] == groups[window]] = np.inf

        def links(which: Flags) -> Pairs:
            source, target, gap = self._exact_cells(sources, targets, bounds, which)
            return Pairs(source, target, np.max([gap, own[source], floors[target]], axis=0))

        guesses = links(targets == targets[lengths.argmin(axis=1), None])
        guesses.distance[groups[guesses.target] == groups[sources]] = np.inf  # There is no way out.
        found = joined([guesses, links(lengths < guesses.distance[:, None])])
        found = selected(found, np.lexsort((found.distance, found.source)))
        return selected(found, np.searchsorted(found.source, sources))

    def _lower_bounds(self, sources: Ints, targets: Ints) -> Array:
        """Return a matrix of lower bounds on the distances. In this class they are exact."""
        return self.distances(sources, targets)

    def _exact_cells(self, sources: Ints, targets: Ints, bounds: Array, which: Flags) -> Pairs:
        """Turn the flagged cells of a matrix of lower bounds into pairs with exact distances."""
        line, column = np.divmod(np.flatnonzero(which), len(targets))
        return Pairs(sources[line], targets[column], bounds[line, column])

    def _exact_pairs(self, source: Ints, target: Ints) -> Pairs:
        """Measure the given pairs exactly."""
        distance = self.measure.paired(self.rows[source], self.rows[target])
        distance = np.where(source == target, 0.0, distance)
        return Pairs(source, target, self._apply_separation(source, target, distance))

    def _window(self, sources: Ints, *, later_only: bool = False) -> slice:
        """Return a range of points that holds every neighbour of `sources`."""
        start, stop = 0, len(self)
        if self._windows and len(sources):
            start, stop = self._windows[0][sources].min(), self._windows[1][sources].max()
        return slice(sources[0] if later_only else start, stop)

    def _targets(self, sources: Ints, among: Flags) -> Ints:
        window = self._window(sources)
        targets: Ints = self._points[window][among[window]]
        return targets

    def _blocks(
        self,
        find: Callable[[Ints], Answer],
        sources: Ints,
        *,
        triangular: bool = False,
        cells: int = 0,
    ) -> Iterator[Answer]:
        """Yield `find(chunk)` for chunks of `sources` that each need about `cells` distances."""
        cells = cells or self.cells_at_once

        def find_if_small(some: Ints) -> Answer | None:
            size = len(some) * len(self._points[self._window(some)])
            return find(some) if size <= 2 * cells or len(some) == 1 else None

        is_norm = isinstance(self.measure, NormMeasure)
        if is_norm and 0 < len(sources) * self.measure.points.size <= _MOST_VALUES_UNCHUNKED:
            return iter([find(sources)])  # Timing chunks would take longer than the work.
        most = max(1, cells // len(self))
        if self._windows:  # A block far longer than a window would waste most of its pairs.
            widest = int((self._windows[1] - self._windows[0]).max())
            most = max(1, min(cells // widest, max(widest, _SOURCES_WORTH_A_BLOCK)))
        least, threads = min(self.fewest_sources, most), self.measure.threads
        return streamed(
            find_if_small, sources, threads=threads, most=most, least=least, triangular=triangular
        )


def _in_reach(distances: Array, reach: Floats | float) -> Flags:
    """Flag the distances up to `reach`. An infinite distance is never in reach."""
    near: Flags = distances <= np.minimum(reach, np.finfo(np.float64).max)
    return near


def united(roots: Ints, first: Ints, second: Ints) -> Ints:
    """Join each of `first` to its entry in `second`, and return every item's new root.

    This is union-find on whole arrays: put each higher root under a lower one, flatten, and repeat.
    """
    while True:
        first, second = roots[first], roots[second]
        apart = first != second
        if not apart.any():
            return roots
        first, second = first[apart], second[apart]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((flatter := roots[roots]) != roots).any():
            roots = flatter


class _ScanPool(Pool):
    def __init__(self, index: Index, near: Callable[[int, Flags], Ints]) -> None:
        self._rows, self._near = index.rows, near
        self._remaining = np.ones(len(index), bool)

    def take(self, point: int) -> list[int]:
        checkpoint()
        near = self._near(point, self._remaining)
        taken = near[self._remaining[near]]
        self._remaining[taken] = False
        return sorted(taken.tolist(), key=self._rows.__getitem__)

    def cover(self, candidates: Ints) -> Ints:
        takers = np.full(len(self._rows), NONE, np.int32)
        for turn, point in enumerate(candidates.tolist()):
            if takers[point] == NONE:
                checkpoint(turn / len(candidates))
                takers[self.take(point)] = turn
        return takers
