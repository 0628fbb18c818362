"""The time slider under the plot."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QSizePolicy, QWidget

from densiscope.gui.state.timeline import Timeline
from densiscope.gui.widgets.basics import flat_button, is_dark, row
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.icons import icon
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.picture.scenes.time_periods import describe_period


class _Strip(QWidget):
    """A histogram of the rows over time, in cluster colours. Dragging on it moves the period."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setAccessibleName("Time slider")
        self.setToolTip("Drag, or press Left or Right, to show only the rows of a period")

    def sizeHint(self) -> QSize:
        return QSize(120, 46)

    def paintEvent(self, event: object) -> None:
        if calendar := self._timeline.calendar:
            shapes = calendar.shapes(
                self._timeline.period, self.width(), self.height(), is_dark(self)
            )
            with QPainter(self) as painter:
                paint_shapes(painter, shapes)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._timeline.pause()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if calendar := self._timeline.calendar:
            first, last = calendar.span
            self._timeline.centre_on(first + (last - first) * event.position().x() / self.width())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._timeline.step(1 if event.key() == Qt.Key.Key_Right else -1)
        else:
            event.ignore()


class TimeBar(QWidget):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self.play = flat_button(
            "Play", "play", timeline.toggle, "Move the period through time", with_text=False
        )
        self.column = combo("Time column", timeline.use_column)
        self.length = combo("Length of the period", timeline.set_length)
        self.strip = _Strip(timeline)
        self.setLayout(row(self.play, self.column, self.length, self.strip))
        timeline.changed.connect(self._refresh)

    def _refresh(self) -> None:
        timeline = self._timeline
        lengths = timeline.calendar.lengths if timeline.calendar else {}
        set_items(self.column, [(name, name) for name in timeline.columns], timeline.column)
        set_items(self.length, [("All times", 0), *lengths.items()], timeline.length)
        self.column.setVisible(len(timeline.columns) > 1)
        self.play.setText("Pause" if timeline.playing else "Play")
        self.play.setIcon(icon("pause" if timeline.playing else "play"))
        self.play.setEnabled(bool(lengths))
        self.strip.setAccessibleDescription(
            describe_period(timeline.period) if timeline.period else ""
        )
        self.strip.update()
