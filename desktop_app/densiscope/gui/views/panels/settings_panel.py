"""The settings panel: the goal and the data, then folds for the preparation and the method."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from textwrap import shorten

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QMenu, QScrollArea, QWidget

from densiscope.api import Algorithm, Metric, Value
from densiscope.columns.column_choice import map_columns
from densiscope.columns.metric_fit import metrics_by_fit
from densiscope.describe.run_descriptions import describe_filter
from densiscope.engine.settings import UNREDUCED, Section, Settings
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.columns_dialog import ColumnsDialog
from densiscope.gui.views.dialogs.filter_dialog import FilterDialog
from densiscope.gui.views.dialogs.shape_dialogs import DeriveDialog, PerDialog
from densiscope.gui.views.panels.goal_chooser import GoalChooser
from densiscope.gui.views.panels.setting_controls import LEAVE_OPEN, SettingControls
from densiscope.gui.widgets.basics import (
    GAP,
    MARGIN,
    STRETCH,
    FormTitle,
    button,
    column,
    flat_button,
    form_layout,
    heading,
    label,
    row,
    rule,
    show_text,
    tooltip,
    widget_with,
)
from densiscope.gui.widgets.combo_box import SEPARATOR, combo, set_items
from densiscope.gui.widgets.folds import Fold, Folds
from densiscope.gui.widgets.form import ParameterForm, line_up
from densiscope.host.phrases import counted, listed

_MOST_LETTERS = 58  # Of the columns' names, or of a note: about two lines.
_MOST_NOTES = 2


def _title_width(widget: QWidget) -> int:
    """The width of the titles under Method, so that their boxes line up."""
    return widget.fontMetrics().horizontalAdvance("Algorithm") + 2


def _titled(title: str, box: QComboBox) -> QWidget:
    (form := form_layout()).addRow(name := FormTitle(title), box)
    name.setMinimumWidth(_title_width(name))
    return widget_with(form)


def _items_for(methods: Iterable[Metric | Algorithm]) -> list[tuple[str, object]]:
    return [(each.label or each.name, each.name) for each in methods]


def _show_choice(
    box: QComboBox, items: list[tuple[str, object]], name: str, known: Metric | Algorithm | None
) -> None:
    """Fill a list and select `name`, which is added if the items lack it."""
    if not name:  # The goal has not chosen it yet, or has failed.
        items.append(("Automatic", name))
    elif all(name != value for _, value in items):
        items.append((known.label or name if known else f"{name} (missing)", name))
    set_items(box, items, name)
    box.setToolTip(tooltip(known.description if known else ""))


def _unit_note(settings: Settings) -> str:
    if settings.is_in_own_units:
        return ""
    step = "scaling" if settings.reduce == UNREDUCED else "Reduce"
    return f"Distances are measured after {step}, not in the columns' units."


class SettingsPanel(QScrollArea):
    """The goal's parameters lead. If it has none, the algorithm's main parameters take their place.

    `unfolded` has the ids of the folds that the user left open, or is None until they click one.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.columns, self._notes = label(wrap=True), label(wrap=True, muted=True)
        self.choose = button("Columns…", self.choose_columns, "Choose the columns to cluster on")
        self.filter = button("Filter…", self.choose_rows, "Choose the rows to cluster")
        self.shape = flat_button(
            "Shape",
            "square-function",
            lambda: None,
            "Add columns from formulas, or combine rows, such as one row for each customer",
            with_text=False,
        )
        self.shape.setPopupMode(self.shape.ToolButtonPopupMode.InstantPopup)
        self.shape.setMenu(menu := QMenu(self))
        menu.addAction("Derived Columns…", self.derive_columns)
        menu.addAction("One Row per Key…", self.choose_key)
        summary = row(self.columns, self.shape, growing=[self.columns])
        self.swap = button("Swap", self._swap, "Swap latitude and longitude")
        self.metric_box = combo("Distance", session.history.set_metric)
        self.algorithm_box = combo("Algorithm", session.history.set_algorithm)
        self.preparation = SettingControls(session, Section.PREPARATION)
        self.units, self.suggested = label(wrap=True, muted=True), label(wrap=True, muted=True)
        self.description = label(wrap=True, muted=True)
        self.main, self.of_metric, self.rest = ParameterForm(), ParameterForm(), ParameterForm()
        self.further = SettingControls(session, Section.MORE)
        for form in (self.main, self.of_metric, self.rest):
            form.changed.connect(self._set)
        declared = *self.preparation.forms.values(), *self.further.forms.values()
        for form in (self.main, self.of_metric, self.rest, *declared):
            form.refused.connect(self._refuse)
            form.entry_began.connect(session.history.begin_entry)
        self.suggest = button(
            "Suggest", session.history.suggest, "Let Densiscope choose these settings from the data"
        )

        self.others = button(
            "Alternatives",
            session.runner.alternatives_wanted.emit,
            "Show other ways to cluster this data",
        )
        self._tuning = widget_with(
            tuning := column(self.main, self.suggested, row(self.suggest, self.others))
        )
        tuning.setSpacing(4)

        self.goal = GoalChooser(session)
        self.goal.form.refused.connect(self._refuse)
        self.goal.form.entry_began.connect(session.history.begin_entry)
        self._head = column(self.goal)
        self._head.setSpacing(4)
        self.unfolded: list[str] | None = None
        self.folds = Folds(
            self,
            preparation=Fold("Preparation", self.preparation),
            method=Fold(
                "Method",
                *(_titled("Distance", self.metric_box), self.of_metric, self.swap, self.units),
                *(_titled("Algorithm", self.algorithm_box), self.description, self._tuning),
            ),
            more=Fold("More settings", self.rest, self.further),
        )
        for id, fold in self.folds.items():
            fold.clicked.connect(partial(self._toggle, id))
        self.more = self.folds["more"].button
        top = row(heading("Data"), STRETCH, self.choose, self.filter)
        data = column(rule(), top, widget_with(summary), self._notes)
        data.setSpacing(4)
        layout = column(widget_with(self._head), widget_with(data), *self.folds.values(), STRETCH)
        layout.setContentsMargins(MARGIN, GAP, GAP, 0)
        layout.setSpacing(5)
        self.setWidget(widget_with(layout))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(240)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        session.history.changed.connect(self._refresh)
        session.runs.shown_changed.connect(self._refresh)

    def choose_columns(self) -> None:
        ColumnsDialog(self._session, self).open()

    def choose_rows(self) -> None:
        FilterDialog(self._session, self).open()

    def derive_columns(self) -> None:
        DeriveDialog(self._session, self).open()

    def choose_key(self) -> None:
        PerDialog(self._session, self).open()

    def restore_folds(self, unfolded: list[str] | None) -> None:
        self.unfolded = unfolded
        self.folds.open_only(unfolded or ())
        self._refresh()

    def _toggle(self, id: str) -> None:
        self.folds.toggle(id)
        self.folds[id].button.setFocus()
        self.unfolded = self.folds.opened
        self._refresh()

    def _set(self, name: str, value: Value) -> None:
        self._session.history.set_parameters({name: value})

    def _refuse(self, message: str) -> None:
        """Report an invalid entry, and undo any value that its first characters have set."""
        notices = self._session.notices
        is_running_again = self._session.history.take_back_entry()
        (notices.report_sticky if is_running_again else notices.report)(message)

    def _swap(self) -> None:
        settings = self._session.history.settings
        self._session.history.change(replace(settings, columns=settings.columns[::-1]))

    def _list_methods(self) -> None:
        """Fill the lists of metrics, with the suitable ones first, and of algorithms."""
        session, settings = self._session, self._session.history.settings
        metrics, algorithms = session.plugins.registry.metrics, session.plugins.registry.algorithms
        by_fit = metrics_by_fit(session.document.table, settings.columns, metrics, Settings.metric)
        suited, others = map(_items_for, by_fit)
        items = [*suited, SEPARATOR, *others] if suited and others else suited + others
        is_chosen = settings.metric not in ("", Settings.metric)
        if is_chosen and session.history.algorithm and "metric" not in settings.left_open:
            items.append(LEAVE_OPEN)
        _show_choice(self.metric_box, items, settings.metric, metrics.get(settings.metric))
        algorithm = algorithms.get(settings.algorithm)
        _show_choice(self.algorithm_box, _items_for(algorithms), settings.algorithm, algorithm)

    def _refresh(self) -> None:
        session, settings = self._session, self._session.history.settings
        if not session.document.pipeline:
            return
        self._arrange()
        self._list_methods()
        registry = session.plugins.registry
        metric = registry.metrics.get(settings.metric)
        algorithm = registry.algorithms.get(settings.algorithm)
        self.description.setText(algorithm.description if algorithm else "")
        # The descriptions give their room to a second open fold. They are tooltips too.
        has_room = len(self.folds.opened) < 2
        self.description.setVisible(has_room)
        show_text(self.units, _unit_note(settings))
        self._describe_data([names[0] for names in metric.columns] if metric else [])
        self.goal.is_described = has_room
        self.goal.refresh()
        self.preparation.refresh()
        self.folds["preparation"].setVisible(not self.preparation.is_empty)
        self.further.refresh()
        self.folds["preparation"].set_summary(self.preparation.summary)
        self.folds["more"].set_summary(self.further.summary)
        method = self.algorithm_box.currentText(), self.metric_box.currentText()
        self.folds["method"].set_summary(", ".join(dict.fromkeys(method)))

        run = session.runs.shown.run if session.runs.shown else None
        deciding = algorithm.deciding_parameter if algorithm else None
        suggested = {}
        if (
            run
            and deciding not in settings.parameters
            and run.settings.algorithm == settings.algorithm
            and run.settings.metric == settings.metric  # Else eps would be in another unit.
        ):
            suggested = {
                n: run.settings.parameters[n] for n in run.suggested if n not in settings.parameters
            }
        unit = session.document.pipeline.distance_unit(settings)
        time_unit = session.document.pipeline.time_unit(settings)
        shown = {**suggested, **settings.parameters}, suggested, unit, time_unit
        declared, main = (
            (algorithm.parameters, algorithm.main_parameters) if algorithm else ((), ())
        )
        self.main.show_values(main, *shown)
        in_tree = algorithm.branch_parameter if algorithm else None
        rest = tuple(each for each in declared if each not in main and each.name != in_tree)
        self.rest.show_values(rest, *shown)
        self.of_metric.show_values(metric.parameters if metric else (), *shown)
        self.of_metric.setVisible(bool(metric and metric.parameters))
        self.rest.setVisible(bool(rest))
        line_up([self.main], _title_width(self))
        line_up([self.rest, *self.further.forms.values()])
        titles = [each.title for each in declared if each.name in suggested]
        self.suggested.setText(f"Suggested: {', '.join(titles)}")
        self.suggested.setVisible(bool(titles) and has_room)
        self.suggest.setVisible(deciding is not None)
        given = settings.parameters.keys() & {deciding, *(each.name for each in main)}
        self.suggest.setEnabled(bool(given))
        QTimer.singleShot(0, self, self.folds.make_room)

    def _arrange(self) -> None:
        """Put the algorithm's main parameters where they belong under this goal."""
        goal = self._session.plugins.registry.goals.get(self._session.history.settings.find)
        leads = not (goal and goal.parameters)
        home = self._head if leads else self.folds["method"].parts
        if self._tuning.parentWidget() is not home.parentWidget():
            home.addWidget(self._tuning)
            self._tuning.show()
        if self.unfolded is None:
            self.folds.open_only(["method"] if leads else [])

    def _describe_data(self, roles: list[str]) -> None:
        session, settings = self._session, self._session.history.settings
        names = list(settings.columns)
        is_known = map_columns(session.document.table, settings.columns)
        if len(roles) == len(names) and not is_known:
            names = [
                n if role in n.lower() else f"{n} as {role}"
                for n, role in zip(names, roles, strict=True)
            ]
        options = [listed(names, most) for most in range(len(names[:6]), 0, -1)]
        fitting = (text for text in options if len(text) <= _MOST_LETTERS)
        columns = next(fitting, counted(len(names), "column"))
        rows = counted(len(session.document.table), "row")
        if settings.per:
            rows += f", one per {settings.per}"
        lines = [f"{rows}, clustered on {columns}" if names else rows]
        where = settings.where and f"Where {describe_filter(settings.where)}"
        if where and "where" in settings.planning.filled:
            lines.append("Filtered to suit the goal")
        elif where:
            lines.append(where)
        if settings.weights:
            lines.append(f"Weighted by {settings.weights}")
        self.columns.setText("\n".join(lines))
        self.columns.setToolTip(tooltip(f"{listed(names, 60)}\n{where}".strip()))
        self.swap.setVisible(len(roles) == len(names) == 2 and not is_known)
        excluded = session.runs.shown.run.exclusions if session.runs.shown else {}
        notes = [f"{counted(len(rows), 'row')} excluded: {why}" for why, rows in excluded.items()]
        of_table = list(map(session.reword, session.document.table.notes))
        every_note = [*notes, *of_table]
        if len(notes) > 1:
            count = counted(sum(map(len, excluded.values())), "row")
            why = max(excluded, key=lambda each: len(excluded[each]))
            notes = [f"{count} excluded, {len(excluded[why]):,} because {why}"]
        notes += of_table
        more = len(notes) - _MOST_NOTES
        lines = [shorten(note, 2 * _MOST_LETTERS, placeholder="…") for note in notes[:_MOST_NOTES]]
        if more > 0:
            lines.append(f"And {counted(more, 'more note')}")
        show_text(self._notes, "\n".join(lines))
        self._notes.setToolTip(tooltip("\n".join(every_note[:40])))
