"""Replaying a run step by step, alone or side by side with another algorithm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densiscope.api import EXCLUDED, NONE, Floats, Ints
from densiscope.describe.sentence_parts import spoken
from densiscope.engine.setting_changes import with_algorithm
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.drawing.axis_ranges import padded, whole_span
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.view import Bounds
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.render.scene_shapes import Remark
from densiscope.picture.scenes.scene import Scene
from densiscope.refine.chain import finished_run
from densiscope.steps.in_step import InStep
from densiscope.steps.step_scenes import Frame, make_frame, with_spare_colours
from densiscope.steps.tracing import Trace

_MARGIN, _MOST_WIDENING = 0.03, 8


@dataclass(frozen=True, eq=False)
class Moment:
    """What the player shows at one `position`: a frame for each algorithm.

    `waits` says which algorithms take no step at this position. `room` has the positions that a
    view must contain to show every step without moving.
    """

    position: int
    frames: tuple[Frame, ...]
    titles: tuple[str, ...]
    waits: tuple[bool, ...]
    room: Floats

    def captioned(self) -> list[Scene]:
        """Return the scenes for a saved figure. If there are two, each names its algorithm."""
        scenes = [frame.scene for frame in self.frames]
        return [
            replace(scene, notes=(*scene.notes, Remark(title))) if len(scenes) > 1 else scene
            for scene, title in zip(scenes, self.titles, strict=True)
        ]

    def whole_view(self, camera: Camera | None) -> Bounds:
        """Return the layout's first bounds, widened to fit any neighbourhood and this step."""
        first = self.frames[0].scene.layout.frame(camera)
        wanted = _bounds_of(np.vstack([self.room, self._needed]), camera)
        if not wanted or self._outlines_dwarf_points:
            return first
        left, bottom = map(min, first[::2], wanted[::2])
        right, top = map(max, first[1::2], wanted[1::2])
        return left, right, bottom, top

    def following(self, bounds: Bounds, camera: Camera | None) -> Bounds:
        """Return `bounds` if this step is in view there, or else bounds centred on this step."""
        wanted = _bounds_of(self._needed, camera)
        if not wanted or self._outlines_dwarf_points:
            return bounds
        (lows, highs), (least, most) = (np.reshape(each, (2, 2)).T for each in (bounds, wanted))
        if (lows <= least).all() and (most <= highs).all():
            return bounds
        half = (highs - lows) / 2 * max(1, ((most - least) / (highs - lows)).max())
        (left, bottom), (right, top) = ((least + most) / 2 + [-half, half]).tolist()
        return left, right, bottom, top

    @property
    def _outlines_dwarf_points(self) -> bool:
        """Whether an outline is so large that the points would be one dot in the middle of it."""
        usual = np.ptp(np.reshape(self.frames[0].scene.layout.bounds, (2, 2)), axis=1)
        return len(self.room) > 0 and bool(
            (np.ptp(self.room, axis=0) > _MOST_WIDENING * usual).all()
        )

    @property
    def _needed(self) -> Floats:
        return np.vstack([frame.needed for frame in self.frames])


def _bounds_of(positions: Floats, camera: Camera | None) -> Bounds | None:
    if not len(positions):
        return None
    seen = camera.project(positions) if camera and positions.shape[1] == 3 else positions
    across, up = (whole_span(each) for each in seen.T[:2])
    across, up = (padded(span, _MARGIN) if span[0] < span[1] else span for span in (across, up))
    return *across, *up


class Replay:
    """The steps of one trace or of two, at positions from 0 to `len`. Any thread may use it."""

    def __init__(self, trace: Trace, colours: Ints, beside: Trace | None = None) -> None:
        self.pair = InStep(trace, beside) if beside else None
        self.traces: tuple[Trace, ...] = self.pair.traces if self.pair else (trace,)
        self._colours = [colours]
        self._cached_room: tuple[Layout, Floats] | None = None
        if self.pair:
            shared = np.append(colours, NONE)[self.pair.counterparts()]
            self._colours.append(with_spare_colours(shared, colours))

    def __len__(self) -> int:
        return len(self.pair or self.traces[0])

    @property
    def difference_position(self) -> int | None:
        return self.pair.difference_position if self.pair else None

    @cached_property
    def cluster_starts(self) -> Ints:
        """The positions at which any of the traces starts a cluster."""
        if not (pair := self.pair):
            return self.traces[0].cluster_starts
        return np.union1d(*(pair.positions_of(self.traces[n].cluster_starts, n) for n in (0, 1)))

    def decided_at(self, row: int, side: int = 0) -> int:
        """Return the position at which one side's algorithm decides the row's label."""
        step = self.traces[side].decided_at(row)
        return self.pair.position_of(step, side) if self.pair else step

    def moment(self, layout: Layout, name: Callable[[int], str], position: int) -> Moment:
        pair, in_question = self.pair, []
        steps = pair.steps_at(position) if pair else (position,)
        before = pair.steps_at(position - 1) if pair and position else (NONE,) * len(steps)
        if pair and (found := pair.difference) and position == pair.difference_position:
            in_question = [row for row in (found.row, found.other) if row is not None]
        frames = tuple(
            make_frame(trace, colours, layout, name, step, in_question)
            for trace, colours, step in zip(self.traces, self._colours, steps, strict=True)
        )
        room = self._cached_room
        if not room or room[0] is not layout:
            self._cached_room = room = (
                layout,
                np.vstack([_outermost_outlines(each, layout) for each in self.traces]),
            )
        waits = tuple(now == then for now, then in zip(steps, before, strict=True))
        return Moment(position, frames, tuple(map(title_of, self.traces)), waits, room[1])


def trace_beside(pipeline: Pipeline, trace: Trace, algorithm: str) -> Trace:
    """Return another algorithm's trace of the same points, with any parameters that both share."""
    settings = with_algorithm(trace.run.settings, algorithm, pipeline.registry)
    run = finished_run(pipeline, replace(settings, edits=""))
    return Trace(pipeline.dataset(run.settings), run, pipeline.registry, trace.unit)


def title_of(trace: Trace, separator: str = ": ") -> str:
    """Return the algorithm's name, followed by the values of its main parameters."""
    algorithm, given = trace.algorithm, trace.run.settings.parameters
    values = (
        f"{each.title} {spoken(value, unit=trace.unit if each.is_distance else '')}"
        for each in algorithm.main_parameters
        if (value := given.get(each.name)) is not None
    )
    return separator.join(filter(None, [algorithm.label or algorithm.name, ", ".join(values)]))


def _outermost_outlines(trace: Trace, layout: Layout) -> Floats:
    """Return the neighbourhood outlines of the outermost rows in the first view, as positions.

    The array is empty if neighbourhoods cannot be drawn as outlines.
    """
    dataset, settings, nothing = trace.dataset, trace.run.settings, layout.position([])
    if not (trace.radius and layout.has_outlines(dataset, settings)):
        return nothing
    left, right, bottom, top = layout.bounds
    seen = layout.select(lambda x, y: (x >= left) & (x <= right) & (y >= bottom) & (y <= top))
    rows = np.flatnonzero(seen & (trace.run.result.labels != EXCLUDED))
    if not len(rows):
        return nothing
    ends = {int(rows[pick(axis[rows])]) for axis in layout.axes for pick in (np.argmin, np.argmax)}
    outlines = (layout.outline(dataset, settings, row, trace.radius) for row in ends)
    room = np.vstack([each for each in outlines if each is not None])
    return room[np.isfinite(room).all(axis=1)]
