"""The chain that finishes an algorithm's run: drop clusters, assign noise, rank, apply edits.

The window, the command line, Python and batches all get their runs here.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from densiscope.api import Flags
from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.describe.findings import Findings
from densiscope.describe.run_record import RunRecord, make_record
from densiscope.describe.typicality import with_typicality
from densiscope.engine.edit_language import Edit, as_text
from densiscope.engine.refinement import Refinement, renumbering_without
from densiscope.engine.run import Run, refinement_of
from densiscope.engine.settings import ASSIGN, REFINING, SETTINGS, Settings
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.refine.hand_edits import StaleEditsError, with_edits, with_same_edits
from densiscope.refine.noise_assignment import with_noise_assigned
from densiscope.refine.ranking import numbers_by_rank
from densiscope.suggest.suggester import Suggester


def _below_least_size(source: Source, run: Run) -> Flags:
    return cluster_sizes(run.result) < run.settings.least_size


_DROPPING: Mapping[str, Callable[[Source, Run], Flags]] = {
    "least_size": _below_least_size,
    "keep": lambda source, run: Findings(source, run).measures.failing_keep(),
}
"""For each setting that makes noise of whole clusters, in order: a function that flags them.

It is called if the setting is in use, with the run as the settings before it left it.
"""


def finished_run(source: Source, settings: Settings) -> Run:
    """Check the settings, suggest whatever they leave open, cluster, and finish the run."""
    return finish(source, Suggester(source, source.settle(settings)).run())


def finish(source: Source, run: Run, settings: Settings | None = None) -> Run:
    """Finish a run, without running its algorithm again.

    The run may have been finished before. With `settings`, their values of the settings that refine
    a result replace the run's. Raises `StaleEditsError` if the edits no longer fit, and another
    `InputError` if a measure, the ranking or `keep` has no meaning.
    """
    run = _refined(source, run, settings)
    if (metric := source.registry.metrics.get(run.settings.metric)) and metric.encoder:
        run = replace(run, result=with_typicality(source.dataset(run.settings), run.result))
    if run.settings.measures:
        Findings(source, run).measures.check()
    return run


def _refined(source: Source, run: Run, settings: Settings | None) -> Run:
    old = run.settings
    new = old.changed({name: getattr(settings or old, name) for name in REFINING})
    if run.refinement and replace(old, edits=new.edits).deciding_labels() == new.deciding_labels():
        run = replace(run, settings=replace(new, edits=old.edits))
        if new.edits == old.edits:
            return run
        if not old.edits or new.edits.startswith(f"{old.edits};"):
            return with_edits(source, run, new.edits.removeprefix(old.edits))
    earlier, run = run, replace(run, settings=new, result=run.own_result, refinement=None)
    if not new.is_refined:
        return run
    run = _unedited(source, run)
    if new.edits and new.edits == old.edits and earlier.refinement and (old.rank_by or new.rank_by):
        return with_same_edits(source, run, earlier)
    return with_edits(source, run, new.edits) if new.edits else run


def with_edit(source: Source, run: Run, edit: Edit) -> Run:
    """Return a finished run after one more edit."""
    if run.settings.is_refined and not run.refinement:  # It was stored in format 2.
        dataset = source.dataset(run.settings)
        run = replace(run, refinement=refinement_of(dataset, run, source.registry))
    return finish(source, run, replace(run.settings, edits=as_text([run.settings.edits, edit])))


def finish_leniently(source: Source, run: Run, settings: Settings | None = None) -> Run:
    """Finish a run as `finish` does, but leave out edits that no longer fit."""
    try:
        return finish(source, run, settings)
    except StaleEditsError:
        return finish(source, run, replace(settings or run.settings, edits=""))


def finished_record(
    pipeline: Pipeline, settings: Settings, before: Colouring | None, run: Run | None = None
) -> RunRecord:
    """Return the record of a finished run with settled settings, less any edits that do not fit.

    The algorithm is run unless its `run` is given. Clusters keep their colours from `before`.
    """
    run = finish_leniently(pipeline, run or Suggester(pipeline, settings).run(), settings)
    return make_record(pipeline, replace(settings, edits=run.settings.edits), before, run)


def _unedited(source: Source, run: Run) -> Run:
    """Return an algorithm's run with clusters dropped, noise assigned and clusters ranked."""
    own, settings = run.result, replace(run.settings, edits="")
    refinement = Refinement.none(own)
    run = replace(run, settings=settings, refinement=refinement)
    for name, failing in _DROPPING.items():
        is_used = getattr(settings, name) != SETTINGS[name].default
        if is_used and np.any(is_dropped := failing(source, run)):
            renumbering = renumbering_without(is_dropped)[refinement.renumbering]
            refinement = Refinement(own, renumbering, renumbering.take(own.labels))
            run = _with_refinement(run, refinement)
    if settings.noise == ASSIGN:
        labels = with_noise_assigned(source.dataset(settings), refinement.unedited)
        run = _with_refinement(run, refinement := replace(refinement, unedited=labels))
    if settings.rank_by:
        numbers = numbers_by_rank(source, run)
        labels = numbers.take(refinement.unedited)
        run = _with_refinement(run, Refinement(own, numbers[refinement.renumbering], labels))
    return run


def _with_refinement(run: Run, refinement: Refinement) -> Run:
    result = refinement.result_with(refinement.unedited)
    return replace(run, result=result, refinement=refinement)
