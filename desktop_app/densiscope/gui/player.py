"""Stepping through the shown run, forwards and backwards."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from densiscope.api import NONE, Action, Ints
from densiscope.gui.aids import usable
from densiscope.gui.plot.layout import Layout
from densiscope.gui.plot.scene import Legend, Overlay, Scene, label_codes, links_from
from densiscope.gui.plot.style import GREY, INK, SLATE, Mark, code
from densiscope.gui.session import Session
from densiscope.tracing import Trace


@dataclass(frozen=True, eq=False)
class Frame:
    """The state after `position` steps, ready to show. The scene's title is the sentence."""

    position: int
    scene: Scene
    line: int
    queue: Ints
    focus: int


def make_frame(
    trace: Trace, colours: Ints, layout: Layout, name: Callable[[int], str], position: int
) -> Frame:
    state = trace.state_at(position)
    codes = label_codes(colours, Mark.REACHED, code(Mark.PLAIN, GREY)).take(state.labels)
    joined = state.labels >= 0
    codes += (joined & (state.visited | state.core)) * np.uint16((Mark.BORDER - Mark.REACHED) << 8)
    codes += (joined & state.core) * np.uint16((Mark.CORE - Mark.BORDER) << 8)
    codes[state.noise] = code(Mark.NOISE, INK)
    codes[state.queue] = codes[state.queue] & 0xFF | code(Mark.QUEUED, 0)

    last = trace[position - 1] if position else None
    focus = last.row if last and last.action != Action.FINISH else NONE
    outline = links = None
    if state.centre != NONE:
        outline = layout.outline(trace.dataset, trace.run.settings, state.centre)
        if outline is None:
            links = links_from(layout, state.centre, trace.neighbours(state.centre))
        if last and last.action == Action.QUERY and codes[focus] >> 8 == Mark.BORDER:
            codes[focus] = code(Mark.REACHED, codes[focus] & 0xFF)  # Its verdict is still to come.
    tie = None
    if NONE not in (focus, state.centre) and last and last.action != Action.REJECT:
        tie = links_from(layout, state.centre, np.array([focus]))
    overlay = Overlay(layout.position([focus] if focus != NONE else []), outline, links, tie)
    legend: Legend = [
        ("ringed", "Current point"),
        (
            "outline" if layout.has_outlines(trace.dataset, trace.run.settings) else "links",
            "Within eps",
        ),
        (code(Mark.PLAIN, GREY), "Unvisited"),
        (code(Mark.REACHED, SLATE), "Joined"),
        *([(code(Mark.QUEUED, SLATE), "In the queue")] if trace.has_queue else []),
        (code(Mark.CORE, SLATE), "Core"),
        (code(Mark.BORDER, SLATE), "Border"),
        (code(Mark.NOISE, INK), "Noise for now" if position < len(trace) else "Noise"),
    ]
    scene = Scene(layout, codes, legend, overlay, trace.sentence(position, name))
    followed = focus if state.centre == NONE else state.centre
    return Frame(position, scene, last.line if last else NONE, state.queue, followed)


class Player(QObject):
    """`active` is whether the plot shows steps. `trace` is None while it is being built."""

    changed = Signal()
    frame_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.active = self.follow = self._play_when_ready = False
        self.trace: Trace | None = None
        self.frame: Frame | None = None
        self.position = 0
        self.speed = 2.0  # Steps a second.
        self._clock = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        self._owed, self._last_tick = 0.0, 0.0
        session.result_changed.connect(self.rebuild)
        session.view_changed.connect(self._draw)

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.rebuild()

    def rebuild(self) -> None:
        session = self._session
        pipeline, shown = session.pipeline, session.shown
        if self.active and self.trace and shown and self.trace.run is shown.run:
            return
        session.jobs.cancel("trace", "frame")
        self._take(None)
        if self.active and pipeline and shown and usable(session, shown):
            run, registry = shown.run, session.registry
            session.jobs.start(
                "trace", lambda: Trace(pipeline.dataset(run.settings), run, registry), self._take
            )

    def seek(self, position: int) -> None:
        if self.trace:
            self.position = min(max(position, 0), len(self.trace))
            self._draw()

    def jump(self, position: int) -> None:
        self.pause()
        self.seek(position)

    def step(self, steps: int) -> None:
        self.jump(self.position + steps)

    def to_end(self) -> None:
        self.jump(len(self.trace) if self.trace else 0)

    def step_cluster(self, direction: int) -> None:
        if self.trace:
            stops = np.array([0, *self.trace.cluster_starts, len(self.trace)])
            ahead = (
                stops[stops > self.position]
                if direction > 0
                else stops[stops < self.position][::-1]
            )
            self.jump(int(ahead[0]) if len(ahead) else self.position)

    def jump_to_row(self, row: int) -> None:
        if self.trace:
            self.jump(self.trace.decided_at(row))

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        elif not self.trace:
            self._play_when_ready = not self._play_when_ready
        else:
            if self.position == len(self.trace):
                self.seek(0)
            self._owed, self._last_tick = 1.0, monotonic()
            self._clock.start()
            self.changed.emit()

    def pause(self) -> None:
        if self.playing:
            self._clock.stop()
            self.changed.emit()

    def set_speed(self, speed: float) -> None:
        self.speed = min(max(speed, 0.5), self.top_speed)
        self.changed.emit()

    @property
    def top_speed(self) -> float:
        return max(32.0, len(self.trace) / 3 if self.trace else 0)

    def set_follow(self, follow: bool) -> None:
        self.follow = follow
        self.changed.emit()
        self.frame_changed.emit()

    def frame_maker(self) -> Callable[[int], Frame] | None:
        """A function that any thread may call, for any position."""
        trace, shown, layout = self.trace, self._session.shown, self._session.layout
        if not (trace and shown and layout):
            return None
        colours, name = shown.colours, self._session.namer()
        return lambda position: make_frame(trace, colours, layout, name, position)

    def _take(self, trace: Trace | None) -> None:
        self._clock.stop()
        self.trace, self.position = trace, 0
        self.speed = min(self.speed, self.top_speed) if trace else self.speed
        self._show(None)
        self.changed.emit()
        self._draw()
        wanted, self._play_when_ready = self._play_when_ready, False
        if trace and wanted:
            self.toggle()

    def _tick(self) -> None:
        now = monotonic()
        whole, self._owed = divmod(self._owed + (now - self._last_tick) * self.speed, 1)
        self._last_tick = now
        if whole:
            self.seek(self.position + int(whole))
        if not self.trace or self.position == len(self.trace):
            self.pause()

    def _draw(self) -> None:
        make, position, session = self.frame_maker(), self.position, self._session
        if make and self.trace:
            quick = session.is_small and not self.trace.run.remark
            session.jobs.start(
                "frame", lambda: make(position), self._show, quiet=True, patient=True, inline=quick
            )

    def _show(self, frame: Frame | None) -> None:
        self.frame = frame
        self.frame_changed.emit()
