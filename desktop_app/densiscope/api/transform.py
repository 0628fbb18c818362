"""What a transform of the points declares, such as a scaling."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from densiscope.api.arrays import Floats
from densiscope.api.parameters import Parameter
from densiscope.api.suitability import UseCase


@dataclass(frozen=True)
class FittedTransform:
    """A transform that has been fitted to the data, as `Transform.fit` returns it.

    `apply` maps a matrix of points to a new matrix with as many rows.

    `invert` maps them back, where that is possible. The plot needs it to draw a neighbourhood.
    """

    apply: Callable[[Floats], Floats]
    invert: Callable[[Floats], Floats] | None = None


@dataclass(frozen=True)
class Transform:
    """A step that prepares the points: a choice for `scale`, or if it `reduces`, for `reduce`.

    `fit(points)` sees all the usable rows once, as a read-only float64 matrix. A scaling sees the
    columns. A reduction sees the points of the metric's `NormSpace`, and the distances between its
    own points are Euclidean.

    A reduction that needs only distances gives `embed` in place of `fit`, and so works under any
    metric. `embed(index)` returns a matrix with one row for each point of the index.

    `fit` and `embed` also get each of `parameters` as a keyword.

    `suits` lists the kinds of data for which the suggestion may choose it.
    """

    name: str
    fit: Callable[..., FittedTransform] | None = None
    _: KW_ONLY
    label: str = ""
    description: str = ""
    reduces: bool = False
    embed: Callable[..., Floats] | None = None
    citation: str = ""
    parameters: tuple[Parameter, ...] = ()
    suits: tuple[UseCase, ...] = ()
