"""The Columns dialog: which columns to cluster, their kinds, and their roles, such as weight."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from densiscope.api import InputError, Kind, Role
from densiscope.columns.chosen_kinds import with_chosen_kinds
from densiscope.columns.column_choice import resolve
from densiscope.columns.times import doubtful_dates
from densiscope.engine.setting_changes import with_columns
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import button, form_layout, label, row, show_text
from densiscope.gui.widgets.column_table import ColumnsModel, ColumnTable
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.dialog import Dialog

_DATE_ORDERS = [("Not chosen yet", None), ("Day first", "dmy"), ("Month first", "mdy")]
_JOB = "column kinds"


class ColumnsDialog(Dialog):
    """Lets the user choose the columns.

    `problem` says why the user must choose, if the default columns could not be clustered.
    """

    def __init__(self, session: Session, parent: QWidget, problem: str = "") -> None:
        super().__init__(parent, "Columns", "Cluster")
        self._session, table, settings = session, session.document.table, session.history.settings
        self._kinds_fit, self._source = True, session.document.source
        self.model = ColumnsModel(table, set(settings.columns), self)
        self.model.ticks_changed.connect(self._allow_confirming)
        self.model.kinds_changed.connect(self._try_kinds)
        self.table = ColumnTable(self.model)
        self.search = QLineEdit(placeholderText="Search the columns", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the columns")
        self.search.textChanged.connect(self.table.search)
        self.problem = label(wrap=True, bold=True)
        self._form, names = form_layout(), table.cells.columns
        self.name = self._role("Name of a row", names, session.document.name_column)
        self.truth = self._role("True class", names, session.document.class_column)
        self.weight = self._role("Weight", table.numbers.columns, settings.weights)
        self.weight.setToolTip(
            "How many times each row counts toward MinPts, as when one row stands for several "
            "events."
        )
        self.date_order = combo("Date order", lambda _: None)
        set_items(self.date_order, _DATE_ORDERS, None)
        self._form.addRow("Dates such as 03/04", self.date_order)
        heading = row(
            self.search,
            button("Tick all numbers", self._tick_numbers, "Tick every listed column of numbers"),
            button("Untick all", self._untick, "Untick every listed column"),
        )
        self.lay_out(self.problem, heading, self.table, self._form)
        self.resize(820, 580)
        show_text(self.problem, session.reword(problem))
        algorithm = session.history.algorithm
        takes_weights = bool(settings.weights or (algorithm and algorithm.weighted))
        self._form.setRowVisible(self.weight, takes_weights)
        self._offer_date_order()
        self._allow_confirming()
        self.accepted.connect(self._apply)
        self.finished.connect(lambda _: session.jobs.cancel(_JOB))
        session.document.opened.connect(self.reject)

    def _role(self, title: str, names: list[str], current: str | None) -> QComboBox:
        box = combo(title, lambda _: None)
        set_items(box, [("None", None), *((name, name) for name in names)], current)
        self._form.addRow(title, box)
        return box

    def _tick_numbers(self) -> None:
        table = self.model.table
        numbers = {n for n in self.table.shown_names if table.columns[n].kind is Kind.NUMBER}
        self.model.show_table(table, (self.model.ticked - self.table.shown_names) | numbers)

    def _untick(self) -> None:
        self.model.show_table(self.model.table, self.model.ticked - self.table.shown_names)

    def _allow_confirming(self) -> None:
        self.confirm.setEnabled(self._kinds_fit and bool(self.model.ticked))

    def _offer_date_order(self) -> None:
        table = self._source
        self._form.setRowVisible(self.date_order, bool(doubtful_dates(table, tuple(table.columns))))

    def _try_kinds(self) -> None:
        """Read the columns with the kinds now chosen, and show the result or the error."""
        document, kinds = self._session.document, dict(self.model.kinds)
        pipeline, settings = document.pipeline, self._session.history.settings
        assert pipeline
        self._kinds_fit = False
        self._allow_confirming()

        def work() -> Pipeline:
            source = pipeline.shaping.source
            for name in kinds.keys() - source.columns.keys():
                raise InputError(
                    f"The kind of {name!r} comes from its formula. To change the kind, edit the "
                    "formula."
                )
            return Pipeline(with_chosen_kinds(source, kinds), pipeline.registry).shaped(settings)

        failed = partial(show_text, self.problem)
        self._session.jobs.start(
            _JOB, work, self._show_kinds, failed=failed, inline=document.is_small
        )

    def _show_kinds(self, pipeline: Pipeline) -> None:
        """Show the reread table. Its default columns are ticked, unless the user chose others."""
        self._source, table = pipeline.shaping.source, pipeline.table
        before, ticked = self.model.table, self.model.ticked
        if ticked == set(before.features) or table.position not in (None, before.position):
            ticked = set(table.features)
        left_out = (Role.ID, Role.UNUSED, Role.ERROR)
        ticked = ticked - {n for n in self.model.kinds if table.columns[n].role in left_out}
        self._kinds_fit = True
        self.problem.hide()
        self.model.show_table(table, ticked)
        self._offer_date_order()

    def _apply(self) -> None:
        session, table = self._session, self.model.table
        document, history = session.document, session.history
        settings = replace(history.settings, weights=self.weight.currentData())
        columns = resolve(table, [name for name in self.model.names if name in self.model.ticked])
        is_reread = self._source.columns != document.source.columns
        # With the same columns, keep their order, which a metric may use.
        if is_reread or set(columns) != set(settings.columns):
            settings = with_columns(
                settings, columns, document.table, table, session.plugins.registry
            )
        document.set_roles(self.name.currentData(), self.truth.currentData())
        if is_reread:
            session.versions.reread(self._source, settings)
        if order := self.date_order.currentData():
            document.set_date_order(order)
        if (is_reread or order) and settings == history.settings:
            session.runner.run()
        else:
            history.change(settings)
