"""The metrics and scalings that are worth trying on some rows, each with its reason."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, SparseRows
from densiscope.engine.dataset import Dataset
from densiscope.engine.settings import UNSCALED, Settings
from densiscope.pipeline.sources import Source
from densiscope.prepare.points import can_scale

_MOST_VALUES = 500_000
_UNEVEN = 5
_UNEVEN_IN_A_PLANE = 10
_EVEN = 1.25
_SKEWED = 2.0
_FEWEST_WORDS, _MOST_USED_WORDS = 100, 0.1


class Candidate(NamedTuple):
    """`reason` says why the settings differ from the plain ones, or is "" if they do not."""

    settings: Settings
    reason: str = ""


def candidates(source: Source, plain: Settings, left_open: tuple[str, ...]) -> list[Candidate]:
    """The preparations to compare, the likeliest first. Only what is `left_open` is changed."""
    metric, registry = source.registry.metrics[plain.metric], source.registry
    if not (left_open and can_scale(metric)) or source.holds_coordinates(plain):
        return [Candidate(plain)]
    dataset = source.dataset(plain)
    if isinstance(dataset.points.values, SparseRows):  # A scaling would fill in its zeros.
        is_open = "metric" in left_open and plain.scale == UNSCALED
        return [_by_angle(plain) if is_open else Candidate(plain)]
    values = dataset.points.values[:: 1 + dataset.points.values.size // _MOST_VALUES]
    found: list[Candidate] = []
    if "metric" in left_open and plain.scale == UNSCALED:
        found = _by_metric(dataset, values, plain)
    if not found and "scale" in left_open and metric.unit is None:
        found = _by_scale(values, dataset, plain)
    usable = [
        each
        for each in found
        if each.settings.metric in registry.metrics
        and (each.settings.scale == UNSCALED or each.settings.scale in registry.transforms)
    ]
    return usable or [Candidate(plain)]


def _by_metric(dataset: Dataset, values: Floats, plain: Settings) -> list[Candidate]:
    if dataset.points.recipe.categories:
        reason = "Some columns are categories, so the Gower distance lets each column count alike."
        return [Candidate(replace(plain, metric="gower"), reason)]
    if values.shape[1] > _FEWEST_WORDS and values.astype(bool).mean() < _MOST_USED_WORDS:
        return [_by_angle(plain)]
    return []


def _by_angle(plain: Settings) -> Candidate:
    reason = "Most values are zero, as in word counts, so rows are compared by their angle."
    return Candidate(replace(plain, metric="cosine"), reason)


def _by_scale(values: Floats, dataset: Dataset, plain: Settings) -> list[Candidate]:
    varies = np.flatnonzero(values.max(axis=0) > values.min(axis=0))
    if len(varies) < 2:
        return []
    values = values[:, varies] / np.abs(values).max()
    spans = np.ptp(values, axis=0)
    times = spans.max() / np.quantile(spans, 0.5, method="lower")
    place = int(varies[spans.argmax()])
    is_named = plain.columns and not dataset.points.recipe.categories
    widest = f"“{plain.columns[place]}”" if is_named else "One column"
    uneven = f"{widest} spans {times:,.0f} times the range of a typical column, so the columns were"

    def scaled(scale: str, reason: str) -> Candidate:
        return Candidate(replace(plain, scale=scale), reason)

    if len(varies) <= 3:  # They may be positions, which scaling would distort.
        standard = scaled("standard", f"{uneven} standardised.")
        found = [standard] * bool(times > _UNEVEN_IN_A_PLANE) + [Candidate(plain)]
    elif times > _UNEVEN:
        found = [
            scaled("minmax", f"{uneven} scaled to one range."),
            scaled("standard", f"{uneven} standardised."),
        ]
    else:
        reason = "The groups are clearer with the columns scaled to one range."
        found = [Candidate(plain), scaled("minmax", reason)][: 1 + (times > _EVEN)]
    standard_values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-150)
    is_skewed = (np.mean(standard_values**3, axis=0) > _SKEWED) & (values.min(axis=0) >= 0)
    is_skewed &= np.mean(values > 0, axis=0) > 0.75
    if 2 * is_skewed.sum() >= len(varies):
        reason = "A few rows have values far above the rest, so logarithms were taken."
        found = [*(each for each in found[:1] if each.settings is plain), scaled("log", reason)]
    return found
