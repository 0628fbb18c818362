"""A tree of clusters within clusters, and choosing which of its branches to keep."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densiscope.api.arrays import Flags, Floats, Ints
from densiscope.api.errors import InputError
from densiscope.api.index import NONE
from densiscope.api.parameters import Value

_NO_BRANCH = "none"


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The clusters at every eps. As eps falls, a *branch* loses points, and then parts or ends.

    Branches are numbered depth first from the root, 0, so all those below one follow it directly.
    The first six arrays have one entry a branch, and the last two have one a point.

    Where rows are clustered by group, the root parts at an infinite eps into a root for each group.
    """

    parents: Ints  # NONE for the root.
    appears: Floats  # The eps at which its parent parts. Infinite for a root or an island.
    ends: Floats  # The eps at which it parts, or loses its last points.
    sizes: Floats  # Its points, or their weight, when it appears.
    stabilities: Floats
    labels: Ints  # The cluster that it is kept as, or NONE.
    last_branches: Ints  # NONE for a row that was excluded.
    falls_out: Floats  # The eps at which the point leaves its last branch.
    parameter: str = ""
    """The algorithm's `branch_parameter`, if branches can be kept by hand."""
    islands: Flags | None = None
    """Flags the branches that appear at an infinite eps and yet can be kept.

    They are the parts of a graph that no link joins.
    """

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def after(self) -> Ints:
        """For each branch, the number of the first later branch that is not its descendant."""
        after, parents = list(range(1, len(self) + 1)), self.parents.tolist()
        for branch in range(len(self) - 1, 0, -1):
            after[parents[branch]] = max(after[parents[branch]], after[branch])
        return np.array(after, np.int32)

    @cached_property
    def holders(self) -> Ints:
        """For each branch, the kept branch that is it or its ancestor, or `NONE`."""
        return self.nearest_above(self.labels != NONE)

    @cached_property
    def is_root(self) -> Flags:
        """Flags the root, and each group's own. None of them can be kept."""
        is_root: Flags = np.isinf(self.appears)
        if self.islands is not None:
            is_root &= ~self.islands
        is_root[0] = True
        return is_root

    def children(self, branch: int) -> Ints:
        return np.flatnonzero(self.parents == branch)

    def points_in(self, branch: int) -> Flags:
        """Flags the points whose last branch is this one, or one below it."""
        inside: Flags = (self.last_branches >= branch) & (self.last_branches < self.after[branch])
        return inside

    def nearest_above(self, flagged: Flags) -> Ints:
        """Return each branch's nearest flagged ancestor, itself included, or `NONE`."""
        nearest = np.append(np.where(flagged, np.arange(len(self)), self.parents), NONE)
        while ((further := nearest[nearest]) != nearest).any():
            nearest = further
        return nearest[:-1]

    def toggled(self, branch: int) -> dict[str, Value]:
        """Return the parameter values that keep a branch, or split it if it is already kept.

        Splitting keeps its children instead, so a kept branch with no children becomes noise. A
        root is always split. If an ancestor was kept, it is replaced by this branch and by the
        other branches that split off on the way down to it.
        """
        if not self.parameter:
            raise InputError("This algorithm's branches cannot be kept by hand.")
        self._require(branch, 0)
        kept = self.labels != NONE
        above = (np.arange(len(self)) < branch) & (self.after > branch)
        splits = kept[branch] or self.is_root[branch]
        kept[branch : self.after[branch]] = False
        kept[self.children(branch) if splits else branch] = True
        kept[1:] |= (kept & self.is_root)[self.parents[1:]]
        kept &= ~self.is_root
        if len(holders := np.flatnonzero(kept & above)):
            above[: holders[0]] = False
            kept[1:] |= above[self.parents[1:]]
            kept &= ~above
        return {self.parameter: ",".join(map(str, np.flatnonzero(kept))) or _NO_BRANCH}

    def named_in(self, text: str) -> Flags:
        """Flags the branches in a value of `parameter`. Raises `InputError` unless it fits."""
        words = [] if text.strip() == _NO_BRANCH else text.replace(",", " ").split()
        if wrong := [word for word in words if not re.fullmatch("[0-9]{1,18}", word)]:
            raise InputError(
                f"{self.parameter} must be branch numbers with commas between them, "
                f"or {_NO_BRANCH}, not {wrong[0]!r}."
            )
        branches = np.unique(np.array(words, np.int64))
        for branch in (*branches[:1], *branches[-1:]):
            self._require(branch, 1)
        if len(roots := branches[self.is_root[branches]]):
            raise InputError(
                f"Branch {roots[0]} cannot be kept: it is the root of a group. "
                f"Change {self.parameter}, or leave it out."
            )
        if len(nested := np.flatnonzero(branches[1:] < self.after[branches[:-1]])):
            outer, inner = branches[nested[0] : nested[0] + 2]
            raise InputError(
                f"{self.parameter} cannot name both branch {outer} and branch {inner}, "
                "which is part of it."
            )
        return np.isin(np.arange(len(self)), branches)

    def _require(self, branch: int, lowest: int) -> None:
        if not lowest <= branch < len(self):
            known = f"branches 1 to {len(self) - 1}" if len(self) > 1 else "no branch"
            raise InputError(
                f"Branch {branch} cannot be kept: with these settings the tree has {known} "
                f"below its root. Change {self.parameter}, or leave it out."
            )
