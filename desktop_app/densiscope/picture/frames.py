"""One step of a trace, as a scene."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from densiscope.analysis.tracing import State, Trace
from densiscope.api import NOISE, NONE, Action, Array, Floats, Ints
from densiscope.picture.layout import Layout
from densiscope.picture.overlays import Overlay, Stroke, lines_from, rings
from densiscope.picture.scene import Legend, Scene, label_codes
from densiscope.picture.style import (
    FIRST_CLUSTER_COLOUR,
    FIRST_SHADE,
    GREY,
    INK,
    SHADES,
    SLATE,
    Mark,
    code,
)

_SHADE_STEP = 73
_OF_WHOLE_CLUSTERS = (Action.FINISH, Action.PART, Action.KEEP)


@dataclass(frozen=True, eq=False)
class Frame:
    """The state after `position` steps, ready to show. The scene's title is the sentence.

    `visited` counts the rows visited so far, which is how far a reachability plot has grown, and
    `offers` has the queue's heights in that plot. `eps` is how far down a hierarchy the step is.
    """

    position: int
    scene: Scene
    line: int
    queue: Ints
    focus: int
    visited: int
    offers: Floats
    eps: float | None


def make_frame(
    trace: Trace, colours: Ints, layout: Layout, name: Callable[[int], str], position: int
) -> Frame:
    state = trace.state_at(position)
    codes = label_codes(colours, Mark.REACHED, code(Mark.PLAIN, GREY)).take(state.labels)
    joined = state.labels >= 0
    codes += (joined & (state.visited | state.core)) * np.uint16((Mark.BORDER - Mark.REACHED) << 8)
    codes += (joined & state.core) * np.uint16((Mark.CORE - Mark.BORDER) << 8)
    if trace.algorithm.ordering:
        codes[state.visited & (state.labels == NOISE)] = code(Mark.REACHED, SLATE)
    _colour_branches(trace, state, colours, codes)
    codes[state.noise] = code(Mark.NOISE, INK)
    codes[state.queue] = codes[state.queue] & 0xFF | code(Mark.QUEUED, 0)

    last = trace[position - 1] if position else None
    focus = last.row if last and last.action not in _OF_WHOLE_CLUSTERS else NONE
    overlays = []
    if state.centre != NONE:
        overlays += _neighbourhood(trace, layout, state.centre)
        if last and last.action == Action.QUERY and codes[focus] >> 8 == Mark.BORDER:
            codes[focus] = code(Mark.REACHED, codes[focus] & 0xFF)  # Its verdict is still to come.
    if NONE not in (focus, state.centre) and last and last.action != Action.REJECT:
        overlays.append(lines_from(layout, state.centre, np.array([focus]), Stroke.CHAIN))
    overlays.append(rings(layout, [focus] if focus != NONE else []))
    has_outlines = layout.has_outlines(trace.dataset, trace.run.settings)
    reach: Legend = [(Stroke.OUTLINE if has_outlines else Stroke.LINK, "Within eps")]
    legend: Legend = [
        (Stroke.RING, "Current point"),
        *(reach if trace.radius else []),
        *([] if trace.hierarchy else [(code(Mark.PLAIN, GREY), "Unvisited")]),
        (code(Mark.REACHED, SLATE), _meaning_of_reached(trace)),
        *([(code(Mark.QUEUED, SLATE), "In the queue")] if trace.has_queue else []),
        (code(Mark.CORE, SLATE), "Core"),
        (code(Mark.BORDER, SLATE), "Border"),
        (code(Mark.NOISE, INK), "Noise for now" if position < len(trace) else "Noise"),
    ]
    scene = Scene(layout, codes, legend, tuple(overlays), trace.sentence(position, name))
    followed = focus if state.centre == NONE else state.centre
    visited = int(np.count_nonzero(state.visited))
    offers = trace.offers_at(position)[state.queue] if trace.algorithm.ordering else np.empty(0)
    is_sweeping = trace.hierarchy and last and last.action in (Action.NOISE, Action.PART)
    eps = last.value if last and is_sweeping and position > 1 else None
    line = last.line if last else NONE
    return Frame(position, scene, line, state.queue, followed, visited, offers, eps)


def _meaning_of_reached(trace: Trace) -> str:
    if trace.hierarchy:
        return "In a branch"
    return "In the order" if trace.algorithm.ordering else "Joined"


def _colour_branches(trace: Trace, state: State, colours: Ints, codes: Array) -> None:
    """Give each row that has no cluster yet the colour of its branch."""
    if trace.hierarchy is None or state.branches is None:
        return
    tree = trace.hierarchy
    # One that is to be kept has its cluster's colour, and the others have shades far apart.
    shades = FIRST_SHADE + np.arange(len(tree)) * _SHADE_STEP % SHADES
    shades[tree.labels != NONE] = FIRST_CLUSTER_COLOUR + colours[tree.labels[tree.labels != NONE]]
    by_branch = code(Mark.REACHED, 0) + shades
    by_branch[0] = code(Mark.REACHED, SLATE)
    waiting = (state.labels == NOISE) & (state.branches != NONE)
    codes[waiting] = by_branch[state.branches[waiting]]


def _neighbourhood(trace: Trace, layout: Layout, row: int) -> list[Overlay]:
    if not trace.radius:
        return []
    outline = layout.outline(trace.dataset, trace.run.settings, row, trace.radius)
    if outline is None:
        return [lines_from(layout, row, trace.neighbours(row), Stroke.LINK)]
    return [Overlay(Stroke.OUTLINE, outline)]
