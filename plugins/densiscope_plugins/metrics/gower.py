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
    checkpoint,
    hookimpl,
)

_MOST_CATEGORY_AXES = 48
"""With more axes than this for all the categories, the tree only gives a lower bound."""
_BOUND_AXES = 6
_MOST_CODED = 3
"""So many columns of categories may stay codes. Each doubles the trees that are searched."""


@dataclass(frozen=True)
class _Range:
    """A column of numbers, as it was fitted."""

    low: float
    span: float

    def encode(self, column: Array) -> Floats:
        """The fitted numbers run from 0 to 1. A new one may lie outside, and is not clipped."""
        try:
            return (column.astype(np.float64) - self.low) / self.span
        except (TypeError, ValueError) as error:
            raise InputError(f"A column of numbers has another kind of value: {error}.") from None


@dataclass(frozen=True)
class _Categories:
    """A column of categories, as it was fitted. All new values share one further code."""

    codes: dict[object, int]

    @property
    def axes(self) -> int:
        """How many axes it takes to put every two codes at an L1 distance of 1."""
        return len(self.codes) // 2 + 1

    def encode(self, column: Array) -> Ints:
        codes = map(self.codes.get, column, repeat(len(self.codes)))
        return np.fromiter(codes, np.intp, len(column))

    def places(self, most_axes: int) -> Floats:
        """A place for each code, at an L1 distance of 1/2 from the origin.

        At the two ends of each axis they are exactly 1 apart. If those are too few they are
        scattered, and then lie at most 1 apart, and seldom much less.
        """
        if self.axes <= most_axes:
            return np.vstack([np.eye(self.axes), -np.eye(self.axes)]) / 2
        scattered = np.random.default_rng(0).laplace(size=(len(self.codes) + 1, most_axes))
        places: Floats = scattered / (2 * np.abs(scattered).sum(axis=1, keepdims=True))
        return places


@dataclass(frozen=True)
class Fit:
    """The ranges and categories of some rows. It encodes those rows, and new ones alike."""

    columns: tuple[_Range | _Categories, ...]

    def space(self, points: Array) -> NormSpace | BlockSpace:
        """The rows' space. Its form depends only on the fit."""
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
        """The fewest columns of categories without which the others fit on the tree's axes."""
        axes = np.array([c.axes if isinstance(c, _Categories) else 0 for c in self.columns])
        order = np.argsort(axes, kind="stable")
        widest: list[int] = order[axes[order].cumsum() > _MOST_CATEGORY_AXES].tolist()
        return widest

    def _split(self, norm: NormSpace, rows: Floats) -> tuple[NormSpace, Ints]:
        """For encoded rows, the exact norm of all but the widest columns, and their codes."""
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
        # One number has no range to scale by, so a new one is either equal to it or not.
        if span := np.ptp(numbers):
            return _Range(numbers.min(), span)
    return _categories_of(column)


def fit_categories(points: Array) -> Fit:
    """The fit under which numbers too are only equal or not."""
    return Fit(tuple(map(_categories_of, points.T)))


def _categories_of(column: Array) -> _Categories:
    return _Categories({value: code for code, value in enumerate(dict.fromkeys(column))})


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
            label="Gower (numbers and categories)",
            description="The mean difference over the columns, from 0 to 1. Numbers differ by a "
            "share of their range, and categories by 0 or 1.",
            takes="mixed",
            unit="",
        )
    ]
