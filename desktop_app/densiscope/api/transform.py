"""What a transform of the points declares, such as a scaling."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from densiscope.api.arrays import Floats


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
    """A named step between the columns and the metric, chosen by the setting `scale`.

    `fit(points)` sees all the usable rows once, as a read-only float64 matrix.
    """

    name: str
    fit: Callable[[Floats], FittedTransform]
    _: KW_ONLY
    label: str = ""
    description: str = ""
