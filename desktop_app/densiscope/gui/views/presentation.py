"""The full-screen presentation of the steps: the plot, any chart, the sentence and the code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFont, QKeyEvent, QPainter, QPalette
from PySide6.QtWidgets import QGridLayout, QWidget

from densiscope.api import Floats
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.steps_panel import show_step
from densiscope.gui.views.plot_area import PlotArea
from densiscope.gui.views.step_chart import StepChart
from densiscope.gui.widgets.fitted_text import CodeView, FittedLabel
from densiscope.gui.widgets.plot.legend_strip import LegendStrip
from densiscope.gui.widgets.plot.linked_plots import LinkedPlots
from densiscope.gui.widgets.plot.scatter import ScatterPlot
from densiscope.gui.widgets.plot.step_tracking import Follower
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.render.legend import LEGEND_LINE
from densiscope.picture.scenes.picking import nearest_row
from densiscope.picture.scenes.scene import joint_legend
from densiscope.steps.replay import title_of

_Key = Qt.Key
_USUAL_SIZE = 800, 500  # Everything is as large as it would be in a window of this size.
_CHART_HEIGHT = 110
_HINT = "Right or Page Down: next step     Space: play     Esc: leave"


class _MagnifiedPlot(ScatterPlot):
    """A plot whose marks, lines and text are all `zoom` times their usual size."""

    zoom = 1.0

    def set_zoom(self, zoom: float) -> None:
        self.zoom, font = zoom, QFont(self.font())
        font.setPixelSize(round(11 * zoom))
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setTickFont(font)
            axis.label.setFont(font)

    @property
    def canvas(self) -> Canvas:
        canvas = super().canvas
        width, height = (max(1, round(each / self.zoom)) for each in (canvas.width, canvas.height))
        ratio = canvas.pixel_ratio * self.zoom
        return replace(canvas, width=width, height=height, pixel_ratio=ratio)

    def paint_points(self, painter: QPainter) -> None:
        canvas = self.canvas
        painter.save()
        painter.scale(self.box.width() / canvas.width, self.box.height() / canvas.height)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        super().paint_points(painter)
        painter.restore()


class _Side:
    """The widgets for one algorithm: its title, plot, sentence and pseudocode."""

    def __init__(self, jobs: Jobs) -> None:
        self.title, self.sentence = FittedLabel("Algorithm"), FittedLabel("This step")
        self.plot, self.code = _MagnifiedPlot(jobs), CodeView()
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.widgets: tuple[QWidget, ...] = self.title, self.plot, self.sentence, self.code


class Presentation(QWidget):
    """A full-screen window that shows and controls the same player as the main window."""

    def __init__(self, session: Session, area: PlotArea) -> None:
        super().__init__(area.window(), Qt.WindowType.Window)
        self._session, self._player, self._area = session, session.player, area
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Densiscope presentation")
        self.setAccessibleName("Presentation")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.sides = _Side(session.jobs), _Side(session.jobs)
        self.legend, self.footer = LegendStrip(), FittedLabel("Progress")
        self.verdict = FittedLabel("What differs")
        self.footer.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.verdict.setFont(self.sides[0].title.font())
        self.chart = StepChart(session)
        self.chart.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._grid = QGridLayout(self)
        self._follower = Follower(self.sides[0].plot)
        self._layout: object = None
        self._is_pair: bool | None = None
        self._linked = LinkedPlots(self)
        self._keys = self._bind_keys()
        for number, side in enumerate(self.sides):
            self._linked.add(side.plot)
            side.plot.clicked_at.connect(partial(self._click, number))
        self._player.frame_changed.connect(self._show_moment)
        self._player.changed.connect(self._show_moment)
        session.notices.changed.connect(self._leave_on_error)
        self.setGeometry(area.screen().geometry())
        self._show_moment()
        self.chart.refresh()
        if area.plot.shown and not area.follower.is_fitted:  # The user has chosen a view.
            self.sides[0].plot.keep_in_view(area.plot.bounds)

    def _bind_keys(self) -> dict[Qt.Key, Callable[[], object]]:
        player = self._player
        forwards = _Key.Key_Right, _Key.Key_Down, _Key.Key_PageDown, _Key.Key_Return
        back = _Key.Key_Left, _Key.Key_Up, _Key.Key_PageUp, _Key.Key_Backspace
        return {
            **dict.fromkeys(forwards, partial(player.step, 1)),
            **dict.fromkeys(back, partial(player.step, -1)),
            **dict.fromkeys((_Key.Key_Escape, _Key.Key_F11), self.close),
            _Key.Key_Space: player.toggle,
            _Key.Key_Home: partial(player.jump, 0),
            _Key.Key_End: player.to_end,
            _Key.Key_N: partial(player.step_cluster, 1),
            _Key.Key_P: partial(player.step_cluster, -1),
            _Key.Key_D: player.to_difference,
            _Key.Key_BracketLeft: lambda: player.set_speed(player.speed / 2),
            _Key.Key_BracketRight: lambda: player.set_speed(player.speed * 2),
            _Key.Key_0: self._fit,
        }

    def event(self, event: QEvent) -> bool:
        # On macOS the main window's menus would take these keys.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() in self._keys)
            return True
        return super().event(event)

    def keyPressEvent(self, event: Any) -> None:
        if act := self._keys.get(event.key()):
            act()

    def closeEvent(self, event: object) -> None:
        self._player.pause()
        self._session.jobs.cancel("present pick")
        for side in self.sides:
            side.plot.show_scene(None)  # This ends any drawing that is under way.
        self._area.window().activateWindow()

    def resizeEvent(self, event: object) -> None:
        self._scale()

    def _arrange(self, is_pair: bool) -> None:
        """Lay out one algorithm beside its pseudocode, or two with a line of code below each."""
        self._is_pair, grid, (first, second) = is_pair, self._grid, self.sides
        shared = (3, self.legend), (2, self.chart), (6, self.verdict), (6, self.footer)
        for widget in (*first.widgets, *second.widgets, *(widget for _, widget in shared)):
            grid.removeWidget(widget)
        if is_pair:
            for across, side in enumerate(self.sides):
                for down, widget in zip((0, 1, 4, 5), side.widgets, strict=True):
                    grid.addWidget(widget, down, across)
        else:
            grid.addWidget(first.plot, 0, 0, 2, 1)
            grid.addWidget(first.title, 0, 1)
            grid.addWidget(first.code, 1, 1)
            grid.addWidget(first.sentence, 4, 0, 1, 2)
        for down, widget in shared:
            grid.addWidget(widget, down, 0, 1, 2)
        for widget in (*second.widgets, self.verdict):
            widget.setVisible(is_pair)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 5)
        grid.setColumnStretch(1, 5 if is_pair else 3)
        self._scale()

    def _scale(self) -> None:
        zoom = max(1, min(self.width() / _USUAL_SIZE[0], self.height() / _USUAL_SIZE[1]))
        is_pair, margin = bool(self._is_pair), round(10 * zoom)
        self._grid.setContentsMargins(margin, margin, margin, margin // 3)
        self._grid.setHorizontalSpacing(margin)
        self._grid.setVerticalSpacing(margin // 4)
        for side in self.sides:
            side.plot.set_zoom(zoom * (0.85 if is_pair else 1))
            side.title.set_size(round((14 if is_pair else 15) * zoom), 1 if is_pair else 2)
            side.sentence.set_size(round((15 if is_pair else 18) * zoom), 2)
            side.code.largest = round(14 * zoom)
            side.code.is_one_line = is_pair
            side.code.updateGeometry()
        self.chart.setFixedHeight(round(_CHART_HEIGHT * zoom))
        self.legend.zoom = zoom * 0.9
        self.legend.setFixedHeight(round(LEGEND_LINE * zoom))
        self.verdict.set_size(round(12 * zoom), 2)
        self.footer.set_size(round(10 * zoom), 1)

    def _show_moment(self) -> None:
        player, moment, replay = self._player, self._player.moment, self._player.replay
        if not player.active:
            self.close()
            return
        if self._is_pair != bool(player.beside):
            self._arrange(bool(player.beside))
        for number, side in enumerate(self.sides):
            show_step(side.sentence, side.code, replay, moment, number)
        if not (moment and replay):
            self.footer.setText("Recording the steps…     Esc: leave")
            return
        first, layout = self.sides[0].plot, moment.frames[0].scene.layout
        is_new, self._layout = layout is not self._layout, layout
        camera = self._area.plot.camera if is_new else first.camera
        for side, frame, trace in zip(self.sides, moment.frames, replay.traces, strict=False):
            side.title.setText(title_of(trace, ": " if self._is_pair else "\n"))
            side.plot.show_scene(self._area.with_streets(frame.scene), camera)
            side.plot.lock_aspect(bool(camera or self._area.equal_aspect))
        if is_new:
            first.fit()
        self._follower.show(moment, follow=True)
        self._linked.share_view_of(first)
        self.legend.show_legend(joint_legend(frame.scene for frame in moment.frames))
        is_due = moment.position in (replay.difference_position, len(replay))
        self.verdict.setText(player.verdict() if is_due else "")
        hint = f"{_HINT}     D: first difference" if replay.difference_position else _HINT
        progress = f"Step {moment.position:,} of {len(replay):,}" if moment.position else hint
        self.footer.setText("" if self.verdict.text() else progress)  # They share a line.

    def _fit(self) -> None:
        self.sides[0].plot.fit()
        self._show_moment()

    def _click(self, number: int, probe: Floats | None, _: bool) -> None:
        def found(row: int | None) -> None:
            if row is not None:
                player.jump_to_row(row, number)

        player, plot, session = self._player, self.sides[number].plot, self._session
        if plot.shown and probe is not None:
            reaching = probe * np.array([1, 1, plot.zoom, plot.zoom])
            work = partial(nearest_row, plot.shown, reaching, plot.camera)
            session.jobs.start("present pick", work, found, quiet=True)

    def _leave_on_error(self) -> None:
        """Close on an error, whose message is in the main window behind this window."""
        if (notice := self._session.notices.current) and notice.is_error:
            self.close()
