"""Which view a plot starts on: one that suits the columns, or that best shows a run's clusters."""

from itertools import combinations

import numpy as np

from densiscope.api import Floats, Ints, Metric, Table, checkpoint
from densiscope.engine.run import Run
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.picture.projection import principal_components
from densiscope.picture.view import View
from densiscope.pipeline.clustering import Pipeline
from densiscope.prepare.columns import map_columns, measurable_columns, numbers_of
from densiscope.prepare.coordinate_systems import scaled_height

_SAMPLE, _NEIGHBOURS, _MOST_TRIED, _MOST_COLUMNS = 400, 5, 6, 200
_CLEARLY_BETTER = 0.03


def default_view(
    table: Table, settings: Settings, metric: Metric | None, flat: bool = False
) -> View:
    """The view before there is a result. Unless `flat`, a point cloud is shown in 3-D."""
    columns, position = settings.columns, table.position
    if settings.reduce != UNREDUCED:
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
        for z in (position.z, scaled_height(table)):
            if set(columns) == {position.x, position.y, z}:
                return View("columns 3d", position.x, position.y, z=z)
    if position and position.crs and {position.x, position.y} <= set(columns):
        return View("columns", position.x, position.y)
    across, up = metric.plot_axes if metric else (0, 1)
    return View("columns", columns[across], columns[up])


def best_view(pipeline: Pipeline, run: Run) -> View:
    """The two clustered columns that show the clusters best, if they beat the default view.

    A map, a point cloud, an embedding and a layout from distances all stay as they are.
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
    even = _standardised(values)
    if usual.kind == "columns":
        plane = even[:, [names.index(str(usual.x)), names.index(str(usual.y))]]
    else:
        plane = _standardised(principal_components(values if settings.is_in_own_units else even)[0])
    best, to_beat = usual, _clarity(plane, labels) + _CLEARLY_BETTER
    # Components show all the columns at once, so they yield only to a pair that parts more.
    least = _agreement(plane, labels) + _CLEARLY_BETTER if usual.kind == "components" else 0
    for across, up in combinations(_most_telling(even, labels), 2):
        checkpoint()
        plane = even[:, [across, up]]
        if (clarity := _clarity(plane, labels)) > to_beat and _agreement(plane, labels) >= least:
            best, to_beat = View("columns", names[across], names[up]), clarity
    return best


def suitable_kinds(table: Table, settings: Settings) -> list[str]:
    """The kinds of `View` that are worth offering."""
    numeric, columns = set(measurable_columns(table)), settings.columns
    count = len(columns) if numeric.issuperset(columns) else 0
    is_matrix = table.matrix_column in columns
    suits = {
        "columns": bool(numeric),
        "columns 3d": len(numeric) > 2,
        "components": count > 1 or is_matrix,
        "components 3d": count > 2 or is_matrix,
        "embedding": settings.reduce != UNREDUCED,
        "distances": True,
    }
    return [kind for kind in suits if suits[kind]]


def view_of_kind(kind: str, shown: View, table: Table, settings: Settings) -> View:
    """A view of another kind. One of columns keeps those `shown`, then takes clustered ones."""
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
    even: Floats = (values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return even


def _most_telling(even: Floats, labels: Ints) -> list[int]:
    """The few columns in which the clusters' means differ most, in their own order."""
    between = sum(
        even[labels == n].sum(axis=0) ** 2 / (labels == n).sum() for n in np.unique(labels)
    )
    return sorted(np.argsort(-np.asarray(between), kind="stable")[:_MOST_TRIED].tolist())


def _clarity(plane: Floats, labels: Ints) -> float:
    """How well a plane shows the clusters: they are apart, and the points gather visibly."""
    # Rows that hide behind each other, as on two columns of a few values, show nothing.
    visible = len(np.unique(plane.round(2), axis=0)) / len(plane)
    return (_agreement(plane, labels) + 2 * _gathering(plane)) * min(1.0, 0.5 + visible)


def _agreement(plane: Floats, labels: Ints) -> float:
    """The share of the members' nearest neighbours in the plane that are of their cluster."""
    gaps = np.abs((spots := plane[:, 0] + 1j * plane[:, 1])[:, None] - spots)
    np.fill_diagonal(gaps, np.inf)
    nearest = np.argpartition(gaps, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    members = labels >= 0
    return float((labels[nearest] == labels[:, None])[members].mean()) if members.any() else 0.0


def _gathering(plane: Floats) -> float:
    """The share of what one axis says that the other says too, beyond a straight line."""
    bins = 5
    spreads, turn = np.linalg.eigh(plane.T @ plane)
    upright = plane @ (turn / np.sqrt(spreads.clip(1e-9 * len(plane)))) @ turn.T
    counts = np.histogram2d(upright[:, 0], upright[:, 1], bins)[0] / len(plane)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    filled = counts > 0
    return float((counts[filled] * np.log(counts[filled] / expected[filled])).sum() / np.log(bins))
