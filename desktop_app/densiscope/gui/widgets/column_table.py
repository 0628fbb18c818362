"""The table in the Columns dialog: each column's check box, kind, gaps, histogram and examples."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QRectF, QSortFilterProxyModel, Qt, QTimer, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QHeaderView, QStyledItemDelegate, QTableView, QWidget

from densiscope.api import Kind, Table
from densiscope.columns.chosen_kinds import CHOICES, kind_word
from densiscope.columns.column_facts import ColumnFacts, facts_of
from densiscope.gui.widgets import icons
from densiscope.gui.widgets.basics import ListLine, tooltip
from densiscope.gui.widgets.frame_model import cell_text
from densiscope.host.phrases import share
from densiscope.picture.drawing.shapes import one_line

NAME, KIND, GAPS, SPREAD, EXAMPLES = range(5)
_TITLES = ("Cluster on", "Kind", "Missing", "Distribution", "Examples")
_WIDTHS = (198, 150, 68, 104)
_OTHER_KINDS = {Kind.VECTOR: "Vector", Kind.POSITION: "Position", Kind.NESTED: "Lists"}
_CHOSEN_ELSEWHERE = ("name", "class")  # The dialog has a list for each.
_ROWS_SEARCHED, _MOST_COMPARED = 100_000, 30
_Role = Qt.ItemDataRole


class ColumnsModel(QAbstractTableModel):
    """The model of the column table.

    `ticked` are the columns to cluster on, and `kinds` are the kinds that the user has picked.
    """

    ticks_changed = Signal()
    kinds_changed = Signal()

    def __init__(self, table: Table, ticked: set[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.table, self.names, self.ticked = table, table.cells.columns, ticked
        self.kinds: dict[str, str] = {}
        self._facts: dict[str, ColumnFacts] = {}

    def show_table(self, table: Table, ticked: set[str]) -> None:
        """Show the same columns after they were read again, and set which are ticked."""
        if table is not self.table:
            self.table, self._facts = table, {}
        self.ticked = ticked
        self.dataChanged.emit(self.index(0, NAME), self.index(len(self.names) - 1, EXAMPLES))
        self.ticks_changed.emit()

    def facts(self, name: str) -> ColumnFacts:
        if name not in self._facts:
            self._facts[name] = facts_of(self.table, name)
        return self._facts[name]

    def rowCount(self, parent: Any = None) -> int:
        return len(self.names)

    def columnCount(self, parent: Any = None) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return _TITLES[section] if is_title else None

    def flags(self, index: Any) -> Qt.ItemFlag:
        own = {NAME: Qt.ItemFlag.ItemIsUserCheckable, KIND: Qt.ItemFlag.ItemIsEditable}
        return super().flags(index) | own.get(index.column(), Qt.ItemFlag.NoItemFlags)

    def data(self, index: Any, role: int = 0) -> Any:
        name, part = self.names[index.row()], index.column()
        if role == _Role.DisplayRole:
            return self._text(name, part)
        if role == _Role.ToolTipRole:
            return tooltip(self._text(name, part))
        if (role, part) == (_Role.CheckStateRole, NAME):
            return Qt.CheckState.Checked if name in self.ticked else Qt.CheckState.Unchecked
        if (role, part) == (_Role.EditRole, KIND):
            return self._kind_word(name)
        if (role, part) == (_Role.UserRole, SPREAD):
            return self.facts(name).bars
        return None

    def setData(self, index: Any, value: Any, role: int = _Role.EditRole) -> bool:
        name = self.names[index.row()]
        if role == _Role.CheckStateRole:
            is_ticked = Qt.CheckState(value) == Qt.CheckState.Checked
            self.show_table(self.table, self.ticked | {name} if is_ticked else self.ticked - {name})
        elif value and value != self._kind_word(name):
            self.kinds[name] = value
            self.dataChanged.emit(index, index)
            self.kinds_changed.emit()
        return True

    def _kind_word(self, name: str) -> str:
        return self.kinds.get(name) or kind_word(self.table, name)

    def _text(self, name: str, part: int) -> str:
        if part == KIND:
            word, kind = self._kind_word(name), self.table.columns[name].kind
            return CHOICES[word].label if word else _OTHER_KINDS[kind or Kind.NESTED]
        if part == GAPS:
            return share(self.facts(name).gap_share, 1)
        if part == EXAMPLES:
            return _examples(self.table, name)
        return name if part == NAME else ""


def _examples(table: Table, name: str) -> str:
    """Return the column's first few distinct values that are not blank, as one text."""
    cells = table.cells[name].head(_ROWS_SEARCHED).drop_nulls()
    if not (cells.dtype.is_nested() or cells.dtype.is_object()):
        cells = cells.unique(maintain_order=True)
    texts = (" ".join(cell_text(value).split()) for value in cells.head(_MOST_COMPARED).to_list())
    found = list(dict.fromkeys(filter(None, texts)))
    shown = [one_line(text, 24) for text in found[:3]]
    is_all = len(found) <= 3 and len(table) <= _ROWS_SEARCHED
    return ", ".join(shown if is_all or not shown else [*shown, "…"])


class _KindCell(QStyledItemDelegate):
    """Shows a kind with an arrow, and opens the list of kinds at a click."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        super().paint(painter, option, index)
        box = option.rect
        icons.icon("chevron-down").paint(painter, box.right() - 18, box.center().y() - 6, 14, 14)

    def createEditor(self, parent: QWidget, option: Any, index: Any) -> QWidget:
        box, current = QComboBox(parent), index.data(_Role.EditRole)
        box.setAccessibleName("Kind")
        box.setMaxVisibleItems(len(CHOICES))
        for word, choice in CHOICES.items():
            if word == current or word not in _CHOSEN_ELSEWHERE:
                box.addItem(choice.label, word)
        box.activated.connect(self._finish)
        QTimer.singleShot(0, box, box.showPopup)
        return box

    def _finish(self) -> None:
        box = self.sender()
        self.commitData.emit(box)
        self.closeEditor.emit(box)

    def setEditorData(self, editor: Any, index: Any) -> None:
        editor.setCurrentIndex(editor.findData(index.data(_Role.EditRole)))

    def setModelData(self, editor: Any, model: Any, index: Any) -> None:
        model.setData(index, editor.currentData())


class _HistogramCell(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        super().paint(painter, option, index)
        bars, box = index.data(_Role.UserRole), QRectF(option.rect).adjusted(6, 4, -6, -4)
        tallest, width = max(bars, default=1), box.width() / max(len(bars), 6)
        for place, count in enumerate(bars):
            height = max(box.height() * count / tallest, 1) if count else 0
            bar = QRectF(box.left() + place * width, box.bottom() - height, width - 1, height)
            painter.fillRect(bar, option.palette.placeholderText())


class ColumnTable(QTableView):
    def __init__(self, model: ColumnsModel) -> None:
        super().__init__()
        self.setAccessibleName("Columns")
        self._matching = QSortFilterProxyModel(self)
        self._matching.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self._matching.setSourceModel(model)
        self.setModel(self._matching)
        self.setItemDelegateForColumn(NAME, ListLine(self))
        self.setItemDelegateForColumn(KIND, _KindCell(self))
        self.setItemDelegateForColumn(SPREAD, _HistogramCell(self))
        for part, width in enumerate(_WIDTHS):
            self.setColumnWidth(part, width)
        header = self.horizontalHeader()
        header.setSectionResizeMode(EXAMPLES, QHeaderView.ResizeMode.Stretch)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.verticalHeader().hide()
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.EditTrigger.EditKeyPressed | self.EditTrigger.AnyKeyPressed)
        self.clicked.connect(self._offer_kinds)

    def _offer_kinds(self, index: Any) -> None:
        if index.column() == KIND:
            self.edit(index)

    def search(self, text: str) -> None:
        """Show only the columns whose names have this text in them."""
        self._matching.setFilterFixedString(text.strip())

    @property
    def shown_names(self) -> set[str]:
        lines = range(self._matching.rowCount())
        return {self._matching.index(line, NAME).data() for line in lines}
