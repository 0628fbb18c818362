"""Adding new rows to a dataset's space, while its metric stays as it was fitted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from densiscope.api import (
    Array,
    BlockSpace,
    Distances,
    Floats,
    InputError,
    NormSpace,
    PluginError,
    RowSpace,
    Space,
    SparseRows,
)
from densiscope.engine.checking import with_defaults
from densiscope.engine.dataset import Dataset
from densiscope.host.guards import guarding, read_only
from densiscope.index.distance_measures import BlockMeasure, NormMeasure, RowMeasure
from densiscope.prepare.points import Values

_PROBES = 3


def extended(dataset: Dataset, values: Array, parameters: Mapping[str, object]) -> Space:
    """Return the dataset's space with new rows appended. `parameters` includes the metric's.

    A space with no `place` is built again from all the rows. `InputError` is raised if that changes
    the distances between the old rows.
    """
    space, own = dataset.space, dataset.points.values
    if values.shape[1:] != own.shape[1:]:
        raise InputError("The new rows must have the same columns as those that were clustered.")
    if not len(values):
        return space
    with guarding(dataset.culprit):
        if space.place:
            return with_placed(space, read_only(values), dataset.culprit)
        given = with_defaults(dataset.metric.parameters, parameters)
        whole = dataset.metric.space(read_only(stacked(own, values)), **given)
        if not isinstance(whole, Space) or len(whole.points) != len(own) + len(values):
            raise PluginError(f"{dataset.culprit} must return a space with one point a row.")
        before, after = (_probed(each, len(own), dataset.culprit) for each in (space, whole))
        _require_same(before, after, dataset.culprit)
    return whole


def embedded(dataset: Dataset, values: Array, parameters: Mapping[str, object]) -> Floats:
    """The points of new rows in the dataset's `NormSpace`."""
    space, count = dataset.space, len(dataset)
    assert isinstance(space, NormSpace)
    points = extended(dataset, values, parameters).points
    if not space.place:  # The distances can stay the same while the points all move.
        _require_same(space.points, points[:count], dataset.culprit)
    return np.array(points[count:], np.float64).reshape(len(values), space.points[0].size)


def with_placed(space: Space, values: Array, culprit: str) -> Space:
    """Return the space with new rows appended, converted by its `place` function."""
    assert space.place
    own, placed = space.points, space.place(values)
    own = own if isinstance(own, SparseRows | Distances) else np.asarray(own)
    if own.dtype == object and own.ndim == 1:
        placed = np.fromiter(placed, object)  # Rows may be anything, such as sets of words.
    if np.shape(placed) != (wanted := (len(values), *own.shape[1:])):
        raise PluginError(
            f"{culprit} must give points of the shape {wanted} from place, "
            f"and not {np.shape(placed)}."
        )
    space = replace(space, points=stacked(own, placed))
    if isinstance(space, BlockSpace) and (bound := space.lower_bound):
        moved = with_placed(bound, values, culprit) if bound.place else None
        assert moved is None or isinstance(moved, NormSpace)
        return replace(space, lower_bound=moved)
    return space


def stacked(own: Values, new: Values) -> Values:
    return np.concatenate([own, new]) if isinstance(own, np.ndarray) else own.followed_by(new)


def _probed(space: Space, count: int, culprit: str) -> Floats:
    """The distances from a few of the first `count` rows to all of those."""
    rows = np.arange(count)
    probes = np.unique(np.linspace(0, count - 1, _PROBES).astype(int))
    match space:
        case NormSpace():
            points = np.asarray(space.points, np.float64).reshape(len(space.points), -1)
            return NormMeasure(replace(space, points=points), culprit).matrix(probes, rows)
        case BlockSpace():
            return BlockMeasure(space, culprit).matrix(probes, rows)
        case RowSpace():
            return RowMeasure(space, culprit).matrix(probes, rows)


def _require_same(before: Array, after: Array, culprit: str) -> None:
    rounding = 1e-12 * np.abs(before).max()
    if before.shape != after.shape or not np.allclose(before, after, 1e-10, rounding):
        raise InputError(
            f"{culprit} cannot take these new rows: it fits itself to the rows, and they would "
            "change that fit. Its space needs a place function to keep it."
        )
