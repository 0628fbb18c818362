"""The draggable outline of an eps-neighbourhood: where its grip is, and what eps a drag gives.

The outline is a circle only under Euclidean distance. The metric is asked only for its outline, so
the eps that is found agrees with what is drawn under any metric, scaling and map projection.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, Floats
from densiscope.engine.run import Run
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.drawing.shapes import Box, Discs, Lines, Shape, Text, text_width
from densiscope.picture.drawing.style import INK, accent, colour_of, paper, with_opacity
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layers.overlays import Overlay, Stroke, rings
from densiscope.picture.layout.row_layout import Layout

STEM = 18  # Pixels from the rim to the grip, so that even a tiny circle can be dragged.
_GRIP_RADIUS, _GRIP_REACH, _RIM_REACH = 7.5, 10, 5
_HEAD = np.array([(0.3, -0.33), (0.65, 0), (0.3, 0.33)])
_ARROW = np.array([_HEAD, -_HEAD, [(-0.65, 0), (0, 0), (0.65, 0)]])
_DOUBLINGS, _HALVINGS = 20, 12


def circle_overlays(pipeline: Pipeline, run: Run, layout: Layout, row: int) -> tuple[Overlay, ...]:
    """Return a ring around the row, and its neighbourhood's outline if that can be drawn."""
    eps = pipeline.registry.algorithms[run.settings.algorithm].radius_in(run.settings.parameters)
    outline = None
    if eps and run.result.labels[row] != EXCLUDED:
        outline = layout.outline(pipeline.dataset(run.settings), run.settings, row, eps)
    return with_outline(layout, row, outline)


def with_outline(layout: Layout, row: int, outline: Floats | None) -> tuple[Overlay, ...]:
    ring = rings(layout, [row])
    return (ring,) if outline is None else (Overlay(Stroke.OUTLINE, outline), ring)


def eps_through(outline: Callable[[float], Floats | None], at: Floats, near: float) -> float | None:
    """Return the eps whose `outline` passes through `at`, to three digits, or None if none does.

    The search starts from the eps `near`.
    """

    def holds(eps: float) -> bool:
        corners = outline(eps)
        return corners is not None and _is_inside(corners, at)

    is_within = holds(near)
    factor = 0.5 if is_within else 2.0
    for _ in range(_DOUBLINGS):
        if holds(near * factor) != is_within:
            break
        near *= factor
    else:
        return None
    low, high = sorted((near, near * factor))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(f"{high:.3g}")


def _is_inside(corners: Floats, at: Floats) -> bool:
    (x0, y0), (x1, y1) = (corners - at).T, (np.roll(corners, 1, 0) - at).T
    with np.errstate(all="ignore"):
        crossings = ((y0 > 0) != (y1 > 0)) & (x0 - y0 * (x1 - x0) / (y1 - y0) > 0)
    return bool(np.count_nonzero(crossings) % 2)


class Handle(NamedTuple):
    """The outline of a neighbourhood with its centre and its grip, all in pixels."""

    centre: Floats
    rim: Floats
    grip: Floats

    def is_on_grip(self, at: Floats) -> bool:
        return bool(np.hypot(*(at - self.grip)) <= _GRIP_REACH)

    def is_on_rim(self, at: Floats) -> bool:
        along = np.roll(self.rim, 1, 0) - self.rim
        shares = ((at - self.rim) * along).sum(axis=1) / (along**2).sum(axis=1).clip(1e-9)
        nearest = self.rim + shares.clip(0, 1)[:, None] * along
        gap = np.hypot(*(nearest - at).T).min()
        return bool(gap <= _RIM_REACH and 2 * gap < np.hypot(*(at - self.centre)))

    def shapes(self, text: str, canvas: Canvas, *, is_lit: bool) -> list[Shape]:
        """Return the shapes of the grip and its text.

        The grip is a two-headed arrow, so that it cannot be mistaken for a point.
        """
        x, y_of_grip = self.grip.tolist()
        radius = _GRIP_RADIUS + 2 if is_lit else _GRIP_RADIUS
        white = with_opacity(0xFFFFFF, 255)
        out = (self.grip - self.centre) / np.hypot(*(self.grip - self.centre))
        arrow = self.grip + radius * _ARROW @ np.array([out, (-out[1], out[0])])
        width = text_width(text) + 8
        is_right = (x >= self.centre[0] and x + width + 12 < canvas.width) or x < width + 12
        left = x + 11 if is_right else x - 11 - width
        shift = -8 if y_of_grip <= self.centre[1] else 8
        y = float(np.clip(y_of_grip + shift, 10, canvas.height - 10))
        return [
            Box(left, y - 9, width, 18, paper(canvas.dark, 215), rounding=4),
            Text(left + width / 2, y, text, colour_of(INK, canvas.dark)),
            Box(x - radius, y_of_grip - radius, 2 * radius, 2 * radius),  # Labels keep clear of it.
            Lines([np.array([self.grip - STEM * out, self.grip])], accent(), 1.5),
            Discs(self.grip[None], radius, paper(canvas.dark, 255), 1, accent()),
            Lines(arrow, white, 1.3),
        ]


def find_handle(overlays: tuple[Overlay, ...], canvas: Canvas, towards: Floats) -> Handle | None:
    """Return the handle of the outline among the overlays, or None if no grip would be in view.

    Of the places in view, the grip takes the one nearest to the direction `towards`.
    """
    outline, ring = (
        next((each.positions for each in overlays if each.stroke is stroke), None)
        for stroke in (Stroke.OUTLINE, Stroke.RING)
    )
    if outline is None or ring is None or len(ring) != 1:
        return None
    centre, rim = canvas.drawable(ring)[0], canvas.drawable(outline[np.isfinite(outline).all(1)])
    # A wedge has few corners, so there are places for the grip along the edges too.
    spots = np.linspace(rim, np.roll(rim, 1, 0), 16, endpoint=False).reshape(-1, 2)
    lengths = np.hypot(*(spots - centre).T)[:, None]
    with np.errstate(invalid="ignore"):
        outwards = (spots - centre) / lengths
    grips = spots + STEM * outwards
    room = canvas.width - _GRIP_REACH, canvas.height - _GRIP_REACH
    if not (in_view := ((grips > _GRIP_REACH) & (grips < room)).all(axis=1)).any():
        return None
    return Handle(centre, rim, grips[in_view][(outwards[in_view] @ towards).argmax()])
