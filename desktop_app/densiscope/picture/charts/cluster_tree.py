"""The chart of a cluster tree. A branch's width is its number of points at each eps."""

from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import NONE, Array, Floats, Hierarchy, Ints, checkpoint, readable
from densiscope.host.phrases import counted
from densiscope.picture.charts.skyline import Columns, Skyline, arranged, logarithms
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, GREY, INK

_STRENGTH_BELOW_KEPT, _STRENGTH_NOT_KEPT = 0.55, 0.45
_NARROWEST_OUTLINED = 4  # Pixels.


@dataclass(frozen=True, eq=False)
class BranchChart(Skyline):
    """The cluster tree, with each row as a line from the top down to the eps where it falls out.

    A branch covers the places from `lefts` up to, but not including, `rights`. Its children are in
    the middle and its own rows on both sides, with the first to fall out at the outside.
    """

    tree: Hierarchy
    lefts: Ints
    rights: Ints
    colours: Array

    def branch_at(self, place: float, level: float) -> int | None:
        """Return the branch at a position in the chart, or None if that is beside the chart.

        Below the end of a row's line, this is the last branch that the row belonged to.
        """
        if not 0 <= place < len(self):
            return None
        holding = np.flatnonzero((self.lefts <= place) & (place < self.rights))
        reached = holding[logarithms(self.tree.appears[holding]) > level]
        return int(reached[-1]) if len(reached) else 0

    def outline(self, branch: int) -> Floats:
        """Return the corners of a box around a branch, excluding its sub-branches."""
        bottom, top = np.clip(
            logarithms(np.array([self.tree.ends[branch], self.tree.appears[branch]])),
            *self.bounds[2:],
        )
        left, right = self.lefts[branch], self.rights[branch]
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])

    def describe(self, branch: int, unit: str) -> str:
        """Return a description of a branch, ending with what a click on it would do."""
        tree, holder = self.tree, int(self.tree.holders[branch])
        points = counted(int(self.rights[branch] - self.lefts[branch]), "point")
        children = len(tree.children(branch))
        ends = f"{readable(tree.ends[branch], 3)} {unit}".rstrip()
        if not tree.is_root[branch]:
            span = f"eps {readable(tree.appears[branch], 3)} to {ends}"
            if np.isinf(tree.appears[branch]):
                span = f"linked to no others, down to eps {ends}"
            facts = (
                f"Branch {branch}: {points}, {span}, "
                f"stability {readable(tree.stabilities[branch], 3)}."
            )
        else:
            when = "into groups" if np.isinf(tree.ends[branch]) else f"at eps {ends}"
            facts = f"The root of a group: {points}" if branch else f"The root: {points}"
            facts += f", which split {when}." if children else "."
        if holder != NONE:
            relation = "is" if holder == branch else "is in"
            facts += f" It {relation} cluster {tree.labels[holder]}."
        if not tree.parameter or (tree.is_root[branch] and not children):
            return facts
        if tree.is_root[tree.children(branch)].any():
            return f"{facts} Click to split each group into its sub-branches."
        if not tree.is_root[branch] and holder != branch:
            return f"{facts} Click to make it a cluster."
        change = f"split it into its {children} sub-branches" if children else "make it noise"
        return f"{facts} Click to {change}."

    def _paint(self, columns: Columns, levels: Floats) -> tuple[Array, Array]:
        places = columns.middles
        seen = np.flatnonzero(
            np.searchsorted(places, self.lefts) < np.searchsorted(places, self.rights)
        )
        appears, ends = logarithms(self.tree.appears[seen]), logarithms(self.tree.ends[seen])
        branches = np.full((len(levels), len(places)), NONE, np.int32)
        for line, level in zip(branches, levels, strict=True):
            # The branches at one eps do not overlap, and are numbered from left to right.
            if len(present := seen[(appears > level) & (ends <= level)]):
                line[:] = present[np.searchsorted(self.lefts[present], places, "right") - 1]
        is_filled = (self.heights[places] <= levels[:, None]) & (branches != NONE)
        branches[~is_filled] = NONE
        holders = self.tree.holders[branches]
        strengths = np.select(
            [~is_filled, holders == NONE, holders != branches],
            [0, _STRENGTH_NOT_KEPT, _STRENGTH_BELOW_KEPT],
            1,
        )
        colours = self.colours[holders]
        per_pixel = (places[-1] - places[0] + 1) / len(places)
        is_wide = (self.rights - self.lefts)[branches] >= _NARROWEST_OUTLINED * per_pixel
        is_edge = (branches != np.roll(branches, 1, 0)) | (branches != np.roll(branches, 1, 1))
        is_edge |= ~np.roll(is_filled, -1, 0) | ~np.roll(is_filled, -1, 1)
        is_edge[[0, -1]] = False
        is_edge &= is_filled & is_wide
        colours[is_edge], strengths[is_edge] = INK, _STRENGTH_NOT_KEPT
        return colours, strengths


def branch_chart(tree: Hierarchy, colours: Ints, earlier: BranchChart | None = None) -> BranchChart:
    """Return the chart of a tree. `colours` has a colour number for each cluster.

    The arrays of an `earlier` chart are reused if its tree differs only in which branches are kept.
    """
    _ = tree.holders  # Fill this cached property now, off the main thread.
    is_kept = tree.labels != NONE
    by_branch = np.full(len(tree) + 1, GREY, np.uint8)  # The last is for NONE.
    by_branch[:-1][is_kept] = FIRST_CLUSTER_COLOUR + colours[tree.labels[is_kept]]
    if earlier and _is_same_shape(earlier.tree, tree):
        return replace(earlier, tree=tree, colours=by_branch)
    used = np.flatnonzero(tree.last_branches != NONE).astype(np.int32)
    own = np.bincount(tree.last_branches[used], minlength=len(tree))
    lefts, rights = _spans(tree, own)
    checkpoint()
    used = used[np.argsort(-tree.falls_out[used])]
    checkpoint()
    # Sorting one key of branch and rank is several times as quick as a stable sort by branch.
    keys = np.sort(tree.last_branches[used].astype(np.int64) << 32 | np.arange(len(used)))
    branches, used = keys >> 32, used[keys & 0xFFFFFFFF]
    checkpoint()
    depths, is_right = np.divmod(np.arange(len(used)) - (np.cumsum(own) - own)[branches], 2)
    rows = np.empty_like(used)
    rows[np.where(is_right, rights[branches] - 1 - depths, lefts[branches] + depths)] = used
    # The first outliers fall out far above any branch, and would squash the branches.
    fields = arranged(rows, tree.falls_out, tree.falls_out if tree.is_root.all() else tree.ends)
    return BranchChart(*fields, tree, lefts, rights, by_branch)


def _is_same_shape(one: Hierarchy, other: Hierarchy) -> bool:
    return all(
        np.array_equal(getattr(one, name), getattr(other, name), equal_nan=True)
        for name in ("parents", "appears", "last_branches", "falls_out")
    )


def _spans(tree: Hierarchy, own: Ints) -> tuple[Ints, Ints]:
    """Return each branch's first place, and the place after its last.

    `own` counts the rows that fall out of each branch itself, not out of its sub-branches.
    """
    before = np.append(0, np.cumsum(own))
    widths = before[tree.after] - before[:-1]
    lefts, next_free = [0] * len(tree), ((own + 1) // 2).tolist()
    for branch, (parent, width) in enumerate(
        zip(tree.parents.tolist(), widths.tolist(), strict=True)
    ):
        if parent != NONE:
            lefts[branch] = next_free[parent]
            next_free[parent] += width
            next_free[branch] += lefts[branch]
    return np.array(lefts), lefts + widths
