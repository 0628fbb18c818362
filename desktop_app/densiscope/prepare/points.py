"""From a table's columns, or a caller's array, to the points that a metric takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from densiscope.api import (
    Array,
    FittedTransform,
    Flags,
    Floats,
    InputError,
    Ints,
    Metric,
    PluginError,
    Table,
    Transform,
    checkpoint,
)
from densiscope.host.guards import guarding
from densiscope.prepare.columns import numbers_of


@dataclass(frozen=True, eq=False)
class Points:
    """The values of the rows that can be clustered, and the excluded rows by reason."""

    values: Array
    weights: Floats | None
    row_count: int
    exclusions: dict[str, Ints]
    transform: FittedTransform | None = None  # What made `values` of the user's own numbers.

    @cached_property
    def usable_rows(self) -> Ints:
        usable = np.ones(self.row_count, bool)
        for rows in self.exclusions.values():
            usable[rows] = False
        return np.flatnonzero(usable)

    def read_only(self) -> Array:
        """A view of the values for a plugin, which must not change them."""
        view = self.values.view()
        view.flags.writeable = False
        return view

    def places_of(self, rows: Any) -> Any:
        """Convert row numbers of the table to indices into `values`. The rows must be usable."""
        return np.searchsorted(self.usable_rows, rows) if self.exclusions else rows

    def rows_at(self, places: Any) -> Any:
        """Convert indices into `values` to row numbers of the table."""
        return self.usable_rows[places] if self.exclusions else places

    def expand(self, values: Array, filler: object) -> Array:
        """Spread one value for each usable row over all the rows, with `filler` in the others."""
        if not self.exclusions:
            return values
        expanded = np.full(self.row_count, filler, values.dtype)
        expanded[self.usable_rows] = values
        return expanded

    def without(self, reasons: dict[str, Flags]) -> Points:
        """Exclude the flagged rows, each under the first reason that applies to it."""
        keep, exclusions = np.ones(len(self.values), bool), dict(self.exclusions)
        for reason, flags in reasons.items():
            if (flags & keep).any():
                exclusions[reason] = self.usable_rows[flags & keep]
                keep &= ~flags
        if keep.all():
            return self
        weights = None if self.weights is None else self.weights[keep]
        values = self.values.take(np.flatnonzero(keep), axis=0, mode="clip")
        return replace(self, values=values, weights=weights, exclusions=exclusions)


def column_values(table: Table, columns: tuple[str, ...], metric: Metric) -> Array:
    """Return the columns as the matrix that the metric takes.

    It is of floats with NaN for missing values, or of objects with None if the metric takes text.
    """
    import polars as pl

    numeric = set(table.numbers.columns)
    if metric.takes == "numbers":
        series = [numbers_of(table, name) for name in columns]
        for column in series:
            if column.null_count() == len(column) > 0:
                raise InputError(
                    f"The column {column.name!r} has no numbers, which {metric.name} needs."
                )
        return pl.DataFrame(series).to_numpy(order="c")
    values = np.empty((len(table), len(columns)), object)
    for place, name in enumerate(columns):
        checkpoint(place / len(columns))
        is_text = metric.takes == "text" or (metric.takes == "sequences" and len(columns) == 1)
        as_number = name in numeric and not is_text
        column = table.numbers[name] if as_number else table.cells[name].cast(pl.String)
        values[:, place] = column.to_list()
    return values


def given_values(points: Any, metric: Metric) -> Array:
    """A matrix like that of `column_values`, from a caller's array or sequence."""
    if isinstance(points, str | bytes):
        raise InputError(
            "points must be an array, a table or a list. To open a file, use read_table."
        )
    try:
        values = np.asarray(points, None if metric.takes == "numbers" else object)
        if metric.takes == "numbers":
            if values.dtype.kind in "cmM":
                raise ValueError(f"they have the type {values.dtype}")
            if np.ma.isMaskedArray(points):
                values = np.where(np.ma.getmaskarray(points), np.nan, values)
            values = np.asarray(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        wanted = f"The metric {metric.name} needs rows of numbers, all of one length"
        raise InputError(f"{wanted}: {error}. For text, use the metric edit.") from None
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise InputError(f"points must have one row a point, and not the shape {values.shape}.")
    return values[:, None] if values.ndim == 1 else values


def usable_points(
    values: Array,
    names: tuple[str, ...],
    weights: object,
    metric: Metric,
    unusable: Mapping[str, Flags] = {},
) -> Points:
    """Exclude the rows with gaps. `names` are those of the columns, for the reasons.

    `unusable` flags further rows to exclude, by reason.
    """
    _check_width(values.shape[1], metric)
    names = names or tuple(f"column {place + 1}" for place in range(values.shape[1]))
    gaps = {}
    if values.dtype == object or not np.isfinite(values).all():
        is_gap = _is_gap(values).astype(bool) if values.dtype == object else ~np.isfinite(values)
        missing = "missing" if values.dtype == object else "missing, infinite or not a number"
        gaps = {f"{name} is {missing}": is_gap[:, place] for place, name in enumerate(names)}
    checked = None if weights is None else _checked_weights(weights, len(values))
    if checked is not None:
        gaps["the weight is missing or infinite"] = ~np.isfinite(checked)
    points = Points(values, checked, len(values), {}).without({**unusable, **gaps})
    return replace(points, values=points.values[:, 0]) if metric.takes == "text" else points


_is_gap = np.frompyfunc(
    lambda value: value is None or (isinstance(value, float) and not np.isfinite(value)), 1, 1
)


def _check_width(width: int, metric: Metric) -> None:
    if metric.columns and width != len(metric.columns):
        wanted = " and ".join(names[0] for names in metric.columns)
        raise InputError(f"The metric {metric.name} needs {wanted}, and was given {width} columns.")
    if metric.takes == "text" and width != 1:
        raise InputError(f"The metric {metric.name} needs one text column, not {width}.")


def can_scale(metric: Metric) -> bool:
    return metric.takes == "numbers" and not metric.columns


def _checked_weights(weights: object, count: int) -> Floats:
    try:
        checked = np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise InputError("The weights must be numbers.") from None
    if checked.shape != (count,):
        raise InputError(f"There are {count:,} rows, and the weights have shape {checked.shape}.")
    if (checked < 0).any():
        row = int(np.argmax(checked < 0))
        raise InputError(f"Weights cannot be negative, and row {row + 1} has {checked[row]:g}.")
    return checked


def transformed(points: Points, transform: Transform, culprit: str) -> Points:
    """Fit the transform to the points, and return the transformed points."""
    if not len(points.values):
        return points
    assert transform.fit
    with guarding(culprit):
        fitted = transform.fit(points.read_only())
        values = np.asarray(fitted.apply(points.read_only()), np.float64)
    if values.ndim != 2 or len(values) != len(points.values) or not np.isfinite(values).all():
        raise PluginError(f"{culprit} must return a matrix of finite numbers, one row a point.")
    return replace(points, values=values, transform=fitted)
