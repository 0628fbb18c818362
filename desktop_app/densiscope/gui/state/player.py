"""The state of the player, which steps forwards and backwards through the shown run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal

from densiscope.api import Algorithm
from densiscope.engine.setting_changes import comparable_algorithms
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.plot_model import PlotModel
from densiscope.picture.scenes.scene import Scene
from densiscope.steps.replay import Moment, Replay, trace_beside
from densiscope.steps.step_scenes import Frame
from densiscope.steps.tracing import Trace


class Player(Model):
    """Plays a run's steps, and holds the position, the speed and the current `moment`.

    `active` is whether the plot shows steps. `replay` is None while it is being built. `beside`
    names the algorithm that is stepped side by side with the run's algorithm, or is "".
    """

    changed = Signal()
    frame_changed = Signal()

    def __init__(self, shared: Shared, view: PlotModel) -> None:
        super().__init__(shared)
        self._view = view
        self.active = self.follow = self._play_when_ready = False
        self.replay: Replay | None = None
        self.moment: Moment | None = None
        self.beside = self._algorithm = ""
        self.position = 0
        self.speed = 2.0  # Steps a second.
        self._clock = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        self._owed, self._last_tick = 0.0, 0.0
        self._runs.shown_changed.connect(self.rebuild)
        view.changed.connect(self._draw)

    @property
    def trace(self) -> Trace | None:
        """The trace of the shown run, or None until it is built."""
        return self.replay.traces[0] if self.replay else None

    @property
    def frame(self) -> Frame | None:
        """The current frame of the shown run, or None until it is built."""
        return self.moment.frames[0] if self.moment else None

    @property
    def scenes(self) -> list[Scene]:
        """The current scenes. If there are two, each is titled with its algorithm."""
        moment = self.moment
        parts = zip(moment.frames, moment.titles, strict=True) if moment else ()
        return [replace(frame.scene, title=title if self.beside else "") for frame, title in parts]

    @property
    def length(self) -> int:
        return len(self.replay or ())

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.rebuild()

    def partners(self) -> list[Algorithm]:
        """Return the algorithms that can be stepped side by side with the shown run's algorithm.

        They are sorted by how many of their parameters the run has no value for, fewest first.
        """
        if not (shown := self._shown):
            return []
        own = {each.name for each in shown.algorithm.parameters}
        others = comparable_algorithms(shown.run.settings, shown.pipeline.registry)
        stepping = (each for each in others if each.steps)
        return sorted(stepping, key=lambda each: sum(p.name not in own for p in each.parameters))

    def set_beside(self, algorithm: str) -> None:
        if algorithm != self.beside:
            self.beside = algorithm
            self._build()

    def rebuild(self) -> None:
        """Trace the shown run, if the player is active and its algorithm describes its steps."""
        shown, trace = self._shown, self.trace
        if self.active and trace and shown and trace.run is shown.run:
            return
        if shown:
            before, self._algorithm = self._algorithm, shown.algorithm.name
            # If the user switches to the second algorithm, the two swap places.
            beside = before if self.beside == self._algorithm else self.beside
            self.beside = beside if beside in [each.name for each in self.partners()] else ""
        self._build()

    def _build(self) -> None:
        shown, record, beside = self._shown, self._runs.shown, self.beside
        self._jobs.cancel("trace", "frame")
        self._take(None)
        if not (self.active and shown and record and shown.algorithm.steps):
            return

        def work() -> Replay:
            trace = Trace(shown.dataset(), shown.run, shown.pipeline.registry, shown.unit)
            other = trace_beside(shown.pipeline, trace, beside) if beside else None
            return Replay(trace, record.colours, other)

        def go_on_alone(message: str) -> None:
            self._jobs.failed.emit(message, "trace")
            self.set_beside("")

        self._jobs.start("trace", work, self._take, failed=go_on_alone if beside else None)

    def name(self, row: int) -> str:
        """Return the name to show for a row, or "" if no run is shown."""
        shown = self._shown
        return shown.name(row) if shown else ""

    def seek(self, position: int) -> None:
        if self.replay:
            self.position = min(max(position, 0), self.length)
            self._draw()

    def jump(self, position: int) -> None:
        self.pause()
        self.seek(position)

    def step(self, steps: int) -> None:
        self.jump(self.position + steps)

    def to_end(self) -> None:
        self.jump(self.length)

    def to_difference(self) -> None:
        """Go to the first step where the two algorithms differ, or to the end if they never do."""
        if self.replay and self.replay.pair:
            self.jump(self.replay.difference_position or self.length)

    def verdict(self) -> str:
        """Return a description of the two algorithms' first difference, or "" for one algorithm."""
        return self.replay.pair.verdict(self.name) if self.replay and self.replay.pair else ""

    def step_cluster(self, direction: int) -> None:
        if self.replay:
            stops = np.array([0, *self.replay.cluster_starts, self.length])
            ahead = (
                stops[stops > self.position]
                if direction > 0
                else stops[stops < self.position][::-1]
            )
            self.jump(int(ahead[0]) if len(ahead) else self.position)

    def jump_to_row(self, row: int, side: int = 0) -> None:
        if self.replay:
            self.jump(self.replay.decided_at(row, min(side, len(self.replay.traces) - 1)))

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        elif not self.trace:
            self._play_when_ready = not self._play_when_ready
        else:
            if self.position == self.length:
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
        return max(32.0, self.length / 3)

    def set_follow(self, follow: bool) -> None:
        self.follow = follow
        self.changed.emit()
        self.frame_changed.emit()

    def moment_maker(self) -> Callable[[int], Moment] | None:
        """Return a function from a position to its `Moment`, which any thread may call."""
        replay, layout = self.replay, self._view.layout
        shown = self._shown
        return partial(replay.moment, layout, shown.name) if replay and shown and layout else None

    def _take(self, replay: Replay | None) -> None:
        self._clock.stop()
        self.replay, self.position = replay, 0
        self.speed = min(self.speed, self.top_speed) if replay else self.speed
        self._show(None)
        self.changed.emit()
        self._draw()
        wanted, self._play_when_ready = self._play_when_ready, False
        if replay and wanted:
            self.toggle()

    def _tick(self) -> None:
        now = monotonic()
        whole, self._owed = divmod(self._owed + (now - self._last_tick) * self.speed, 1)
        self._last_tick = now
        if whole:
            self.seek(self.position + int(whole))
        if self.position == self.length:
            self.pause()

    def _draw(self) -> None:
        make, position = self.moment_maker(), self.position
        if make and self.trace:
            quick = self._document.is_small and not self.trace.dataset.index.is_slow
            self._jobs.start(
                "frame", lambda: make(position), self._show, quiet=True, patient=True, inline=quick
            )

    def _show(self, moment: Moment | None) -> None:
        self.moment = moment
        self.frame_changed.emit()
