"""Distances that depend only on the angle between two rows."""

from functools import partial

import numpy as np

from densiscope.api import (
    BlockSpace,
    DataSummary,
    Flags,
    Floats,
    Metric,
    NormSpace,
    SparseRows,
    UseCase,
    checkpoint,
    hookimpl,
    in_parallel,
)

_SMALLEST_VOCABULARY = 100  # Fewer columns of mostly zeros are more likely flags than words.
_MOST_WORDS_USED = 0.1  # A document uses a small share of a vocabulary.
_MOST_COLUMNS_FOR_OUTER_PRODUCTS = 8
_VALUES_AT_ONCE = 1 << 18


def _unit_vectors(points: Floats) -> Floats:
    units = np.empty_like(points)

    def normalise(first: int, last: int) -> None:
        # Dividing by the largest value first cannot overflow, and makes multiples exactly equal.
        some, own = points[first:last], units[first:last]
        np.divide(some, np.abs(some, out=own).max(axis=1, keepdims=True), out=own)
        own /= np.sqrt(np.einsum("ij,ij->i", own, own))[:, None]

    in_parallel(normalise, len(points), grain=max(1, 1024 // points.shape[1]))
    return units


def _sparse_unit_vectors(points: SparseRows) -> SparseRows:
    lines = points.lines
    units = points.values / points.by_row(np.maximum, np.abs(points.values))[lines]
    units /= np.sqrt(points.by_row(np.add, units * units))[lines]
    return points.with_values(units)


def _zero_rows(points: Floats | SparseRows) -> dict[str, Flags]:
    is_filled = points.has(points.values != 0) if isinstance(points, SparseRows) else points.any(1)
    return {"all its values are zero, so it has no direction to compare": ~np.asarray(is_filled)}


def _wedge(centre: Floats, half_angle: float, length: float) -> Floats:
    """Return the outline of a sector from the origin, around the direction of `centre`."""
    angles = np.arctan2(centre[1], centre[0]) + np.linspace(-half_angle, half_angle, 65)
    arc = length * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([(0, 0), arc, (0, 0)])


def cosine(points: Floats | SparseRows) -> NormSpace:
    chords = partial(
        NormSpace,
        to_norm=lambda distance: np.sqrt(2 * distance),
        from_norm=lambda chord: chord * chord / 2,
    )
    if isinstance(points, SparseRows):
        return chords(_sparse_unit_vectors(points), place=_sparse_unit_vectors)

    def outline(centre: Floats, eps: float) -> Floats:
        return _wedge(centre, np.arccos(max(1 - eps, -1)), length)

    length = 2 * max(points.max(), -points.min())
    return chords(_unit_vectors(points), outline=outline, place=_unit_vectors)


def _sines(first: Floats, second: Floats) -> Floats:
    squares = 1 - (first @ second.T) ** 2
    sines: Floats = np.sqrt(np.maximum(squares, 0))
    # Near zero that subtraction has lost its digits, so those pairs are measured again.
    close = np.argwhere(squares < 0.01)
    step = max(1, _VALUES_AT_ONCE // first.shape[1])
    for start in range(0, len(close), step):
        checkpoint()
        line, column = close[start : start + step].T
        u, v = first[line], second[column]
        sines[line, column] = np.linalg.norm(u - v, axis=1) * np.linalg.norm(u + v, axis=1) / 2
    return sines


def _outer_products(points: Floats) -> Floats:
    """Map rows to points whose Euclidean distance is the sine of the angle between the rows.

    The outer products of two unit vectors are √2 × sine apart. They are symmetric, so only their
    upper triangles are kept, scaled to remove the √2.
    """
    units = _unit_vectors(points)
    i, j = np.triu_indices(units.shape[1])
    # Picking columns gives column order, for which no kernel is built ahead.
    return np.ascontiguousarray(units[:, i] * units[:, j] * np.where(i == j, np.sqrt(0.5), 1))


def sine(points: Floats) -> NormSpace | BlockSpace:
    def outline(centre: Floats, eps: float) -> Floats:
        wedge = _wedge(centre, np.arcsin(min(eps, 1)), length)
        return np.vstack([wedge, -wedge])

    length = 2 * max(points.max(), -points.min())
    if points.shape[1] > _MOST_COLUMNS_FOR_OUTER_PRODUCTS:
        return BlockSpace(_unit_vectors(points), _sines, place=_unit_vectors)
    return NormSpace(_outer_products(points), outline=outline, place=_outer_products)


def _strength_for_counts(data: DataSummary) -> float:
    """Between long rows of counts, the Euclidean distance mostly measures their totals."""
    if data.is_sparse:
        return 0.8
    if data.has_categories or data.columns <= _SMALLEST_VOCABULARY:
        return 0
    return 0.8 if np.count_nonzero(data.sample) < _MOST_WORDS_USED * data.sample.size else 0


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "cosine",
            cosine,
            label="Cosine",
            description="Compares the proportions within two rows, and ignores their overall "
            "size. It suits word counts and text embeddings. It is 1 minus the cosine of their "
            "angle, from 0 to 2.",
            unit="1 − cos",
            undefined=_zero_rows,
            takes_sparse=True,
            suits=(
                UseCase(
                    "mostly_zeros",
                    _strength_for_counts,
                    "Most values are zero, as in word counts",
                    "rows are compared by their proportions (cosine distance)",
                    action="Use cosine",
                ),
            ),
        ),
        Metric(
            "sine",
            sine,
            label="Sine",
            description="The sine of the angle between two rows, from 0 to 1. It ignores their "
            "overall size, and opposite directions count as equal.",
            unit="sin",
            undefined=_zero_rows,
        ),
    ]
