"""The dialog for the measures of clusters, their ranking, and the condition to keep them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from densiscope.api import Table
from densiscope.describe.cluster_values import rates_among, usual_measures
from densiscope.describe.findings import Findings
from densiscope.describe.measure_choices import (
    FUNCTIONS,
    columns_for,
    conditions_for,
    picked_measure,
)
from densiscope.engine.keywords import with_settings
from densiscope.engine.settings import RANK, SETTINGS
from densiscope.expressions.formulas import NamedFormulas
from densiscope.expressions.parser import quoted
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.formulas_dialog import FormulasDialog, Preview
from densiscope.gui.widgets.basics import STRETCH, button, label, row, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.host.phrases import counted
from densiscope.refine.chain import finish_leniently

_HINT = (
    "A measure is a number for each cluster. Pick a function and a column, or type a formula such "
    "as sum(price) / size."
)


class MeasuresDialog(FormulasDialog):
    """Edits `measures`, `rank_by` and `keep` together, and previews them on the shown run."""

    _rank_by: str
    _ranked_line: Any  # The editor's line for the measure that ranks the clusters, or None.

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session, parent, "measures", _HINT, ("name", "formula"))
        settings, findings = session.history.settings, session.describer.findings
        assert findings
        self._findings = findings
        self._set_ranking(settings.rank_by)
        self.function = combo("Function", lambda _: self._list_columns())
        self.column = combo("Column", lambda _: self._list_conditions())
        self.condition = combo("Value", lambda _: None)
        self.add = button("Add", self._add_picked, "Add this measure to the list")
        self.top.addLayout(
            row(self.function, label("of"), self.column, self.condition, self.add, STRETCH)
        )
        self.rank_by = combo("Rank by", self._choose_ranking)
        self.keep = QLineEdit(
            settings.keep, placeholderText="All clusters, or a condition such as size >= 10"
        )
        self.keep.setAccessibleName("Keep")
        self.keep.textChanged.connect(self.refresh)
        for at, (name, widget) in enumerate((("rank_by", self.rank_by), ("keep", self.keep))):
            widget.setToolTip(tooltip(SETTINGS[name].help))
            self.tools.insertWidget(2 * at, label(SETTINGS[name].label))
            self.tools.insertWidget(2 * at + 1, widget, 50 * at)
        self.preview.content.rounds, self.preview.content.footers = True, 2
        offered = (name for name in FUNCTIONS if columns_for(findings.table, name))
        set_items(self.function, [(FUNCTIONS[name].title, name) for name in offered], None)
        self.function.setCurrentIndex(0)
        self._list_columns()
        self.refresh()

    def previewer(self, formulas: NamedFormulas) -> Callable[[], Preview]:
        self._list_rankings(formulas)
        self.preview.content.rates = rates_among(formulas)
        source, run, values = self._findings.source, self._findings.run, self._values(formulas)

        def work() -> Preview:
            settings = with_settings(run.settings, values, source.registry)
            finished = finish_leniently(source, run, settings)
            frame = Findings(source, finished).measured_clusters()
            count = finished.result.cluster_count
            kept = f"{counted(count, 'cluster')} kept." if settings.keep else ""
            return Preview(frame, kept)

        return work

    def apply(self, formulas: NamedFormulas) -> None:
        history, registry = self.session.history, self.session.plugins.registry
        history.change(with_settings(history.settings, self._values(formulas), registry))

    def _values(self, formulas: NamedFormulas) -> dict[str, object]:
        return {"measures": formulas, "rank_by": self._rank_by, "keep": self.keep.text()}

    def _list_columns(self) -> None:
        function = self.function.currentData()
        names = columns_for(self._findings.table, function) if function else []
        chosen = self.column.currentData()
        current = chosen if chosen in names else next(iter(names), None)
        set_items(self.column, [(name, name) for name in names], current)
        self._list_conditions()

    def _list_conditions(self) -> None:
        name, is_rate = self.column.currentData(), self.function.currentData() == "rate"
        conditions = conditions_for(self._findings.table, name) if name and is_rate else []
        set_items(self.condition, [(each[0] or "is yes", each) for each in conditions], None)
        self.condition.setCurrentIndex(0)
        self.condition.setVisible(is_rate)
        self.add.setEnabled(bool(conditions if is_rate else name))

    def _add_picked(self) -> None:
        name, formula = picked_measure(
            self.function.currentData(), self.column.currentData(), self.condition.currentData()
        )
        taken = [each for each, _ in self.editor.formulas]
        self.editor.add(Table.unique_names([*taken, name])[-1], formula)

    def _list_rankings(self, formulas: NamedFormulas) -> None:
        """Offer each measure in both directions. The ranking follows a measure that is renamed."""
        if line := self._ranked_line:
            name, formula = line.texts
            is_listed = line in self.editor.lines and bool(formula)
            sign = "-" if self._rank_by.startswith("-") else ""
            self._rank_by = sign + quoted(name or formula) if is_listed else ""
            self._ranked_line = line if is_listed else None
        settings = replace(self._findings.run.settings, measures=formulas)
        names = usual_measures(settings, has_density=self._findings.has_density)
        items = {"": "Nothing"}
        for name in (each for each in names if each != RANK):
            items |= {quoted(name): name, f"-{quoted(name)}": f"{name}, lowest first"}
        items.setdefault(self._rank_by, self._rank_by)
        set_items(self.rank_by, [(text, value) for value, text in items.items()], self._rank_by)

    def _choose_ranking(self, expression: str) -> None:
        self._set_ranking(expression)
        self.refresh()

    def _set_ranking(self, expression: str) -> None:
        self._rank_by, name = expression, expression.removeprefix("-")
        lines = (line for line in self.editor.lines if quoted(line.texts[0]) == name)
        self._ranked_line = next(lines, None)
