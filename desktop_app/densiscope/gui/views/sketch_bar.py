"""The strip above the plot while sketching: the tools, the brush's size, and a line of help."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QSlider, QWidget

from densiscope.api import NOISE
from densiscope.gui.state.session import Session
from densiscope.gui.views.strokes import DRAW, ERASE, SPRAY
from densiscope.gui.widgets.basics import label, row, tool_button, tooltip
from densiscope.host.phrases import counted
from densiscope.sketch.point_edits import MOST_POINTS

_HELP = {
    DRAW: "Click to add, drag to move, right-click to erase.",
    SPRAY: "Hold and move to spray points.",
    ERASE: "Drag over points to erase them.",
}


class SketchBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._tool = session, DRAW
        self.brush = QSlider(Qt.Orientation.Horizontal)
        self.brush.setRange(8, 90)
        self.brush.setAccessibleName("Brush size")
        self.brush.setToolTip("The size of the spray and of the eraser")
        self.brush.setFixedWidth(70)
        self._brush_title, self.text = label(" Size"), label(wrap=True, muted=True)
        self._brush_title.setBuddy(self.brush)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.text.setFixedHeight(2 * self.fontMetrics().height())  # So the plot never moves.
        self._row = row(self._brush_title, self.brush, self.text, growing=[self.text])
        self.setLayout(self._row)
        self.setAccessibleName("Sketching tools")
        self.hide()
        for signal in (
            *(session.sketch.changed, session.sketch.drafted, session.player.changed),
            *(session.history.changed, session.view.changed, session.runs.preview_changed),
        ):
            signal.connect(self._refresh)

    def add_buttons(self, tools: Sequence[QAction], others: Sequence[QAction]) -> None:
        """Add buttons for the tools at the left, and for the other commands at the right."""
        for place, action in enumerate((*tools, *others)):
            made = tool_button(action, with_text=True)
            self._row.insertWidget(place if place < len(tools) else -1, made)

    def show_tool(self, tool: str) -> None:
        self._tool = tool
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        self.setVisible(session.sketch.is_on and not session.player.active)
        if session.sketch.is_on:
            for widget in (self._brush_title, self.brush):
                widget.setVisible(self._tool in (SPRAY, ERASE))
            self.text.setText(text := self._line())
            self.text.setToolTip(tooltip(text))

    def _line(self) -> str:
        session, sketch = self._session, self._session.sketch
        draft, live = sketch.draft, session.runs.preview
        if problem := sketch.why_not or (draft and draft.problem):
            return session.reword(problem)
        if session.view.layout and not sketch.axes:
            return "To sketch, plot the two columns that are clustered."
        if len(draft.edit.rows if draft else session.document.table) >= MOST_POINTS:
            return f"The sketch is full, at {MOST_POINTS:,} points."
        if live := draft.records[0].colouring if draft and draft.records else live:
            labels, clusters = live.result.labels, counted(live.result.cluster_count, "cluster")
            return f"{counted(len(labels), 'point')}, {clusters}, {(labels == NOISE).sum():,} noise"
        return _HELP.get(self._tool, "Choose Draw, then drag a selected point to move them all.")
