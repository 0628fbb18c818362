"""A scaling that keeps only the columns whose values gather round two or more peaks."""

import numpy as np

from densiscope.api import DataSummary, FittedTransform, Flags, Floats, Transform, UseCase
from densiscope_plugins.transforms import scaling

_MOST_READ, _FEWEST_READ = 2000, 40
_BINS = (8, 16)  # Few values show a valley only in wide bins, and a narrow valley needs fine ones.
_FEWEST_VALUES_A_BIN = 3  # Of a peak. Fewer are the steps of a count, or a pile of zeros.
_TAIL_SHARE = 0.01
_DEEPEST_SADDLE = 0.5  # A valley is at most this share of the lower peak.
_DEVIATIONS = 3.5  # Of the difference between two counts, for a single column.
_LAST_RESORT = 0.05
_MOST_COLUMNS = 100  # Wider data is not worth the wait, and no one column describes its rows.


def _has_two_peaks(column: Floats, deviations: float) -> bool:
    """Whether the histogram has a valley that is deep, and beyond the chance of its counts."""
    values = np.sort(column / 2)[:: 1 + len(column) // _MOST_READ]  # Halved against overflow.
    tail = int(_TAIL_SHARE * len(values))
    values = values[tail : len(values) - tail]
    if len(values) < _FEWEST_READ or values[0] == values[-1]:
        return False
    values = (values - values[0]) / (values[-1] - values[0])
    for bins in _BINS:
        counts, distinct = (np.histogram(each, bins)[0] for each in (values, np.unique(values)))
        heights = np.where(distinct >= _FEWEST_VALUES_A_BIN, counts, 0)
        left, right = np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]
        peaks = np.minimum(left, right)
        is_deep = counts <= _DEEPEST_SADDLE * peaks
        if (is_deep & (peaks - counts > deviations * np.sqrt(peaks + counts))).any():
            return True
    return False


def _peaked_columns(points: Floats) -> Flags:
    """Among many columns, chance has many tries at a valley, so a valley must be deeper."""
    deviations = np.sqrt(_DEVIATIONS**2 + 2 * np.log(points.shape[1]))
    distinct = np.unique(points, axis=0)  # Copies of a row are no further evidence.
    return np.array([_has_two_peaks(column, deviations) for column in distinct.T])


def fit(points: Floats) -> FittedTransform:
    """Standardise the columns that have two peaks, and map the rest to 0. With none, keep all."""
    is_kept = _peaked_columns(points)
    is_kept |= ~is_kept.any()
    standard = scaling.fit(points, standardise=True)
    return FittedTransform(lambda values: standard.apply(values) * is_kept)


def _strength(data: DataSummary) -> float:
    if data.has_categories or data.columns > _MOST_COLUMNS:
        return 0
    return _LAST_RESORT if _peaked_columns(data.sample).any() else 0


PEAKED = Transform(
    "peaked",
    fit,
    label="Only columns with peaks",
    description="Uses only the columns whose values gather round two or more peaks, and "
    "standardises them.",
    suits=(
        UseCase(
            "hidden_peaks",
            _strength,
            "Only some columns show groups, and the other columns hide them",
            "those others were left out",
            action="Use only columns with peaks",
        ),
    ),
)
