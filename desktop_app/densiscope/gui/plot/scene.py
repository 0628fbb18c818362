"""What the plot shows, as plain arrays that any thread can make or draw."""

from dataclasses import dataclass, field, replace

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, Result, checkpoint
from densiscope.gui.plot.layout import CHUNK, Layout
from densiscope.gui.plot.style import (
    CLUSTER_COLOURS,
    FIRST_CLUSTER_COLOUR,
    FIRST_SHADE,
    GREY,
    INK,
    SHADES,
    SLATE,
    Mark,
    code,
)

Legend = list[tuple[int | str, str]]
"""Each entry is a code, or the name of a part of the overlay, and what it means."""

_MOST_LINKS = 300


@dataclass(frozen=True, eq=False)
class Overlay:
    """Drawn over the points. The arrays hold positions on the plot."""

    ringed: Floats = field(default_factory=lambda: np.empty((0, 2)))
    outline: Floats | None = None
    links: Floats | None = None  # [link, end, axis]
    chain: Floats | None = None
    weakest: Floats | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    layout: Layout
    codes: Array
    legend: Legend = field(default_factory=list)
    overlay: Overlay = field(default_factory=Overlay)
    title: str = ""


def links_from(layout: Layout, row: int, others: Ints) -> Floats:
    ends = layout.position(others[:: 1 + len(others) // _MOST_LINKS])
    return np.stack([np.broadcast_to(layout.position([row]), ends.shape), ends], axis=1)


def unclustered(layout: Layout) -> Scene:
    return Scene(layout, np.full(len(layout.x), code(Mark.PLAIN, SLATE), np.uint16))


def label_codes(colours: Ints, mark: Mark, unlabelled: int) -> Array:
    """A code for each label, with excluded rows and noise at the end for labels -2 and -1."""
    ends = [code(Mark.FADED, GREY), unlabelled]
    return np.append(code(mark, FIRST_CLUSTER_COLOUR) + colours, ends).astype(np.uint16)


def clustered(layout: Layout, result: Result, colours: Ints, colour_by: str = "") -> Scene:
    """`colour_by` names one of the result's extras, in place of the clusters."""
    by_label = label_codes(colours, Mark.BORDER, code(Mark.NOISE, GREY))
    codes = np.empty(len(result.labels), np.uint16)
    promotion = np.uint16((Mark.CORE - Mark.BORDER) << 8)
    for start in range(0, len(codes), CHUNK):
        checkpoint()
        some = slice(start, start + CHUNK)
        labels = result.labels[some]
        codes[some] = by_label.take(labels) + (result.core[some] & (labels >= 0)) * promotion
    legend: Legend = [
        (code(Mark.CORE, SLATE), "Core"),
        (code(Mark.BORDER, SLATE), "Border"),
        (code(Mark.NOISE, GREY), "Noise"),
    ]
    if result.labels.min() < -1:
        legend.append((code(Mark.FADED, GREY), "Excluded"))
    if colour_by in result.extras:
        legend.append(("shades", _shade(codes, result.extras[colour_by], colour_by)))
    for name, flags in result.extras.items():
        if flags.dtype == bool:
            codes[flags] = code(Mark.PEAK, INK)
            legend.append((code(Mark.PEAK, INK), name.capitalize()))
    return Scene(layout, codes, legend)


def _shade(codes: Array, values: Array, name: str) -> str:
    known = np.isfinite(values)
    low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
    shades = (values[known] - low) * ((SHADES - 1) / (high - low or 1))
    codes[known] = codes[known] & 0xFF00 | FIRST_SHADE + shades.astype(np.uint16)
    return f"{name.capitalize()}, {low:.3g} to {high:.3g}"


def fade_others(scene: Scene, keep: Flags, meaning: str) -> Scene:
    codes = np.where(keep, scene.codes, scene.codes & 0xFF | code(Mark.FADED, 0))
    # Grey would not stand out from the faded points.
    codes[codes == code(Mark.NOISE, GREY)] = code(Mark.NOISE, INK)
    legend = [*scene.legend, (code(Mark.FADED, SLATE), meaning)]
    return replace(scene, codes=codes, legend=legend)


def with_cluster_legend(scene: Scene, sizes: Ints, colours: Ints) -> Scene:
    """Name the largest clusters, for a figure that has no cluster table beside it."""
    largest = np.argsort(-sizes, kind="stable")[:CLUSTER_COLOURS]
    named: Legend = [
        (code(Mark.CORE, FIRST_CLUSTER_COLOUR + int(colours[at])), f"Cluster {at} ({sizes[at]:,})")
        for at in np.sort(largest)
    ]
    if more := len(sizes) - len(largest):
        named.append((code(Mark.HIDDEN, 0), f"and {more:,} smaller, in the same colours"))
    return replace(scene, legend=scene.legend + named)
