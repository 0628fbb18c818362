"""The Gower distance: the mean over columns of numbers and categories, each from 0 to 1."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from numbers import Number

import numpy as np

from densiscope.api import (
    Array,
    BlockSpace,
    Floats,
    InputError,
    Ints,
    Metric,
    NormSpace,
    UseCase,
    checkpoint,
    hookimpl,
)

_MOST_CATEGORY_AXES = 48
"""With more axes than this for all the categories, the tree only gives a lower bound."""
_BOUND_AXES = 6
_MOST_CODED = 3
"""The most category columns that are searched by code. Each doubles the number of trees."""


@dataclass(frozen=True)
class _Range:
    """The fitted range of a column of numbers."""

    low: float
    span: float

    def encode(self, column: Array) -> Floats:
        """Scale the fitted range to 0 to 1. A new value may lie outside it, and is not clipped."""
        try:
            return (column.astype(np.float64) - self.low) / self.span
        except (TypeError, ValueError) as error:
            raise InputError(f"A column of numbers has another kind of value: {error}.") from None


@dataclass(frozen=True)
class _Categories:
    """The fitted codes of a column of categories. All unseen values share one extra code."""

    codes: dict[object, int]

    @property
    def axes(self) -> int:
        """The number of axes needed to put every two codes at an L1 distance of exactly 1."""
        return len(self.codes) // 2 + 1

    def encode(self, column: Array) -> Ints:
        codes = map(self.codes.get, column, repeat(len(self.codes)))
        return np.fromiter(codes, np.intp, len(column))

    def places(self, most_axes: int) -> Floats:
        """Return a position for each code, at an L1 distance of 1/2 from the origin.

        If `most_axes` is enough, each code takes one end of an axis, and all are exactly 1 apart.
        Otherwise they are scattered at random, at most 1 apart and seldom much less, which gives a
        lower bound.
        """
        if self.axes <= most_axes:
            return np.vstack([np.eye(self.axes), -np.eye(self.axes)]) / 2
        scattered = np.random.default_rng(0).laplace(size=(len(self.codes) + 1, most_axes))
        places: Floats = scattered / (2 * np.abs(scattered).sum(axis=1, keepdims=True))
        return places


@dataclass(frozen=True)
class Fit:
    """The ranges and categories of some rows, which encode both those rows and new ones."""

    columns: tuple[_Range | _Categories, ...]

    def space(self, points: Array) -> NormSpace | BlockSpace:
        """Return the rows' space: a norm if the categories are few, or else a `BlockSpace`."""
        count = len(self.columns)
        axes = sum(each.axes for each in self.columns if isinstance(each, _Categories))
        is_exact = axes <= _MOST_CATEGORY_AXES
        encoded, placed = [], []
        for fitted, column in zip(self.columns, points.T, strict=True):
            checkpoint()
            values: Array = fitted.encode(column)
            encoded.append(values)
            if isinstance(fitted, _Categories):
                values = fitted.places(axes if is_exact else _BOUND_AXES)[values]
            placed.append(values)
        norm = NormSpace(
            np.column_stack(placed),
            1,
            to_norm=lambda mean: mean * count,
            from_norm=lambda total: total / count,
            place=self._norm_points,
        )
        if is_exact:
            return norm
        is_category = [isinstance(each, _Categories) for each in self.columns]
        rows = np.column_stack(encoded).astype(np.float64)
        return BlockSpace(
            rows,
            partial(_distances, is_category),
            lower_bound=norm,
            place=lambda new: self.space(new).points,
            split=partial(self._split, norm) if len(self._widest()) <= _MOST_CODED else None,
        )

    def _widest(self) -> list[int]:
        """Return the fewest category columns to leave out so that the rest fit the tree's axes."""
        axes = np.array([c.axes if isinstance(c, _Categories) else 0 for c in self.columns])
        order = np.argsort(axes, kind="stable")
        widest: list[int] = order[axes[order].cumsum() > _MOST_CATEGORY_AXES].tolist()
        return widest

    def _split(self, norm: NormSpace, rows: Floats) -> tuple[NormSpace, Ints]:
        """Split encoded rows into the codes of the widest columns and an exact norm of the rest."""
        widest = self._widest()
        placed = [
            fitted.places(fitted.axes)[values.astype(np.intp)]
            if isinstance(fitted, _Categories)
            else values
            for at, (fitted, values) in enumerate(zip(self.columns, rows.T, strict=True))
            if at not in widest
        ]
        points = np.column_stack(placed or [np.zeros(len(rows))])
        return replace(norm, points=points, place=None), rows[:, widest].astype(np.intp)

    def _norm_points(self, new: Array) -> Floats:
        space = self.space(new)
        norm = space.lower_bound if isinstance(space, BlockSpace) else space
        assert norm
        return np.asarray(norm.points)


def fit(points: Array) -> Fit:
    return Fit(tuple(map(_fit_column, points.T)))


def _fit_column(column: Array) -> _Range | _Categories:
    checkpoint()
    if all(issubclass(kind, Number | np.bool_) for kind in set(map(type, column))):
        numbers = column.astype(np.float64)
        # A constant column has no range to scale by, so it is treated as one category.
        if span := np.ptp(numbers):
            return _Range(numbers.min(), span)
    return _categories_of(column)


def fit_categories(points: Array) -> Fit:
    """Fit every column as categories, so that numbers too are only equal or different."""
    return Fit(tuple(map(_categories_of, points.T)))


def _categories_of(column: Array) -> _Categories:
    values = sorted(dict.fromkeys(column), key=str)  # So the order of the rows decides no code.
    return _Categories({value: code for code, value in enumerate(values)})


def _distances(is_category: list[bool], first: Floats, second: Floats) -> Floats:
    total = np.zeros((len(first), len(second)))
    for is_code, ours, theirs in zip(is_category, first.T, second.T.copy(), strict=True):
        total += ours[:, None] != theirs if is_code else abs(ours[:, None] - theirs)
    return total / len(is_category)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "gower",
            lambda points: fit(points).space(points),
            label="Gower (mixed data)",
            description="For a mix of numbers and categories. It is the mean difference over the "
            "columns, from 0 to 1: numbers differ by a share of their range, and categories "
            "by 0 or 1.",
            takes="mixed",
            unit="",
            suits=(
                UseCase(
                    "categories",
                    lambda data: 0.8 if data.has_categories else 0,
                    "Some columns are categories",
                    "the Gower distance is used, which compares both numbers and categories",
                    action="Use Gower",
                ),
            ),
        )
    ]
