"""What an algorithm is told when it is asked to explain a row's label."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

from densiscope.api.arrays import Floats, Ints
from densiscope.api.index import SLACK, Index
from densiscope.api.parameters import Value
from densiscope.api.result import Result


def eps_to_type(threshold: float) -> float:
    """Return an eps of four digits, rounded up so that typing it in still reaches `threshold`."""
    return float(Context(4, ROUND_CEILING).create_decimal(threshold / SLACK))


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """What lies within eps of one row.

    `rows` are the other rows, nearest first. `count` includes the row itself, and is a weight if
    the run has weights. `nearest_core` is the nearest other core row of its own cluster, and
    `rivals` maps each other cluster to its nearest core row.

    From `core_eps` up the row has MinPts, and from `join_eps` up it is within eps of a row that
    has. Both are infinite if that never happens, and None for an algorithm with no MinPts.
    `distance` writes them, as in `Question`.
    """

    rows: Ints
    count: float
    nearest_core: int | None
    rivals: Mapping[int, int]
    core_eps: float | None = None
    join_eps: float | None = None
    distance: Callable[[float], str] = str

    def describe_thresholds(self, opening: str, *, borders: bool = True) -> str:
        """Return a sentence on `core_eps` and `join_eps`, or "" if they are None.

        It begins with `opening`, such as "It is". Without `borders`, only a core point counts as
        being in a cluster.
        """
        if self.core_eps is None or self.join_eps is None:
            return ""
        if math.isinf(self.core_eps):
            if borders and not math.isinf(self.join_eps):  # Its neighbours reach further in time.
                joins = f"{opening} in a cluster from eps {self._reaching(self.join_eps)}"
                return f"{joins}, but no eps is large enough to make it a core point."
            return "No eps is large enough to make it a core point."
        if not self.core_eps:
            return f"{opening} a core point at any eps."
        core = f"a core point from eps {self._reaching(self.core_eps)}"
        if not borders or self.join_eps >= self.core_eps:
            return f"{opening} {core}, and noise below that."
        return f"{opening} in a cluster from eps {self._reaching(self.join_eps)}, and {core}."

    def _reaching(self, eps: float) -> str:
        return self.distance(eps_to_type(eps))


@dataclass(frozen=True, eq=False)
class Subject:
    """A row as a `point` of the `index` that the run was given, with the run's `weights`.

    `row_of(point)` is the table's row for any point of that index.
    """

    index: Index
    point: int
    weights: Floats | None
    row_of: Callable[[int], int]


@dataclass(frozen=True, eq=False)
class Question:
    """Why does `row` have its label in `result`? Rows are the table's, not the index's points.

    `name(row)` is what to call a row in a sentence. `neighbourhood` is None without an eps.
    `subject` lets the algorithm ask the index. `distance(value)` writes a distance with its unit.
    """

    row: int
    result: Result
    parameters: Mapping[str, Value]
    name: Callable[[int], str]
    neighbourhood: Neighbourhood | None
    subject: Subject
    distance: Callable[[float], str] = str
