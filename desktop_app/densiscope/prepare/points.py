"""From a table's columns, or a caller's array, to the points that a metric takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from densiscope.api import (
    Array,
    Distances,
    FittedTransform,
    Flags,
    Floats,
    InputError,
    Ints,
    Kind,
    Metric,
    SparseRows,
    Table,
    checkpoint,
    in_parallel,
)
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.distance_matrices import given_distances
from densiscope.columns.distance_tables import distances_in
from densiscope.columns.sparsity import is_sparse
from densiscope.columns.values import texts_of
from densiscope.host.guards import read_only
from densiscope.prepare.groups_and_times import numbered
from densiscope.prepare.recipes import Categories, Recipe, usual_values
from densiscope.prepare.row_arrays import with_gaps_as_none
from densiscope.prepare.text_vectors import VectorStore, joined_texts

if TYPE_CHECKING:
    import polars as pl

_CELLS_AT_A_TIME, _FEWEST_ROWS_AT_A_TIME = 200_000, 5000
_MOST_STACKED = 16  # NumPy interleaves so few columns more quickly than polars does.

Values: TypeAlias = Any
"""A NumPy array with one line a row, or `SparseRows` or `Distances`, which slice as it does."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Every row's values, as `column_values` or `given_values` returns them.

    `unusable` flags rows to exclude, by reason. `groups` has a whole number for each row, or NaN.
    """

    values: Values
    weights: object = None
    unusable: Mapping[str, Flags] = field(default_factory=dict)
    categories: Categories = field(default_factory=dict)
    groups: Floats | None = None
    times: Floats | None = None
    are_dates: bool = False  # Whether all the values are seconds since 1970.
    vectors: VectorStore = field(default_factory=dict)  # Those that its texts are known to have.


@dataclass(frozen=True, eq=False)
class Points:
    """The values of the rows that can be clustered, and the excluded rows by reason."""

    values: Values
    weights: Floats | None
    row_count: int
    exclusions: dict[str, Ints]
    recipe: Recipe = field(default_factory=Recipe)  # How `values` were made from the user's.
    groups: Ints | None = None
    times: Floats | None = None
    time_reach: float = np.inf
    gap_count: int = 0  # The rows that were excluded for a gap, or were filled.

    @property
    def transform(self) -> FittedTransform | None:
        return self.recipe.transform

    @cached_property
    def usable_rows(self) -> Ints:
        usable = np.ones(self.row_count, bool)
        for rows in self.exclusions.values():
            usable[rows] = False
        return np.flatnonzero(usable)

    def read_only(self) -> Values:
        return read_only(self.values)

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
        groups = None if self.groups is None else self.groups[keep]
        times = None if self.times is None else self.times[keep]
        kept, values = np.flatnonzero(keep), self.values
        values = (
            values.take(kept, 0, mode="clip") if isinstance(values, np.ndarray) else values[kept]
        )
        return replace(
            self, values=values, weights=weights, groups=groups, times=times, exclusions=exclusions
        )


def _as_matrix(frame: pl.DataFrame) -> Floats:
    """Copy a frame to a matrix in slices, as polars would first copy each multi-chunk column."""
    matrix = np.empty(frame.shape)

    def fill(first: int, last: int) -> None:
        for start in range(first * step, last * step, step):
            rows, filled = frame[start : start + step], matrix[start : start + step]
            if frame.width <= _MOST_STACKED:
                np.stack([column.to_numpy() for column in rows], axis=1, out=filled)
            else:
                filled[:] = rows.to_numpy(order="c")

    step = max(_CELLS_AT_A_TIME // max(frame.width, 1), _FEWEST_ROWS_AT_A_TIME)
    in_parallel(fill, -(-frame.height // step), grain=1)
    return matrix


def column_values(
    table: Table, columns: tuple[str, ...], metric: Metric, categories: Categories | None = None
) -> Values:
    """Return the columns as the matrix that the metric takes.

    It is of floats with NaN for missing values, or of objects with None if the metric takes text.
    Among floats, `categories` are numbered. A sparse matrix and distances keep their own forms.
    """
    import polars as pl

    if metric.takes == "distances":
        return distances_in(table, columns)
    if table.matrix_column in columns:
        if len(columns) > 1:
            raise InputError(
                f"The column {table.matrix_column!r} stands for a sparse matrix, which can only "
                "be clustered by itself. To choose among its columns, set `dense` to `true`."
            )
        return given_values(table.matrix, metric)
    numeric = set(table.numbers.columns)
    if metric.takes == "numbers":
        series = [
            pl.Series(name, numbered(texts_of(table, name), pl.Series(categories[place])))
            if categories and place in categories
            else numbers_of(table, name)
            for place, name in enumerate(columns)
        ]
        for column in series:
            if column.null_count() == len(column) > 0:
                raise InputError(
                    f"The column {column.name!r} has no numbers, which {metric.name} needs."
                )
        return _as_matrix(pl.DataFrame(series))
    values = np.empty((len(table), len(columns)), object)
    for place, name in enumerate(columns):
        checkpoint(place / len(columns))
        is_one_sequence = metric.takes == "sequences" and len(columns) == 1
        is_text = metric.takes in ("text", "records") or is_one_sequence
        as_number = name in numeric and not is_text
        is_time = table.columns[name].kind in (Kind.DATETIME, Kind.DURATION)
        if (is_time and metric.takes == "mixed") or table.cells[name].dtype == pl.Duration:
            column = numbers_of(table, name).cast(pl.String if is_text else pl.Float64)
        else:
            column = (
                table.numbers[name]
                if as_number
                else table.cells[name].cast(str).str.normalize("NFC")
            )
        values[:, place] = column.to_list()
    return values


def given_values(points: Any, metric: Metric) -> Values:
    """A matrix like that of `column_values`, from a caller's array or sequence."""
    if isinstance(points, str | bytes):
        raise InputError(
            "points must be an array, a table or a list. To open a file, use read_table."
        )
    if metric.takes == "distances":
        return given_distances(points)
    if is_sparse(points):
        rows = SparseRows.of(points)
        return rows if metric.takes == "numbers" else np.asarray(rows, object)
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
    if values.dtype == object and set(map(type, values.flat)) != {str}:
        values = np.fromiter(with_gaps_as_none(values.flat), object).reshape(values.shape)
    return values[:, None] if values.ndim == 1 else values


def usable_points(
    rows: Rows, names: tuple[str, ...], metric: Metric, fill: bool | Array = False
) -> Points:
    """Exclude the rows with gaps, or `fill` them. `names` are the columns', for the reasons.

    `fill` may give the value for each column's gaps.
    """
    values, count, reasons = rows.values, len(rows.values), dict(rows.unusable)
    if metric.encoder:
        values, names = joined_texts(values), names if len(names) == 1 else ("the text",)
    if not isinstance(values, Distances):
        _check_width(values.shape[1], metric)
    groups, fillers, gap_count = None, None if isinstance(fill, bool) else fill, 0
    if rows.groups is not None:
        reasons["its group is missing"] = np.isnan(rows.groups)
        groups = np.nan_to_num(rows.groups).astype(np.int32)
    if rows.times is not None:
        reasons["its time is missing"] = ~np.isfinite(rows.times)
    if isinstance(values, SparseRows):
        has_gap = values.has(~np.isfinite(values.values))
        gap_count = int((has_gap & _unflagged(reasons, count)).sum())
        reasons["a value is missing, infinite or not a number"] = has_gap
    elif metric.takes == "records":  # A record's other columns can still be compared.
        values = np.where(_gaps_in(values), "", values)
    elif isinstance(values, np.ndarray) and (
        fill is not False or values.dtype == object or not np.isfinite(values).all()
    ):
        if len(names) != values.shape[1]:
            names = tuple(f"column {place + 1}" for place in range(values.shape[1]))
        is_gap, wanted = _gaps_in(values), _unflagged(reasons, count)
        gap_count = int((is_gap.any(axis=1) & wanted).sum())
        if fill is True:
            fillers = usual_values(values, ~is_gap & wanted[:, None], rows.categories)
        if fillers is not None:  # A row with no value at all has nothing to be clustered on.
            values = np.where(is_gap & ~is_gap.all(axis=1, keepdims=True), fillers, values)
            is_gap = _gaps_in(values)
            gap_count -= int((is_gap.any(axis=1) & wanted).sum())
        missing = "missing" if values.dtype == object else "missing, infinite or not a number"
        reasons |= {f"{name} is {missing}": is_gap[:, place] for place, name in enumerate(names)}
    weights = None if rows.weights is None else _checked_weights(rows.weights, count)
    if weights is not None:
        reasons["the weight is missing or infinite"] = ~np.isfinite(weights)
    recipe = Recipe(rows.categories, fillers)
    points = Points(
        values, weights, count, {}, recipe, groups, rows.times, gap_count=gap_count
    ).without(reasons)
    return replace(points, values=points.values[:, 0]) if metric.takes == "text" else points


def _unflagged(reasons: Mapping[str, Flags], count: int) -> Flags:
    unflagged: Flags = ~np.logical_or.reduce([np.zeros(count, bool), *reasons.values()])
    return unflagged


def _gaps_in(values: Array) -> Flags:
    if values.dtype == object and set(map(type, values.flat)) <= {str, type(None)}:
        return np.asarray(np.equal(values, np.array(None)), bool)
    gaps: Flags = _is_gap(values).astype(bool) if values.dtype == object else ~np.isfinite(values)
    return gaps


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


def can_fill(metric: Metric) -> bool:
    """Whether gaps may be filled with a median or a mode, which places and names do not allow."""
    return metric.takes in ("numbers", "mixed") and not metric.columns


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
