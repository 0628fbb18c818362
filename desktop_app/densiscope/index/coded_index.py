"""An index for a distance that is a norm plus the number of category codes that differ.

For each subset of the code columns, there is a KD-tree. It treats rows that differ in the subset as
infinitely far apart, and assumes that they differ in every other code column. Such a tree never
understates a distance, and for every pair one of the trees is exact. So the best answer among all
the trees is exact.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from densiscope.api import NONE, SLACK, Array, Flags, Floats, Ints, NormSpace, Pairs, PluginError
from densiscope.api.progress import with_progress
from densiscope.index.bounded_index import BoundedIndex
from densiscope.index.distance_measures import Measure
from densiscope.index.pair_chunks import joined, selected, shortest_first
from densiscope.index.separation import Separation, in_effect
from densiscope.index.spanning_trees import spanning_tree
from densiscope.index.tree.tree_index import TreeIndex

_LISTED_AT_ONCE = 1 << 18


class _Part(NamedTuple):
    """The tree for one subset of the code columns, and how its points map to the index's points."""

    tree: TreeIndex
    differing: Ints  # The code columns that are assumed to differ, by point of the index.
    to_index: Ints  # For each point of `tree`, its number in the index.
    to_tree: Ints  # For each point of the index, its number in `tree`.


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
        one, other = np.random.default_rng(0).integers(len(self), size=(2, 256))
        norms = np.linalg.norm(norm.points[one] - norm.points[other], norm.p, axis=1)
        declared = norm.from_norm(norms + (codes[one] != codes[other]).sum(axis=1))
        if not np.allclose(declared, measure.paired(one, other)):
            raise PluginError(f"{measure.culprit} has a split that does not give its distances.")

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        if self._can_codes_differ(radius):
            return super().count_within(radius, cap, weights)
        tree, _, to_index, to_tree = self._all_codes_equal
        weights = None if weights is None else weights[to_index]
        return tree.count_within(radius, cap, weights)[to_tree]

    def components(self, radius: float, marked: Flags) -> Ints:
        if self._can_codes_differ(radius):
            return super().components(radius, marked)
        tree, _, to_index, to_tree = self._all_codes_equal
        return tree.components(radius, marked[to_index])[to_tree]

    def lowest_within(self, radius: float, values: Ints, asking: Flags) -> Ints:
        if self._can_codes_differ(radius):
            return super().lowest_within(radius, values, asking)
        tree, _, to_index, to_tree = self._all_codes_equal
        return tree.lowest_within(radius, values[to_index], asking[to_index])[to_tree]

    def spanning_tree(self, floors: Floats) -> Pairs:
        """Combine the spanning trees of all the parts, which hold every link that is needed."""
        found = []
        for tree, _, to_index, _ in with_progress(self._parts):
            source, target, lengths = tree.spanning_tree(floors[to_index])
            source, target = to_index[source], to_index[target]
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
            tree, differing, to_index, _ = part
            near = tree.nearest(k, asking=asking[to_index], among=among[to_index], radius=radius)
            line, place = np.nonzero(near.points != NONE)
            source, target = to_index[asking[to_index]][line], to_index[near.points[line, place]]
            is_right = (differing[source] != differing[target]).all(axis=1)
            return selected(Pairs(source, target, near.distances[line, place]), is_right)

        parts = self._parts
        for some in with_progress(np.array_split(sources, 1 + len(sources) * k // _LISTED_AT_ONCE)):
            asking = np.zeros(len(self), bool)
            asking[some] = True
            yield joined(nearest_in(part, asking) for part in with_progress(parts))

    def _can_codes_differ(self, radius: float) -> bool:
        """Whether rows that differ in a code can be within `radius` of each other."""
        return bool(self._norm.to_norm(radius * SLACK**2) >= 1)

    @cached_property
    def _all_codes_equal(self) -> _Part:
        """The part in which neighbours must agree in every code."""
        return self._part(np.ones(self._codes.shape[1], bool))

    @cached_property
    def _parts(self) -> list[_Part]:
        _, *others = product((True, False), repeat=self._codes.shape[1])
        return [self._all_codes_equal, *map(self._part, np.array(others))]

    def _part(self, is_equal: Flags) -> _Part:
        """Build the part in which neighbours must agree in the flagged code columns."""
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
        to_index, to_tree = self.points_by_row[tree.rows], tree.points_by_row[self.rows]
        return _Part(tree, self._codes[self.rows][:, ~is_equal], to_index, to_tree)
