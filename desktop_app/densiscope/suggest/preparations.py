"""Choosing the metrics and transforms to try on some rows, by the use cases that they declare."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from densiscope.api import DataSummary, Floats, Metric, SparseRows, Transform, UseCase
from densiscope.engine.dataset import Dataset
from densiscope.engine.reasons import Choice
from densiscope.engine.row_samples import seeded_points
from densiscope.engine.settings import UNSCALED, Settings
from densiscope.engine.sources import Source
from densiscope.host.guards import read_only
from densiscope.host.registry import Registry
from densiscope.prepare.points import can_scale

UNCHANGED_STRENGTH = 0.5  # Of leaving the data as it is. docs/api.md promises this scale.
_LAST_RESORT = 0.1  # A scaling with less strength is tried only before the verdict "No groups".
_CLEAR_LEAD = 0.15  # With this lead in strength, a preparation is taken without a comparison.
_MOST_COMPARED = 2  # Each preparation costs a search, and often an embedding.
_MOST_SAMPLED_VALUES = 500_000  # A use case can look at this many in milliseconds.
_FEWEST_TO_SHOW_AN_OUTLIER = 20  # Among fewer rows, a far value may be the ordinary spread.
_FIGURES = ("rows", "columns", "range_ratio", "widest")


class Match(NamedTuple):
    """A metric or a transform, with the one of its use cases that best fits some data."""

    strength: float
    item: Metric | Transform
    case: UseCase
    choice: Choice

    @property
    def action(self) -> str:
        """The label of a button that applies it."""
        return self.case.action or f"Use {self.item.label or self.item.name}"


class Candidate(NamedTuple):
    """Settings to try, and the choices in which they differ from the plain settings."""

    settings: Settings
    choices: tuple[Choice, ...] = ()

    def with_choice(self, choice: Choice) -> "Candidate":
        changed = replace(self.settings, **{choice.setting: choice.name})  # type: ignore[arg-type]
        return Candidate(changed, (*self.choices, choice))


def candidates(source: Source, plain: Settings, left_open: tuple[str, ...]) -> list[Candidate]:
    """The preparations to compare, the likeliest first. Only what is `left_open` is changed.

    Scalings are considered only where no other metric is worth trying.
    """
    registry, unchanged = source.registry, Candidate(plain)
    metric = registry.metrics[plain.metric]
    if not (left_open and can_scale(metric)) or source.holds_coordinates(plain):
        return [unchanged]
    data, found = summarise(source.dataset(plain), plain), [unchanged]
    if "metric" in left_open and plain.scale == UNSCALED:
        found = _shortlist(unchanged, suited_metrics(registry, data, plain))
    # A scaling would fill in the zeros of sparse rows.
    if found == [unchanged] and "scale" in left_open and metric.unit is None and not data.is_sparse:
        found = _shortlist(unchanged, suited_transforms(registry, data, "scale"))
    return found


def last_resort(source: Source, plain: Settings, left_open: tuple[str, ...]) -> Candidate | None:
    """The scaling to try if none of the `candidates` shows groups."""
    metric = source.registry.metrics[plain.metric]
    is_scalable = "scale" in left_open and can_scale(metric) and metric.unit is None
    if not is_scalable or source.holds_coordinates(plain):
        return None
    matches = suited_transforms(source.registry, summarise(source.dataset(plain), plain), "scale")
    weak = (each.choice for each in matches if each.strength < _LAST_RESORT)
    return next(map(Candidate(plain).with_choice, weak), None)


def _shortlist(unchanged: Candidate, matches: list[Match]) -> list[Candidate]:
    ranked = [(UNCHANGED_STRENGTH, unchanged)]
    ranked += [(match.strength, unchanged.with_choice(match.choice)) for match in matches]
    ranked.sort(key=lambda each: -each[0])
    close = [each for strength, each in ranked if round(ranked[0][0] - strength, 6) < _CLEAR_LEAD]
    return close[:_MOST_COMPARED]


def summarise(dataset: Dataset, settings: Settings) -> DataSummary:
    """Summarise a dataset of numbers or categories, which was made under `settings`."""
    values, has_categories = dataset.points.values, bool(dataset.points.recipe.categories)
    width = int(values[:1].size)
    sample = np.empty((0, width))
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        points = seeded_points(dataset.index, 1 + _MOST_SAMPLED_VALUES // width)
        sample = read_only(_without_lone_extremes(values[dataset.index.rows[points]]))
    return DataSummary(
        rows=len(dataset),
        # A single name may stand for a whole matrix.
        columns=len(settings.columns) if len(settings.columns) > 1 else width,
        sample=sample,
        names=settings.columns if len(settings.columns) == width and not has_categories else (),
        has_categories=has_categories,
        is_sparse=isinstance(values, SparseRows),
    )


def _without_lone_extremes(sample: Floats) -> Floats:
    """The sample, with a value that lies far beyond all others of its column moved in to them.

    One outlier would otherwise make its column seem the widest, and so change the scaling.
    """
    if sample.ndim != 2 or len(sample) < _FEWEST_TO_SHOW_AN_OUTLIER:
        return sample
    low, high = np.partition(sample, (1, -2), axis=0)[[1, -2]]
    inside = sample.clip(low, high)
    is_lone = (np.abs(sample / 2 - inside / 2) > high / 2 - low / 2) & (high > low)
    return np.where(is_lone, inside, sample)


def suited_metrics(registry: Registry, data: DataSummary, settings: Settings) -> list[Match]:
    """The metrics that can take the data and say that they suit it, the strongest first."""
    forms = ("text", "sequences") if data.is_text else ("numbers", "mixed")
    algorithm = registry.algorithms[settings.algorithm]
    taken = {each.name for each in algorithm.parameters}
    usable = (
        metric
        for metric in registry.metrics
        if metric.takes in forms and not metric.columns
        if metric.takes == "numbers" or not algorithm.needs_coordinates
        if metric.takes_sparse or not data.is_sparse
        if taken.isdisjoint(each.name for each in metric.parameters)
    )
    return _matches(usable, data, "metric")


def suited_transforms(registry: Registry, data: DataSummary, setting: str) -> list[Match]:
    """The transforms for "scale" or "reduce" that say they suit the data, the strongest first."""
    usable = (each for each in registry.transforms if each.reduces == (setting == "reduce"))
    return _matches(usable, data, setting)


def _matches(items: Iterable[Metric | Transform], data: DataSummary, setting: str) -> list[Match]:
    found: list[Match] = []
    for item in items:
        rated = [(case.strength_for(data), case) for case in item.suits]
        strength, case = max(rated, key=lambda each: each[0], default=(0, None))
        if case and strength > 0:
            figures = {name: getattr(data, name) for name in _FIGURES}
            choice = Choice(setting, item.name, case.code, figures)
            found.append(Match(strength, item, case, choice))
    return sorted(found, key=lambda match: -match.strength)
