"""What a distance metric declares."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from densiscope.api.arrays import Array, Flags, Floats, Ints
from densiscope.api.parameters import Parameter
from densiscope.api.suitability import UseCase

Outline: TypeAlias = Callable[[Floats, float], Floats]
"""For two columns: (centre, eps) -> the corners of the neighbourhood, one a row."""

Placing: TypeAlias = Callable[[Any], Any]
"""New rows, in the form that the metric takes -> their `points` in a space, as it was fitted."""

Sieve: TypeAlias = Callable[[Ints, slice, float], tuple[Ints, Ints] | None]
"""(sources, targets, radius) -> the two ends of all pairs that may be in reach, or None for all."""


def _unchanged(distance: Any) -> Any:
    return distance


@dataclass(frozen=True)
class NormSpace:
    """A space whose distance is an Lp norm, or an increasing function of one.

    The norm is taken of the difference of two `points`. `to_norm` converts a distance to the norm,
    and `from_norm` converts an array of norms back. This form runs on the KD-tree.
    `points` is a matrix, or `SparseRows`, which stay sparse if `p` is 2.
    """

    points: Any
    p: float = 2.0
    _: KW_ONLY
    to_norm: Callable[[Any], Any] = _unchanged
    from_norm: Callable[[Any], Any] = _unchanged
    outline: Outline | None = None
    place: Placing | None = None


@dataclass(frozen=True)
class BlockSpace:
    """A space whose distances are computed for a block of rows at a time.

    `distances(a, b)` takes two blocks of `points` and returns a len(a) by len(b) matrix.

    Every pair is measured, unless there is a `lower_bound`: a space with the same rows whose
    distances never exceed these. Then only the pairs that are near in it are measured.

    For many rows, a `sieve` takes the bound's place. Given some of `points`, it returns a `Sieve`
    that knows them by their places there. `paired(a, b)` may give the distance from each point of
    one block to the point in the same place in another, so that only the proposed pairs are
    measured.

    Beside a bound, `split` may turn some of `points` into a `NormSpace` and a few columns of codes.
    The distance must be that space's, with 1 added to the norm for each code that differs.
    """

    points: Any
    distances: Callable[[Any, Any], Array]
    _: KW_ONLY
    lower_bound: NormSpace | None = None
    outline: Outline | None = None
    place: Placing | None = None
    sieve: Callable[[Any], Sieve] | None = None
    paired: Callable[[Any, Any], Array] | None = None
    split: Callable[[Any], tuple[NormSpace, Ints]] | None = None


@dataclass(frozen=True)
class RowSpace:
    """A space whose distances are computed for one pair of rows at a time.

    `distance(a, b)` takes two rows of `points`. It is compiled with numba where that works.

    With `triangle_inequality`, most pairs are never measured.
    """

    points: Array
    distance: Callable[[Any, Any], float]
    _: KW_ONLY
    triangle_inequality: bool = False
    outline: Outline | None = None
    place: Placing | None = None


Space: TypeAlias = NormSpace | BlockSpace | RowSpace


@dataclass(frozen=True)
class Metric:
    """A named distance.

    `space(points, **parameters)` sees all the usable rows once, so it may fit itself to them.
    A space that does so needs `place`, for new rows to be labelled under that same fit.

    `takes` decides what `points` is: a float64 matrix for "numbers", a 1-D array of str for
    "text", and an object matrix of floats and str for "mixed" and "sequences". Those two differ
    in their default columns: all the numbers and categories, or one column of names. For
    "records" it is an object matrix of str, with "" for a gap, and for "distances" it is
    `Distances`. With `takes_sparse`, "numbers" may also come as `SparseRows`.

    `undefined(points)` maps each reason to the rows that it excludes. `unit` is that of eps, and
    None means the columns' own. `columns` fixes what the columns mean, in order: each entry lists
    the usual names of one, the proper name first. `plot_axes` gives the positions of the columns
    to draw across and up. A metric without `is_listed` is in no list, but works when it is named.

    `suits` lists the kinds of data for which the suggestion may choose it.

    With an `encoder`, the texts are compared by meaning, and `space` gets their unit vectors.
    `meaning_metric` makes such a metric.
    """

    name: str
    space: Callable[..., Space]
    _: KW_ONLY
    label: str = ""
    is_listed: bool = True
    description: str = ""
    takes: Literal["numbers", "text", "mixed", "sequences", "records", "distances"] = "numbers"
    unit: str | None = None
    parameters: tuple[Parameter, ...] = ()
    undefined: Callable[[Any], Mapping[str, Flags]] | None = None
    columns: tuple[tuple[str, ...], ...] = ()
    plot_axes: tuple[int, int] = (0, 1)
    alike_within: float | None = None  # No larger eps is suggested: rows further apart are unalike.
    takes_sparse: bool = False
    suits: tuple[UseCase, ...] = ()
    encoder: Callable[..., Any] | None = None

    @property
    def is_geographic(self) -> bool:
        """Whether its columns are latitude and longitude, in that order."""
        return [names[0] for names in self.columns] == ["latitude", "longitude"]


def unit_ball(p: float = 2.0) -> Floats:
    """The outline of the Lp ball of radius 1 in the plane."""
    angles = np.linspace(0, 2 * np.pi, 129)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    ball: Floats = directions / np.linalg.norm(directions, ord=p, axis=1, keepdims=True)
    return ball
