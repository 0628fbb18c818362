"""Labelling new rows with a finished run."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    NONE,
    Algorithm,
    Array,
    Flags,
    Floats,
    InputError,
    Ints,
    NewRows,
    PluginError,
    Result,
    stage,
)
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, algorithm_arguments, refinement_of
from densiscope.host.guards import guarding, read_only
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index
from densiscope.index.new_row_search import JointSearch
from densiscope.index.separation import Separation
from densiscope.predict.refined_labels import NearestRows, refined_labels
from densiscope.predict.space_extension import extended


def can_label(algorithm: Algorithm) -> bool:
    return algorithm.predict is not None or algorithm.has_radius


def label_new(
    dataset: Dataset, run: Run, values: Array, separation: Separation | None, registry: Registry
) -> Result:
    """The labels of new rows, whose `values` are prepared as the dataset's were.

    Their `separation` numbers groups as the dataset's does. No new row is a core point, and one for
    which the metric is undefined is `EXCLUDED`.
    """
    algorithm = registry.algorithms[run.settings.algorithm]
    culprit = registry.algorithms.culprit(algorithm.name)
    if not can_label(algorithm):
        raise InputError(
            f"{culprit} cannot label new rows: it has no way to place them. Use another "
            "algorithm, such as DBSCAN."
        )
    labels, parameters = np.full(len(values), EXCLUDED, np.int32), run.settings.parameters
    assigned = np.zeros(len(values), bool)
    if (usable := defined_rows(dataset, values)).any():
        both = _joint_separation(dataset.separation, separation or Separation(), len(values))
        if not usable.all():
            values = values[usable]
            both = both.take(np.append(np.ones(len(dataset), bool), usable))
        new_rows = _search(dataset, values, parameters, both)
        stage("Labelling the new rows")
        refinement = refinement_of(dataset, run, registry)
        own = replace(run, result=refinement.own)
        found = _predicted(algorithm, culprit, new_rows, dataset, own)

        def search_for(asking: Flags, searched: Dataset) -> NewRows:
            some = both.take(np.append(np.ones(len(dataset), bool), asking))
            if searched.separation.times is None:
                some = Separation(some.groups)
            return _search(searched, values[asking], parameters, some)

        nearest, radius = NearestRows(dataset, search_for), algorithm.radius_in(parameters)
        labels[usable] = refined_labels(found, run, refinement, nearest, radius)
        assigned[usable] = (refinement.renumbering[found] == NOISE) & (labels[usable] > NOISE)
    return Result(labels, np.zeros(len(labels), bool), assigned=assigned)


def nearest_own(
    dataset: Dataset,
    values: Array,
    parameters: Mapping[str, object],
    k: int = 1,
    separation: Separation | None = None,
) -> tuple[Ints, Floats]:
    """Return the `k` nearest clustered points to each new row, and their distances.

    Both are matrices, and the points are indices into `dataset.points.values`. With the new rows'
    `separation`, only points of a row's group and time count. A row that has none, or for which the
    metric is undefined, gets `NONE` and infinity.
    """
    places, distances = np.full((len(values), k), NONE, np.int32), np.full((len(values), k), np.inf)
    if (usable := defined_rows(dataset, values)).any():
        both = separation and _joint_separation(dataset.separation, separation, len(values))
        both = both and both.take(np.append(np.ones(len(dataset), bool), usable))
        points, distances[usable] = _search(dataset, values[usable], parameters, both).nearest(k)
        places[usable] = np.where(points == NONE, NONE, dataset.index.rows[points])
    return places, distances


def defined_rows(dataset: Dataset, values: Array) -> Flags:
    """Flags the new rows for which the dataset's metric is defined."""
    usable = np.ones(len(values), bool)
    if dataset.metric.undefined and len(values):
        with guarding(dataset.culprit):
            for flags in dict(dataset.metric.undefined(read_only(values))).values():
                usable &= ~flags
    return usable


def _joint_separation(own: Separation, new: Separation, count: int) -> Separation:
    """Return the groups and times of the dataset's rows followed by those of `count` new rows."""

    def joined(ours: Array | None, theirs: Array | None, name: str) -> Array | None:
        if ours is None:
            return None
        if theirs is None or len(theirs) != count:
            raise InputError(f"Each new row needs a {name}, as those that were clustered have.")
        return np.concatenate([ours, theirs])

    groups, times = joined(own.groups, new.groups, "group"), joined(own.times, new.times, "time")
    return Separation(groups, times, own.time_reach)


def _search(
    dataset: Dataset, values: Array, parameters: Mapping[str, object], both: Separation | None
) -> NewRows:
    stage("Placing the new rows")
    space = extended(dataset, values, parameters)
    with guarding(dataset.culprit):
        return JointSearch(dataset.index, build_index(space, dataset.culprit, both))


def _predicted(
    algorithm: Algorithm, culprit: str, new_rows: NewRows, dataset: Dataset, run: Run
) -> Ints:
    """Label new rows by the algorithm's `predict`, or else by the nearest core point in eps."""
    rows, found = dataset.points.rows_at(dataset.index.rows), run.result
    extras = {name: values.take(rows) for name, values in found.extras.items()}
    result = Result(found.labels.take(rows), found.core.take(rows), extras)
    if algorithm.predict is None:
        radius, clustered = algorithm.radius_in(run.settings.parameters), result.labels != NOISE
        if radius is None:
            raise InputError(f"{culprit} cannot label new rows from a run that had no eps.")
        among = result.core & clustered if result.core.any() else clustered
        return new_rows.nearest_label(result.labels, among, radius)
    arguments = algorithm_arguments(algorithm, run.settings.parameters, dataset.weights)
    with guarding(culprit):
        labels = np.asarray(algorithm.predict(new_rows, result, **arguments))
    is_whole = labels.shape == (len(new_rows),) and labels.dtype.kind in "iu"
    if not (is_whole and NOISE <= labels.min() <= labels.max() < result.cluster_count):
        raise PluginError(f"{culprit} must give each new row one of the run's clusters, or -1.")
    return labels
