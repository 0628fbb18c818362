"""The `Scene` class, which holds what one plot shows, and the functions that build scenes.

A scene is plain arrays, so any thread can make it or draw it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from densiscope.api import Array, Flags, Ints, checkpoint
from densiscope.describe.cluster_colours import CLUSTER_COLOURS, Colouring
from densiscope.describe.row_roles import has_only_members
from densiscope.describe.typicality import WEAK, has_typicality
from densiscope.picture.drawing.shapes import Layer
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, GREY, INK, SLATE, Mark, code
from densiscope.picture.layers.cluster_labels import Captions
from densiscope.picture.layers.overlays import Overlay, Stroke
from densiscope.picture.layout.row_layout import CHUNK, Layout

Legend = list[tuple[int | Stroke, str]]
"""Each entry is a point's code or an overlay's stroke, and what it means."""
_ROLES: Legend = [(code(Mark.CORE, SLATE), "Core"), (code(Mark.BORDER, SLATE), "Border")]
_ANY_MEMBER = code(Mark.CORE, SLATE), "In a cluster"


@dataclass(frozen=True, eq=False)
class Scene:
    """Everything needed to draw one plot.

    `codes` has a mark and a colour for each row. The points are drawn after the layers in `under`
    and before the layers in `over`. Both include the layout's own layers, such as a map.
    """

    layout: Layout
    codes: Array
    legend: Legend = field(default_factory=list)
    overlays: tuple[Overlay, ...] = ()
    title: str = ""
    backdrop: tuple[Layer, ...] = ()
    notes: tuple[Layer, ...] = ()
    largest_marker: int = 13
    names: tuple[Layer, ...] = ()  # Labels of single points, drawn over any lines.
    cluster_colours: Ints | None = None  # If a measure colours the clusters.
    captions: Captions | None = None  # If a measure labels them.

    def colours_or(self, usual: Ints) -> Ints:
        """Return the clusters' colour numbers in this scene."""
        return usual if self.cluster_colours is None else self.cluster_colours

    @property
    def under(self) -> tuple[Layer, ...]:
        return *self.layout.backdrop, *self.backdrop

    @property
    def over(self) -> tuple[Layer, ...]:
        return *self.notes, *self.overlays, *self.names, *self.layout.notes


def joint_legend(scenes: Iterable[Scene]) -> Legend:
    """Return the legend entries of several scenes, without duplicates."""
    return list(dict.fromkeys(entry for scene in scenes for entry in scene.legend))


def unclustered(layout: Layout) -> Scene:
    return Scene(layout, np.full(len(layout.x), code(Mark.PLAIN, SLATE), np.uint16))


def label_codes(colours: Ints, mark: Mark, unlabelled: int) -> Array:
    """Return a lookup table from cluster label to drawing code (see `style.code`).

    Its last two entries are for excluded rows and noise, so that labels -2 and -1 index them.
    """
    ends = [code(Mark.LEFT_OUT, GREY), unlabelled]
    return np.append(code(mark, FIRST_CLUSTER_COLOUR) + colours, ends).astype(np.uint16)


def clustered(layout: Layout, colouring: Colouring, marked: Collection[str] = ()) -> Scene:
    """Return the scene of a result's points, coloured by cluster.

    The points that are true in one of the `marked` extras get a mark of their own.
    """
    result, colours = colouring
    is_plain = has_only_members(result)
    by_label = label_codes(colours, Mark.CORE if is_plain else Mark.BORDER, code(Mark.NOISE, GREY))
    codes = np.empty(len(result.labels), np.uint16)
    promotion = np.uint16((Mark.CORE - Mark.BORDER) << 8)
    for start in range(0, len(codes), CHUNK):
        checkpoint()
        some = slice(start, start + CHUNK)
        labels = result.labels[some]
        codes[some] = by_label.take(labels) + (result.core[some] & (labels >= 0)) * promotion
    legend: Legend = [*([_ANY_MEMBER] if is_plain else _ROLES), (code(Mark.NOISE, GREY), "Noise")]
    if result.assigned is not None and result.assigned.any():
        codes[result.assigned] = codes[result.assigned] & 0xFF | code(Mark.ASSIGNED, 0)
        legend.insert(-1, (code(Mark.ASSIGNED, FIRST_CLUSTER_COLOUR), "Assigned"))
    if has_typicality(result) and (is_weak := result.extras[WEAK]).any():
        codes[is_weak] = codes[is_weak] & 0xFF | code(Mark.ASSIGNED, 0)
        legend = [entry for entry in legend if entry[1] != "Assigned"]
        legend.insert(-1, (code(Mark.ASSIGNED, FIRST_CLUSTER_COLOUR), "Weak member"))
    if (is_plain or result.assigned is not None) and not (result.labels == -1).any():
        legend.pop()
    if result.labels.min() < -1:
        legend.append((code(Mark.LEFT_OUT, GREY), "Excluded"))
    for name, flags in result.extras.items():
        if name in marked and flags.dtype == bool:
            codes[flags] = code(Mark.FLAGGED, INK)
            legend.append((code(Mark.FLAGGED, INK), name.capitalize()))
    return Scene(layout, codes, [] if legend == [_ANY_MEMBER] else legend)


def marks_roles(scene: Scene) -> bool:
    """Whether the scene tells core points from border points."""
    return _ROLES[0] in scene.legend


def without_roles(scene: Scene) -> Scene:
    """Return the scene with core and border points drawn alike, as a reader of a figure expects."""
    is_border = scene.codes >> 8 == Mark.BORDER
    codes = np.where(is_border, scene.codes & 0xFF | code(Mark.CORE, 0), scene.codes)
    legend = [entry for entry in scene.legend if entry not in (*_ROLES, _ANY_MEMBER)]
    return replace(scene, codes=codes, legend=legend)


def only_rows(scene: Scene, shown: Flags) -> Scene:
    """Return the scene with only the `shown` rows visible.

    Markers stay small, so that their size does not jump as the period changes.
    """
    return replace(scene, codes=scene.codes * shown, largest_marker=7)


def fade_others(scene: Scene, keep: Flags, meaning: str) -> Scene:
    """Return the scene with all but the `keep` rows faded. `meaning` is their legend entry."""
    keep = keep | (scene.codes < code(Mark.FADED, 0))
    codes = np.where(keep, scene.codes, scene.codes & 0xFF | code(Mark.FADED, 0))
    # Grey would not stand out from the faded points.
    codes[codes == code(Mark.NOISE, GREY)] = code(Mark.NOISE, INK)
    legend = [*scene.legend, (code(Mark.FADED, SLATE), meaning)]
    return replace(scene, codes=codes, legend=legend)


def with_cluster_legend(
    scene: Scene, sizes: Ints, colours: Ints, names: Mapping[int, str] | None = None
) -> Scene:
    """Return the scene with its largest clusters added to the legend, for a saved figure."""
    largest, names = np.argsort(-sizes, kind="stable")[:CLUSTER_COLOURS], names or {}
    named: Legend = [
        (
            code(Mark.CORE, FIRST_CLUSTER_COLOUR + int(colours[at])),
            f"{names.get(at) or f'Cluster {at}'} ({sizes[at]:,})",
        )
        for at in np.sort(largest).tolist()
    ]
    if more := len(sizes) - len(largest):
        named.append((code(Mark.HIDDEN, 0), f"and {more:,} smaller, in the same colours"))
    return replace(scene, legend=scene.legend + named)
