"""The steps after an algorithm's own: dropping clusters, assigning the noise, and the edits."""

from typing import NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Action
from densiscope.describe.cluster_matching import some_members
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.engine.refinement import Refinement
from densiscope.engine.run import Run
from densiscope.engine.settings import ASSIGN
from densiscope.steps import pseudocode


class Step(NamedTuple):
    """A step as an algorithm yields it, with its fields named."""

    action: Action
    row: int
    cluster: int
    line: int
    value: float


def lines_shown(run: Run) -> list[int]:
    """The closing lines of pseudocode that a run's settings call for."""
    settings, in_use = run.settings, run.settings.in_use()
    wanted = {
        pseudocode.TOO_SMALL: settings.least_size > 1,
        pseudocode.NOT_KEPT: "keep" in in_use,
        pseudocode.RENUMBER: (settings.least_size > 1 or "keep" in in_use) and not settings.rank_by,
        pseudocode.RANK: bool(settings.rank_by),
        pseudocode.ASSIGN: settings.noise == ASSIGN,
        pseudocode.EDIT: bool(settings.edits),
    }
    return [line for line, is_wanted in wanted.items() if is_wanted]


def closing_steps(run: Run, refinement: Refinement, any_row: int) -> list[Step]:
    """Return the closing steps, with their lines counted from the first closing line."""
    shown, steps = lines_shown(run), []

    def summary(line: int, value: int) -> Step:
        return Step(Action.FINISH, any_row, NOISE, line, value)

    if pseudocode.RENUMBER in shown or pseudocode.RANK in shown:
        sizes, members = cluster_sizes(refinement.own), some_members(refinement.own)
        is_kept = refinement.renumbering[:EXCLUDED] != NOISE
        for cluster in np.flatnonzero(~is_kept & (sizes > 0)).tolist():
            is_small = sizes[cluster] < run.settings.least_size
            line = pseudocode.TOO_SMALL if is_small else pseudocode.NOT_KEPT
            steps.append(Step(Action.DROP, members[cluster], cluster, line, sizes[cluster]))
        steps.sort(key=lambda step: step.line)
        if pseudocode.RANK in shown and (is_kept.any() or not steps):
            ending = pseudocode.RANK
        elif not steps:
            ending = shown[0] + pseudocode.NONE_DROPPED
        elif is_kept.any():
            ending = pseudocode.RENUMBER
        else:
            ending = steps[-1].line + pseudocode.ALL_DROPPED
        steps.append(summary(ending, int(is_kept.sum())))
    if pseudocode.ASSIGN in shown:
        assigned = (refinement.unedited > NOISE) & ~refinement.members
        steps.append(summary(pseudocode.ASSIGN, int(assigned.sum())))
    if pseudocode.EDIT in shown:
        steps.append(summary(pseudocode.EDIT, len(refinement.edited)))
    return steps
