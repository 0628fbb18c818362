"""Building the scenes that show a run's result, and the runs that are compared with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from densiscope.api import Flags, Table
from densiscope.describe.cluster_colours import CLUSTER_COLOURS, colour_to_match
from densiscope.describe.cluster_matching import changed_rows
from densiscope.describe.run_descriptions import describe_settings
from densiscope.describe.run_record import RunRecord
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry
from densiscope.picture.drawing.view import View, goal_view
from densiscope.picture.layers.cluster_labels import Labels, cluster_labels
from densiscope.picture.layers.outline_layer import cluster_hulls
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.layout.starting_view import best_view
from densiscope.picture.scenes.colour_by import can_colour_by, coloured_by
from densiscope.picture.scenes.measured_scenes import with_measures
from densiscope.picture.scenes.scene import (
    Scene,
    clustered,
    fade_others,
    with_cluster_legend,
    without_roles,
)

_MOST_OUTLINED_UNASKED = 3000


def marked_extras(record: RunRecord, registry: Registry) -> tuple[str, ...]:
    """Return the names of the extras whose points the run's algorithm wants marked."""
    algorithm = registry.algorithms.get(record.run.settings.algorithm)
    return algorithm.marked if algorithm else ()


def result_scene(
    pipeline: Pipeline,
    record: RunRecord,
    view: View | None = None,
    default_names: Mapping[int, str] | None = None,
) -> Scene:
    """Return a run's scene with its clusters in the legend, in `view` or else its goal's."""
    table = pipeline.table
    view = view or View(**goal_view(pipeline.registry, record.run.settings.find))
    axes = view if view.kind else best_view(pipeline, record.run)
    layout = make_layout(pipeline, record.run.settings, axes)
    (scene,) = run_scenes(pipeline, layout, record, [], view)
    scene = with_default_names(annotated(scene, table, record, view), default_names or {})
    return for_a_figure(without_roles(scene), table, record, view)


def annotated(scene: Scene, table: Table, record: RunRecord, view: View) -> Scene:
    """Return the scene with cluster labels and outlines added, if the view asks for them."""
    if view.labels:
        scene = labelled(scene, table, record, view)
    if wants_outlines(scene.layout, record, view):
        colours = scene.colours_or(record.colours)
        hulls = cluster_hulls(table, scene.layout, record.run.result.labels, colours)
        scene = replace(scene, backdrop=(hulls,))
    return scene


def for_a_figure(scene: Scene, table: Table, record: RunRecord, view: View) -> Scene:
    """Add the clusters to the legend, if the points are coloured by cluster.

    A saved figure needs this because it has no cluster table beside it.
    """
    is_by_cluster = not can_colour_by(table, record.run.result, view.colour_by)
    if not is_by_cluster or scene.cluster_colours is not None:
        return scene
    defaults = [each.defaults for each in scene.notes if isinstance(each, Labels)]
    largest = np.argsort(-record.sizes, kind="stable")[:CLUSTER_COLOURS].tolist()
    names = {at: f"{at} {each[at]}" for each in defaults for at in largest if at in each}
    return with_cluster_legend(scene, record.sizes, record.colours, names | record.names)


def wants_outlines(layout: Layout, record: RunRecord | None, view: View) -> bool:
    """Return whether to outline the clusters. By default, only on a map without very many."""
    is_usual = layout.projection and (not record or len(record.colours) <= _MOST_OUTLINED_UNASKED)
    return not layout.view.is_3d and bool(is_usual if view.outlines is None else view.outlines)


def labelled(
    scene: Scene, table: Table, record: RunRecord, view: View, among: Flags | None = None
) -> Scene:
    """Return the scene with a label on each cluster, or on each with a row in the mask `among`."""
    result, captions = record.run.result, scene.captions
    is_by_cluster = not can_colour_by(table, result, view.colour_by)
    colours = scene.colours_or(record.colours) if is_by_cluster else None
    labels = cluster_labels(scene.layout, result, record.names, colours, among, captions)
    return replace(scene, notes=(labels,))


def with_default_names(scene: Scene, names: Mapping[int, str]) -> Scene:
    """Return the scene with these names on the clusters that the user left unnamed."""
    notes = (replace(n, defaults=names) if isinstance(n, Labels) else n for n in scene.notes)
    return replace(scene, notes=tuple(notes))


def run_scenes(
    pipeline: Pipeline,
    layout: Layout,
    shown: RunRecord,
    compared: Sequence[RunRecord],
    view: View,
    classes: str | None = None,
) -> list[Scene]:
    """Return a scene for `shown`, then one for each compared run with its changes highlighted."""
    registry = pipeline.registry
    first = clustered(layout, shown.colouring, marked_extras(shown, registry))
    first = coloured_by(first, pipeline.table, shown.run.result, view.colour_by, classes)
    first = with_measures(first, pipeline, shown, view)
    scenes = [replace(first, title=_caption(shown, registry)) if compared else first]
    for record in compared:
        changed = changed_rows(record.run.result, shown.run.result)
        scene = clustered(layout, colour_to_match(record.colouring, shown.colouring))
        if changed.any():
            scene = fade_others(scene, changed, f"Same as in run {shown.number}")
        count = counted(int(np.count_nonzero(changed)), "point")
        scenes.append(replace(scene, title=f"{_caption(record, registry)}, {count} changed"))
    return scenes


def _caption(record: RunRecord, registry: Registry) -> str:
    clusters = counted(record.run.result.cluster_count, "cluster")
    return f"Run {record.number}: {describe_settings(record.run.settings, registry)}\n{clusters}"
