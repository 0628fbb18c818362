"""Labelling new rows with a finished run, through the preparation that was fitted to its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    NONE,
    SLACK,
    Floats,
    InputError,
    Ints,
    Result,
    Table,
    stage,
)
from densiscope.describe.cluster_statistics import cluster_sizes, largest_first
from densiscope.describe.run_descriptions import describe_exclusions
from densiscope.describe.typicality import TopicCentres
from densiscope.engine.dataset import Dataset, make_space
from densiscope.engine.embedding import Embedding
from densiscope.engine.run import Run, run_settings
from densiscope.engine.settings import ASSIGN, FILL, UNREDUCED
from densiscope.engine.source_rows import on_source_rows
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.guards import guarding, read_only
from densiscope.host.latest import Latest
from densiscope.host.phrases import counted
from densiscope.index.separation import Separation
from densiscope.predict.label_rule import label_new, nearest_own
from densiscope.predict.new_row_values import new_rows
from densiscope.predict.shaped_rows import describe_shaping, require_table, shaped_like
from densiscope.predict.space_extension import embedded
from densiscope.prepare.points import Points, usable_points
from densiscope.prepare.recipes import applied
from densiscope.prepare.row_arrays import RowArrays
from densiscope.refine.chain import finish

_CHANGED = (
    "{} gives a different result now than when this run was made. This can happen on another "
    "computer or with another version. Run it again, and check its clusters, before labelling "
    "new rows."
)
_USUAL_SHARE = 0.99
_spacings: WeakKeyDictionary[Dataset, Latest[Floats]] = WeakKeyDictionary()


class Prediction(NamedTuple):
    """`run` has a label for each new row, and no core points. `notes` are for the user.

    `table` has the new rows with the run's derived columns, or is None if the run shaped nothing.
    """

    run: Run
    notes: list[str]
    table: Table | None = None

    def describe(self, names: Mapping[int, str], most: int) -> Iterator[str]:
        """How many rows went to the `most` fullest clusters and to noise, and then the notes."""
        labels = self.run.result.labels
        sizes = cluster_sizes(self.run.result)
        order = [each for each in largest_first(sizes).tolist() if sizes[each]]
        parts = [
            f"{sizes[each]:,} in {f'“{names[each]}”' if each in names else f'cluster {each}'}"
            for each in order[:most]
        ]
        if rest := order[most:]:
            parts.append(f"{sizes[rest].sum():,} in {counted(len(rest), 'other cluster')}")
        parts.append(f"{np.count_nonzero(labels == NOISE):,} noise")
        yield f"Labelled {counted(self.run.used_count, 'row')}: {', '.join(parts)}."
        if self.run.settings.gaps == FILL and self.run.gap_count:
            yield f"Filled the missing values in {counted(self.run.gap_count, 'row')}."
        yield from describe_exclusions(self.run)
        yield from self.notes


def predict(source: Source, run: Run, points: Any, given: RowArrays | None = None) -> Prediction:
    """Give each new row the label that it would have as a border point of the run, or noise.

    `points` is a settled table, an array or a list. `given` has groups and times that are in no
    column. Nothing is fitted again, so a row's label does not depend on the other new rows.
    """
    source = source.shaped(run.settings)
    if not (isinstance(source, Pipeline) and isinstance(points, Table)):
        require_table(run.settings)
    elif not run.settings.shape.is_plain:
        new = shaped_like(points, source.shaping, run.settings, source.registry)
        if new.shape.per and not len(new.table):
            nothing = Result(np.empty(0, np.int32), np.empty(0, bool))
            found = Prediction(Run(run.settings, nothing, {}, (), 0.0), [])
        else:
            found = _predict_shaped(source, run, new.table, given)
        notes = [*describe_shaping(new, source.shaping), *found.notes]
        return Prediction(on_source_rows(new, found.run), notes, new.derived)
    return _predict_shaped(source, run, points, given)


def _predict_shaped(source: Source, run: Run, points: Any, given: RowArrays | None) -> Prediction:
    """Label new rows that already have the shape of the run's table."""
    began, settings = perf_counter(), run.settings
    unreduced = source.dataset(replace(settings, reduce=UNREDUCED))
    is_used = unreduced.points.expand(np.ones(len(unreduced), bool), False)
    if not np.array_equal(is_used, run.result.labels != EXCLUDED):
        raise InputError(_CHANGED.format("The preparation"))
    recipe, metric = unreduced.points.recipe, unreduced.metric
    new = new_rows(source, settings, unreduced.points, points, given or RowArrays())
    stage("Preparing the new rows")
    fill = False if recipe.fillers is None else recipe.fillers
    usable = usable_points(new.rows, settings.columns, metric, fill)
    others = recipe.other_categories(usable.values)
    usable = replace(usable, values=recipe.apply(usable.values))
    if others.size and not _has_map(source, run):
        unreduced = _widened(unreduced, others.shape[1], run)
        usable = replace(usable, values=np.hstack([usable.values, others]))
    if metric.undefined and len(usable.values):
        with guarding(unreduced.culprit):
            usable = usable.without(dict(metric.undefined(read_only(usable.values))))
    result = Result(np.empty(0, np.int32), np.empty(0, bool))
    if len(usable.values):
        result = _label(source, run, unreduced, usable)
    labels, extras = usable.expand(result.labels, EXCLUDED), {}
    if metric.encoder and len(usable.values):
        extras = TopicCentres(unreduced, run.result).extras(usable, result.labels, are_new=True)
    assigned = None if result.assigned is None else usable.expand(result.assigned, False)
    found = Run(
        replace(settings, columns=new.columns),
        Result(labels, np.zeros(len(labels), bool), extras, assigned=assigned),
        usable.exclusions,
        (),
        perf_counter() - began,
        gap_count=usable.gap_count,
    )
    return Prediction(found, new.notes)


def _has_map(source: Source, run: Run) -> bool:
    """Whether the run's reduction is a fitted function, which can also be applied to new rows."""
    name = run.settings.reduce
    return name != UNREDUCED and not source.registry.transforms[name].embed


def _widened(dataset: Dataset, count: int, run: Run) -> Dataset:
    """The dataset with `count` more columns, for categories that none of its rows has."""
    values = np.pad(dataset.points.values, [(0, 0), (0, count)])
    metric, culprit = dataset.metric, dataset.culprit
    points = replace(dataset.points, values=values)
    return Dataset(*make_space(points, metric, run.settings.parameters, culprit), metric, culprit)


def _label(source: Source, run: Run, unreduced: Dataset, new: Points) -> Result:
    settings, registry = run.settings, source.registry
    separation = Separation(new.groups, new.times)
    if settings.reduce == UNREDUCED:
        return label_new(unreduced, run, new.values, separation, registry)
    if _has_map(source, run):
        embedding = _embedding(source, run)
        assert embedding.fitted
        given = embedded(embedding.source, new.values, settings.parameters)
        values = applied(embedding.fitted, read_only(given), embedding.reduction_culprit)
        return label_new(embedding, run, values, separation, registry)
    # This reduction cannot be applied to new rows, so each takes the label of its nearest old row.
    # That needs no layout, which another version would not repeat.
    rows = unreduced.points.usable_rows
    own_labels = run.own_result.labels[rows]
    places, distances = nearest_own(unreduced, new.values, settings.parameters, 1, separation)
    places, distances = places[:, 0], distances[:, 0]
    labels = run.result.labels[rows][places]
    assigned = None if run.result.assigned is None else run.result.assigned[rows][places]
    spacings = _spacings.setdefault(unreduced, Latest())
    reaches = _reaches(spacings.get(None, lambda: _spacing(unreduced)), own_labels)
    is_near = (places != NONE) & (distances <= reaches[own_labels[places] - NOISE] * SLACK)
    is_placed = places != NONE if settings.noise == ASSIGN else is_near
    labels = np.where(is_placed, labels, NOISE).astype(np.int32)
    assigned = (~is_near if assigned is None else assigned | ~is_near) & (labels > NOISE)
    return Result(labels, np.zeros(len(labels), bool), assigned=assigned)


def _embedding(source: Source, run: Run) -> Embedding:
    """Return the run's reduced dataset, after checking that it still gives the run's result.

    The check is needed because the reduction may have been computed again.
    """
    embedding = source.dataset(run.settings)
    assert isinstance(embedding, Embedding)
    again = run_settings(embedding, run.settings, {}, source.registry)
    if run.settings.is_refined and not run.refinement:  # The algorithm's own was not stored.
        again = finish(source, again)
    ours, theirs = again.result, run.own_result
    if not (np.array_equal(ours.labels, theirs.labels) and np.array_equal(ours.core, theirs.core)):
        raise InputError(_CHANGED.format(f"The reduction with {run.settings.reduce}"))
    return embedding


def _spacing(dataset: Dataset) -> Floats:
    """Return each row's distance from its nearest neighbour that is not a duplicate of it."""
    stage("Measuring how far apart the rows lie")
    index = dataset.index
    originals = index.nearest(1).points[:, 0]
    is_original, spacing = originals == np.arange(len(index)), np.zeros(len(index))
    spacing[is_original] = index.nearest(2, asking=is_original, among=is_original).distances[:, 1]
    return index.in_row_order(spacing[originals])


def _reaches(spacing: Floats, labels: Ints) -> Floats:
    """Return the 99th percentile of `spacing` within the noise, and then within each cluster."""
    sizes = np.bincount(labels - NOISE)
    places = np.cumsum(sizes) - sizes + np.ceil(_USUAL_SHARE * sizes).astype(int) - 1
    reaches: Floats = spacing[np.lexsort([spacing, labels])][places]
    return reaches
