"""The panel below the cluster table, which explains the picked point and shows the scores."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QStackedWidget, QTabWidget, QWidget

from densiscope.describe.run_descriptions import describe_row
from densiscope.describe.scores import confusion
from densiscope.gui.state.session import Session
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import STRETCH, button, column, label, row, widget_with
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.frame_view import FrameView

if TYPE_CHECKING:
    import polars as pl

_INVITATION = (
    "Click a point to see why it is in its cluster, or is noise.\n\nShift-click a second point "
    "to see what connects the two."
)
_MOST_COLUMNS = 40
_ANY_HEIGHT = 2**24 - 1  # Qt's default maximum.
_PRESSING_KEYS = Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter


def _scrolling(name: str, *parts: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setAccessibleName(name)
    area.setStyleSheet(theme.SHEET)
    area.setWidget(widget_with(column(*parts, STRETCH, margin=8)))
    for part in parts:
        if isinstance(part, QLabel):
            part.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return area


class DetailsPanel(QTabWidget):
    """Only the tabs show, until a point is picked or a tab is clicked. A second click folds it."""

    folded_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._inspector = session, session.inspector
        self.why, self.cells = label(wrap=True), label(wrap=True, muted=True)
        self.scores, self._notes = label(wrap=True, bold=True), label(wrap=True, muted=True)
        self.confusion = button(
            "Confusion table…",
            self.show_confusion,
            "Count the rows of each true class in each cluster",
        )
        self.addTab(_scrolling("About the point", self.why, self.cells), "Point")
        self.addTab(
            _scrolling(
                "Scores", self.scores, widget_with(row(self.confusion, STRETCH)), self._notes
            ),
            "Scores",
        )
        self.setDocumentMode(True)
        self.tabBar().setDrawBase(False)
        self.tabBar().setExpanding(False)
        self.tabBar().setAccessibleName("Details")
        self.tabBar().installEventFilter(self)
        self.tabBarClicked.connect(self._click_tab)
        self.currentChanged.connect(lambda: self.set_folded(False))
        self.is_folded = False
        self.set_folded(True)
        self.why.setText(_INVITATION)
        self._picked: tuple[int, ...] = ()
        session.inspector.changed.connect(self._show_point)
        session.scorer.scored.connect(self._show_scores)
        session.runs.shown_changed.connect(self._show_scores)

    def set_folded(self, is_folded: bool) -> None:
        if is_folded == self.is_folded:
            return
        self.is_folded = is_folded
        self.setStyleSheet(theme.FOLDED_TAB_BAR if is_folded else theme.TAB_BAR)
        self.setMaximumHeight(self.tabBar().sizeHint().height() if is_folded else _ANY_HEIGHT)
        self._pages.setVisible(not is_folded)
        self.folded_changed.emit()

    @property
    def _pages(self) -> QWidget:
        return cast(QWidget, self.findChild(QStackedWidget))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Let Space or Enter on a tab do what a click does."""
        is_key = isinstance(event, QKeyEvent) and event.key() in _PRESSING_KEYS
        if is_key and event.type() == QEvent.Type.KeyPress:
            self._click_tab(self.currentIndex())
            return True
        return False

    def _click_tab(self, place: int) -> None:
        if place == self.currentIndex():
            self.set_folded(not self.is_folded)

    def _show_point(self) -> None:
        session, rows = self._session, self._inspector.rows
        if rows and rows != self._picked:
            self.setCurrentIndex(0)
            self.set_folded(False)
        elif self._picked and not rows and self.currentIndex() == 0:
            self.set_folded(True)
        self._picked = rows
        self.why.setText(" ".join(self._inspector.explanation.sentences) if rows else _INVITATION)
        columns = session.document.table.cells.columns[:_MOST_COLUMNS] if len(rows) == 1 else []
        self.cells.setText(
            describe_row(session.document.table, None, rows[0], columns) if columns else ""
        )

    def _show_scores(self) -> None:
        shown = self._session.runs.shown
        scores = shown.scores if shown else []
        lines = [
            f"{name}: {'none' if value is None else f'{value:.3f}'}" for name, value, _ in scores
        ]
        self.scores.setText("\n".join(lines) or ("Scoring…" if shown else ""))
        notes = [f"{name}: {note}" for name, _, note in scores]
        if not self._session.document.class_column:
            notes.append(
                "If you already know each row's group, choose that column as True class under "
                "Columns, and the clusters are scored against it."
            )
        self._notes.setText("\n\n".join(notes))
        self.confusion.setVisible(bool(shown and self._session.document.class_column))

    def show_confusion(self) -> None:
        session, shown = self._session, self._session.runs.shown
        if not (shown and session.document.class_column):
            return
        classes = session.document.table.cells[session.document.class_column]

        def show(frame: "pl.DataFrame") -> None:
            dialog = Dialog(self, "Confusion table")
            table = FrameView(session.jobs, "Confusion table", session.describer.as_text)
            table.show_frame(frame)
            dialog.lay_out(label("Rows of each true class (down) in each cluster (across)."), table)
            dialog.resize(560, 360)
            dialog.open()

        session.jobs.start("confusion", lambda: confusion(shown.run, classes), show)
