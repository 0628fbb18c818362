"""Advice on a result: its problems, the worst first, each with settings that may help."""

from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from densiscope.api import Algorithm
from densiscope.columns.cell_samples import sample_of
from densiscope.columns.column_choice import map_columns, metric_by_roles
from densiscope.engine.run import Run
from densiscope.engine.settings import UNREDUCED, UNSCALED, Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.phrases import share
from densiscope.prepare.points import can_scale
from densiscope.suggest.preparations import (
    UNCHANGED_STRENGTH,
    suited_metrics,
    suited_transforms,
    summarise,
)

_UNEVEN_RANGES = 20
_NOTICEABLE_STRETCH = 0.02
_NEARLY_ALL = 0.85


class Remedy(NamedTuple):
    """A change of settings that is offered with some advice. `label` is the button's text.

    It sets `setting` to `value`. "suggestion" asks for suggested values, and "alternatives" for
    other results.
    """

    label: str
    setting: Literal["metric", "scale", "find", "suggestion", "alternatives"]
    value: str = ""


class Advice(NamedTuple):
    text: str
    remedy: Remedy | None = None


def advise(pipeline: Pipeline, run: Run) -> list[Advice]:
    """Return the advice to show for a run, the most important first."""
    checks = _degrees_as_distances, _stretched_map, _better_metric, _uneven_ranges
    on_columns = filter(None, (check(pipeline, run.settings) for check in checks))
    found = [Advice(run.remark)] if run.remark else []
    if reason := run.reason.describe(pipeline.registry):
        found.append(Advice(reason, Remedy("Alternatives", "alternatives")))
        if run.result.cluster_count < 2:
            return found
    found += islice(on_columns, 1) if run.settings.reduce == UNREDUCED else ()
    algorithm = pipeline.registry.algorithms[run.settings.algorithm]
    if text := _describe_lopsided_count(run, algorithm):
        found.insert(0, Advice(text))
    if text := describe_poor_result(run, algorithm):
        can_suggest = algorithm.deciding_parameter and not run.suggested
        found.append(
            Advice(text, Remedy("Suggest settings", "suggestion") if can_suggest else None)
        )
    return found


def _describe_lopsided_count(run: Run, algorithm: Algorithm) -> str:
    """Return advice if the count was met only by one large cluster and some crumbs, or else ""."""
    if (run.settings.count or 0) < 3 or algorithm.needs_coordinates:
        return ""
    labels = run.result.labels
    largest = int(np.bincount(labels[labels >= 0], minlength=1).max())
    if largest <= _NEARLY_ALL * run.used_count:
        return ""
    return (
        f"One cluster has {share(largest, run.used_count)} of the rows, because there is no clear "
        "gap between them. K-means can divide them anyway."
    )


def describe_poor_result(run: Run, algorithm: Algorithm) -> str:
    """Return advice for a result with fewer than two clusters, or "" for any other."""
    if run.result.cluster_count > 1 or run.used_count < 2:
        return ""
    density = algorithm.density_in(run.settings.parameters)
    # A goal's note explains its own answer. One stay, or one object, needs no explaining.
    is_plain = run.settings.find != Settings.find and run.result.cluster_count and not density
    if run.settings.edits or run.settings.planning.note or is_plain:
        return ""
    if run.settings.keep and run.own_result.cluster_count > 1:
        return "Fewer than two clusters meet the condition to keep them."
    if run.settings.least_size > 1:
        return f"Fewer than two clusters have the minimum size of {run.settings.least_size:,} rows."
    if run.result.cluster_count == 1:
        if not algorithm.has_radius:
            return "There is only one cluster."
        change = "lower eps or raise MinPts" if density else "lower eps"
        return f"There is only one cluster. To look for more, {change}."
    if density and not run.settings.weights and density.min_samples > run.used_count:
        rows = f"{run.used_count:,} rows"
        return f"Every point is noise, because MinPts is above the {rows}. Lower it."
    if algorithm.hierarchy and algorithm.branch_parameter not in run.settings.parameters:
        return "Every point is noise: the data never splits into two groups that are large enough."
    if not algorithm.has_radius:
        return "Every point is noise."
    return f"Every point is noise. {'Raise eps or lower MinPts' if density else 'Raise eps'}."


def _degrees_as_distances(pipeline: Pipeline, settings: Settings) -> Advice | None:
    metric = pipeline.registry.metrics[settings.metric]
    pair = map_columns(pipeline.table, settings.columns)
    suited = pair and metric_by_roles(pipeline.table, pair, pipeline.registry)
    if metric.unit is not None or not suited:
        return None
    text = "These columns are latitude and longitude, so distances in degrees are distorted."
    return Advice(text, Remedy("Measure in metres", "metric", suited.name))


def _stretched_map(pipeline: Pipeline, settings: Settings) -> Advice | None:
    """Warn if the map projection noticeably distorts distances where the data lies."""
    table, position = pipeline.table, pipeline.table.position
    if not (position and position.unit) or position.is_geographic:
        return None
    if not {position.x, position.y} <= set(settings.columns):
        return None
    from pyproj import Proj
    from pyproj.exceptions import ProjError

    try:
        projection = Proj(position.crs, preserve_units=True)
        some = table.numbers[position.x, position.y][:: 1 + len(table) // 2000]
        x, y = some.median().row(0)
        stretch = projection.get_factors(*projection(x, y, inverse=True)).parallel_scale
    except (ProjError, TypeError):
        return None
    if not _NOTICEABLE_STRETCH < abs(stretch - 1) < np.inf:
        return None
    return Advice(
        f"In this area, the coordinate system makes distances {stretch:.2f} times their true "
        "length, which affects eps, extents and areas. For true lengths, use a local coordinate "
        "system, or latitude and longitude."
    )


def _better_metric(pipeline: Pipeline, settings: Settings) -> Advice | None:
    """Advice to leave the default metric, for the one that the suggestion would try first."""
    is_plain = settings.metric == Settings.metric and settings.scale == UNSCALED
    if not is_plain or pipeline.holds_coordinates(settings):
        return None
    data = summarise(pipeline.dataset(settings), settings)
    matches = suited_metrics(pipeline.registry, data, settings)
    if not matches or (best := matches[0]).strength <= UNCHANGED_STRENGTH:
        return None
    finding, label = best.choice.filled_in(best.case.finding), best.item.label or best.item.name
    text = f"{finding}. {label} suits such data better."
    return Advice(text, Remedy(best.action, "metric", best.item.name))


def _uneven_ranges(pipeline: Pipeline, settings: Settings) -> Advice | None:
    """Advise scaling if one column's range is many times that of another."""
    table, metric = pipeline.table, pipeline.registry.metrics[settings.metric]
    if settings.scale != UNSCALED or metric.unit is not None or not can_scale(metric):
        return None
    if pipeline.registry.algorithms[settings.algorithm].needs_heights:  # They must stay to scale.
        return None
    names = [name for name in settings.columns[:50] if name in table.numbers]
    sample = (sample_of(table.numbers[name], 10_000) for name in names)
    spans = {each.name: np.ptp(each.drop_nulls().to_numpy()) for each in sample if each.count()}
    spans = {name: span for name, span in spans.items() if 0 < span < np.inf}
    if position := table.position:
        # A flat or narrow site is no reason to scale, so only the widest coordinate is compared.
        axes = spans.keys() & {position.x, position.y, position.z, table.scaled_z}
        for name in sorted(axes, key=spans.__getitem__)[:-1]:
            del spans[name]
    if not spans or max(spans.values()) <= _UNEVEN_RANGES * min(spans.values()):
        return None
    widest, narrowest = max(spans, key=spans.__getitem__), min(spans, key=spans.__getitem__)
    times = spans[widest] / spans[narrowest]
    text = f"“{widest}” spans {times:,.0f} times the range of “{narrowest}”, and so outweighs it."
    data = summarise(pipeline.dataset(settings), settings)
    matches = suited_transforms(pipeline.registry, data, "scale")
    return Advice(text, next((Remedy(m.action, "scale", m.item.name) for m in matches), None))
