"""The step-through controls, and the sentence that describes the current step."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent, QPalette, QPen
from PySide6.QtWidgets import QCheckBox, QSlider, QStyle, QWidget

from densiscope.api import NONE, Ints, readable
from densiscope.gui.state.session import Session
from densiscope.gui.views.step_chart import StepChart
from densiscope.gui.widgets.basics import STRETCH, column, label, row, tool_button, widget_with
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.fitted_text import CodeView, FittedLabel
from densiscope.picture.drawing.style import ACCENT
from densiscope.steps.replay import Moment, Replay

_HANDLE = 16
_SPEED_NOTCHES = 4  # The slider's notches for each doubling of the speed.


class _Scrubber(QSlider):
    """The step slider, with a tick where each cluster starts and a bold tick at `difference`.

    A click jumps straight to the clicked step.
    """

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: Ints = np.empty(0, int)
        self.difference: int | None = None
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
        scale = (self.width() - _HANDLE) / max(1, self.maximum())
        places = self.marks * scale + _HANDLE // 2
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            for x in np.flatnonzero(np.bincount(places.astype(int))).tolist():
                painter.drawLine(x, 1, x, self.height() // 2 - 4)
            if self.difference:
                x = int(self.difference * scale) + _HANDLE // 2
                painter.setPen(QPen(QColor(ACCENT), 3))
                painter.drawLine(x, 1, x, self.height() - 2)
        super().paintEvent(event)


def show_step(
    sentence: FittedLabel, code: CodeView, replay: Replay | None, moment: Moment | None, side: int
) -> None:
    """Show one algorithm's sentence and pseudocode. The sentence is faint while it waits."""
    if not (replay and moment and side < len(moment.frames)):
        sentence.setText("")
        code.show_code((), NONE)
        return
    roles, frame = QPalette.ColorRole, moment.frames[side]
    sentence.setText(frame.scene.title)
    sentence.setForegroundRole(roles.PlaceholderText if moment.waits[side] else roles.WindowText)
    code.show_code(replay.traces[side].listing.code, frame.line)


class StepsPanel(QWidget):
    """The player's controls, with the sentence that describes the current step.

    Above the controls, `chart` follows the steps in the run's tree or reachability plot. With two
    algorithms side by side, each has a sentence and a line of pseudocode below its own plot.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._player = player = session.player
        self._structure, self._document = session.structure, session.document
        self.chart = StepChart(session)
        self.chart.setFixedHeight(130)
        self.chart.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.counter, self._rate = label(muted=True), label(muted=True)
        pixels = round(self.fontInfo().pixelSize() * 1.2)
        self.sentences = FittedLabel("This step"), FittedLabel("The other algorithm's step")
        self.sentence, self.verdict = self.sentences[0], FittedLabel("What differs")
        self.lines = tuple(
            CodeView(self.fontInfo().pixelSize(), is_one_line=True) for _ in range(2)
        )
        self._sides = []
        for sentence, line in zip(self.sentences, self.lines, strict=True):
            sentence.set_size(pixels, 2)
            self._sides.append(widget_with(side := column(sentence, line)))
            side.setSpacing(0)
        self.verdict.set_size(self.fontInfo().pixelSize(), 2)
        self._verdict_row = row(self.verdict)
        self._comparing = widget_with(self._verdict_row)
        self.beside = combo("Side by side with", player.set_beside)
        self.beside.setToolTip("Step through another algorithm beside this one")
        self.scrubber, self.speed = _Scrubber(), QSlider(Qt.Orientation.Horizontal)
        self.counter.setIndent(8)
        self.scrubber.valueChanged.connect(player.jump)
        self.speed.setAccessibleName("Speed")
        self.speed.setToolTip("Speed ([ and ])")
        self.speed.setFixedWidth(90)
        self.speed.valueChanged.connect(
            lambda notch: player.set_speed(2 ** (notch / _SPEED_NOTCHES))
        )
        self._rate.setFixedWidth(self.fontMetrics().horizontalAdvance("100,000 a second"))
        self.follow = QCheckBox("Follow")
        self.follow.setToolTip(
            "Keep the current point and its neighbours in view when zoomed in (F)"
        )
        self.follow.clicked.connect(player.set_follow)
        self._controls = row(
            STRETCH, label("Speed", muted=True), self.speed, self._rate, self.follow, self.beside
        )
        self._controls.setSpacing(6)
        sides, progress = row(*self._sides, growing=self._sides), row(self.scrubber, self.counter)
        layout = column(self.chart, sides, self._comparing, progress, self._controls)
        layout.setSpacing(0)
        self.setLayout(layout)
        player.changed.connect(self._refresh)
        player.frame_changed.connect(self._show_frame)
        self._refresh()

    def showEvent(self, event: object) -> None:
        self._structure.want(self, True)

    def hideEvent(self, event: object) -> None:
        self._structure.want(self, False)

    def add_buttons(self, transport: list[QAction], save: QAction) -> None:
        self._controls.insertLayout(0, buttons := row(*map(tool_button, transport)))
        buttons.setSpacing(0)
        self._controls.addWidget(tool_button(save, with_text=True))

    def add_teaching_buttons(self, difference: QAction, present: QAction) -> None:
        self._verdict_row.addWidget(tool_button(difference, with_text=True))
        self._controls.addWidget(tool_button(present, with_text=True))

    def _refresh(self) -> None:
        player, replay = self._player, self._player.replay
        for widget in (self._sides[1], self.lines[0], self._comparing):
            widget.setVisible(bool(player.beside))
        self.verdict.setText(player.verdict())
        partners = [(f"Beside {each.label or each.name}", each.name) for each in player.partners()]
        set_items(self.beside, [("One algorithm", ""), *partners], player.beside)
        with QSignalBlocker(self.scrubber), QSignalBlocker(self.speed):
            self.scrubber.marks = replay.cluster_starts if replay else np.empty(0, int)
            self.scrubber.difference = replay.difference_position if replay else None
            self.scrubber.setRange(0, player.length)
            notches = (
                round(_SPEED_NOTCHES * np.log2(s)) for s in (0.5, player.top_speed, player.speed)
            )
            self.speed.setRange(next(notches), next(notches))
            self.speed.setValue(next(notches))
        widest = f"Step {self.scrubber.maximum():,} of {self.scrubber.maximum():,}    "
        self.counter.setMinimumWidth(self.fontMetrics().horizontalAdvance(widest))
        self._rate.setText(f"{readable(player.speed, 2)} a second")
        self.follow.setChecked(player.follow)
        self.scrubber.update()

    def _show_frame(self) -> None:
        moment, replay = self._player.moment, self._player.replay
        for side, (sentence, line) in enumerate(zip(self.sentences, self.lines, strict=True)):
            show_step(sentence, line, replay, moment, side)
        if moment and not moment.position and not self._player.beside:
            self.sentence.setText(
                "Press Space to play, the right arrow for one step, or click a point to see "
                "how it was decided."
            )
        elif self._document.pipeline and not len(self._document.table):
            self.sentence.setText("There are no points to step through. Click Sketch to add some.")
        self.counter.setText(
            f"Step {moment.position:,} of {self.scrubber.maximum():,}" if moment else ""
        )
        with QSignalBlocker(self.scrubber):
            self.scrubber.setValue(self._player.position)
