"""Drawing one step of an algorithm's trace as a scene, for the step-by-step player."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import NOISE, NONE, Action, Array, Floats, Ints
from densiscope.describe.cluster_colours import CLUSTER_COLOURS
from densiscope.describe.row_roles import has_only_members
from densiscope.picture.drawing.style import (
    FIRST_CLUSTER_COLOUR,
    FIRST_SHADE,
    GREY,
    INK,
    SHADES,
    SLATE,
    Mark,
    code,
)
from densiscope.picture.layers.overlays import Overlay, Stroke, lines_from, rings
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.scenes.scene import Legend, Scene, label_codes
from densiscope.steps.step_annotations import Halos, PointNames
from densiscope.steps.tracing import State, Trace

_SHADE_STEP = 73
_MOST_ANNOTATED = 3000
_REFUSED = code(Mark.REACHED, GREY)  # Not the mark of a role: it may yet become a core point.
_OF_WHOLE_CLUSTERS = (Action.FINISH, Action.PART, Action.KEEP, Action.DROP)


@dataclass(frozen=True, eq=False)
class Frame:
    """The state after `position` steps, ready to show. The scene's title describes the step.

    `line` is the pseudocode line to highlight. `needed` has the positions that must be in view: the
    named points and the whole neighbourhood.

    `visited` counts the rows visited so far, which is how far a reachability plot has grown, and
    `offers` has the queued rows' heights in that plot. `eps` is the level that the step has reached
    in a hierarchy.
    """

    position: int
    scene: Scene
    line: int
    queue: Ints
    focus: int
    visited: int
    offers: Floats
    eps: float | None
    needed: Floats


def make_frame(
    trace: Trace,
    colours: Ints,
    layout: Layout,
    name: Callable[[int], str],
    position: int,
    also_named: Sequence[int] = (),
) -> Frame:
    """Return the frame after `position` steps. `colours` are the final clusters' colours."""
    state, named = trace.state_at(position), trace.named_rows(position)
    last = trace[position - 1] if position else None
    focus = last.row if last and last.action not in _OF_WHOLE_CLUSTERS else NONE
    # The neighbourhood to draw is the one that the sentence speaks of.
    centre = named.get("centre", named.get("seed", state.centre))
    centre = NONE if state.centre == NONE else centre
    overlays = _neighbourhood(trace, layout, centre) if centre != NONE else []
    source = named.get("other", centre)
    if NONE not in (focus, source) and last and last.action not in (Action.REJECT, Action.NOISE):
        overlays.append(lines_from(layout, source, np.array([focus]), Stroke.CHAIN))
    overlays.append(rings(layout, [focus] if focus != NONE else []))

    rows = list(dict.fromkeys([*named.values(), *also_named]))
    spots = layout.position(rows)
    others = layout.position(slice(None)) if len(layout.x) <= _MOST_ANNOTATED else spots
    scene = Scene(
        layout,
        _codes(trace, state, colours, position),
        _legend(trace, layout, position),
        tuple(overlays),
        trace.sentence(position, name),
        names=(PointNames(spots, tuple(map(name, rows)), others),),
    )
    needed = np.vstack([spots, *(each.positions.reshape(-1, spots.shape[1]) for each in overlays)])
    is_sweeping = trace.hierarchy and last and last.action in (Action.NOISE, Action.PART)
    return Frame(
        position,
        _with_measures(scene, trace),
        trace.listing.places[last.line] if last else NONE,
        state.queue,
        focus if state.centre == NONE else state.centre,
        int(np.count_nonzero(state.visited)),
        trace.offers_at(position)[state.queue] if trace.algorithm.ordering else np.empty(0),
        last.value if last and is_sweeping and position > 1 else None,
        needed[np.isfinite(needed).all(axis=1)],
    )


def with_spare_colours(colours: Ints, in_use: Ints) -> Ints:
    """Return `colours` with each `NONE` replaced by a colour that occurs least in `in_use`."""
    spare = np.argsort(np.bincount(in_use, minlength=CLUSTER_COLOURS), stable=True)
    filled = colours.copy()
    filled[colours == NONE] = np.resize(spare, np.count_nonzero(colours == NONE))
    return filled


def _codes(trace: Trace, state: State, colours: Ints, position: int) -> Array:
    """Return each row's drawing code (its mark and colour) in this state of the trace."""
    own_colours = with_spare_colours(trace.colours_at(0, colours), colours)
    colours = with_spare_colours(trace.colours_at(position, colours), colours)
    codes = label_codes(colours, Mark.REACHED, code(Mark.PLAIN, GREY)).take(state.labels)
    free, core = state.labels == NOISE, state.core
    codes[free & (trace.refusals > 0) & (trace.refusals <= position)] = _REFUSED
    if trace.algorithm.ordering:  # A role means nothing until the plot is cut into clusters.
        codes[free & state.visited], core = code(Mark.REACHED, SLATE), core & ~free
    codes[free & (core | state.border)] = code(Mark.REACHED, SLATE)
    outer = Mark.CORE if has_only_members(trace.run.own_result) else Mark.BORDER
    codes += state.border * np.uint16((outer - Mark.REACHED) << 8)
    codes += core * np.uint16((Mark.CORE - Mark.REACHED) << 8)
    _colour_branches(trace, state, own_colours, codes)
    codes[state.queue] = codes[state.queue] & 0xFF | code(Mark.QUEUED, 0)
    if trace.run.settings.is_refined:
        is_assigned = trace.assigned_at(position)
        codes[is_assigned] = codes[is_assigned] & 0xFF | code(Mark.ASSIGNED, 0)
    codes[free if position == len(trace) else state.noise] = code(Mark.NOISE, INK)
    return codes


def _legend(trace: Trace, layout: Layout, position: int) -> Legend:
    if has_only_members(trace.run.own_result) and not trace.radius:
        plain = [(code(Mark.PLAIN, GREY), "Unvisited"), (code(Mark.CORE, SLATE), "In a cluster")]
        return [(Stroke.RING, "Current point"), *plain]
    has_outlines = layout.has_outlines(trace.dataset, trace.run.settings)
    reach: Legend = [(Stroke.OUTLINE if has_outlines else Stroke.LINK, "Within eps")]
    meanwhile = "Fallen out" if trace.hierarchy else "Noise so far"
    return [
        (Stroke.RING, "Current point"),
        *(reach if trace.radius else []),
        *([] if trace.hierarchy else [(code(Mark.PLAIN, GREY), "Unvisited")]),
        *([(_REFUSED, "Failed a test")] if trace.refusals.any() else []),
        (code(Mark.REACHED, SLATE), _meaning_of_reached(trace)),
        *([(code(Mark.QUEUED, SLATE), "In the queue")] if trace.has_queue else []),
        (code(Mark.CORE, SLATE), "Core"),
        *([] if trace.hierarchy else [(code(Mark.BORDER, SLATE), "Border")]),
        (code(Mark.NOISE, INK), meanwhile if position < len(trace) else "Noise"),
        *([(code(Mark.ASSIGNED, SLATE), "Assigned")] if trace.assigned_at(position).any() else []),
    ]


def _with_measures(scene: Scene, trace: Trace) -> Scene:
    """Add what the algorithm computes for each point before its first step, such as its density.

    Among few points, the values are drawn as halos and the marked points, such as peaks, get flags.
    Among many, both are shown by the colours and marks of the points that are still unvisited.
    """
    extras, measure = trace.run.result.extras, trace.algorithm.step_measure
    if not measure or measure not in extras:
        return scene
    values, layout, codes = extras[measure].astype(float), scene.layout, scene.codes
    marked = [n for n in trace.algorithm.marked if n in extras and extras[n].dtype == bool]
    is_few = len(values) <= _MOST_ANNOTATED
    symbol = Stroke.FLAG if is_few else code(Mark.FLAGGED, INK)
    flags: Legend = [(symbol, name.capitalize()) for name in marked]
    if is_few:
        return replace(
            scene,
            legend=[*scene.legend, (code(Mark.FADED, SLATE), measure.capitalize()), *flags],
            backdrop=(Halos(layout.position(slice(None)), values),),
            notes=tuple(Overlay(Stroke.FLAG, layout.position(extras[name])) for name in marked),
        )
    waiting = codes == code(Mark.PLAIN, GREY)
    shares = np.nan_to_num(values[waiting] / (np.nanmax(values) or 1)).clip(0, 1)
    codes[waiting] = code(Mark.PLAIN, FIRST_SHADE) + shares * (SHADES - 1)
    for name in marked:
        codes[waiting & extras[name]] = code(Mark.FLAGGED, INK)
    shades = Stroke.SHADES, f"Unvisited, by {measure}"
    legend = [shades if each[0] == code(Mark.PLAIN, GREY) else each for each in scene.legend]
    return replace(scene, legend=legend + flags)


def _meaning_of_reached(trace: Trace) -> str:
    if trace.hierarchy:
        return "In a branch"
    return "In the order" if trace.algorithm.ordering else "Joined"


def _colour_branches(trace: Trace, state: State, colours: Ints, codes: Array) -> None:
    """Give each row that has no cluster yet the colour of its branch."""
    if trace.hierarchy is None or state.branches is None:
        return
    tree = trace.hierarchy
    # A branch that will be kept has its cluster's colour. The others get distinct shades.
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
