"""The one thing most worth saying about a result, with a change of settings that would help."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from densiscope.api import Algorithm, InputError
from densiscope.engine.run import Run
from densiscope.engine.settings import UNSCALED, Settings
from densiscope.pipeline.clustering import Pipeline
from densiscope.prepare.columns import choose_columns
from densiscope.prepare.points import can_scale

_UNEVEN_RANGES = 20


class Remedy(NamedTuple):
    """Give `setting` the `value`, or with "suggestion", let the values be suggested again."""

    label: str
    setting: Literal["metric", "scale", "suggestion"]
    value: str = ""


@dataclass(frozen=True)
class Advice:
    text: str
    remedy: Remedy | None = None


def advise(pipeline: Pipeline, run: Run) -> Advice | None:
    if run.remark:
        return Advice(run.remark)
    for check in (_degrees_as_distances, _mostly_zeros, _uneven_ranges):
        if advice := check(pipeline, run.settings):
            return advice
    algorithm = pipeline.registry.algorithms[run.settings.algorithm]
    if text := describe_poor_result(run, algorithm):
        can_suggest = algorithm.deciding_parameter and not run.suggested
        return Advice(text, Remedy("Suggest settings", "suggestion") if can_suggest else None)
    return None


def describe_poor_result(run: Run, algorithm: Algorithm) -> str:
    """What to change if there are not two clusters, or else ""."""
    if run.result.cluster_count > 1 or run.used_count < 2:
        return ""
    density = algorithm.density_in(run.settings.parameters)
    if run.result.cluster_count == 1:
        change = f" To look for more, lower eps{' or raise MinPts' * bool(density)}."
        return f"There is only one cluster.{change * algorithm.has_radius}"
    if density and not run.settings.weights and density.min_samples > run.used_count:
        rows = f"{run.used_count:,} rows"
        return f"Every point is noise, because MinPts is above the {rows}. Lower it."
    change = f" Raise eps{' or lower MinPts' * bool(density)}."
    return f"Every point is noise.{change * algorithm.has_radius}"


def _degrees_as_distances(pipeline: Pipeline, settings: Settings) -> Advice | None:
    remedy = Remedy("Measure in metres", "metric", "haversine")
    try:
        degrees = choose_columns(pipeline.table, pipeline.registry.metrics[remedy.value])
    except InputError:
        return None
    if settings.metric != Settings.metric or set(degrees) != set(settings.columns):
        return None
    return Advice("These columns look like map positions, and degrees are not distances.", remedy)


def _mostly_zeros(pipeline: Pipeline, settings: Settings) -> Advice | None:
    if settings.metric != Settings.metric or len(settings.columns) <= 100:
        return None
    if pipeline.dataset(settings).points.values[:50].astype(bool).mean() >= 0.1:
        return None
    text = "Most of these values are zero, as in word counts. Angles suit such data better."
    return Advice(text, Remedy("Use cosine", "metric", "cosine"))


def _uneven_ranges(pipeline: Pipeline, settings: Settings) -> Advice | None:
    table, metric = pipeline.table, pipeline.registry.metrics[settings.metric]
    if settings.scale != UNSCALED or metric.unit is not None or not can_scale(metric):
        return None
    names = [name for name in settings.columns[:50] if name in table.numbers]
    sample = table.numbers.select(names).gather_every(1 + len(table) // 10_000)
    spans = {each.name: np.ptp(each.drop_nulls().to_numpy()) for each in sample if each.count()}
    spans = {name: span for name, span in spans.items() if 0 < span < np.inf}
    if not spans or max(spans.values()) <= _UNEVEN_RANGES * min(spans.values()):
        return None
    widest, narrowest = max(spans, key=spans.__getitem__), min(spans, key=spans.__getitem__)
    times = spans[widest] / spans[narrowest]
    text = f"“{widest}” spans {times:,.0f} times the range of “{narrowest}”, and so outweighs it."
    return Advice(text, Remedy("Standardise", "scale", "standard"))
