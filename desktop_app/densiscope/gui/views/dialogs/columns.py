"""Choosing the features, and the columns of names, true classes and weights."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QListWidgetItem, QWidget

from densiscope.api import Column, Kind, Role, Table
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import (
    MARGIN,
    STRETCH,
    Dialog,
    button,
    column,
    combo,
    label,
    list_box,
    row,
    set_items,
)
from densiscope.gui.widgets.frame_model import cell_text
from densiscope.pipeline.edits import with_columns
from densiscope.prepare.columns import resolve
from densiscope.prepare.tables import doubtful_dates

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_MOST_PREVIEWED, _ROWS_SEARCHED, _MOST_COMPARED = 200, 100_000, 30
_DATE_ORDERS = [
    ("Choose before clustering them", None),
    ("Day first", "dmy"),
    ("Month first", "mdy"),
]
_KINDS = {Kind.NUMBER: "", Kind.DATETIME: "time", Kind.BOOLEAN: "yes or no", Kind.NESTED: "lists"}
_ROLES = {Role.ID: "identifier", Role.CLASS: "class", Role.ERROR: "error", Role.TIMESTAMP: "time"}


def _describe(column: Column) -> str:
    """What the column was taken for, such as "time: ". A plain number needs no word."""
    assert column.kind and column.role
    word = _ROLES.get(column.role) or _KINDS.get(column.kind, column.kind)
    return f"{word}: " if word else ""


def _examples(table: Table, name: str) -> str:
    """The column's first few values that differ and are not blank."""
    cells = table.cells[name].head(_ROWS_SEARCHED).drop_nulls()
    texts = (" ".join(cell_text(value).split()) for value in cells.head(_MOST_COMPARED).to_list())
    found = list(dict.fromkeys(filter(None, texts)))
    shown = [text if len(text) <= 20 else f"{text:.19}…" for text in found[:3]]
    is_all = len(found) <= 3 and table.cells[name].count() <= min(len(cells), _MOST_COMPARED)
    return ", ".join(shown + ["…"] * (bool(shown) and not is_all))


class ColumnsDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Columns", "Cluster")
        self._session, table, settings = session, session.document.table, session.history.settings
        self._names, self._numeric = table.cells.columns, set(table.numbers.columns)
        self.features = list_box("Features")
        chosen = set(settings.columns)
        for place, name in enumerate(self._names):
            shown = _examples(table, name) if place < _MOST_PREVIEWED else ""
            kind = _describe(table.columns[name])
            item = QListWidgetItem(f"{name}    ({kind}{shown})" if shown else name, self.features)
            item.setCheckState(_CHECKED if name in chosen else _UNCHECKED)
        self.features.itemChanged.connect(
            lambda item: self.confirm.setEnabled(
                item.checkState() == _CHECKED or bool(self._checked())
            )
        )
        form = QFormLayout()
        self.name = self._role(form, "Name of a row", self._names, session.document.name_column)
        self.truth = self._role(form, "True class", self._names, session.document.class_column)
        self.weight = self._role(form, "Weight", table.numbers.columns, settings.weights)
        self.weight.setToolTip("A row counts this much toward MinPts, in place of 1")
        self.date_order = combo("Date order", lambda _: None)
        set_items(self.date_order, _DATE_ORDERS, None)
        form.addRow("Dates such as 03/04", self.date_order)
        form.setRowVisible(self.date_order, bool(doubtful_dates(table, tuple(self._names))))
        algorithm = session.history.algorithm
        form.setRowVisible(
            self.weight, bool(settings.weights or (algorithm and algorithm.weighted))
        )
        every = button("All numeric", lambda: self._check(self._numeric))
        heading = row(
            label("Cluster on", bold=True),
            STRETCH,
            every,
            button("None", lambda: self._check(set())),
        )
        self.setLayout(column(heading, self.features, form, self.buttons, margin=MARGIN))
        self.resize(560, 520)
        self.accepted.connect(self._apply)
        session.document.opened.connect(self.reject)

    def _role(
        self, form: QFormLayout, title: str, names: list[str], current: str | None
    ) -> QComboBox:
        box = combo(title, lambda _: None)
        set_items(box, [("None", None), *((name, name) for name in names)], current)
        form.addRow(title, box)
        return box

    def _check(self, names: set[str]) -> None:
        self.features.blockSignals(True)
        for place, name in enumerate(self._names):
            self.features.item(place).setCheckState(_CHECKED if name in names else _UNCHECKED)
        self.features.blockSignals(False)
        self.confirm.setEnabled(bool(names))

    def _checked(self) -> tuple[str, ...]:
        item = self.features.item
        return tuple(
            name for at, name in enumerate(self._names) if item(at).checkState() == _CHECKED
        )

    def _apply(self) -> None:
        document, history = self._session.document, self._session.history
        settings = replace(history.settings, weights=self.weight.currentData())
        columns = resolve(document.table, self._checked())
        if set(columns) != set(settings.columns):  # Else keep their order, which a metric may use.
            registry = self._session.plugins.registry
            settings = with_columns(settings, columns, document.table, registry)
        document.set_roles(self.name.currentData(), self.truth.currentData())
        if order := self.date_order.currentData():
            document.set_date_order(order)
            if settings == history.settings:
                self._session.runner.run()
        history.change(settings)
