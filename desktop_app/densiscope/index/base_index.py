"""The base class of every index, which builds and caches the density tree and the OPTICS order."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from densiscope.api import (
    SLACK,
    Array,
    DensityTree,
    Flags,
    Floats,
    Index,
    Ints,
    NeighbourGraph,
    NormSpace,
    Pairs,
    Space,
    Walk,
    require_memory,
    stage,
)
from densiscope.host.latest import Latest
from densiscope.index.neighbour_graph import shuffled_points
from densiscope.index.pair_chunks import spans
from densiscope.index.separation import Separation
from densiscope.index.spanning_trees import merge_in_order
from densiscope.index.value_order import rows_by_value


class BaseIndex(Index):
    norm_space: NormSpace | None = None  # In row order. It is set if the metric is a norm.
    given_separation = Separation()  # In row order, with groups and times that part no rows too.
    given_space: Space | None = None  # In row order.
    graph_of_rows: Callable[[Ints, int], NeighbourGraph]  # For shuffled rows, and a k.

    def __init__(self, separation: Separation | None) -> None:
        self.separation = separation  # Its arrays are in row order, not point order.
        self._latest_tree: Latest[DensityTree] = Latest(_are_equal)
        self._latest_walk: Latest[Walk] = Latest()
        self._latest_graph: Latest[NeighbourGraph] = Latest()

    @cached_property
    def rows_by_value(self) -> Ints:
        space = self.given_space
        return rows_by_value(space.points) if space else np.arange(len(self))

    @cached_property
    def groups(self) -> Ints | None:
        by_row = self.given_separation.groups
        return None if by_row is None else by_row[self.rows]

    @cached_property
    def times(self) -> Floats | None:
        by_row = self.given_separation.times
        return None if by_row is None else by_row[self.rows]

    @property
    def time_reach(self) -> float:
        return self.given_separation.time_reach

    def coordinates(self) -> NormSpace | None:
        space = self.norm_space
        return space and replace(space, points=space.points[self.rows])

    def core_distances(
        self, min_samples: float, weights: Floats | None = None, points: Ints | None = None
    ) -> Floats:
        if (len(self) if weights is None else weights.sum()) < min_samples / SLACK:
            return np.full(len(self) if points is None else len(points), np.inf)
        if points is None:
            return self._core_distances(min_samples, weights, None)
        distinct, places = np.unique(points, return_inverse=True)
        return self._core_distances(min_samples, weights, distinct.astype(np.int32))[places]

    def density_tree(self, min_samples: int, weights: Floats | None = None) -> DensityTree:
        def build() -> DensityTree:
            cores = self._all_cores(min_samples, weights)
            stage("Linking the nearest points")
            if np.isinf(cores).all():  # No point is ever core, so any tree will do.
                points = np.arange(len(self), dtype=np.int32)
                links = Pairs(points[:-1], points[1:], np.full(len(self) - 1, np.inf))
            else:
                links = self.spanning_tree(cores)
            _freeze(cores, *links)
            line, gaps, group_starts = self._sorted_by_group(*merge_in_order(links))
            _freeze(line, gaps, group_starts)
            tree = DensityTree(cores, links, line, gaps)
            tree.group_starts = group_starts
            return tree

        # A copy, since a caller may go on to change its weights.
        return self._latest_tree.get((min_samples, np.array(weights)), build)

    def neighbour_graph(self, k: int) -> NeighbourGraph:
        def build() -> NeighbourGraph:
            stage("Finding each row's neighbours")
            points = shuffled_points(self)
            graph = self.graph_of_rows(self.rows[points], k)
            nodes = np.empty_like(graph.nodes)
            nodes[points] = graph.nodes
            _freeze(nodes, *graph.near)
            return graph._replace(nodes=nodes)

        return self._latest_graph.get(k, build)

    def walk(self, min_samples: int, radius: float = np.inf) -> Walk:
        def build() -> Walk:
            cores = self._all_cores(min_samples, None)
            cores[cores > radius * SLACK] = np.inf
            stage("Ordering the points")
            order, reachability, predecessor = self._walk(cores, min_samples, radius)
            if self.separation and self.separation.groups is not None:
                order = order[np.argsort(self.separation.groups[self.rows[order]], kind="stable")]
            walk = Walk(order, reachability, predecessor, cores)
            _freeze(*walk)
            return walk

        return self._latest_walk.get((min_samples, radius), build)

    def _apply_separation(self, sources: Ints, targets: Ints, distances: Floats) -> Floats:
        """Set to infinity, in place, the distances of pairs that groups or times separate."""
        if self.separation:
            distances[self.separation.parts(self.rows[sources], self.rows[targets])] = np.inf
        return distances

    def _sorted_by_group(self, line: Ints, gaps: Floats) -> tuple[Ints, Floats, Ints]:
        """Return the line and its gaps with each group's points together, and where each begins."""
        if not self.separation or self.separation.groups is None:
            return line, gaps, np.zeros(1, np.intp)
        starts = np.flatnonzero(np.isinf(gaps))
        groups = self.separation.groups[self.rows[line[starts]]]
        if len(np.unique(groups)) == len(groups):  # Each group is one stretch already.
            return line, gaps, starts
        order = np.argsort(groups, stable=True)
        sizes = np.diff(starts, append=len(line))[order]
        places = spans(starts[order], sizes)
        is_first = np.diff(groups[order], prepend=-1) != 0
        return line[places], gaps[places], (sizes.cumsum() - sizes)[is_first]

    def _all_cores(self, min_samples: int, weights: Floats | None) -> Floats:
        require_memory(120 * len(self), f"Clustering {len(self):,} points at every eps")
        stage("Measuring core distances")
        return self.core_distances(min_samples, weights)

    @abstractmethod
    def weigh_within(self, radius: float, cap: int, weights: Floats, asking: Flags) -> Floats:
        """Like `count_within`, but right only for the points flagged in `asking`."""

    @abstractmethod
    def _core_distances(
        self, min_samples: float, weights: Floats | None, points: Ints | None
    ) -> Floats:
        """Compute core distances. `points` is sorted, and the data has enough points or weight."""

    @abstractmethod
    def _walk(self, cores: Floats, min_samples: int, radius: float) -> tuple[Ints, Floats, Ints]:
        """Compute the OPTICS order, and each point's reachability and predecessor."""


def _are_equal(one: tuple[Array, ...], other: tuple[Array, ...]) -> bool:
    return all(map(np.array_equal, one, other))


def _freeze(*arrays: Array) -> None:
    for array in arrays:
        array.flags.writeable = False
