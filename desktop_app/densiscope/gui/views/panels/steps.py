"""The step-through controls, and the sentence that describes the current step."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QStyle, QWidget

from densiscope.api import NONE, Ints
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, column, label, row, tool_button
from densiscope.gui.widgets.plot.skyline import SkylineView

_HANDLE = 16
_SPEED_NOTCHES = 4  # To each doubling.


class _Scrubber(QSlider):
    """A slider with a tick where each cluster starts. A click goes straight to its place."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: Ints = np.empty(0, int)
        self.setAccessibleName("Step")
        self.setMinimumHeight(26)

    def mousePressEvent(self, event: object) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: object) -> None:
        along = round(event.position().x()) - _HANDLE // 2  # type: ignore[attr-defined]
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), along, self.width() - _HANDLE)
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        places = self.marks * ((self.width() - _HANDLE) / max(1, self.maximum())) + _HANDLE // 2
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            for x in np.flatnonzero(np.bincount(places.astype(int))).tolist():
                painter.drawLine(x, 1, x, self.height() // 2 - 4)
        super().paintEvent(event)


class StepsPanel(QWidget):
    """Above the controls, `chart` follows the steps in the run's tree or reachability plot."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._player = player = session.player
        self._structure = session.structure
        self.chart = SkylineView("", "eps", "The steps so far")
        self.chart.hideAxis("bottom")
        self.chart.setFixedHeight(130)
        self.chart.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.chart.hide()
        self.sentence, self.counter, self._rate = (
            label(wrap=True),
            label(muted=True),
            label(muted=True),
        )
        font = self.sentence.font()
        font.setPointSizeF(font.pointSizeF() * 1.2)
        self.sentence.setFont(font)
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sentence.setFixedHeight(2 * self.sentence.fontMetrics().lineSpacing() + 2)
        self.scrubber, self.speed = _Scrubber(), QSlider(Qt.Orientation.Horizontal)
        self.counter.setIndent(8)
        self.scrubber.valueChanged.connect(player.jump)
        self.speed.setAccessibleName("Speed")
        self.speed.setToolTip("Speed ([ and ])")
        self.speed.setFixedWidth(140)
        self.speed.valueChanged.connect(
            lambda notch: player.set_speed(2 ** (notch / _SPEED_NOTCHES))
        )
        self._rate.setFixedWidth(self.fontMetrics().horizontalAdvance("100,000 a second"))
        self.follow = QCheckBox("Follow")
        self.follow.setToolTip("Keep the current point in view (F)")
        self.follow.clicked.connect(player.set_follow)
        self._controls = row(STRETCH, label("Speed"), self.speed, self._rate, self.follow)
        self._controls.setSpacing(6)
        layout = column(self.chart, self.sentence, row(self.scrubber, self.counter), self._controls)
        layout.setSpacing(0)
        self.setLayout(layout)
        player.changed.connect(self._refresh)
        player.frame_changed.connect(self._show_frame)
        player.frame_changed.connect(self._show_chart)
        session.structure.changed.connect(self._show_chart)
        session.structure.changed.connect(lambda: self.chart.show_unit(session.structure.unit))

    def showEvent(self, event: object) -> None:
        self._structure.want(self, True)

    def hideEvent(self, event: object) -> None:
        self._structure.want(self, False)

    def add_buttons(self, transport: list[QAction], save: QAction) -> None:
        for place, action in enumerate(transport):
            self._controls.insertWidget(place, tool_button(action))
        self._controls.addWidget(tool_button(save))

    def _refresh(self) -> None:
        player, trace = self._player, self._player.trace
        with QSignalBlocker(self.scrubber), QSignalBlocker(self.speed):
            self.scrubber.marks = trace.cluster_starts if trace else np.empty(0, int)
            self.scrubber.setRange(0, len(trace) if trace else 0)
            notches = (
                round(_SPEED_NOTCHES * np.log2(s)) for s in (0.5, player.top_speed, player.speed)
            )
            self.speed.setRange(next(notches), next(notches))
            self.speed.setValue(next(notches))
        widest = f"Step {self.scrubber.maximum():,} of {self.scrubber.maximum():,}    "
        self.counter.setMinimumWidth(self.fontMetrics().horizontalAdvance(widest))
        self._rate.setText(f"{player.speed:,.{int(player.speed < 10)}f} a second")
        self.follow.setChecked(player.follow)
        self.scrubber.update()

    def _show_frame(self) -> None:
        frame = self._player.frame
        self.sentence.setText(frame.scene.title if frame else "")
        if frame and not frame.position:
            self.sentence.setText(
                "Press Space to play, the right arrow for one step, or click a point to see "
                "how it was decided."
            )
        self.counter.setText(
            f"Step {frame.position:,} of {self.scrubber.maximum():,}" if frame else ""
        )
        with QSignalBlocker(self.scrubber):
            self.scrubber.setValue(self._player.position)

    def _show_chart(self) -> None:
        structure, frame, trace = self._structure, self._player.frame, self._player.trace
        tree, plot = structure.tree, structure.reachability
        self.chart.setVisible(bool(tree or plot))
        if not (frame and trace and structure.record and structure.record.run is trace.run):
            self.chart.show_skyline(None)
            frame = None
        elif plot:
            codes = frame.scene.codes
            self.chart.show_skyline(
                plot.while_growing(frame.visited, frame.queue, frame.offers, codes)
            )
        elif tree is not self.chart.skyline:
            self.chart.show_skyline(tree)
        self.chart.show_level(float(np.log10(frame.eps)) if frame and frame.eps else None)
        self.chart.mark_rows([frame.focus] if frame and frame.focus != NONE else [])
