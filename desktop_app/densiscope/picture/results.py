"""The scenes for a run, and for the runs that are set beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densiscope.analysis.matching import changed_rows
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry
from densiscope.picture.layout import Layout, make_layout
from densiscope.picture.scene import Scene, clustered, fade_others, with_cluster_legend
from densiscope.picture.view import View
from densiscope.pipeline.clustering import Pipeline
from densiscope.pipeline.colouring import colour_to_match
from densiscope.pipeline.descriptions import describe_settings
from densiscope.pipeline.run_record import RunRecord


def marked_extras(record: RunRecord, registry: Registry) -> tuple[str, ...]:
    """The extras that the run's algorithm asks the plot to mark."""
    algorithm = registry.algorithms.get(record.run.settings.algorithm)
    return algorithm.marked if algorithm else ()


def result_scene(pipeline: Pipeline, record: RunRecord, view: View | None = None) -> Scene:
    """A run as the window first shows it, or in a `view`, with its clusters in the legend."""
    view = view or View()
    layout = make_layout(pipeline, record.run.settings, view)
    (scene,) = run_scenes(layout, record, [], pipeline.registry, view.colour_by)
    labels = record.run.result.labels
    return with_cluster_legend(scene, np.bincount(labels[labels >= 0]), record.colours)


def run_scenes(
    layout: Layout,
    shown: RunRecord,
    compared: Sequence[RunRecord],
    registry: Registry,
    colour_by: str = "",
) -> list[Scene]:
    """A scene for `shown`, then one for each compared run in which its changes stand out."""
    first = clustered(layout, shown.colouring, colour_by, marked_extras(shown, registry))
    scenes = [replace(first, title=_caption(shown, registry)) if compared else first]
    for record in compared:
        changed = changed_rows(record.run.result, shown.run.result)
        scene = clustered(layout, colour_to_match(record.colouring, shown.colouring))
        if changed.any():
            scene = fade_others(scene, changed, f"As in run {shown.number}")
        count = counted(int(np.count_nonzero(changed)), "point")
        scenes.append(replace(scene, title=f"{_caption(record, registry)}, {count} changed"))
    return scenes


def _caption(record: RunRecord, registry: Registry) -> str:
    clusters = counted(record.run.result.cluster_count, "cluster")
    return f"Run {record.number}: {describe_settings(record.run.settings, registry)}\n{clusters}"
