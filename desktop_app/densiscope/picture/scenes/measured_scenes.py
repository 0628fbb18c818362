"""Colouring and labelling whole clusters by a measure or by their rank."""

from dataclasses import replace

import numpy as np

from densiscope.api import Floats, Ints
from densiscope.describe.cluster_values import ClusterValues, cluster_values
from densiscope.describe.run_record import RunRecord
from densiscope.engine.settings import RANK
from densiscope.engine.sources import Source
from densiscope.picture.drawing.axis_ranges import bulk_span
from densiscope.picture.drawing.style import (
    FIRST_CLUSTER_COLOUR,
    FIRST_HEAT,
    HEATS,
    SLATE,
    Mark,
    code,
)
from densiscope.picture.drawing.view import MEASURE, View
from densiscope.picture.layers.cluster_labels import Captions
from densiscope.picture.layers.overlays import Stroke
from densiscope.picture.scenes.scene import Legend, Scene


def with_measures(scene: Scene, source: Source, record: RunRecord, view: View) -> Scene:
    """Return a run's scene with the colours and the label texts that the view asks for.

    A measure that the run does not have is ignored.
    """
    if not len(record.sizes):
        return scene
    colour_by = view.colour_by.removeprefix(MEASURE) if view.colour_by.startswith(MEASURE) else ""
    if colour_by and (values := cluster_values(source, record, colour_by)):
        scene = _coloured(scene, record, values)
    if (label_by := view.caption) and (values := cluster_values(source, record, label_by)):
        priorities = -values.numbers if label_by == "cluster" else values.numbers
        captions = Captions(values.text, np.nan_to_num(priorities, nan=-np.inf))
        is_explained = label_by in ("cluster", colour_by) or not view.labels
        key: Legend = [] if is_explained else [(code(Mark.HIDDEN, 0), f"Labels: {values.title}")]
        scene = replace(scene, captions=captions, legend=scene.legend + key)
    return scene


def _coloured(scene: Scene, record: RunRecord, values: ClusterValues) -> Scene:
    numbers = values.numbers[:-2]
    known = np.flatnonzero(np.isfinite(numbers))
    if not len(known):
        return scene
    if values.title == RANK:
        # The first few ranks matter most, so they get most of the scale.
        heats = 1 - np.log(numbers[known]) / np.log(max(len(known), 2))
        basis = record.run.settings.rank_by.replace('"', "") or "size"
        meaning = f"Rank by {basis}, last to first"
    else:
        low, high = map(values.text, known[[numbers[known].argmin(), numbers[known].argmax()]])
        heats, meaning = _heats(numbers[known]), f"{values.title}, {low} to {high}"
    colours: Ints = np.full(len(numbers), SLATE)
    colours[known] = FIRST_HEAT + np.round(heats * (HEATS - 1))
    legend: Legend = [(Stroke.HEATS, meaning)]
    if len(known) < len(numbers):
        legend.append((code(Mark.CORE, SLATE), "No value"))
    labels, codes = record.run.result.labels, scene.codes.copy()
    members = np.flatnonzero((labels >= 0) & (codes >> 8 != Mark.FLAGGED))
    codes[members] = codes[members] & 0xFF00 | colours[labels[members]]
    return replace(
        scene,
        codes=codes,
        legend=scene.legend + legend,
        cluster_colours=colours - FIRST_CLUSTER_COLOUR,
    )


def _heats(numbers: Floats) -> Floats:
    """Scale values from 0 to 1. Far outliers share an end, so that the others still differ."""
    low, high = bulk_span(numbers)
    return (numbers.clip(low, high) - low) / (high - low) if high > low else np.ones(len(numbers))
