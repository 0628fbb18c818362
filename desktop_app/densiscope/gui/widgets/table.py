"""A sortable view of a data frame that stays smooth at any number of rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QTableView

from densiscope.api import Flags, Ints
from densiscope.gui.jobs import Jobs
from densiscope.gui.widgets.basics import tooltip

if TYPE_CHECKING:
    import polars as pl

_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_SORTED_WITHOUT_A_THREAD = 20_000
_FITTED_COLUMNS = 16


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"
    return "" if value is None else f"{value!s:.300}"


@cache
def _swatch(rgb: int) -> QIcon:
    square, icon = QPixmap(14, 14), QIcon()
    square.fill(QColor(rgb))
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Else selecting it would tint it.
        icon.addPixmap(square, mode)
    return icon


class _Model(QAbstractTableModel):
    def __init__(self, parent: FrameView) -> None:
        super().__init__(parent)
        self.columns: list[pl.Series] = []
        self.numeric: list[bool] = []
        self.lines: Ints | range = range(0)  # The frame's row on each line of the view.
        self.swatch: Callable[[int], QColor | None] | None = None
        self.background: Callable[[int], QColor | None] | None = None

    def rowCount(self, parent: Any = None) -> int:
        return len(self.lines)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def data(self, index: Any, role: int = _Role.DisplayRole) -> object:
        if role == _Role.DisplayRole:
            return cell_text(self.columns[index.column()][int(self.lines[index.row()])])
        if role == _Role.TextAlignmentRole and self.numeric[index.column()]:
            return _RIGHT
        if role == _Role.DecorationRole and self.swatch and index.column() == 0:
            colour = self.swatch(int(self.lines[index.row()]))
            return _swatch(colour.rgb()) if colour else None
        if role == _Role.BackgroundRole and self.background:
            return self.background(int(self.lines[index.row()]))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation == Qt.Orientation.Horizontal and role in (
            _Role.DisplayRole,
            _Role.ToolTipRole,
        ):
            name = self.columns[section].name
            return name if role == _Role.DisplayRole else tooltip(name)
        return None


class FrameView(QTableView):
    """A table. Its methods take and give the frame's rows, however it is sorted or filtered."""

    picked = Signal()

    def __init__(self, jobs: Jobs, name: str) -> None:
        super().__init__()
        self._jobs, self._channel = jobs, f"sort {name}"
        self._frame: pl.DataFrame | None = None
        self._numbers: pl.DataFrame | None = None
        self._only: Flags | None = None
        self.content = _Model(self)
        self.setModel(self.content)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)

        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        # With the view's own, the header would visit every selected row each time it paints.
        header.setSelectionModel(QItemSelectionModel(self.content, self))
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._arrange)
        self.selectionModel().selectionChanged.connect(self.picked)

    def show_frame(
        self,
        frame: pl.DataFrame | None,
        numbers: pl.DataFrame | None = None,
        only: Flags | None = None,
    ) -> None:
        """Show a frame, or just its rows that are flagged in `only`.

        Text columns that are also in `numbers` sort as numbers.
        """
        self._frame, self._numbers, self._only = frame, numbers, only
        if frame is None or frame.columns != [column.name for column in self.content.columns]:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._arrange()

    def picked_rows(self) -> Callable[[], Ints]:
        """A function that gives the selected rows, for a job to call: there may be millions."""
        lines = self.content.lines
        chosen = self.selectionModel().selection()
        spans = [
            lines[chosen.at(n).top() : chosen.at(n).bottom() + 1] for n in range(chosen.count())
        ]

        def rows() -> Ints:
            parts = (np.arange(s.start, s.stop) if isinstance(s, range) else s for s in spans)
            return np.concatenate([np.empty(0, int), *parts])

        return rows

    def highlight(self, row: int | None) -> None:
        """Select one row or none, without emitting `picked`."""
        lines = self.content.lines
        found = (
            []
            if row is None
            else [row]
            if isinstance(lines, range)
            else np.flatnonzero(lines == row)
        )
        blocked = self.blockSignals(True)
        if len(found) and found[0] < len(lines):
            index = self.content.index(int(found[0]), 0)
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)
        else:
            self.clearSelection()
        self.blockSignals(blocked)

    def _arrange(self) -> None:
        frame, numbers, only, header = (
            self._frame,
            self._numbers,
            self._only,
            self.horizontalHeader(),
        )
        section = header.sortIndicatorSection()
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        height = 0 if frame is None else frame.height

        def order() -> Ints | range:
            if frame is None or not 0 <= section < frame.width:
                return range(height) if only is None else np.flatnonzero(only)
            key = frame.to_series(section)
            if numbers is not None and key.name in numbers.columns:
                key = numbers[key.name]
            rows: Ints = key.arg_sort(descending=descending, nulls_last=True).to_numpy()
            return rows if only is None else rows[only[rows]]

        quick = height <= _SORTED_WITHOUT_A_THREAD or (section < 0 and only is None)
        self._jobs.start(self._channel, order, self._take, inline=quick)

    def _take(self, lines: Ints | range) -> None:
        content, columns = self.content, [] if self._frame is None else self._frame.get_columns()
        same = [each.name for each in columns] == [each.name for each in content.columns]
        widths = [self.columnWidth(at) for at in range(min(len(content.columns), _FITTED_COLUMNS))]
        numeric = set() if self._numbers is None else set(self._numbers.columns)
        content.beginResetModel()
        content.columns, content.lines = columns, lines
        content.numeric = [each.dtype.is_numeric() or each.name in numeric for each in columns]
        content.endResetModel()
        for at in range(min(len(columns), _FITTED_COLUMNS)):
            self.setColumnWidth(at, max(self._fitting_width(at), widths[at] if same else 0))

    def _fitting_width(self, at: int) -> int:
        content, measure = self.content, self.fontMetrics().horizontalAdvance
        column, lines = content.columns[at], content.lines
        texts = [cell_text(column[int(row)]) for row in (*lines[:12], *lines[-2:])]
        swatch = 24 * (at == 0 and content.swatch is not None)
        return min(
            320, max([measure(column.name) + 26, *(measure(t) + 14 + swatch for t in texts)])
        )
