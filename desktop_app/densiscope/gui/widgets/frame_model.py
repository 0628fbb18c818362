"""The Qt table model that shows a polars data frame."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import (
    QAbstractTableModel,
    Qt,
)
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from densiscope.api import Ints, readable
from densiscope.gui.widgets.basics import tooltip

if TYPE_CHECKING:
    import polars as pl

_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_LONG_TEXT = 12


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return readable(value, 15 if value.is_integer() else 9)
    return "" if value is None else f"{value!s:.300}"


@cache
def _swatch(rgb: int) -> QIcon:
    """Return a disc icon. On a selected line it has a white rim, so that a blue disc shows."""
    icon = QIcon()
    for mode, rim in ((QIcon.Mode.Normal, "transparent"), (QIcon.Mode.Selected, "white")):
        square = QPixmap(48, 48)  # Large enough to be sharp at any scale.
        square.fill(Qt.GlobalColor.transparent)
        with QPainter(square) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for colour, margin in ((QColor(rim), 1), (QColor(rgb), 6)):
                painter.setBrush(colour)
                painter.drawEllipse(margin, margin, 48 - 2 * margin, 48 - 2 * margin)
        icon.addPixmap(square, mode)
    return icon


class FrameModel(QAbstractTableModel):
    """A table model over the columns of a data frame.

    With `rounds`, numbers are rounded for display, except in the `verbatim` columns. The frame's
    last `footers` rows stay last in any order. `edit(row, text)` is called when the user has typed
    in the `edited_column`, whose text is grey where `is_default(row)`.

    If `given_names` is set, it returns the user's own column names. A title is then capitalised
    unless it begins with one of those names.
    """

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._view = parent
        self.columns: list[pl.Series] = []
        self.numeric: list[bool] = []
        self.lines: Ints | range = range(0)  # The frame's row on each line of the view.
        self.swatch: Callable[[int], QColor | None] | None = None
        self.background: Callable[[int], QColor | None] | None = None
        self.rounds, self.footers = False, 0
        self.verbatim: Collection[str] = ()
        self.rates: Collection[str] = ()  # With `rounds`, these columns are written in percent.
        self.edit: Callable[[int, str], object] | None = None
        self.edited_column = ""
        self.is_default: Callable[[int], bool] = lambda _: False
        self.given_names: Callable[[], Collection[str]] | None = None
        self.own_names: Collection[str] = ()  # Titles that are always capitalised.
        self.short_titles: dict[str, str] = {}  # By column. A title may have two lines.
        self.writers: dict[int, Callable[[Any], str]] = {}

    def rowCount(self, parent: Any = None) -> int:
        return len(self.lines)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def text(self, row: int, at: int) -> str:
        column = self.columns[at]
        if not self.rounds or column.name in self.verbatim:
            return cell_text(column[row])
        if at not in self.writers:
            from densiscope.describe.column_wording import writer_for

            self.writers[at] = writer_for(column, is_rate=column.name in self.rates)
        return self.writers[at](column[row])

    def shown_text(self, line: int, at: int) -> str:
        return self.text(int(self.lines[line]), at)

    def title(self, name: str) -> str:
        return self.short_titles.get(name) or self.full_title(name)

    def full_title(self, name: str) -> str:
        words = name.split(" ")
        starts = (" ".join(words[: count + 1]) for count in range(len(words)))
        given = self.given_names() if self.given_names else None
        if given is None or (name not in self.own_names and any(each in given for each in starts)):
            return name
        return name[:1].upper() + name[1:]

    def data(self, index: Any, role: int = _Role.DisplayRole) -> object:
        at = index.column()
        if role in (_Role.DisplayRole, _Role.EditRole):
            return self.shown_text(index.row(), at)
        if role == _Role.ToolTipRole:
            text = self.shown_text(index.row(), at)
            return tooltip(text) if len(text) > _LONG_TEXT else None
        if role == _Role.TextAlignmentRole and self.numeric[at]:
            return _RIGHT
        if role == _Role.DecorationRole and self.swatch and at == 0:
            colour = self.swatch(int(self.lines[index.row()]))
            return _swatch(colour.rgb()) if colour else None
        if role == _Role.BackgroundRole and self._is_footer(index):
            return self._view.palette().alternateBase()
        if role == _Role.BackgroundRole and self.background:
            return self.background(int(self.lines[index.row()]))
        if role == _Role.ForegroundRole and self._is_editable(index):
            is_default = self.is_default(int(self.lines[index.row()]))
            return self._view.palette().placeholderText() if is_default else None
        if role == _Role.FontRole and self._is_footer(index):
            (font := QFont()).setItalic(True)
            return font
        return None

    def flags(self, index: Any) -> Qt.ItemFlag:
        usual = super().flags(index)
        return usual | Qt.ItemFlag.ItemIsEditable if self._is_editable(index) else usual

    def setData(self, index: Any, value: object, role: int = _Role.EditRole) -> bool:
        if not (self.edit and self._is_editable(index)):
            return False
        self.edit(int(self.lines[index.row()]), str(value))
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation == Qt.Orientation.Horizontal and role in (
            _Role.DisplayRole,
            _Role.ToolTipRole,
        ):
            name = self.columns[section].name if section < len(self.columns) else ""
            return self.title(name) if role == _Role.DisplayRole else tooltip(name)
        if role == _Role.TextAlignmentRole and section < len(self.numeric):
            return _RIGHT if self.numeric[section] else _LEFT
        return None

    def _is_footer(self, index: Any) -> bool:
        return bool(index.row() >= len(self.lines) - self.footers)

    def _is_editable(self, index: Any) -> bool:
        if not (self.edit and index.isValid()):
            return False
        return self.columns[index.column()].name == self.edited_column and not self._is_footer(
            index
        )
