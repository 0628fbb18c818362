"""Computing the `Layout` for a view: columns, a map, components, an embedding or distances."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from densiscope.api import Flags, Floats, InputError, Kind, SparseRows, Table
from densiscope.columns.column_choice import map_columns, shown_numbers
from densiscope.columns.places import unplaced_rows
from densiscope.columns.units import length_symbol
from densiscope.engine.dataset import scaled_points
from densiscope.engine.settings import UNREDUCED, UNSCALED, Settings
from densiscope.engine.sparse_axes import sparse_components
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.drawing.axis_ranges import (
    WORTH_TRIMMING,
    WORTH_TRIMMING_A_MAP,
    bulk_span,
    padded,
    whole_span,
)
from densiscope.picture.drawing.scale_bar import LengthBar
from densiscope.picture.drawing.view import View
from densiscope.picture.layout.axes_3d import Cage
from densiscope.picture.layout.axis_ticks import with_unit
from densiscope.picture.layout.plane_projection import distance_layout, principal_components
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.layout.starting_view import default_view, suitable_kinds
from densiscope.picture.maps.basemap import Graticule, Land, ScaleBar, land
from densiscope.picture.maps.map_projections import Projection, own_projection, projection_for

_WIDEST_EQUAL_ASPECT, _FLATTEST_BOX = 25, 200
_FARTHEST = 1e300


def make_layout(
    pipeline: Pipeline,
    settings: Settings,
    view: View,
    stored: Floats | None = None,
    kept: Projection | None = None,
) -> Layout:
    """Compute each row's plot position for a view.

    An embedding can be shown even if the settings reduce nothing.

    A view of distances or of an embedding reuses any `stored` positions from a project. A map
    has the projection that suits its rows, unless one is `kept` from before they were edited.
    """
    is_matrix = pipeline.table.matrix_column in settings.columns
    fits = {
        "components": len(settings.columns) > 1 or is_matrix,
        "components 3d": len(settings.columns) > 2 or is_matrix,
        "embedding": view.kind in suitable_kinds(pipeline.table, settings),
    }
    if not (view.kind and fits.get(view.kind, True)):
        view = default_view(
            pipeline.table, settings, pipeline.registry.metrics.get(settings.metric)
        )
    view = view.axes
    if view.kind == "embedding" and settings.reduce != UNREDUCED:
        return _embedding(pipeline, settings, view, stored)
    if view.kind == "embedding":
        for reduction in pipeline.registry.transforms:
            with suppress(InputError):  # It may refuse, as UMAP does a handful of rows.
                if reduction.embed:
                    reduced = replace(settings, reduce=reduction.name)
                    return _embedding(pipeline, reduced, view, stored)
    if view.kind in ("distances", "embedding"):
        if stored is None:
            dataset = pipeline.dataset(settings)
            axes = [dataset.to_rows(axis, np.nan) for axis in distance_layout(dataset.index).T]
        else:
            axes = list(stored.T)
        return _layout(view, axes, ("Layout from distances (approximate)", ""), True)
    if view.kind.startswith("components"):
        return _components(pipeline, settings, view)
    return _columns(pipeline, settings, view, kept)


def _embedding(pipeline: Pipeline, settings: Settings, view: View, stored: Floats | None) -> Layout:
    if stored is None:
        points = pipeline.dataset(settings).points
        is_flat = points.values.shape[1] == 2
        plane = points.values if is_flat else principal_components(points.values)[0]
        stored = np.column_stack([points.expand(axis, np.nan) for axis in plane.T])
    reduction = pipeline.registry.transforms.get(settings.reduce)
    name = (reduction and reduction.label) or settings.reduce
    return _layout(view, list(stored.T), (f"{name} 1", f"{name} 2"), True)


def _components(pipeline: Pipeline, settings: Settings, view: View) -> Layout:
    plain = pipeline.registry.metrics[Settings.metric]
    if settings.scale not in pipeline.registry.transforms:  # A project may lack its plugin.
        settings = replace(settings, scale=UNSCALED)
    rows = pipeline.rows(replace(settings, metric=plain.name, weights=None))
    points = scaled_points(rows, plain, settings, pipeline.registry)
    if not len(points.values):
        raise InputError("No row has a number in all the chosen columns.")
    if isinstance(points.values, SparseRows):
        # Under cosine, raw counts would show only how long the documents are.
        metric = pipeline.registry.metrics.get(settings.metric)
        if metric and metric.takes_sparse:
            dataset = pipeline.dataset(replace(settings, reduce=UNREDUCED))
            points = replace(dataset.points, values=dataset.space.points)
    find = sparse_components if isinstance(points.values, SparseRows) else principal_components
    projected, shares = find(points.values, 3 if view.is_3d else 2)
    form = "Component {} ({:.0%})" if view.is_3d else "Component {} ({:.0%} of the variation)"
    titles = tuple(form.format(*each) for each in enumerate(shares, 1))
    return _layout(view, [points.expand(axis, np.nan) for axis in projected.T], titles, True)


def _columns(pipeline: Pipeline, settings: Settings, view: View, kept: Projection | None) -> Layout:
    table, names = pipeline.table, (view.x, view.y, view.z)[: 3 if view.is_3d else 2]
    axes = [
        # `to_numpy` would join the chunks too, but with the GIL held.
        shown_numbers(table, name).rechunk().to_numpy()
        if name is not None
        else np.arange(1.0, len(table) + 1)
        for name in names
    ]
    units = [length_symbol(table.columns[name].unit) if name else "" for name in names]
    titles = tuple(map(with_unit, (name or "Row" for name in names), units))
    used = _used_rows(pipeline, settings)
    metric, position = pipeline.registry.metrics.get(settings.metric), table.position
    pair = tuple(name for name in (view.y, view.x) if name)
    declared = settings.columns if metric and metric.is_geographic else None
    in_degrees = len(pair) == 2 and pair in (map_columns(table, pair), declared)
    for flags in unplaced_rows(*axes[:2]).values() if in_degrees else ():
        axes[0] = np.where(flags, np.nan, axes[0])
    if in_degrees and not view.is_3d:
        framed = _positions_to_frame(axes, used)
        kept = None if kept and kept.is_own else kept
        if kept or (len(framed[0]) and np.abs(framed[1]).max() <= 90):
            projection = kept or projection_for(*framed)
            layout = _layout(
                view, list(projection.place(*axes)), titles, True, used, worth=WORTH_TRIMMING_A_MAP
            )
            return _as_map(layout, projection)
    is_place = position and names == (position.x, position.y, position.z)[: len(names)]
    is_plain = settings.scale == UNSCALED and set(names) <= set(settings.columns)
    shares_unit = bool(is_plain or is_place) and not (in_degrees and view.is_3d)
    are_dates = tuple(bool(name and table.columns[name].kind is Kind.DATETIME) for name in names)
    layout = _layout(view, axes, titles, shares_unit, used, are_dates)
    if is_place and position and position.crs and not (view.is_3d or in_degrees):
        own = (
            kept
            if kept and kept.is_own
            else own_projection(position.crs, *_positions_to_frame(axes, used))
        )
        if own:
            return _as_map(layout, own)
    if len(set(units)) == 1 and units[0]:
        steps = tuple(length / 2 for length in layout.proportions) or (1, 1)
        return replace(layout, notes=(LengthBar(units[0], steps),))
    return layout


def _as_map(layout: Layout, projection: Projection) -> Layout:
    for scale in ("50m", "10m"):
        land(scale)  # Read now, in the background, and not while painting.
    grid = () if projection.is_own else (Graticule(projection),)
    return replace(
        layout,
        shares_unit=True,
        projection=projection,
        backdrop=(Land(projection), *grid),
        notes=(ScaleBar(projection),),
    )


def _used_rows(pipeline: Pipeline, settings: Settings) -> Flags | None:
    """Return a mask of the rows that pass the filter and are not withheld, or None for all."""
    with suppress(InputError):  # The run reports a bad filter.
        is_narrowed = settings.where or Table.WITHHELD in pipeline.table.metadata
        if is_narrowed and (reasons := pipeline.unusable(settings)):
            used: Flags = ~np.logical_or.reduce(list(reasons.values()))
            return used
    return None


def _placed(axes: list[Floats]) -> Flags:
    """Return a mask of the rows that have a usable position on every axis."""
    placed = np.ones(len(axes[0]), bool)
    for axis in axes:
        placed &= axis < _FARTHEST
        placed &= axis > -_FARTHEST
    return placed


def _positions_to_frame(axes: list[Floats], used: Flags | None) -> list[Floats]:
    """Return the positions that decide the plot's range.

    These are the positions of the `used` rows, or of all rows if no used row has a position.
    """
    rows = _placed(axes)
    if used is not None and (rows & used).any():
        rows &= used
    return axes if rows.all() else [axis[rows] for axis in axes]


def _layout(
    view: View,
    axes: list[Floats],
    titles: tuple[str, ...],
    shares_unit: bool,
    used: Flags | None = None,
    are_dates: tuple[bool, ...] = (False, False, False),
    worth: float = WORTH_TRIMMING,
) -> Layout:
    framed, placed = _positions_to_frame(axes, used), _placed(axes)
    bulk, whole = tuple(bulk_span(axis, worth) for axis in framed), tuple(map(whole_span, framed))
    if not placed.all():
        axes = [np.where(placed, axis, np.inf) for axis in axes]
    spans = tuple(padded(span, 0.02) for span in bulk)
    lengths = tuple(high - low for low, high in spans)
    if len(axes) == 2:
        shares_unit &= max(lengths) < _WIDEST_EQUAL_ASPECT * min(lengths)
        kept = tuple(map(np.ascontiguousarray, axes))
        return Layout(view, kept, titles, bulk, whole, shares_unit, are_dates)

    def scaled(values: Floats, axis: int) -> Floats:
        """Scale an axis to -1..1 as float32, which rotates twice as fast.

        The values are centred first, so that 32 bits are precise enough.
        """
        with np.errstate(over="ignore"):
            values = (values - spans[axis][0]) * (2 / lengths[axis]) - 1
        return np.where(np.isinf(values), values, values.clip(-1e9, 1e9)).astype(np.float32)

    return Layout(
        view,
        tuple(scaled(values, axis) for axis, values in enumerate(axes)),
        titles,
        ((-1.0, 1.0),) * 3,
        tuple(whole_span(scaled(np.array([*span, *spans[n]]), n)) for n, span in enumerate(whole)),
        shares_unit and max(lengths) < _FLATTEST_BOX * min(lengths),
        are_dates,
        lengths,
        backdrop=(Cage(spans, titles, are_dates),),
    )
