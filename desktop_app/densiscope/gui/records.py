"""The background work that turns settings into an entry of the Runs list."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np

from densiscope.analysis.matching import predecessors, some_members
from densiscope.api import NONE, InputError, Ints, Result
from densiscope.data.columns import choose_columns
from densiscope.data.points import can_scale
from densiscope.data.project import Record
from densiscope.gui.plot.style import assign_colours
from densiscope.pipeline import Dataset, Pipeline, Run, cluster_dataset
from densiscope.registry import Registry
from densiscope.settings import Settings

_UNEVEN_RANGES = 20


@dataclass(frozen=True)
class Notice:
    """A message above the plot. An offer is a button's text, and what it does to the session."""

    text: str
    is_error: bool = False
    offer: tuple[str, Callable[[Any], object]] | None = None


def _inherited(result: Result, members: Ints, before: tuple[Result, Ints] | None) -> Ints:
    if not before:
        return np.full(len(members), NONE)
    return np.append(before[1], NONE)[predecessors(result, before[0], members)]


def matched_colours(result: Result, own: Ints, beside: tuple[Result, Ints]) -> Ints:
    """For a result that is set beside another."""
    return assign_colours(_inherited(result, some_members(result), beside), own)


def colours_for(result: Result, dataset: Dataset, before: tuple[Result, Ints] | None) -> Ints:
    """A cluster keeps the colour of the one that it continues."""
    members = some_members(result)
    inherited = _inherited(result, members, before)
    places = (
        np.searchsorted(dataset.points.usable_rows, members)
        if dataset.points.exclusions
        else members
    )
    # The large clusters take their turns first: those are the ones that must differ.
    sample = result.labels[:: 1 + len(result.labels) // 20_000]
    small = np.bincount(sample[sample >= 0], minlength=len(members)) < len(sample) / 1000
    turns = dataset.index.points_by_row[places] + small * len(dataset)
    return assign_colours(inherited, turns).astype(np.int32)


def make_record(
    pipeline: Pipeline, settings: Settings, before: tuple[Result, Ints] | None
) -> Record:
    """The session gives it its number."""
    from densiscope.analysis.summary import cluster_table

    dataset = pipeline.dataset(settings)
    run = cluster_dataset(dataset, settings, pipeline.registry)
    colours = colours_for(run.result, dataset, before)
    return Record(0, settings, run, colours, cluster_table(pipeline.table, dataset, run))


def advice(pipeline: Pipeline, run: Run) -> Notice | None:
    """The one thing most worth saying about a result."""
    from densiscope.analysis.scores import hint

    settings, metric = run.settings, pipeline.registry.metrics[run.settings.metric]
    if run.remark:
        return Notice(run.remark)
    if settings.metric == "euclidean" and _are_map_columns(pipeline, settings):
        text = "These columns look like map positions, and degrees are not distances."
        return Notice(text, offer=("Measure in metres", methodcaller("set_metric", "haversine")))
    if settings.metric == "euclidean" and _is_mostly_zeros(pipeline, settings):
        text = "Most of these values are zero, as in word counts. Angles suit such data better."
        return Notice(text, offer=("Use cosine", methodcaller("set_metric", "cosine")))
    if settings.scale == "none" and metric.unit is None and can_scale(metric):
        names = [name for name in settings.columns[:50] if name in pipeline.table.numbers.columns]
        sample = pipeline.table.numbers.select(names).gather_every(
            1 + len(pipeline.table) // 10_000
        )
        spans = {
            column.name: np.ptp(column.drop_nulls().to_numpy())
            for column in sample
            if column.count()
        }
        spans = {name: span for name, span in spans.items() if 0 < span < np.inf}
        if spans and max(spans.values()) > _UNEVEN_RANGES * min(spans.values()):
            widest, narrowest = max(spans, key=spans.__getitem__), min(spans, key=spans.__getitem__)
            times = spans[widest] / spans[narrowest]
            text = (
                f"“{widest}” spans {times:,.0f} times the range of “{narrowest}”, and so "
                "outweighs it."
            )
            return Notice(text, offer=("Standardise", methodcaller("set_scale", "standard")))
    if text := hint(run):
        return Notice(
            text, offer=None if run.suggested else ("Suggest settings", methodcaller("suggest"))
        )
    return None


def _is_mostly_zeros(pipeline: Pipeline, settings: Settings) -> bool:
    return (
        len(settings.columns) > 100
        and pipeline.dataset(settings).points.values[:50].astype(bool).mean() < 0.1
    )


def _are_map_columns(pipeline: Pipeline, settings: Settings) -> bool:
    try:
        return set(choose_columns(pipeline.table, pipeline.registry.metrics["haversine"])) == set(
            settings.columns
        )
    except InputError:
        return False


def repeats(new: Record, old: Record) -> bool:
    """Whether two runs differ only in which of their values were suggested."""
    return new.run.settings == old.run.settings and np.array_equal(
        new.run.result.labels, old.run.result.labels
    )


def plugin_errors(registry: Registry) -> str:
    failed = [plugin for plugin in registry.plugins if plugin.error]
    return " ".join(f"The plugin “{each.name}” was not loaded. {each.error}" for each in failed)
