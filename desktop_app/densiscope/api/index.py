"""The neighbour-search interface that algorithms use, and the types that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from densiscope.api.arrays import Array, Flags, Floats, Ints
from densiscope.api.metric import NormSpace

SLACK = 1 + 1e-9
"""Every radius is widened by this factor, so points exactly eps apart in decimal are neighbours."""

TIE_MARGIN = 1 + 4e-9
"""`ranked` never ties two distances whose ratio is greater than this."""

NONE = -1
"""Stands for a point or a value where there is none."""


def ranked(distances: Any) -> Any:
    """Round to 30 significant bits, half to even, so that rounding error cannot break a tie.

    Wherever distances are ranked, those that round alike are tied, and the lowest row wins.
    """
    dropped = 53 - 30
    bits = np.float64(distances).view(np.int64)
    rounded = bits >> dropped
    rounded &= 1
    rounded += bits
    rounded += (1 << dropped - 1) - 1
    rounded &= -1 << dropped
    return np.int64(rounded).view(np.float64)


class Neighbours(NamedTuple):
    """The result of `Index.nearest`: two matrices with one row for each point queried.

    Each row is sorted nearest first, and padded with `NONE` and infinity.
    """

    points: Ints
    distances: Floats


class NeighbourGraph(NamedTuple):
    """The result of `Index.neighbour_graph`. A node stands for a point and all its copies.

    The nodes are numbered in an order that has no pattern, and that follows from the points' values
    alone. Each list in `near` holds nodes, and begins with its own.
    """

    nodes: Ints  # Each point's node.
    near: Neighbours


class Pairs(NamedTuple):
    """Pairs of neighbouring points, as three arrays of equal length.

    `target[i]` is a neighbour of `source[i]`, at `distance[i]`.
    """

    source: Ints
    target: Ints
    distance: Floats


class _DensityArrays(NamedTuple):
    cores: Floats
    links: Pairs
    line: Ints
    gaps: Floats  # The eps that joins each point of `line` to the point before. The first is inf.


class DensityTree(_DensityArrays):
    """How the core points of one MinPts are connected, at every eps. Its arrays are read-only.

    Two points are as far apart as the largest of their distance and their two `cores`, and
    `links` is a minimum spanning tree of those lengths, shortest first. `line` lists the points
    so that each connected component, at every eps, is one stretch of it.
    """

    group_starts: Ints = np.zeros(1, np.intp)
    """Where in the line each group of rows (`by`) begins. It is not one of the tuple's items."""


class Walk(NamedTuple):
    """The order in which OPTICS visits the points. Its arrays are read-only.

    `order` lists the points, and the other arrays have one entry a point. `reachability` is the
    least eps at which an earlier point is core and has it in reach, and `predecessor` is the
    first such point. They are infinity and `NONE` where there is none.
    """

    order: Ints
    reachability: Floats
    predecessor: Ints
    cores: Floats  # Infinite beyond the walk's radius.


class Pool(ABC):
    """A set of points from which neighbourhoods are removed one at a time.

    It is for algorithms that grow clusters point by point, and take each point only once.
    """

    @abstractmethod
    def take(self, point: int) -> list[int]:
        """Remove and return the remaining points within the radius of `point`, in row order."""

    @abstractmethod
    def cover(self, candidates: Ints) -> Ints:
        """Call `take` on each candidate in order, skipping those that have already been removed.

        Returns, for each point, the index in `candidates` of the one that removed it, or `NONE`.
        """


class Index(ABC):
    """Neighbour search over one set of points under one metric.

    An index numbers the points in its own order, which keeps near points near in memory.
    All arguments and answers use that order, and `rows[point]` is a point's row in the data.
    A point is its own neighbour, and a radius is inclusive and in the metric's unit.
    No answer needs memory for all the neighbourhoods at once.

    Points of different groups, or too far apart in time, are infinitely far from each other. They
    are never neighbours, not even within an infinite radius.
    """

    rows: Ints
    is_slow: bool = False
    """Whether each distance costs a call to plain Python."""
    remark: str = ""
    """Why this index is slow, in words for the user."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def points_by_row(self) -> Ints:
        """The point of each row: the inverse of `rows`."""
        return self.in_row_order(np.arange(len(self), dtype=np.int32))

    def in_row_order(self, values: Array) -> Array:
        """Rearrange values from the index's order of points into the data's order of rows."""
        arranged = np.empty_like(values)
        arranged[self.rows] = values
        return arranged

    @property
    @abstractmethod
    def rows_by_value(self) -> Ints:
        """All the rows, in an order that follows from their values, and not from where they stand.

        A sample that is drawn from it is the same however the rows are sorted. Rows that have no
        numbers or text of their own, as in a matrix of distances, keep their order.
        """

    @property
    def groups(self) -> Ints | None:
        """The number of each point's group (`by`), or None if the rows are not grouped."""
        return None

    @property
    def times(self) -> Floats | None:
        """Each point's time (`time`), or None. Dates are in seconds from an arbitrary start."""
        return None

    @property
    def time_reach(self) -> float:
        """How far apart in time neighbours may be (`time_eps`)."""
        return np.inf

    def coordinates(self) -> NormSpace | None:
        """The metric's space with its points in this index's order, or None if it is no norm."""
        return None

    @abstractmethod
    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        """How many points, or how much weight, each point has within `radius`, up to `cap`."""

    @abstractmethod
    def components(self, radius: float, marked: Flags) -> Ints:
        """Group the marked points that chains of marked neighbours connect.

        Groups are numbered from 0 by their first row. Other points get `NONE`.
        """

    @abstractmethod
    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        """Return `values`, with each point flagged in `asking` given the lowest within `radius`.

        Values are int32, and `NONE` marks a point that has no value.
        """

    @abstractmethod
    def nearest(
        self,
        k: int,
        *,
        asking: Flags | None = None,
        among: Flags | None = None,
        radius: float = np.inf,
    ) -> Neighbours:
        """Find the `k` nearest neighbours, within `radius`, of each point flagged in `asking`.

        Only points flagged in `among` count as neighbours. Both flags default to all points.
        """

    @abstractmethod
    def neighbour_graph(self, k: int) -> NeighbourGraph:
        """Link each distinct point to its `k` nearest, whatever the order of the rows.

        For many points in many dimensions, some of the nearest may be missed. The latest graph is
        kept for the next call, and its arrays are read-only.
        """

    @abstractmethod
    def spanning_tree(self, floors: Floats) -> Pairs:
        """The links of a minimum spanning tree, shortest first.

        A link is as long as the largest of its distance and its two ends' `floors`. Parts that
        nothing else connects are joined by infinite links.
        """

    @abstractmethod
    def core_distances(
        self, min_samples: float, weights: Floats | None = None, points: Ints | None = None
    ) -> Floats:
        """The least radius that holds `min_samples` points, or that weight, around each point.

        It is infinite if no radius holds that much. `points` defaults to all.
        """

    @abstractmethod
    def first_reachers(self, cores: Floats) -> tuple[Ints, Floats]:
        """Return, for each point, the core point that reaches it first as eps rises, and that eps.

        A point is core once eps reaches its entry in `cores`, and it may be the first to reach
        itself.
        """

    @abstractmethod
    def density_tree(self, min_samples: int, weights: Floats | None = None) -> DensityTree:
        """The spanning tree of mutual reachability. The latest one is kept for the next call."""

    @abstractmethod
    def walk(self, min_samples: int, radius: float = np.inf) -> Walk:
        """Visit the point of least reachability next, and the lowest row on a tie.

        No point reaches further than `radius`. Groups are walked one after another. The latest
        walk is kept for the next call.
        """

    @abstractmethod
    def pairs_within(self, radius: float, sources: Ints | None = None) -> Iterator[Pairs]:
        """The neighbours of `sources` (by default all points), in chunks of bounded size."""

    @abstractmethod
    def distances(self, sources: Ints, targets: Ints) -> Floats:
        """The matrix of distances from some points to others."""

    @abstractmethod
    def pool(self, radius: float) -> Pool:
        """A new pool that holds every point."""
