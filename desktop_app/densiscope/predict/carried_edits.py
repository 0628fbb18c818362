"""Carrying a run's edits over to the clusters of another file, by where the clusters lie."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, Flags, InputError, Ints, Result
from densiscope.describe.cluster_matching import some_members
from densiscope.engine.edit_language import (
    NEW,
    Accept,
    Drop,
    Merge,
    Move,
    Split,
    edits_in,
)
from densiscope.engine.refinement import commonest_labels, label_map
from densiscope.engine.run import Run
from densiscope.engine.settings import KEEP
from densiscope.engine.table_pipeline import Pipeline
from densiscope.refine.chain import finish, with_edit
from densiscope.refine.hand_edits import StaleEditsError
from densiscope.refine.noise_assignment import spread_labels

_LEAST_OVERLAP = 0.25  # The share of a cluster's rows that must lie where the earlier cluster did.
_LEAST_PART = 0.05
_SAME_SPLIT = 0.9


class EditedRun(NamedTuple):
    """A run with edits, and the table that they were made on."""

    pipeline: Pipeline
    run: Run


def carry_edits(model: EditedRun | None, pipeline: Pipeline, run: Run) -> tuple[Run, list[str]]:
    """Return `run` with those of the model's edits that can be meant for it, and notes on the rest.

    On the model's own rows and clusters, all the edits apply as they are.
    """
    if not (model and (text := model.run.settings.edits)):
        return run, []
    if len(run.result.labels) == len(model.run.result.labels):
        with suppress(StaleEditsError):
            return finish(pipeline, run, replace(run.settings, edits=text)), []
    edits, pipeline = edits_in(text), pipeline.shaped(run.settings)
    try:
        stages = _stages_at(model, pipeline)
        before = next(stages)
    except InputError as error:
        return run, [f"The edits by hand were left out, as the clusters cannot be matched. {error}"]
    notes = []
    for edit, after in zip(edits, stages, strict=True):
        earlier = run
        if isinstance(edit, Move | Accept):
            why = "it names rows of the earlier table"
        elif not (clusters := _lying_at(run, np.isin(before, _clusters_of(edit)), before)):
            why = "no cluster lies there in this table"
        elif isinstance(edit, Split):
            parts = np.where(before == edit.cluster, after, NOISE)
            for row in some_members(run.result)[clusters]:  # A split may change the numbers.
                run = _split_like(pipeline, run, int(run.result.labels[row]), parts)
            why = "no cluster here spans the parts"
        else:
            if isinstance(edit, Drop) or len(clusters) > 1:
                run = with_edit(pipeline, run, type(edit)(tuple(clusters)))
            why = "only one cluster lies there in this table"
        if run is earlier and not isinstance(edit, Accept):
            notes.append(f"The earlier edit in which {edit.describe()} was left out: {why}.")
        before = after
    return run, notes


def _clusters_of(edit: Merge | Split | Drop) -> tuple[int, ...]:
    return (edit.cluster,) if isinstance(edit, Split) else edit.clusters


def _stages_at(model: EditedRun, pipeline: Pipeline) -> Iterator[Ints]:
    """Yield the labels that the model would give the table's rows, before and after each edit.

    One prediction serves them all: it is of the pieces that no edit divides.
    """
    from densiscope.predict.prediction import predict

    source, run = model
    stage = finish(source, run, replace(run.settings, edits=""))
    pieces = stage.result.labels
    labels_of_pieces = [np.arange(stage.result.cluster_count)]
    rows, pieces = np.flatnonzero(pieces > NOISE), pieces.copy()
    for edit in edits_in(run.settings.edits):
        stage = with_edit(source, stage, edit)
        pairs = pieces[rows].astype(np.int64) << 32 | stage.result.labels[rows] - NOISE
        pairs, pieces[rows] = np.unique(pairs, return_inverse=True)
        labels_of_pieces = [each[pairs >> 32] for each in labels_of_pieces]
        labels_of_pieces.append((pairs & 0xFFFFFFFF) + NOISE)
    # Assigned rows may lie far from any cluster, so they are no evidence of a match.
    settings = replace(run.settings, noise=KEEP)
    in_pieces = replace(run, settings=settings, result=Result(pieces, run.result.core))
    shaping = pipeline.shaping
    found = shaping.gathered(predict(source, in_pieces, shaping.source).run.result.labels)
    for labels in labels_of_pieces:
        yield label_map(labels)[found]


def _lying_at(run: Run, is_there: Flags, predicted: Ints) -> list[int]:
    """The run's clusters that lie mainly at the flagged rows, and not at other earlier clusters."""
    labels, count = run.result.labels, run.result.cluster_count
    is_member = labels > NOISE
    if run.result.assigned is not None:
        is_member &= ~run.result.assigned
    sizes, placed, there = (
        np.bincount(labels[is_member & flags], minlength=count)
        for flags in (is_member, predicted > NOISE, is_there)
    )
    found: list[int] = np.flatnonzero(
        (2 * there > placed) & (there >= _LEAST_OVERLAP * sizes)
    ).tolist()
    return found


def _split_like(pipeline: Pipeline, run: Run, cluster: int, parts: Ints) -> Run:
    """Split a cluster as `parts` divides its rows. Returns the run itself if they are one part."""
    rows = run.result.labels == cluster
    names, sizes = np.unique(parts[rows & (parts > NOISE)], return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    names = names[order][sizes[order] >= _LEAST_PART * sizes.sum()]
    if len(names) < 2:
        return run
    is_known = rows & np.isin(parts, names)
    with suppress(InputError):
        split = with_edit(pipeline, run, Split(cluster, len(names) if len(names) > 2 else None))
        if _agree(parts[is_known], split.result.labels[is_known]):
            return split
    # The cluster's natural parts are others here, so its rows go by where they lie.
    parts = spread_labels(pipeline.dataset(run.settings), parts, rows & ~is_known, is_known)
    for name in names[1:]:
        run = with_edit(pipeline, run, Move.of(rows & (parts == name), NEW))
    return run


def _agree(ours: Ints, theirs: Ints) -> bool:
    """Whether two labellings put nearly all rows in the same groups."""
    for one, other in ((ours, theirs), (theirs, ours)):
        labels, commonest = commonest_labels(one, other)
        if np.mean(commonest[np.searchsorted(labels, one)] == other) < _SAME_SPLIT:
            return False
    return True
