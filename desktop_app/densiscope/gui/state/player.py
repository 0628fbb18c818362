"""Stepping through the shown run, forwards and backwards."""

from collections.abc import Callable
from time import monotonic

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from densiscope.analysis.tracing import Trace
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.document import Document
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.runs import Runs
from densiscope.gui.state.shown_run import shown_run
from densiscope.picture.frames import Frame, make_frame


class Player(QObject):
    """Plays a run's steps, and holds the position, the speed and the current frame.

    `active` is whether the plot shows steps. `trace` is None while it is being built.
    """

    changed = Signal()
    frame_changed = Signal()

    def __init__(self, jobs: Jobs, document: Document, runs: Runs, view: PlotModel) -> None:
        super().__init__(document)
        self._jobs, self._document, self._runs, self._view = jobs, document, runs, view
        self.active = self.follow = self._play_when_ready = False
        self.trace: Trace | None = None
        self.frame: Frame | None = None
        self.position = 0
        self.speed = 2.0  # Steps a second.
        self._clock = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        self._owed, self._last_tick = 0.0, 0.0
        runs.shown_changed.connect(self.rebuild)
        view.changed.connect(self._draw)

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.rebuild()

    def rebuild(self) -> None:
        """Trace the shown run, if the player is active and its algorithm describes its steps."""
        shown = shown_run(self._document, self._runs)
        if self.active and self.trace and shown and self.trace.run is shown.run:
            return
        self._jobs.cancel("trace", "frame")
        self._take(None)
        if self.active and shown and shown.algorithm.steps:
            registry = shown.pipeline.registry
            self._jobs.start(
                "trace", lambda: Trace(shown.dataset(), shown.run, registry), self._take
            )

    def name(self, row: int) -> str:
        """Return the name to show for a row, or "" if no run is shown."""
        shown = shown_run(self._document, self._runs)
        return shown.name(row) if shown else ""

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
        """A function from a position to its frame, which any thread may call."""
        trace, record, layout = self.trace, self._runs.shown, self._view.layout
        shown = shown_run(self._document, self._runs)
        if not (trace and record and shown and layout):
            return None
        colours, name = record.colours, shown.name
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
        make, position = self.frame_maker(), self.position
        if make and self.trace:
            quick = self._document.is_small and not self.trace.dataset.index.is_slow
            self._jobs.start(
                "frame", lambda: make(position), self._show, quiet=True, patient=True, inline=quick
            )

    def _show(self, frame: Frame | None) -> None:
        self.frame = frame
        self.frame_changed.emit()
