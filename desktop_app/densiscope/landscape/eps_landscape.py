"""DBSCAN's result at every eps at once, from one spanning tree of mutual reachability."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, NOISE, SLACK, Flags, Floats, Ints, Result, stage
from densiscope.engine.dataset import Dataset
from densiscope.landscape.k_distances import reachers
from densiscope.landscape.largest_cluster import follow_growth

_MOST_RANGES = 4  # More would crowd the chart.


class Curves(NamedTuple):
    eps: Floats
    clusters: Ints
    noise_share: Floats
    largest_share: Floats


class StableRange(NamedTuple):
    """A range of eps in which the cluster count barely changes. `clusters` is that at `eps`."""

    low: float
    high: float
    clusters: int
    eps: float


@dataclass(frozen=True, eq=False)
class Chain:
    """Rows from one point to another, all core points but for the ends.

    One cluster reaches both ends from `parting_eps` up. Below it the link between the two rows
    `weakest` fails: because it is too long, or else because the row `sparse` stops being core.
    """

    rows: Ints
    weakest: tuple[int, int]
    sparse: int | None
    parting_eps: float
    together: bool


class Landscape:
    """The result at every eps, for one MinPts.

    Clusters, core points and noise are exact, with border points counted as clustered.
    A border point that several clusters reach stays with the one that reached it at the least eps,
    so the largest share can differ from a run's by those points. Shares are of rows, not weight.
    """

    def __init__(self, dataset: Dataset, min_samples: int) -> None:
        self.dataset, self.min_samples = dataset, min_samples
        cores, self._tree, line, self._gaps = dataset.index.density_tree(
            min_samples, dataset.weights
        )
        stage("Trying every eps")
        anchor, joins = dataset.index.first_reachers(cores)
        self._links, self._places = self._tree.distance, np.empty_like(line)
        self._places[line] = np.arange(len(line))
        self._growth = follow_growth(self._gaps, self._places[anchor], joins)
        self._sorted_cores, self._sorted_joins = np.sort(cores), np.sort(joins)
        self._row_cores, self._row_joins = (dataset.to_rows(a, np.nan) for a in (cores, joins))
        self._row_places = dataset.to_rows(self._places[anchor], 0)
        self._line_cores = cores[line]
        self._line_rows = dataset.rows_of(line).astype(np.int32)

    def at(self, eps: float) -> tuple[int, float, float]:
        """The number of clusters, the share of noise, and the share of the largest cluster."""
        _, clusters, noise, largest = self._at(np.array([eps]))
        return int(clusters[0]), float(noise[0]), float(largest[0])

    def curves(self, points: int = 600) -> Curves:
        """Return the cluster count, noise share and largest share at log-spaced values of eps.

        They cover the range in which the result changes.
        """
        levels = self._growth.levels
        levels = levels[np.searchsorted(levels, 0, "right") : np.searchsorted(levels, np.inf)]
        low, high = (levels[len(levels) // 1000], levels[-1]) if len(levels) else (1.0, 1.0)
        return self._at(np.geomspace(low / 1.2, high * 1.2, points))

    @cached_property
    def stable_ranges(self) -> list[StableRange]:
        """The ranges of eps in which the cluster count barely changes, best first.

        A good range is wide on a log scale, and has many points in clusters other than the largest.
        """
        eps, clusters, noise, largest = self.curves(2000)
        ranges: list[tuple[float, StableRange]] = []
        ends = np.array([_steady_until(clusters, start) for start in range(len(eps))])
        middles = (np.arange(len(eps)) + ends) // 2
        worth = ((1 - noise) * np.sqrt(np.maximum(1 - noise - largest, 0)))[middles]
        merit = (ends - np.arange(len(eps))) * worth * (clusters > 1)
        while merit.max() > (ranges[0][0] / 10 if ranges else 0) and len(ranges) < _MOST_RANGES:
            start = int(merit.argmax())
            end, middle = ends[start], middles[start]
            found = float(eps[start]), float(eps[end]), int(clusters[middle]), float(eps[middle])
            ranges.append((merit[start], StableRange(*found)))
            merit[np.flatnonzero(ends[: end + 1] >= start)] = 0
        return [found for _, found in ranges]

    def preview(self, eps: float) -> Result:
        """The result at `eps` in the table's row order, numbered as a run would number it."""
        reach = eps * SLACK
        is_core = self._line_cores <= reach
        starts = np.flatnonzero(is_core & (self._gaps > reach))
        first_rows = np.minimum.reduceat(np.where(is_core, self._line_rows, 2**31 - 1), starts)
        numbers = np.full(len(starts) + 1, NOISE, np.int32)
        numbers[1 + np.argsort(first_rows)] = np.arange(len(starts))
        by_place = np.repeat(numbers, np.diff(starts, prepend=0, append=len(is_core)))
        labels = by_place.take(self._row_places)
        labels |= -(self._row_joins > reach).view(np.int8)  # NOISE has every bit set.
        for rows in self.dataset.points.exclusions.values():
            labels[rows] = EXCLUDED
        return Result(labels, self._row_cores <= reach)

    def chain(self, row_a: int, row_b: int, eps: float) -> Chain | None:
        """Return the chain that connects two rows at the smallest eps, or None if none does."""
        if not np.isfinite(self._row_joins[[row_a, row_b]]).all():
            return None
        dataset = self.dataset
        ends = dataset.points_of([row_a, row_b]).tolist()
        (near_a, costs_a, _), (near_b, costs_b, _) = (
            reachers(dataset.index, dataset.weights, self.min_samples, end) for end in ends
        )

        def meeting(level: float) -> list[int]:
            """Return a core point near each end, both in one cluster at eps `level`, or []."""
            cuts = np.flatnonzero(self._gaps > level * SLACK)
            sides = near_a[costs_a <= level], near_b[costs_b <= level]
            a, b = (np.searchsorted(cuts, self._places[side], "right") for side in sides)
            shared, in_a, in_b = np.intersect1d(a, b, return_indices=True)
            return [sides[0][in_a[0]], sides[1][in_b[0]]] if len(shared) else []

        levels = np.sort(np.concatenate([self._links, costs_a, costs_b]))
        parting = float(levels[bisect_left(levels, True, key=lambda level: bool(meeting(level)))])
        if np.isinf(parting):
            return None
        cores = self._path(*meeting(parting))
        # An end that the path passes through needs no detour.
        cores = cores[cores.index(ends[0]) if ends[0] in cores else 0 :]
        cores = cores[: cores.index(ends[1]) + 1 if ends[1] in cores else None]
        points = [*ends[: ends[0] not in cores], *cores, *ends[1 + (ends[1] in cores) :]]
        rows = dataset.rows_of(np.array(points))
        weakest, sparse = self._weakest(points, cores)
        return Chain(rows, weakest, sparse, parting, parting <= eps * SLACK)

    def _weakest(self, points: list[int], cores: list[int]) -> tuple[tuple[int, int], int | None]:
        """The link that fails first as eps falls, and the row that stops being core, if any."""
        index, rows = self.dataset.index, self.dataset.rows_of(np.array(points))
        needs = np.where(np.isin(points, cores), self._row_cores[rows], 0)
        lengths = [0.0]
        for start in range(0, len(points) - 1, 64):
            some = np.array(points[start : start + 65])
            lengths += index.distances(some[:-1], some[1:]).diagonal().tolist()
        is_too_long = max(lengths) * SLACK >= needs.max()
        place = int(np.argmax(lengths if is_too_long else needs))
        link = int(rows[max(place - 1, 0)]), int(rows[min(max(place, 1), len(rows) - 1)])
        return link, None if is_too_long else int(rows[place])

    def _path(self, first: int, last: int) -> list[int]:
        """The points from `first` to `last` along the spanning tree."""
        from scipy.sparse.csgraph import breadth_first_order

        _, towards_last = breadth_first_order(self._graph, last)
        path = [int(first)]
        while path[-1] != last:
            path.append(int(towards_last[path[-1]]))
        return path

    @cached_property
    def _graph(self) -> Any:
        from scipy.sparse import csr_array

        source, target, _ = self._tree
        ends = np.append(source, target), np.append(target, source)
        return csr_array((np.ones(len(ends[0])), ends), shape=(len(self.dataset),) * 2)

    def _at(self, eps: Floats) -> Curves:
        cores, links, joined, events = (
            np.searchsorted(levels, eps * SLACK, "right")
            for levels in (self._sorted_cores, self._links, self._sorted_joins, self._growth.levels)
        )
        count = len(self.dataset)
        return Curves(eps, cores - links, 1 - joined / count, self._growth.largest[events] / count)


def _steady_until(clusters: Ints, start: int) -> int:
    """Return the last index up to which the count stays within 5% of `clusters[start]`."""
    moved: Flags = np.abs(clusters[start:] - clusters[start]) > clusters[start] // 20
    return start + int(np.append(moved, True).argmax()) - 1
