"""Points under one metric, with the index that every algorithm and analysis shares."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from densiscope.api import (
    Array,
    Floats,
    Index,
    InputError,
    Metric,
    NormSpace,
    PluginError,
    Space,
    SparseRows,
    stage,
)
from densiscope.columns.sparsity import stays_sparse
from densiscope.engine.checking import transform_arguments, with_defaults
from densiscope.engine.settings import FILL, UNSCALED, Settings
from densiscope.host.guards import guarding
from densiscope.host.phrases import listed
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from densiscope.prepare.points import Points, Rows, can_fill, can_scale, usable_points
from densiscope.prepare.text_vectors import TextEncoding


class Dataset:
    """The points to cluster, with their metric and their neighbour index.

    The index holds only the usable rows, in an order of its own.

    A *row* is a row of the table, and a *point* is an entry of the index. The methods here are the
    only way between the two.
    """

    def __init__(self, points: Points, space: Space, metric: Metric, culprit: str) -> None:
        """Build the index, from what `make_space` returns."""
        self.points, self.space, self.metric, self.culprit = points, space, metric, culprit
        self.separation = Separation(points.groups, points.times, points.time_reach)
        stage("Preparing to search for neighbours")
        with guarding(culprit):
            self.index: Index = build_index(space, culprit, self.separation)

    @cached_property
    def weights(self) -> Floats | None:
        by_row = self.points.weights
        return None if by_row is None else by_row[self.index.rows]

    def __len__(self) -> int:
        return len(self.points.values)

    def unseparated(self) -> "Dataset":
        """The same points, with no groups or times to keep any apart."""
        if not self.separation.limits():
            return self
        points = replace(self.points, groups=None, times=None)
        return Dataset(points, self.space, self.metric, self.culprit)

    @cached_property
    def timeless(self) -> "Dataset":
        """The same points, with their groups but with no times to keep any apart."""
        return Dataset(replace(self.points, times=None), self.space, self.metric, self.culprit)

    def to_rows(self, values: Array, filler: object) -> Array:
        """Turn one value a point into one value a row, with `filler` in the excluded rows."""
        return self.points.expand(self.index.in_row_order(values), filler)

    def rows_of(self, points: Any) -> Any:
        """The row of a point, or the rows of an array of points."""
        return self.points.rows_at(self.index.rows[points])

    def points_of(self, rows: Any) -> Any:
        """The point of a usable row, or the points of an array of them."""
        return self.index.points_by_row[self.points.places_of(rows)]


def dataset_of(rows: Rows, settings: Settings, registry: Registry) -> Dataset:
    metric, culprit = registry.metrics[settings.metric], registry.metrics.culprit(settings.metric)
    points = scaled_points(rows, metric, settings, registry)
    points, space = make_space(points, metric, settings.parameters, culprit)
    if rows.are_dates and settings.scale == UNSCALED and isinstance(space, NormSpace):
        space = _in_microseconds(space, points.values)
    return Dataset(points, space, metric, culprit)


def _in_microseconds(space: NormSpace, seconds: Floats) -> NormSpace:
    """Return the space in whole microseconds, which floats hold exactly, so ties at eps survive."""
    if not np.array_equal(space.points, seconds) or not (seconds % 1).any():
        return space

    def place(dates: Floats) -> Floats:
        whole = np.floor(dates)
        microseconds: Floats = whole * 1e6 + np.round((dates - whole) * 1e6)
        return microseconds

    return replace(
        space,
        points=place(seconds),
        to_norm=lambda distance: space.to_norm(distance) * 1e6,
        from_norm=lambda norm: space.from_norm(norm / 1e6),
        place=place,
    )


def scaled_points(rows: Rows, metric: Metric, settings: Settings, registry: Registry) -> Points:
    """Exclude or fill the gaps, scale the numbers, and give each category a column."""
    if settings.gaps == FILL and not can_fill(metric):
        raise InputError(
            f"Missing values cannot be filled in under the metric {metric.name}. Set `gaps` to "
            "`exclude`."
        )
    if isinstance(values := rows.values, SparseRows):
        is_filled = settings.gaps == FILL and not np.isfinite(values.values).all()
        if is_filled or settings.scale != UNSCALED or not stays_sparse(values, metric):
            rows = replace(rows, values=np.asarray(values))
    points = usable_points(rows, settings.columns, metric, settings.gaps == FILL)
    recipe, name = points.recipe, settings.scale
    if name != UNSCALED:
        if not can_scale(metric):
            raise InputError(
                f"The metric {metric.name} cannot use scaled columns. Set `scale` to `none`."
            )
        scaling, culprit = registry.transforms[name], registry.transforms.culprit(name)
        arguments = transform_arguments(scaling, settings, registry)
        recipe = recipe.scaled_by(scaling, arguments, culprit, points.values)
    if metric.encoder and len(points.values):
        given = with_defaults(metric.parameters, settings.parameters)
        culprit = registry.metrics.culprit(metric.name)
        encoding = TextEncoding(points.values, metric, given, culprit, rows.vectors)
        recipe = replace(recipe, encoding=encoding)
    reach = np.inf if settings.time_eps is None else float(settings.time_eps)
    if points.times is not None and reach:
        reach += _rounding_error(points.times)
    return replace(points, values=recipe.apply(points.values), recipe=recipe, time_reach=reach)


def _rounding_error(times: Floats) -> float:
    """Return the largest rounding error in a difference of two times, to add to the time reach."""
    if not len(times) or (times == np.floor(times)).all():
        return 0.0
    return float(np.spacing(np.abs(times).max()))


def make_space(
    points: Points, metric: Metric, parameters: Mapping[str, object], culprit: str
) -> tuple[Points, Space]:
    """Drop the rows for which the metric is undefined, and return the rest with their space."""
    stage("Preparing the points")
    with guarding(culprit):
        if metric.undefined and len(points.values):
            points = points.without(dict(metric.undefined(points.read_only())))
        if not len(points.values):
            reasons = listed(list(points.exclusions), 3)
            raise InputError(f"No row can be used: {reasons}." if reasons else "There are no rows.")
        space = metric.space(points.read_only(), **with_defaults(metric.parameters, parameters))
        if not isinstance(space, Space) or len(space.points) != len(points.values):
            raise PluginError(
                f"{culprit} must return a NormSpace, a BlockSpace or a RowSpace "
                f"with one point for each of the {len(points.values):,} rows."
            )
    return points, space
