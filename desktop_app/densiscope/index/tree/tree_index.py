"""The KD-tree as an `Index`. It allocates the arrays for each query and runs the kernels."""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import ceil

import numpy as np

from densiscope.api import (
    NONE,
    SLACK,
    Array,
    Flags,
    Floats,
    Ints,
    Neighbours,
    NormSpace,
    Pairs,
    Pool,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope.api.threads import THREADS
from densiscope.compile.kernels import partial_kernel
from densiscope.host.guards import read_only
from densiscope.index.base_index import BaseIndex
from densiscope.index.distance_measures import NormMeasure
from densiscope.index.neighbour_lists import cores_from_lists
from densiscope.index.pair_chunks import selected, shortest_first, streamed
from densiscope.index.separation import Separation
from densiscope.index.spanning_trees import bridges
from densiscope.index.tree import (
    boruvka,
    connected_components,
    core_distances,
    k_nearest,
    lowest_values,
    neighbour_counts,
    neighbour_pairs,
    node_geometry,
    optics_batches,
    optics_order,
)
from densiscope.index.tree.build import NODE_GRAIN, build_tree
from densiscope.index.tree.simd import LANES, STRIP

_PAIRS_AT_ONCE = 1 << 20
_TURNS_AT_ONCE = 2048
_AXES_FOR_SHORT_CHUNKS = 8
# Which of the three ways to the core distances is quickest, by axes and MinPts.
_MOST_AXES_FOR_STRIPS, _AXES_FOR_LONG_LISTS, _AXES_FOR_WEIGHTS = 4, 3, 6
_LONGEST_SHORT_LIST, _LISTED_PER_AXIS, _SORTED_PER_AXIS = 80, 320, 8
_SHARE_FOR_LISTS = 1 / 256  # Fewer points are quicker one at a time.


class TreeIndex(BaseIndex):
    def __init__(self, space: NormSpace, separation: Separation | None = None) -> None:
        super().__init__(separation)
        self.space = space
        self.tree = build_tree(read_only(space.points), float(space.p), separation)
        self.rows = self.tree.rows
        self._node_count = len(self.tree.start)
        # Chunks grow over leaves that ask nothing. With many axes, the first long chunk that has
        # work to do would keep one core busy, and Cancel waiting, for seconds.
        self._grain = NODE_GRAIN if len(self.tree.origin) < _AXES_FOR_SHORT_CHUNKS else 1
        # Replaces an infinite radius: it exceeds every finite distance, yet has a finite gauge.
        self._widest_reach = 1e154 if space.p == 2 else 1e300

    def in_row_order(self, values: Array) -> Array:
        values = np.ascontiguousarray(values)
        if values.ndim != 1 or values.dtype.kind not in "biuf" or values.itemsize > 8:
            return super().in_row_order(values)
        arranged = np.empty_like(values)
        # Seen as read-only bits, values of every type need only one kernel for each size.
        bits = f"u{values.itemsize}"
        arguments = read_only(values.view(bits)), self.rows, arranged.view(bits)
        in_parallel(node_geometry.scatter, len(self), *arguments)
        return arranged

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        if weights is None:
            return self._count(radius, cap, None, None, self.tree.stop - self.tree.start)
        return self.weigh_within(radius, cap, weights, np.ones(len(self), bool))

    def weigh_within(self, radius: float, cap: int, weights: Floats, asking: Flags) -> Floats:
        masses = np.empty(self._node_count)
        neighbour_counts.weigh_nodes(self.tree, weights, masses)
        return self._count(radius, cap, weights, self._masks(asking), masses)

    def _count(
        self, radius: float, cap: int, weights: Floats | None, wanted: Array | None, masses: Array
    ) -> Array:
        counts = np.empty(len(self), masses.dtype)
        arguments = self._reach(radius), cap / SLACK, cap, weights, wanted, masses
        self._each_node(neighbour_counts.count_neighbours, *arguments, counts)
        return counts

    def components(self, radius: float, marked: Flags) -> Ints:
        forest = connected_components.Forest(
            marked=self._masks(marked),
            leaders=np.empty(self._node_count, np.uint64),
            link=np.empty(len(self) + LANES, np.int32),
            member=np.empty(self._node_count, np.int32),
        )
        self._each_node(connected_components.find_parts, self._reach(radius), forest)
        self._each_node(connected_components.join_parts, self._reach(radius), forest)
        leaders, roots = np.empty((2, np.bitwise_count(forest.leaders).sum()), np.int32)
        connected_components.list_leaders(self.tree, forest, leaders, roots)
        # The links are no longer needed, so the labels take their place.
        labels, distinct = forest.link[: len(self)], roots[roots == leaders]
        labels[distinct[np.argsort(self.rows[distinct])]] = np.arange(len(distinct))
        labels[leaders] = labels[roots]
        self._each_node(connected_components.follow_leaders, forest)
        return labels

    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        unsigned = np.ascontiguousarray(values, np.int32).view(np.uint32)
        masks = self._masks(asking), self._masks(values != NONE)
        found = unsigned.copy()
        minima = self._minima(unsigned)
        self._each_node(
            lowest_values.find_lowest, self._reach(radius), *masks, unsigned, minima, found
        )
        return found.view(np.int32)

    def nearest(
        self,
        k: int,
        *,
        asking: Flags | None = None,
        among: Flags | None = None,
        radius: float = np.inf,
    ) -> Neighbours:
        return self._furthest_of_nearest(k, k, asking, among, radius)

    def _furthest_of_nearest(
        self, listed: int, k: int, asking: Flags | None, among: Flags | None, radius: float
    ) -> Neighbours:
        """Return all `k` columns of the lists, or with a `listed` of 1 only the last."""
        masks = self._masks(asking), self._masks(among)
        per_leaf = np.where(self._is_leaf, np.bitwise_count(masks[0]), 0)
        ends = np.cumsum(per_leaf, dtype=np.int64)
        shape = int(ends[-1]), listed
        require_memory(12 * shape[0] * listed, f"Finding {k:,} neighbours for each point")
        answer = Neighbours(np.empty(shape, np.int32), np.empty(shape))
        arguments = k, self._reach(radius), *masks, ends - per_leaf, self._first_rows

        def find(first: int, last: int, tree: node_geometry.Tree) -> None:
            k_nearest.find_nearest(first, last, tree, *arguments, k_nearest.scratch_for(k), answer)

        self._each_node(find)
        return Neighbours(answer.points, self.space.from_norm(answer.distances))

    def _core_distances(
        self, min_samples: float, weights: Floats | None, points: Ints | None
    ) -> Floats:
        k, axes = ceil(min_samples), len(self.tree.origin)
        suits_lists = axes >= _AXES_FOR_LONG_LISTS and self.space.p in (1, 2, np.inf)
        suits_strips = k <= STRIP and not (suits_lists and axes > _MOST_AXES_FOR_STRIPS)
        if points is None and weights is None and suits_strips:
            return self._cores_by_shortlists(k)
        asked = np.arange(len(self), dtype=np.int32) if points is None else points
        may_list = points is None or (suits_lists and len(points) >= _SHARE_FOR_LISTS * len(self))
        longest_list = _LISTED_PER_AXIS * axes if suits_lists else _LONGEST_SHORT_LIST
        if may_list and weights is None and k <= longest_list:
            asking = np.zeros(len(self), bool)
            asking[asked] = True
            cores = self._furthest_of_nearest(1, k, asking, None, np.inf).distances[:, 0]
        elif may_list and weights is not None and suits_lists and axes >= _AXES_FOR_WEIGHTS:
            cores = cores_from_lists(self, min_samples, weights, asked, _SORTED_PER_AXIS * axes)
        else:
            return self._cores_by_selection(min_samples, weights, asked)
        is_unanswered = np.isinf(cores)
        cores[is_unanswered] = self._cores_by_selection(min_samples, weights, asked[is_unanswered])
        return cores

    def _cores_by_shortlists(self, k: int) -> Floats:
        def find(first: int, last: int, tree: node_geometry.Tree) -> None:
            scratch = np.empty((LANES + 1, STRIP)), np.empty((2, node_geometry.SCRATCH))
            core_distances.find_with_shortlists(first, last, tree, k, *scratch, found)

        found = np.empty(len(self))
        self._each_node(find)
        cores: Floats = self.space.from_norm(found)
        return cores

    def _cores_by_selection(
        self, min_samples: float, weights: Floats | None, asked: Ints
    ) -> Floats:
        each = np.empty(0) if weights is None else np.array(weights, np.float64)
        arguments = self.tree, self.leaf_of, asked, min_samples / SLACK, each

        def find(first: int, last: int) -> None:
            # Room for the worst case. Only the few pages that are written take up memory.
            scratch = np.empty((1, node_geometry.SCRATCH)), np.empty((2, len(self) + 1, 2))
            core_distances.find_by_selection(first, last, *arguments, *scratch, found)

        found = np.empty(len(asked))
        in_parallel(find, len(asked), grain=self._grain)
        cores: Floats = self.space.from_norm(found)
        return cores

    def spanning_tree(self, floors: Floats) -> Pairs:
        search = self._link_search(floors)
        count = groups = len(self)
        links = Pairs(
            np.empty(count - 1, np.int32), np.empty(count - 1, np.int32), np.empty(count - 1)
        )
        sources, numbers = np.empty((2, count), np.int32)
        while groups > 1:
            self._find_links(search)
            left = boruvka.join_groups(search, sources[:groups], numbers[:groups], links)
            if left == groups:
                for whole, rest in zip(links, bridges(search.groups[:count]), strict=True):
                    whole[count - groups :] = rest
                break
            groups = left
            self._each_node(boruvka.renumber_leaves, search, numbers)
            boruvka.begin_round(self.tree, search, groups)
        del search
        return shortest_first(links._replace(distance=self._from_gauges(links.distance)))

    def first_reachers(self, cores: Floats) -> tuple[Ints, Floats]:
        search = self._link_search(cores)
        search.bounds[:] = 0  # A point need not be core to be reached.
        search.shortest[:] = search.floors[0, : len(self)]
        self._find_links(search)
        return search.targets, np.minimum(self._from_gauges(search.lengths), cores)

    def _link_search(self, floors: Floats) -> boruvka.Search:
        """Return the state for Borůvka's method, with each point in a group of its own."""
        count = len(self)
        gauges = np.zeros((1, count + LANES))
        gauges[0, :count] = self.space.to_norm(floors)
        if self.space.p == 2:
            gauges *= gauges
        return boruvka.Search(
            groups=np.arange(count + LANES, dtype=np.int32),
            node_group=np.full(self._node_count, NONE, np.int32),
            floors=gauges,
            node_floor=self._minima(gauges[0]),
            bounds=gauges.copy(),
            shortest=np.full(count, np.inf),
            targets=np.arange(count, dtype=np.int32),
            lengths=np.full(count, np.inf),
        )

    def _find_links(self, search: boruvka.Search) -> None:
        def find(first: int, last: int, tree: node_geometry.Tree) -> None:
            boruvka.find_shortest_links(
                first, last, tree, search, np.empty((2, node_geometry.SCRATCH))
            )

        self._each_node(find)

    def _from_gauges(self, gauges: Floats) -> Floats:
        distances: Floats = self.space.from_norm(np.sqrt(gauges) if self.space.p == 2 else gauges)
        return distances

    def _walk(self, cores: Floats, min_samples: int, radius: float) -> tuple[Ints, Floats, Ints]:
        count, is_core = len(self), np.isfinite(cores)
        in_norm = np.full(count, np.inf)
        in_norm[is_core] = self.space.to_norm(cores[is_core])
        state = optics_order.start(self.tree, self.leaf_of, in_norm, self._masks(None))
        reach, done, power = self._reach(radius), 0, 1
        while done < count:
            checkpoint(1 - (1 - done / count) ** power)
            done, is_batch_due = optics_order.visit_some(self.tree, state, reach, done)
            if is_batch_due:
                optics_batches.make_remaining_offers(self.tree, state, reach)
                power = 2  # A batch takes time in proportion to the unvisited points.
        reached = state.predecessor != NONE
        state.reachability[reached] = self.space.from_norm(state.reachability[reached])
        return state.order, state.reachability, state.predecessor

    def pairs_within(self, radius: float, sources: Ints | None = None) -> Iterator[Pairs]:
        sources = np.arange(len(self)) if sources is None else np.unique(sources)
        return self.list_pairs(
            sources, np.array([radius * SLACK]), False, self._in_own_unit, THREADS
        )

    def list_pairs(
        self,
        sources: Ints,
        radii: Floats,
        later_only: bool,
        finish: Callable[[Pairs], Pairs],
        threads: int,
    ) -> Iterator[Pairs]:
        """Yield `finish(pairs)` for the neighbours of the sorted `sources`, in chunks.

        `radii` has a single entry, or one for each point.
        """
        reaches = np.broadcast_to(
            np.minimum(self.space.to_norm(radii), self._widest_reach), len(self)
        )
        room = max(_PAIRS_AT_ONCE, len(self))

        def find(some: Ints) -> Pairs | None:
            lists = Pairs(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
            arguments = some.astype(np.int32), reaches[some], later_only
            count = neighbour_pairs.list_pairs(self.tree, self.leaf_of, *arguments, *lists)
            return None if count == NONE else finish(selected(lists, np.arange(count)))

        return streamed(find, sources, threads=threads, most=1 << 15, least=LANES)

    def distances(self, sources: Ints, targets: Ints) -> Floats:
        matrix = NormMeasure(self.space, "The metric").matrix(
            self.rows[sources], self.rows[targets]
        )
        return self._apply_separation(sources[:, None], targets, matrix)

    def pool(self, radius: float) -> Pool:
        return _TreePool(self, self._reach(radius), self._masks(None))

    @cached_property
    def leaf_of(self) -> Ints:
        leaves = np.flatnonzero(self._is_leaf).astype(np.int32)
        return np.repeat(leaves, (self.tree.stop - self.tree.start)[leaves])

    @cached_property
    def _first_rows(self) -> Ints:
        """The lowest row in each node."""
        return self._minima(self.rows.view(np.uint32))

    def _in_own_unit(self, pairs: Pairs) -> Pairs:
        return pairs._replace(distance=self.space.from_norm(pairs.distance))

    @cached_property
    def _is_leaf(self) -> Flags:
        return self.tree.stop - self.tree.start <= LANES

    def _reach(self, radius: float) -> float:
        """Convert a radius from the metric's unit to the norm's, widened by `SLACK`."""
        return min(float(self.space.to_norm(radius * SLACK)), self._widest_reach)

    def _each_node(self, kernel: Callable[..., None], *arguments: object) -> None:
        in_parallel(kernel, self._node_count, self.tree, *arguments, grain=self._grain)

    def _masks(self, flags: Flags | None) -> Array:
        """Convert a flag for each point into a mask for each node. None stands for all points."""
        packed = np.full(len(self) // 64 * 8 + 16, 0xFF, np.uint8)
        if flags is not None:
            packed[: (len(self) + 7) // 8] = np.packbits(flags, bitorder="little")
        masks = np.empty(self._node_count, np.uint64)
        node_geometry.cut_masks(self.tree, packed.view("<u8"), masks)
        return masks

    def _minima(self, values: Array) -> Array:
        """Return the lowest of the points' values in each node."""
        minima = np.empty(self._node_count, values.dtype)
        in_parallel(node_geometry.leaf_minima, self._node_count, self.tree, values, minima)
        node_geometry.merge_minima(self.tree, minima)
        return minima


class _TreePool(Pool):
    def __init__(self, index: TreeIndex, reach: float, remaining: Array) -> None:
        self._taken = np.empty(len(index), np.int32)
        self._state = index.tree, index.leaf_of, reach, remaining, self._taken
        self._row_of = index.rows.data.__getitem__

    @cached_property
    def _take(self) -> Callable[[int], int]:
        return partial_kernel(neighbour_pairs.take, *self._state)

    def take(self, point: int) -> list[int]:
        count = self._take(int(point))
        return sorted(self._taken[:count].tolist(), key=self._row_of) if count else []

    def cover(self, candidates: Ints) -> Ints:
        candidates = np.array(candidates, np.int64)
        takers = np.full(len(self._taken), NONE, np.int32)
        for first in range(0, len(candidates), _TURNS_AT_ONCE):
            checkpoint(first / len(candidates))
            last = min(first + _TURNS_AT_ONCE, len(candidates))
            neighbour_pairs.cover(*self._state, candidates, first, last, takers)
        return takers
