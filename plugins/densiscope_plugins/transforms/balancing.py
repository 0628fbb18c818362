"""A scaling under which no long tail, outlier or flag outweighs the other columns."""

from typing import NamedTuple

import numpy as np

from densiscope.api import FittedTransform, Floats, Transform, checkpoint, hookimpl
from densiscope_plugins.transforms._peaks import PEAKED
from densiscope_plugins.transforms.scaling import UNFLAGGED

_MOST_FITTED = 20_000
_TAIL_SHARE = 0.005  # The values beyond this share at each end do not set the scale.
_LONG_TAILED = 1.0  # As a skewness.
_FAR = 3.0  # In standard deviations.
_LARGEST_EXPONENT, _LARGEST = 700, 1e300


class _Axis(NamedTuple):
    """One column's scaling. If `is_bent`, values beyond `unit` grow like their logarithm."""

    unit: float
    centre: float = 0
    spread: float = 1
    is_bent: bool = False

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values = values / self.unit
            scores = ((np.arcsinh(values) if self.is_bent else values) - self.centre) / self.spread
        is_far = np.abs(scores) > _FAR
        excess = np.minimum(np.abs(scores[is_far]), _LARGEST) - _FAR
        scores[is_far] = np.copysign(_FAR + np.log1p(excess), scores[is_far])
        return scores

    def invert(self, scores: Floats) -> Floats:
        excess = np.clip(np.abs(scores) - _FAR, 0, _LARGEST_EXPONENT)
        values = (scores + np.copysign(np.expm1(excess) - excess, scores)) * self.spread
        values += self.centre
        if self.is_bent:
            values = np.sinh(np.clip(values, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        return values * self.unit


def _skewness(values: Floats) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def _fit_axis(column: Floats) -> _Axis:
    ordered = np.sort(column)
    size = float(max(-ordered[0], ordered[-1])) or 1.0
    low, high = ordered[0] / size, ordered[-1] / size
    if ((ordered == ordered[0]) | (ordered == ordered[-1])).all():
        return _Axis(size, low, high - low or 1)
    sample = ordered[:: 1 + len(ordered) // _MOST_FITTED]
    tail = int(np.ceil(_TAIL_SHARE * len(sample)))
    if sample[tail] < sample[-1 - tail]:
        sample = np.clip(sample, sample[tail], sample[-1 - tail])
    size = float(np.abs(sample).max()) or size
    plain = sample / size
    if (skewness := _skewness(plain)) > _LONG_TAILED:
        unit = max(float(np.quantile(np.abs(sample[sample != 0]), 0.25)), size / _LARGEST)
        bent = np.arcsinh(sample / unit)
        if abs(_skewness(bent)) < skewness:
            return _Axis(unit, bent.mean(), bent.std() or 1, is_bent=True)
    return _Axis(size, plain.mean(), plain.std() or 1)


def fit(points: Floats) -> FittedTransform:
    """Shorten long tails, standardise, and draw outliers in. A flag becomes 0 and 1."""
    axes = []
    for column in points.T:
        checkpoint()
        axes.append(_fit_axis(column))

    def apply(values: Floats) -> Floats:
        scaled = np.empty_like(values)
        for place, axis in enumerate(axes):
            checkpoint()
            scaled[:, place] = axis.apply(values[:, place])
        return scaled

    def invert(scaled: Floats) -> Floats:
        return np.column_stack([axis.invert(scaled[:, at]) for at, axis in enumerate(axes)])

    return FittedTransform(apply, invert)


@hookimpl
def densiscope_transforms() -> list[Transform]:
    return [
        UNFLAGGED,
        Transform(
            "balanced",
            fit,
            label="Balanced",
            description="Puts the columns on the same scale, and limits the influence of extreme "
            "values.",
        ),
        PEAKED,
    ]
