"""Neighbour search from new rows to a run's points, through a joint index of both."""

from dataclasses import replace

import numpy as np

from densiscope.api import (
    NOISE,
    NONE,
    Array,
    Flags,
    Floats,
    Index,
    Ints,
    Neighbours,
    NewRows,
    NormSpace,
)
from densiscope.index.base_index import BaseIndex


class JointSearch(NewRows):
    def __init__(self, index: Index, joint: BaseIndex) -> None:
        """`joint` holds the rows of `index`, followed by the new rows."""
        self.index, self._joint = index, joint
        self._is_new = joint.rows >= len(index)

    def __len__(self) -> int:
        return len(self._joint) - len(self.index)

    @property
    def groups(self) -> Ints | None:
        by_row = self._joint.given_separation.groups
        return None if by_row is None else by_row[len(self.index) :]

    @property
    def times(self) -> Floats | None:
        by_row = self._joint.given_separation.times
        return None if by_row is None else by_row[len(self.index) :]

    def coordinates(self) -> NormSpace | None:
        space, new = self._joint.norm_space, np.arange(len(self.index), len(self._joint))
        return space and replace(space, points=space.points[new])

    def count_within(self, radius: float, cap: int, weights: Floats | None = None) -> Array:
        each = self._to_joint_order(np.ones(len(self.index)) if weights is None else weights, 0)
        counts = self._of_new_rows(self._joint.weigh_within(radius, cap, each, self._is_new))
        return counts.astype(np.int32) if weights is None else counts

    def lowest_within(self, radius: float, values: Ints) -> Ints:
        spread = self._to_joint_order(np.asarray(values, np.int32), NONE)
        return self._of_new_rows(self._joint.lowest_within(radius, spread, self._is_new))

    def nearest(self, k: int, *, among: Flags | None = None, radius: float = np.inf) -> Neighbours:
        offered = ~self._is_new if among is None else self._to_joint_order(among, False)
        near = self._joint.nearest(k, asking=self._is_new, among=offered, radius=radius)
        lines = np.empty(len(self), np.int32)
        lines[self._joint.rows[self._is_new] - len(self.index)] = np.arange(len(self))
        points = self.index.points_by_row.take(self._joint.rows.take(near.points), mode="clip")
        points[near.points == NONE] = NONE
        return Neighbours(points.take(lines, axis=0), near.distances.take(lines, axis=0))

    def nearest_label(self, labels: Ints, among: Flags, radius: float) -> Ints:
        # Staying in the joint index's order saves rearranging the lists.
        spread = self._to_joint_order(np.asarray(labels, np.int32), NOISE)
        offered, asking = self._to_joint_order(among, False), self._is_new
        if radius < np.inf:
            # Where the lowest and highest labels in reach agree, the slow search is not needed.
            top = int(labels.max())
            lowest, reversed_ = (
                self._joint.lowest_within(radius, np.where(offered, each, NONE), asking)
                for each in (spread - NOISE, top - spread)
            )
            np.copyto(spread, np.maximum(lowest + NOISE, NOISE), where=asking)
            asking = asking & (lowest != NONE) & (spread != top - reversed_)
        near = self._joint.nearest(1, asking=asking, among=offered, radius=radius).points[:, 0]
        spread[asking] = np.where(near == NONE, NOISE, spread.take(near))
        return self._of_new_rows(spread)

    def _to_joint_order(self, values: Array, filler: object) -> Array:
        """Rearrange values of the run's points for the joint index, with `filler` for new rows."""
        by_row = np.append(self.index.in_row_order(values), np.array(filler, values.dtype))
        return by_row.take(self._joint.rows, mode="clip")

    def _of_new_rows(self, values: Array) -> Array:
        return self._joint.in_row_order(values)[len(self.index) :].copy()
