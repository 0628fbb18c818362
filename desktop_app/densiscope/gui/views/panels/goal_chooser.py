"""Find, at the head of the settings panel: the goal, its parameters and its note."""

from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QWidget

from densiscope.api import Goal, Table, Value
from densiscope.goals.goal_changes import with_goal, with_goal_parameter
from densiscope.goals.planning import rated_goals
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import GAP, column, heading, label, row, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.form import ParameterForm

_DESCRIPTION, _IS_SUITED = Qt.ItemDataRole.UserRole + 1, Qt.ItemDataRole.UserRole + 2
_ON_ONE_LINE = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class _GoalLine(QStyledItemDelegate):
    """A goal in the open list: its name, and under that its description. Unsuited ones are grey."""

    def sizeHint(self, option: Any, index: Any) -> QSize:
        metrics = option.fontMetrics
        return QSize(
            metrics.horizontalAdvance(index.data(_DESCRIPTION) or ""),
            2 * metrics.height() + 2 * GAP,
        )

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        palette, roles = option.palette, QPalette.ColorRole
        name_role = roles.Text if index.data(_IS_SUITED) else roles.PlaceholderText
        detail_role = roles.PlaceholderText
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, palette.highlight())
            name_role = detail_role = roles.HighlightedText
        line = option.rect.adjusted(GAP, GAP, -GAP, 0)
        line.setHeight(option.fontMetrics.height())
        painter.setPen(palette.color(detail_role))
        painter.drawText(
            line.translated(0, line.height()), _ON_ONE_LINE, index.data(_DESCRIPTION) or ""
        )
        (font := painter.font()).setBold(True)
        painter.setFont(font)
        painter.setPen(palette.color(name_role))
        painter.drawText(line, _ON_ONE_LINE, index.data())
        painter.restore()


class GoalChooser(QWidget):
    """The list of goals, with those that suit the table first.

    Under it is the goal's note. If there is none and `is_described` is set, its description shows.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.is_described = True
        self._rated: list[tuple[float, Goal]] = []
        self._rated_for: tuple[Table, object] | None = None
        self.box = combo("Find", self._choose)
        self.box.setItemDelegate(_GoalLine(self.box))
        self.about = label(wrap=True, muted=True)
        self.form = ParameterForm()
        self.form.changed.connect(self._set_parameter)
        top = row(heading("Find"), self.box, growing=[self.box])
        self.setLayout(layout := column(top, self.about, self.form))
        layout.setSpacing(4)

    def refresh(self) -> None:
        session, settings = self._session, self._session.history.settings
        pipeline = session.document.pipeline
        assert pipeline
        registry = pipeline.registry
        if self._rated_for != (subject := (pipeline.table, registry)):
            self._rated_for, self._rated = subject, [(1, goal) for goal in registry.goals]
            session.jobs.start(
                "goals", lambda: rated_goals(pipeline), self._take_ratings, quiet=True
            )
        items = [(goal.label or goal.name, goal.name) for _, goal in self._rated]
        if not (goal := registry.goals.get(settings.find)):
            items.append((f"{settings.find} (missing)", settings.find))
        set_items(self.box, items, settings.find)
        for place, (rating, each) in enumerate(self._rated):
            self.box.setItemData(place, each.description, _DESCRIPTION)
            self.box.setItemData(place, rating > 0, _IS_SUITED)
        self.box.setToolTip(tooltip(goal.description if goal else ""))
        note = goal.notes.get(settings.planning.note, "") if goal else ""
        self.about.setText(note or (goal.description if goal else ""))
        self.about.setVisible(bool(note) or self.is_described)
        self.form.show_values(goal.parameters if goal else (), settings.planning.parameters, (), "")
        self.form.show_automatic(dict(settings.planning.in_use))
        self.form.setVisible(bool(goal and goal.parameters))

    def _take_ratings(self, rated: list[tuple[float, Goal]]) -> None:
        self._rated = rated
        self.refresh()

    def _choose(self, name: str) -> None:
        history = self._session.history
        if name != history.settings.find:
            history.change(with_goal(history.settings, name))

    def _set_parameter(self, name: str, value: Value) -> None:
        history = self._session.history
        if value != history.settings.planning.parameters.get(name):
            history.change(with_goal_parameter(history.settings, name, value))
