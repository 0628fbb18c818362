"""What was done to the columns' values, kept so that it can be done to new rows too."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from densiscope.api import (
    Array,
    FittedTransform,
    Flags,
    Floats,
    PluginError,
    Transform,
    checkpoint,
    require_memory,
)
from densiscope.host.guards import guarding, read_only
from densiscope.prepare.text_vectors import TextEncoding

Categories = Mapping[int, tuple[str, ...]]
"""For each column of categories, by its place: the names that its whole numbers stand for."""

_HALF_APART = 0.5**0.5  # Two rows that differ in one category are then 1 apart in L2.


@dataclass(frozen=True, eq=False)
class Recipe:
    """The steps that turn column values into points: filling gaps, scaling and one-hot encoding.

    `fillers` has a value for each column's gaps, or is None if rows with gaps are excluded.
    `transform` scales the columns that are not `categories`. Texts that are compared by meaning
    have only the step `encoding`.
    """

    categories: Categories = field(default_factory=dict)
    fillers: Array | None = None
    transform: FittedTransform | None = None
    culprit: str = ""
    encoding: TextEncoding | None = None

    def scaled_by(
        self, transform: Transform, arguments: Mapping[str, object], culprit: str, values: Floats
    ) -> "Recipe":
        """This recipe with a scaling that is fitted to `values`."""
        numbers = self._numbers(values)
        if not (numbers.size and transform.fit):
            return self
        with guarding(culprit):
            return replace(self, transform=transform.fit(numbers, **arguments), culprit=culprit)

    def apply(self, values: Array) -> Array:
        """Scale values that have no gaps, and give each category a column of its own."""
        if self.encoding and len(values):
            return self.encoding.unit_vectors(values)
        if not (len(values) and (self.transform or self.categories)):
            return values
        numbers = self._numbers(values)
        if self.transform:
            numbers = applied(self.transform, numbers, self.culprit)
        if not self.categories:
            return numbers
        width = sum(map(len, self.categories.values()))
        require_memory(17 * width * len(values), f"A column for each of {width:,} categories")
        marks = (
            (values[:, [place]] == np.arange(len(names))) * _HALF_APART
            for place, names in self.categories.items()
        )
        return np.hstack([numbers, *marks])

    def other_categories(self, values: Array) -> Floats:
        """Return an extra one-hot column for each categorical column that has an unseen category.

        Added to the result of `apply`, these put an unseen category as far from the known
        categories as those are from each other.
        """
        marks = [values[:, place] == len(names) for place, names in self.categories.items()]
        found = [each * _HALF_APART for each in marks if each.any()]
        return np.column_stack(found) if found else np.empty((len(values), 0))

    def _numbers(self, values: Floats) -> Floats:
        numbers = np.delete(values, list(self.categories), 1) if self.categories else values
        view: Floats = read_only(numbers)
        return view


def applied(transform: FittedTransform, values: Floats, culprit: str) -> Floats:
    with guarding(culprit):
        return checked_points(transform.apply(values), len(values), culprit)


def checked_points(given: Any, count: int, culprit: str) -> Floats:
    """What a transform returned, as float64. Raises `PluginError` unless it is `count` points."""
    points = np.asarray(given, np.float64)
    if points.ndim != 2 or len(points) != count or not np.isfinite(points).all():
        raise PluginError(f"{culprit} must return a matrix of finite numbers, one row a point.")
    return points


def usual_values(values: Array, known: Flags, categories: Categories) -> Array:
    """Each column's median, or its commonest category, over the cells that `known` flags."""
    usual = np.full(values.shape[1], np.nan, values.dtype)
    for place in np.flatnonzero(known.any(axis=0)).tolist():
        checkpoint()
        cells = values[known[:, place], place]
        if place in categories:
            usual[place] = np.bincount(cells.astype(np.intp)).argmax()
        elif cells.dtype == object and any(isinstance(cell, str) for cell in cells):
            usual[place] = Counter(cells.tolist()).most_common(1)[0][0]
        else:
            usual[place] = float(np.median(cells.astype(np.float64)))
    return usual
