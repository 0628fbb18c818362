"""The index for a norm plus the number of codes that differ, such as categories of many values.

Take any set of the columns of codes. Keep apart the rows that differ in those, and count each other
column as differing: that is a norm, which a KD-tree serves. It never understates a distance, and
for every pair some set gets it right. So the best answer of all those trees is exact.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from densiscope.api import NONE, SLACK, Array, Flags, Floats, Ints, NormSpace, Pairs, PluginError
from densiscope.index.bounded_index import BoundedIndex
from densiscope.index.distance_measures import Measure
from densiscope.index.separation import Separation, in_effect
from densiscope.index.spanning_trees import spanning_tree
from densiscope.index.streams import joined, selected, shortest_first
from densiscope.index.tree.tree_index import TreeIndex

_LISTED_AT_ONCE = 1 << 18


class _Part(NamedTuple):
    tree: TreeIndex
    differing: Ints  # The codes that it counts as differing, a line for each of our points.
    ours: Ints  # Our number for each of its points.
    theirs: Ints  # Its number for each of ours.


class CodedIndex(BoundedIndex):
    def __init__(
        self,
        measure: Measure,
        lower_bound: NormSpace,
        norm: NormSpace,
        codes: Ints,
        separation: Separation | None,
    ) -> None:
        super().__init__(measure, lower_bound, separation)
        self._norm, self._codes = norm, codes
        ours, theirs = np.random.default_rng(0).integers(len(self), size=(2, 256))
        norms = np.linalg.norm(norm.points[ours] - norm.points[theirs], norm.p, axis=1)
        declared = norm.from_norm(norms + (codes[ours] != codes[theirs]).sum(axis=1))
        if not np.allclose(declared, measure.paired(ours, theirs)):
            raise PluginError(f"{measure.culprit} has a split that does not give its distances.")

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        if self._can_cross(radius):
            return super().count_within(radius, cap, weights)
        tree, _, ours, theirs = self._equal
        return tree.count_within(radius, cap, None if weights is None else weights[ours])[theirs]

    def components(self, radius: float, marked: Flags) -> Ints:
        if self._can_cross(radius):
            return super().components(radius, marked)
        tree, _, ours, theirs = self._equal
        return tree.components(radius, marked[ours])[theirs]

    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        if self._can_cross(radius):
            return super().lowest_within(radius, values, asking)
        tree, _, ours, theirs = self._equal
        return tree.lowest_within(radius, values[ours], asking[ours])[theirs]

    def spanning_tree(self, floors: Floats) -> Pairs:
        """Each of its links is in the spanning tree of some part."""
        found = []
        for tree, _, ours, _ in self._parts:
            source, target, lengths = tree.spanning_tree(floors[ours])
            source, target = ours[source], ours[target]
            lengths = np.max([lengths, floors[source], floors[target]], axis=0)
            found += [Pairs(source, target, lengths), Pairs(target, source, lengths)]
        links = shortest_first(joined(found))

        def shortest_links(groups: Ints) -> tuple[Ints, Floats]:
            leaving = np.flatnonzero(groups[links.source] != groups[links.target])
            best = np.full(len(self), len(links.source))
            np.minimum.at(best, links.source[leaving], leaving)
            return links.target.take(best, mode="clip"), np.append(links.distance, np.inf)[best]

        return spanning_tree(len(self), shortest_links)

    def _nearest_candidates(
        self, k: int, sources: Ints, among: Flags, radius: float
    ) -> Iterator[Pairs]:
        def nearest_in(part: _Part, asking: Flags) -> Pairs:
            tree, differing, ours, _ = part
            near = tree.nearest(k, asking=asking[ours], among=among[ours], radius=radius)
            line, place = np.nonzero(near.points != NONE)
            source, target = ours[asking[ours]][line], ours[near.points[line, place]]
            is_right = (differing[source] != differing[target]).all(axis=1)
            return selected(Pairs(source, target, near.distances[line, place]), is_right)

        at_once = max(1, _LISTED_AT_ONCE // k)
        for start in range(0, len(sources), at_once):
            asking = np.zeros(len(self), bool)
            asking[sources[start : start + at_once]] = True
            yield joined(nearest_in(part, asking) for part in self._parts)

    def _can_cross(self, radius: float) -> bool:
        """Whether rows that differ in a code may be within reach."""
        return bool(self._norm.to_norm(radius * SLACK**2) >= 1)

    @cached_property
    def _equal(self) -> _Part:
        return self._part(np.ones(self._codes.shape[1], bool))

    @cached_property
    def _parts(self) -> list[_Part]:
        _, *others = product((True, False), repeat=self._codes.shape[1])
        return [self._equal, *map(self._part, np.array(others))]

    def _part(self, is_equal: Flags) -> _Part:
        norm, added, given = self._norm, int((~is_equal).sum()), self.separation or Separation()
        groups = np.zeros(len(self), np.int64) if given.groups is None else given.groups
        for codes in self._codes.T[is_equal]:
            groups, codes = (np.unique(each, return_inverse=True)[1] for each in (groups, codes))
            groups = groups * len(self) + codes
        space = replace(
            norm,
            to_norm=lambda distance: np.maximum(norm.to_norm(distance) - added, 0),
            from_norm=lambda norms: norm.from_norm(norms + added),
        )
        tree = TreeIndex(space, in_effect(replace(given, groups=groups), len(self)))
        ours, theirs = self.points_by_row[tree.rows], tree.points_by_row[self.rows]
        return _Part(tree, self._codes[self.rows][:, ~is_equal], ours, theirs)
