"""Where each row goes on the plot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densiscope.api import Flags, Floats, InputError, Ints, Kind, Metric, Table, checkpoint
from densiscope.engine.dataset import Dataset, scaled_points
from densiscope.engine.settings import UNREDUCED, UNSCALED, Settings
from densiscope.host.guards import guarding
from densiscope.picture.camera import Camera
from densiscope.picture.projection import distance_layout, principal_components
from densiscope.picture.shapes import Layer
from densiscope.picture.view import Bounds, View
from densiscope.pipeline.clustering import Pipeline
from densiscope.prepare.columns import map_columns, measurable_columns, numbers_of
from densiscope.prepare.places import unplaced_rows

CHUNK = 1 << 15
_WIDEST_EQUAL_ASPECT = 25
_FARTHEST = 1e300


@dataclass(frozen=True, eq=False)
class Layout:
    """The plot position of each row, with the axes' titles and bounds.

    A row that has no position is put at infinity, so that it is never in view.
    """

    view: View
    x: Floats
    y: Floats
    titles: tuple[str, str]
    bounds: Bounds
    shares_unit: bool
    aspect: float = 1.0  # The length of a unit across, in units up.
    are_dates: tuple[bool, bool] = (False, False)  # For each axis. Dates are seconds since 1970.
    z: Floats | None = None
    backdrop: tuple[Layer, ...] = ()
    notes: tuple[Layer, ...] = ()

    @cached_property
    def unplaced(self) -> Ints:
        return np.flatnonzero(np.isinf(self.x))

    def keeps_aspect(self, chosen: bool | None) -> bool:
        return self.shares_unit if chosen is None else chosen

    def camera(self, equal_aspect: bool | None) -> Camera | None:
        return None

    def frame(self, camera: Camera | None) -> Bounds:
        return self.bounds

    def position(self, rows: object) -> Floats:
        return np.column_stack([self.x[rows], self.y[rows]])  # type: ignore[call-overload]

    def select(self, test: Callable[[Floats, Floats], Flags]) -> Flags:
        """Return `test(x, y)` for all the rows, computed in chunks that fit the CPU's cache."""
        flags = np.empty(len(self.x), bool)
        for start in range(0, len(flags), CHUNK):
            checkpoint()
            some = slice(start, start + CHUNK)
            flags[some] = test(self.x[some], self.y[some])
        return flags

    def inside(self, corners: Floats) -> Flags:
        """Flags for the rows within a polygon."""
        (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
        edges = [
            (a, b) for a, b in zip(corners, np.roll(corners, 1, 0), strict=True) if a[1] != b[1]
        ]

        def test(x: Floats, y: Floats) -> Flags:
            flags: Flags = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
            x, y, odd = x[flags], y[flags], np.zeros(np.count_nonzero(flags), bool)
            for (x0, y0), (x1, y1) in edges if len(x) else ():
                odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
            flags[flags] = odd
            return flags

        return self.select(test)

    def nearest_row(self, x: float, y: float, across: float, up: float) -> int | None:
        """The nearest row within `across` and `up` of a position."""
        near = self.select(lambda xs, ys: (abs(xs - x) <= across) & (abs(ys - y) <= up))
        rows = np.flatnonzero(near)
        gaps = ((self.x[rows] - x) / across) ** 2 + ((self.y[rows] - y) / up) ** 2
        return int(rows[gaps.argmin()]) if len(rows) else None

    def has_outlines(self, dataset: Dataset, settings: Settings) -> bool:
        """Whether a neighbourhood can be drawn as an outline.

        The axes must be the two clustered columns, the metric must give an outline, and any
        transform must have an inverse.
        """
        shown = sorted(name for name in (self.view.x, self.view.y) if name is not None)
        whole = (
            self.view.kind == "columns" and len(shown) == 2 and shown == sorted(settings.columns)
        )
        transform = dataset.points.transform
        whole = whole and settings.reduce == UNREDUCED
        return whole and bool(dataset.space.outline) and bool(not transform or transform.invert)

    def outline(self, dataset: Dataset, settings: Settings, row: int, eps: float) -> Floats | None:
        """Return the polygon around a row's eps-neighbourhood, or None if it cannot be drawn."""
        if not (self.has_outlines(dataset, settings) and dataset.space.outline):
            return None
        points = dataset.points
        with guarding(dataset.culprit):
            corners = np.asarray(dataset.space.outline(points.values[points.places_of(row)], eps))
            if points.transform and points.transform.invert:
                corners = points.transform.invert(corners)
            return corners[:, [settings.columns.index(str(n)) for n in (self.view.x, self.view.y)]]


def default_view(table: Table, settings: Settings, metric: Metric | None) -> View:
    columns = settings.columns
    if settings.reduce != UNREDUCED:
        return View("embedding")
    if metric and metric.takes != "numbers" and not _all_numeric(table, columns):
        return View("distances")
    if len(columns) > 3 or not set(columns) <= set(measurable_columns(table)):
        return View("components")
    if len(columns) == 1:
        return View("columns", columns[0], None)
    if pair := map_columns(table, columns):
        return View("columns", pair[1], pair[0])
    across, up = metric.plot_axes if metric else (0, 1)
    return View("columns", columns[across], columns[up])


def _all_numeric(table: Table, columns: tuple[str, ...]) -> bool:
    return set(columns) <= set(table.numbers.columns)


def make_layout(
    pipeline: Pipeline, settings: Settings, view: View, stored: Floats | None = None
) -> Layout:
    """Compute each row's plot position for a view.

    A view of distances or of an embedding reuses any `stored` positions from a project.
    """
    table, metrics = pipeline.table, pipeline.registry.metrics
    metric = metrics.get(settings.metric)
    fits = {"components": len(settings.columns) > 1, "embedding": settings.reduce != UNREDUCED}
    if not (view.kind and fits.get(view.kind, True)):
        view = default_view(table, settings, metric)
    view = View(view.kind, view.x, view.y)
    if view.kind == "distances":
        if stored is None:
            dataset = pipeline.dataset(settings)
            x, y = [dataset.to_rows(axis, np.nan) for axis in distance_layout(dataset.index).T]
        else:
            x, y = stored.T
        return _layout(view, x, y, ("Layout from distances (approximate)", ""), True)
    if view.kind == "embedding":
        if stored is None:
            points = pipeline.dataset(settings).points
            plane = (
                points.values
                if points.values.shape[1] == 2
                else principal_components(points.values)[0]
            )
            stored = np.column_stack([points.expand(axis, np.nan) for axis in plane.T])
        reduction = pipeline.registry.transforms.get(settings.reduce)
        name = (reduction and reduction.label) or settings.reduce
        return _layout(view, stored[:, 0], stored[:, 1], (f"{name} 1", f"{name} 2"), True)
    if view.kind == "components":
        plain = metrics[Settings.metric]
        if settings.scale not in pipeline.registry.transforms:  # A project may lack its plugin.
            settings = replace(settings, scale=UNSCALED)
        rows = pipeline.rows(replace(settings, metric=plain.name, weights=None))
        points = scaled_points(rows, plain, settings, pipeline.registry)
        if not len(points.values):
            raise InputError("No row has a number in all the chosen columns.")
        projected, shares = principal_components(points.values)
        first, second = (
            f"Principal component {n + 1} ({shares[n]:.0%} of variance)" for n in (0, 1)
        )
        x, y = (points.expand(axis, np.nan) for axis in projected.T)
        return _layout(view, x, y, (first, second), True)

    x, y = (
        np.arange(1.0, len(table) + 1) if name is None else numbers_of(table, name).to_numpy()
        for name in (view.x, view.y)
    )
    axes = tuple(name for name in (view.y, view.x) if name)
    is_map = len(axes) == 2 and axes in (
        map_columns(table, axes),
        settings.columns if metric and metric.is_geographic else None,
    )
    for flags in unplaced_rows(x, y).values() if is_map else ():
        x = np.where(flags, np.nan, x)
    shares_unit = settings.scale == UNSCALED and {view.x, view.y} <= set(settings.columns)
    layout = _layout(view, x, y, (view.x or "Row", view.y or "Row"), shares_unit or is_map)
    if is_map:
        middle = np.radians(np.clip(sum(layout.bounds[2:]) / 2, -80, 80))
        return replace(layout, aspect=float(np.cos(middle)))
    across, up = (bool(n and table.columns[n].kind is Kind.DATETIME) for n in (view.x, view.y))
    return replace(layout, are_dates=(across, up))


def _layout(view: View, x: Floats, y: Floats, titles: tuple[str, str], shares_unit: bool) -> Layout:
    placed = (np.abs(x) < _FARTHEST) & (np.abs(y) < _FARTHEST)
    edges = []
    for axis in (x, y):
        known = axis if placed.all() else axis[placed]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = (high - low) * 0.04 or max(1.0, abs(low) * 1e-6)
        edges += [low - margin, high + margin]
    left, right, bottom, top = edges
    comparable = 1 / _WIDEST_EQUAL_ASPECT < (right - left) / (top - bottom) < _WIDEST_EQUAL_ASPECT
    x, y = (
        np.ascontiguousarray(a) if placed.all() else np.where(placed, a, np.inf) for a in (x, y)
    )
    return Layout(view, x, y, titles, (left, right, bottom, top), shares_unit and comparable)
