"""The types with which an algorithm describes its steps, for the step-through player."""

from enum import IntEnum
from typing import NamedTuple, TypeAlias


class Action(IntEnum):
    SEED = 0
    """The outer loop picks the point."""
    QUERY = 1
    """The point's neighbourhood is looked at. It is now visited, and off the queue."""
    CORE = 2
    """The point is marked as a core point."""
    NOISE = 3
    """The point is marked as noise, until it joins a cluster."""
    JOIN = 4
    """The point joins the cluster."""
    ENQUEUE = 5
    """The point goes to the back of the queue."""
    REJECT = 6
    """The point was considered for the cluster, and stays as it is."""
    FINISH = 7
    """The cluster stops growing."""
    OFFER = 8
    """The point enters the queue, or moves in it: the least value is first, then the lowest row."""
    PART = 9
    """A branch of the algorithm's `hierarchy` appears. The step's cluster is the branch."""
    KEEP = 10
    """That branch is kept: all its points become core points of the cluster that labels it."""
    DROP = 11
    """The cluster fails `least_size` or `keep`, and is noise. Only the app adds such steps."""
    MEASURE = 12
    """The point's neighbourhood is looked at, as in `QUERY`, but the point stays unvisited."""
    NOTE = 13
    """Something is said about the point, and nothing changes."""


Step: TypeAlias = tuple[Action, int, int, int, float]
"""(action, point, cluster or -1, line of pseudocode from 0, a number for the sentence).

A plain tuple, because a trace has millions.
"""


class Line(NamedTuple):
    """A line of pseudocode, and the sentence shown for a step on it.

    The sentence is a `str.format` template. It may use the parameters and the result's extras
    (at the step's point) by name, and `point`, `cluster` and `value` from the step. `distance` is
    that value with the unit of eps, and `other` the point whose number it is. `centre` is the point
    last queried or measured, `seed` the last one picked, and `count` the number of points (or
    their weight) within eps of the centre. The plot labels each point that the sentence names.

    A line with a sentence and no code is another sentence for the line above it. A line with
    `only_if=(parameter, value)` is shown only when the parameter has that value.
    """

    code: str
    sentence: str = ""
    only_if: tuple[str, object] | None = None
