"""Bringing the columns to one size."""

from functools import partial

import numpy as np

from densiscope.api import (
    DataSummary,
    FittedTransform,
    Flags,
    Floats,
    Transform,
    UseCase,
    checkpoint,
    hookimpl,
)

_LARGEST_EXPONENT = 709

_MOST_AXES = 3  # So few columns may be positions, which scaling would distort.
_UNEVEN_AXES = 10  # A map or a scan is seldom this many times longer than it is wide.
_UNEVEN = 5  # With this many times the median range, one column outweighs 25 others.
_SLIGHTLY_UNEVEN = 1.25  # Below this ratio, scaling changes too little to be worth a second search.
_MOST_TO_OUTWEIGH = 100  # Among more columns, a slightly wider one has little say.
_SKEWED = 2.0  # The skewness of an exponential distribution. Longer tails suit logarithms.
_LEAST_POSITIVE_SHARE = 0.75  # With more zeros, logarithms would mostly part zero from the rest.
_FEWEST_ROWS_TO_SHOW_A_FLAG = 20  # In fewer, a measurement may have two values by chance.
_LEAST_FLAGGED_SHARE = 0.05  # A rarer flag only marks a few outliers.
_LEAST_EMPTY_SHARE = 0.1  # Fewer rows of zeros are the low end of the amounts, and no kind of row.
_SAME_ROWS = 0.95  # Of the rows with any zero, so many must have all the zeros.
_UNEVEN_FINDING = "{widest} spans {range_ratio:,.0f} times the range of a typical column"


def fit(points: Floats, *, standardise: bool) -> FittedTransform:
    """Map each column to the range 0 to 1, and then perhaps to mean 0 and deviation 1."""
    low, span, centre, spread = np.empty((4, points.shape[1]))
    for place, column in enumerate(points.T):
        checkpoint()
        # Work with halved values, so that no range overflows.
        low[place] = column.min() / 2
        span[place] = column.max() / 2 - low[place] or 1
        centre[place], spread[place] = 0, 1
        if standardise:
            unit = (column / 2 - low[place]) / span[place]
            centre[place], spread[place] = unit.mean(), unit.std() or 1

    def apply(values: Floats) -> Floats:
        scaled = np.empty_like(values)
        for place, column in enumerate(values.T):
            checkpoint()
            unit = (column / 2 - low[place]) / span[place]
            scaled[:, place] = (unit - centre[place]) / spread[place]
        return scaled

    return FittedTransform(apply, lambda scaled: ((scaled * spread + centre) * span + low) * 2)


def fit_robust(points: Floats) -> FittedTransform:
    """Map each column to median 0, with 1 between its quartiles."""
    # Work with halved values, so that no range overflows.
    low, centre, high = np.transpose([np.percentile(each / 2, (25, 50, 75)) for each in points.T])
    spread = high - low
    for place in np.flatnonzero(spread == 0):  # Most of the column is one value.
        gaps = np.abs(points[:, place] / 2 - centre[place])
        spread[place] = np.median(gaps[gaps > 0]) if gaps.any() else 1
    return FittedTransform(
        lambda values: (values / 2 - centre) / spread, lambda scaled: (scaled * spread + centre) * 2
    )


def fit_log(points: Floats) -> FittedTransform:
    """Take the logarithm of each column that has no negative value, then standardise them all."""
    lowest = points.min(axis=0)
    is_logged = lowest >= 0
    least_positive = points.min(axis=0, where=points > 0, initial=np.inf)
    # Zero has no logarithm, so a column with zeros is moved up by its least other value.
    shift = np.where(lowest == 0, np.where(least_positive < np.inf, least_positive, 1), 0)

    def logged(values: Floats) -> Floats:
        moved = np.maximum(values + shift, np.finfo(float).smallest_subnormal)
        return np.where(is_logged, np.log(moved), values)

    standard = fit(logged(points), standardise=True)

    def invert(scaled: Floats) -> Floats:
        assert standard.invert
        values = standard.invert(scaled)
        return np.where(is_logged, np.exp(np.minimum(values, _LARGEST_EXPONENT)) - shift, values)

    return FittedTransform(lambda values: standard.apply(logged(values)), invert)


def fit_without_flags(points: Floats) -> FittedTransform:
    """Map the columns of two values to 0, and scale the others if their ranges are uneven."""
    is_kept = ~_are_flags(points)
    rest = DataSummary(rows=len(points), columns=int(is_kept.sum()), sample=points[:, is_kept])
    if not _is_uneven(rest):
        return FittedTransform(lambda values: values * is_kept)
    scaling = fit(points, standardise=rest.varying_columns <= _MOST_AXES)
    return FittedTransform(lambda values: scaling.apply(values) * is_kept)


def _are_flags(points: Floats) -> Flags:
    """Which columns hold both 0 and 1, and nothing else."""
    ones, zeros = points == 1, points == 0
    are_flags: Flags = (ones | zeros).all(axis=0) & ones.any(axis=0) & zeros.any(axis=0)
    return are_flags


def _flags_strength(data: DataSummary) -> float:
    """Rate leaving out a few columns of 0 and 1, whose values would otherwise be the clusters."""
    if data.has_categories or len(data.sample) < _FEWEST_ROWS_TO_SHOW_A_FLAG:
        return 0
    shares = data.sample[:, _are_flags(data.sample)].mean(axis=0)
    would_split = (np.minimum(shares, 1 - shares) > _LEAST_FLAGGED_SHARE).any()
    others = data.varying_columns - len(shares)
    if not would_split or others <= len(shares):
        return 0
    may_be_scaled = data.range_ratio > _SLIGHTLY_UNEVEN
    return 0.95 if may_be_scaled or _usual_distance(data.sample) < 1 else 0


def _usual_distance(sample: Floats) -> float:
    """The median distance from a row to its tenth neighbour. A flag parts only nearer rows."""
    probes = sample[:: 1 + len(sample) // 50]
    return float(np.median([np.sort(np.linalg.norm(sample - p, axis=1))[10] for p in probes]))


def _shared_zeros_strength(data: DataSummary) -> float:
    """Logarithms set apart the rows that have nothing in half the columns or more, all at once."""
    values = data.sample[:, (data.ranges > 0) & ~_are_flags(data.sample)]
    zeros = values[:, values.min(axis=0, initial=0) >= 0] == 0
    zeros = zeros[:, zeros.mean(axis=0) > _LEAST_EMPTY_SHARE] if len(zeros) else zeros
    if zeros.shape[1] < max(2, data.varying_columns / 2) or not zeros.any():
        return 0
    return 0.8 if zeros.all(axis=1).sum() > _SAME_ROWS * zeros.any(axis=1).sum() else 0


def _is_uneven(data: DataSummary) -> bool:
    return data.range_ratio > (_UNEVEN if data.varying_columns > _MOST_AXES else _UNEVEN_AXES)


def _standard_strength(data: DataSummary) -> float:
    """Rate standardising. It never scores 0, so it is the fallback when no other scaling suits."""
    return 0.55 if _is_uneven(data) else 0.1


def _minmax_strength(data: DataSummary) -> float:
    return 0.6 if data.varying_columns > _MOST_AXES and _is_uneven(data) else 0


def _slight_minmax_strength(data: DataSummary) -> float:
    can_matter = _MOST_AXES < data.varying_columns <= _MOST_TO_OUTWEIGH
    return 0.4 if can_matter and data.range_ratio > _SLIGHTLY_UNEVEN else 0


def _log_strength(data: DataSummary) -> float:
    """Logarithms suit data in which half the columns or more are amounts with a long tail."""
    if data.varying_columns < 2:
        return 0
    values = data.sample[:, data.ranges > 0] / np.abs(data.sample).max()
    scores = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-150)
    is_skewed = (np.mean(scores**3, axis=0) > _SKEWED) & (values.min(axis=0) >= 0)
    is_skewed &= np.mean(values > 0, axis=0) > _LEAST_POSITIVE_SHARE
    if is_skewed.mean() < 0.5:
        return 0
    return 0.8 if _is_uneven(data) else 0.45


# `balancing` lists it, because the names that this module lists are reserved.
UNFLAGGED = Transform(
    "unflagged",
    fit_without_flags,
    label="Ignore 0/1 columns",
    description="Ignores columns that hold only 0 and 1. The other columns are scaled if "
    "their ranges differ widely.",
    suits=(
        UseCase(
            "flags",
            _flags_strength,
            "A column that holds only 0 and 1 would decide the groups on its own",
            "such columns were left out",
            action="Ignore 0/1 columns",
        ),
    ),
)


@hookimpl
def densiscope_transforms() -> list[Transform]:
    return [
        Transform(
            "standard",
            partial(fit, standardise=True),
            label="Standard",
            description="Each column gets mean 0 and standard deviation 1.",
            suits=(
                UseCase(
                    "uneven_ranges",
                    _standard_strength,
                    _UNEVEN_FINDING,
                    "the columns were standardised",
                    action="Standardise",
                ),
            ),
        ),
        Transform(
            "minmax",
            partial(fit, standardise=False),
            label="Min-max",
            description="Each column runs from 0 to 1.",
            suits=(
                UseCase(
                    "uneven_ranges",
                    _minmax_strength,
                    _UNEVEN_FINDING,
                    "the columns were scaled to one range",
                    action="Scale to one range",
                ),
                UseCase(
                    "slightly_uneven_ranges",
                    _slight_minmax_strength,
                    "The groups are clearer when each column counts equally",
                    "the columns were scaled to one range",
                    action="Scale to one range",
                ),
            ),
        ),
        Transform(
            "robust",
            fit_robust,
            label="Robust",
            description="Each column gets median 0 and interquartile range 1, so extreme values "
            "do not set the scale.",
        ),
        Transform(
            "log",
            fit_log,
            label="Logarithm",
            description="Takes the logarithm of each column that has no negative value, then "
            "standardises all columns. It suits amounts with a few very large values.",
            suits=(
                UseCase(
                    "long_tails",
                    _log_strength,
                    "A few rows have values far above the rest",
                    "logarithms were taken",
                    action="Take logarithms",
                ),
                UseCase(
                    "shared_zeros",
                    _shared_zeros_strength,
                    "Many rows are zero in several columns at once",
                    "logarithms were taken",
                    action="Take logarithms",
                ),
            ),
        ),
    ]
