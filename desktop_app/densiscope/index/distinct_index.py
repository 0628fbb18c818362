"""An index that measures duplicate rows only once, since a scan of them is quadratic."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import (
    NONE,
    Array,
    Flags,
    Floats,
    Ints,
    Neighbours,
    Pairs,
    Pool,
    SparseRows,
    checkpoint,
)
from densiscope.api.index import TIE_MARGIN
from densiscope.index.base_index import BaseIndex
from densiscope.index.neighbour_lists import walk_from_lists
from densiscope.index.pair_chunks import (
    empty_lists,
    fill_lists,
    joined,
    selected,
    shortest_first,
    spans,
)
from densiscope.index.separation import Separation

_CELLS_AT_ONCE = 1 << 16


def first_copies(points: Array, separation: Separation | None) -> Ints:
    """Return for each row the first row known to equal it, in its group and time too."""
    copies = _first_equal(points)
    for values, _ in separation.limits() if separation else ():
        kinds = np.unique(values, return_inverse=True)[1] * len(points) + copies
        _, firsts, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        copies = firsts[kinds]
    return copies


def _first_equal(points: Array | SparseRows) -> Ints:
    rows = np.arange(len(points))
    if isinstance(points, SparseRows):
        return _first_equal_sparse(points)
    if points.dtype == object:
        first: dict[object, int] = {}
        keys = points if points.ndim == 1 else map(tuple, points)
        try:
            return np.array([first.setdefault(key, row) for row, key in enumerate(keys)])
        except TypeError:  # A plugin's rows need not be hashable.
            return rows
    if points.ndim != 2 or points.dtype.kind not in "biuf":
        return rows
    digests = np.einsum("ij,j->i", points, np.random.default_rng(0).random(points.shape[1]))
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    suspects = rows[firsts[kinds] != rows]
    for some in np.array_split(suspects, 1 + len(suspects) * points.shape[1] // _CELLS_AT_ONCE):
        checkpoint()
        originals = firsts[kinds[some]]
        rows[some] = np.where((points[some] == points[originals]).all(axis=1), originals, some)
    return rows


def _first_equal_sparse(points: SparseRows) -> Ints:
    digests = points.by_row(np.add, points.values * np.sin(points.csr.indices + 1.0))
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    rows = firsts[kinds]
    suspects = np.flatnonzero(rows != np.arange(len(rows)))
    differing = suspects[np.diff((points.csr[suspects] != points.csr[rows[suspects]]).indptr) > 0]
    rows[differing] = differing
    return rows


class DistinctIndex(BaseIndex):
    """Wraps an index of the distinct rows, and answers for all the rows.

    A *pile* is a set of equal rows. It is one point of `inner`, and a run of consecutive points in
    this index.
    """

    def __init__(self, inner: BaseIndex, inner_rows: Ints, separation: Separation | None) -> None:
        """`inner_rows` gives each row's equal in `inner`, whose rows are in the data's order."""
        super().__init__(separation)
        self.inner, self.is_slow, self.remark = inner, inner.is_slow, inner.remark
        piles = inner.points_by_row[inner_rows]
        self.rows = np.argsort(piles, kind="stable").astype(np.int32)
        self.pile = piles[self.rows]
        self._sizes = np.bincount(self.pile)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def members(self, piles: Ints) -> Ints:
        """Return the points of the given piles."""
        return spans(self._starts[piles], self._sizes[piles])

    def _any(self, flags: Flags) -> Flags:
        """Flag the piles that have any flagged point."""
        return np.logical_or.reduceat(flags, self._starts)

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        each = np.ones(len(self)) if weights is None else weights
        counts = self.inner.count_within(radius, cap, np.add.reduceat(each, self._starts))
        return counts.astype(np.int32 if weights is None else np.float64)[self.pile]

    def weigh_within(self, radius: float, cap: int, weights: Floats, asking: Flags) -> Floats:
        masses = np.add.reduceat(weights, self._starts)
        return self.inner.weigh_within(radius, cap, masses, self._any(asking))[self.pile]

    def components(self, radius: float, marked: Flags) -> Ints:
        groups = self.inner.components(radius, self._any(marked))[self.pile][marked]
        first_rows = np.full(groups.max(initial=NONE) + 1, len(self), np.int32)
        np.minimum.at(first_rows, groups, self.rows[marked])
        labels = np.full(len(self), NONE, np.int32)
        labels[marked] = np.argsort(np.argsort(first_rows))[groups]
        return labels

    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        own = np.minimum.reduceat(values.astype(np.uint32), self._starts).view(np.int32)
        lowest = self.inner.lowest_within(radius, own, self._any(asking))
        return np.where(asking, lowest[self.pile], values)

    def nearest(
        self,
        k: int,
        *,
        asking: Flags | None = None,
        among: Flags | None = None,
        radius: float = np.inf,
    ) -> Neighbours:
        asking, among = (np.ones(len(self), bool) if f is None else f for f in (asking, among))
        piles, offered = self._any(asking), np.flatnonzero(among)
        sizes = np.add.reduceat(among.astype(np.int64), self._starts)
        starts, sizes = np.cumsum(sizes) - sizes, np.append(np.minimum(sizes, k), 0)
        # The inner index breaks ties by a pile's first row, so that row must be in `among`.
        ties_hold = (among[self._starts] == (sizes[:-1] > 0)).all()
        width = min(k if ties_hold else len(self.inner), len(self.inner))
        near = self.inner.nearest(width, asking=piles, among=sizes[:-1] > 0, radius=radius)
        lines = np.arange(len(near.points))
        answer = empty_lists(len(lines), k)
        for some in np.array_split(lines, 1 + len(lines) * k // _CELLS_AT_ONCE):
            checkpoint()
            found, distances = near.points[some], near.distances[some]
            enough = np.where(sizes[found].cumsum(axis=1) >= k, distances, np.inf).min(axis=1)
            line, place = np.nonzero((found != NONE) & (distances <= enough[:, None] * TIE_MARGIN))
            taken = sizes[found[line, place]]
            targets = offered[spans(starts[found[line, place]], taken)]
            pairs = Pairs(some[line].repeat(taken), targets, distances[line, place].repeat(taken))
            fill_lists(answer, lines, pairs, self.rows)
        wanted = (np.cumsum(piles) - 1)[self.pile[asking]]
        lists = empty_lists(len(wanted), k)
        lists.points[:], lists.distances[:] = answer.points[wanted], answer.distances[wanted]
        return lists

    def spanning_tree(self, floors: Floats) -> Pairs:
        hubs = np.lexsort((floors, self.pile))[self._starts]
        source, target, lengths = self.inner.spanning_tree(floors[hubs])
        rest = np.flatnonzero(hubs[self.pile] != np.arange(len(self)))
        spokes = Pairs(rest, hubs[self.pile[rest]], floors[rest])
        return shortest_first(joined([Pairs(hubs[source], hubs[target], lengths), spokes]))

    def first_reachers(self, cores: Floats) -> tuple[Ints, Floats]:
        hubs = np.lexsort((cores, self.pile))[self._starts]
        piles, costs = self.inner.first_reachers(cores[hubs])
        return hubs[piles][self.pile], costs[self.pile]

    def _core_distances(
        self, min_samples: float, weights: Floats | None, points: Ints | None
    ) -> Floats:
        masses = np.add.reduceat(np.ones(len(self)) if weights is None else weights, self._starts)
        piles = self.pile if points is None else self.pile[points]
        return self.inner.core_distances(min_samples, masses, piles)

    def _walk(self, cores: Floats, min_samples: int, radius: float) -> tuple[Ints, Floats, Ints]:
        return walk_from_lists(self, cores, min_samples, radius, self.pile)

    def pairs_within(self, radius: float, sources: Ints | None = None) -> Iterator[Pairs]:
        sources = np.arange(len(self)) if sources is None else np.unique(sources)
        piles = self.pile[sources]
        for pairs in self.inner.pairs_within(radius, piles):
            pairs = selected(pairs, np.argsort(pairs.source, kind="stable"))
            asked, starts = np.unique(pairs.source, return_index=True)
            for pile, own in zip(
                asked, np.split(np.arange(len(pairs.source)), starts[1:]), strict=False
            ):
                targets = self.members(pairs.target[own])
                distances = pairs.distance[own].repeat(self._sizes[pairs.target[own]])
                for source in sources[slice(*np.searchsorted(piles, [pile, pile + 1]))]:
                    checkpoint()
                    yield Pairs(np.full(len(targets), source), targets, distances)

    def distances(self, sources: Ints, targets: Ints) -> Floats:
        piles, places = np.unique(self.pile[targets], return_inverse=True)
        return self.inner.distances(self.pile[sources], piles)[:, places]

    def pool(self, radius: float) -> Pool:
        return _PilePool(self, self.inner.pool(radius))


class _PilePool(Pool):
    def __init__(self, index: DistinctIndex, inner: Pool) -> None:
        self._index, self._inner = index, inner
        self._has_taken = bytearray(len(index.inner))

    def take(self, point: int) -> list[int]:
        pile = int(self._index.pile[point])
        if self._has_taken[pile]:
            return []
        self._has_taken[pile] = True
        taken = self._index.members(np.array(self._inner.take(pile), int))
        in_order: list[int] = taken[np.argsort(self._index.rows[taken])].tolist()
        return in_order

    def cover(self, candidates: Ints) -> Ints:
        return self._inner.cover(self._index.pile[candidates])[self._index.pile]
