"""Choosing a plot's first view: one that suits the columns, or best shows a run's clusters."""

from itertools import combinations

import numpy as np

from densiscope.api import Floats, Ints, Metric, Table, checkpoint
from densiscope.columns.column_choice import map_columns, measurable_columns, numbers_of
from densiscope.engine.run import Run
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.drawing.view import View
from densiscope.picture.layout.plane_projection import principal_components

_SAMPLE, _NEIGHBOURS, _MOST_TRIED, _MOST_COLUMNS = 400, 5, 6, 200
_CLEARLY_BETTER = 0.03


def default_view(
    table: Table, settings: Settings, metric: Metric | None, flat: bool = False
) -> View:
    """Return the view to show before there is a result. A point cloud is in 3-D unless `flat`."""
    columns, position = settings.columns, table.position
    if settings.reduce != UNREDUCED or (metric and metric.encoder):
        return View("embedding")
    if metric and metric.takes == "distances":
        return View("distances")
    if metric and metric.takes != "numbers" and not set(columns) <= set(table.numbers.columns):
        return View("distances")
    if len(columns) > 3 or not set(columns) <= set(measurable_columns(table)):
        return View("components")
    if len(columns) == 1:
        return View("columns", columns[0], None)
    if pair := map_columns(table, columns):
        return View("columns", pair[1], pair[0])
    if position and not flat:
        for z in (position.z, table.scaled_z):
            if set(columns) == {position.x, position.y, z}:
                return View("columns 3d", position.x, position.y, z=z)
    if position and position.crs and {position.x, position.y} <= set(columns):
        return View("columns", position.x, position.y)
    across, up = metric.plot_axes if metric else (0, 1)
    return View("columns", columns[across], columns[up])


def best_view(pipeline: Pipeline, run: Run) -> View:
    """Return a view of the two clustered columns that show the clusters best.

    The default view is returned if no pair is clearly better. It is also returned for a map, a
    point cloud, an embedding and a layout from distances.
    """
    table, settings = pipeline.table, run.settings
    metric, position = pipeline.registry.metrics.get(settings.metric), table.position
    usual, measurable = default_view(table, settings, metric), set(measurable_columns(table))
    names = [name for name in settings.columns if name in measurable]
    is_place = map_columns(table, names) or (
        position and (usual.x, usual.y) == (position.x, position.y)
    )
    is_open = usual.kind == "components" or (usual.kind == "columns" and not is_place)
    if not (is_open and len(settings.columns) > 2 and 2 <= len(names) <= _MOST_COLUMNS):
        return usual
    rows = np.flatnonzero(run.result.labels >= -1)
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE), replace=False)
    values = np.column_stack([numbers_of(table, name).gather(rows).to_numpy() for name in names])
    whole = np.all(np.abs(values) < 1e100, axis=1)
    values, labels = values[whole], run.result.labels[rows[whole]]
    if len(values) <= 2 * _NEIGHBOURS:
        return usual
    standardised = _standardised(values)
    if usual.kind == "columns":
        plane = standardised[:, [names.index(str(usual.x)), names.index(str(usual.y))]]
    else:
        plane = _standardised(
            principal_components(values if settings.is_in_own_units else standardised)[0]
        )
    best, to_beat = usual, _clarity(plane, labels) + _CLEARLY_BETTER
    # Components show all the columns at once, so a pair must separate the clusters better.
    least = (
        _neighbour_agreement(plane, labels) + _CLEARLY_BETTER if usual.kind == "components" else 0
    )
    for across, up in combinations(_most_telling(standardised, labels), 2):
        checkpoint()
        plane = standardised[:, [across, up]]
        if (clarity := _clarity(plane, labels)) > to_beat and _neighbour_agreement(
            plane, labels
        ) >= least:
            best, to_beat = View("columns", names[across], names[up]), clarity
    return best


def suitable_kinds(table: Table, settings: Settings) -> list[str]:
    """Return the kinds of `View` that suit the table and the settings."""
    numeric, columns = set(measurable_columns(table)), settings.columns
    count = len(columns) if numeric.issuperset(columns) else 0
    is_matrix = table.matrix_column in columns
    suits = {
        "columns": bool(numeric),
        "columns 3d": len(numeric) > 2,
        "components": count > 1 or is_matrix,
        "components 3d": count > 2 or is_matrix,
        "embedding": settings.reduce != UNREDUCED or count not in (1, 2, 3) or is_matrix,
        "distances": True,
    }
    return [kind for kind in suits if suits[kind]]


def view_of_kind(kind: str, shown: View, table: Table, settings: Settings) -> View:
    """Return a view of the given kind, to replace the view that is `shown`.

    A view of columns keeps the shown axes, and fills any others with clustered columns first.
    """
    if not kind.startswith("columns"):
        return View(kind)
    numeric, position = measurable_columns(table), table.position
    names = [name for name in (shown.x, shown.y) if name]
    if position and position.z and names == [position.x, position.y]:
        names.append(position.z)
    measurable = set(numeric)
    names += [name for name in settings.columns if name in measurable] + numeric
    x, y, z, *_ = *dict.fromkeys(names), None, None, None
    return View(kind, x, y, z=z if kind == "columns 3d" else None)


def _standardised(values: Floats) -> Floats:
    spreads = values.std(axis=0)
    standardised: Floats = (values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return standardised


def _most_telling(standardised: Floats, labels: Ints) -> list[int]:
    """Return the indices, ascending, of the few columns in which the cluster means differ most."""
    between = sum(
        standardised[labels == n].sum(axis=0) ** 2 / (labels == n).sum() for n in np.unique(labels)
    )
    return sorted(np.argsort(-np.asarray(between), kind="stable")[:_MOST_TRIED].tolist())


def _clarity(plane: Floats, labels: Ints) -> float:
    """Score how well a 2-D view shows the clusters, by their separation and visible structure."""
    # Rows that hide behind each other, as on two columns of a few values, show nothing.
    visible = len(np.unique(plane.round(2), axis=0)) / len(plane)
    return (_neighbour_agreement(plane, labels) + 2 * _mutual_information(plane)) * min(
        1.0, 0.5 + visible
    )


def _neighbour_agreement(plane: Floats, labels: Ints) -> float:
    """Return the share of clustered points' nearest neighbours in 2-D that share their cluster."""
    gaps = np.abs((spots := plane[:, 0] + 1j * plane[:, 1])[:, None] - spots)
    np.fill_diagonal(gaps, np.inf)
    nearest = np.argpartition(gaps, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    members = labels >= 0
    return float((labels[nearest] == labels[:, None])[members].mean()) if members.any() else 0.0


def _mutual_information(plane: Floats) -> float:
    """Return the normalised mutual information of the two axes, after removing correlation."""
    bins = 5
    spreads, turn = np.linalg.eigh(plane.T @ plane)
    upright = plane @ (turn / np.sqrt(spreads.clip(1e-9 * len(plane)))) @ turn.T
    counts = np.histogram2d(upright[:, 0], upright[:, 1], bins)[0] / len(plane)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    filled = counts > 0
    return float((counts[filled] * np.log(counts[filled] / expected[filled])).sum() / np.log(bins))
