"""A sortable view of a data frame that stays smooth at any number of rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QRect, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QTableView

from densiscope.api import Flags, Ints
from densiscope.gui.jobs import Jobs
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.frame_model import FrameModel
from densiscope.gui.widgets.frozen_column import FrozenColumn

if TYPE_CHECKING:
    import polars as pl

_SORTED_WITHOUT_A_THREAD = 20_000
_FITTED_COLUMNS, _MEASURED_LINES, _WRAPPED_LINES = 16, 24, 300
_WIDEST, _PADDING = 420, 18
_TEXT_INSET = 14  # What the style sheet and Qt leave clear of a cell's width.
_MOST_HIGHLIGHTED_SPANS = 500


class FrameView(QTableView):
    """A table view. Its methods use the frame's row numbers, however it is sorted or filtered.

    `least_widths` and `exact_widths` set the widths of columns by name. Other columns fit their
    cells. With `as_text`, Copy takes whole rows. Alt+Up and Alt+Down sort by the current column.
    """

    picked = Signal()

    def __init__(
        self, jobs: Jobs, name: str, as_text: Callable[[pl.DataFrame], str] | None = None
    ) -> None:
        super().__init__()
        self._as_text = as_text
        self._jobs, self._channel = jobs, f"sort {name}"
        self._frame: pl.DataFrame | None = None
        self._numbers: pl.DataFrame | None = None
        self._only: Flags | None = None
        self._frozen: FrozenColumn | None = None
        self._hidden_line: int | None = None
        self.least_widths: dict[str, int] = {}
        self.exact_widths: dict[str, int] = {}
        self._fitted: set[int] = set()
        self._filling, self._wrapped, self._least_lines = "", "", 1
        self.content = FrameModel(self)
        self.setModel(self.content)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setEditTriggers(QTableView.EditTrigger.DoubleClicked)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setStyleSheet(theme.TABLE)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.set_line_height(self.fontMetrics().height() + 7)
        header = self.horizontalHeader()
        header.setStyleSheet(theme.HEADER)
        header.sectionResized.connect(self._follow_width)
        self.horizontalScrollBar().valueChanged.connect(self._fit_columns_in_view)
        # With the view's selection model, the header would visit every selected row to paint.
        header.setSelectionModel(QItemSelectionModel(self.content, self))
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._arrange)
        self.selectionModel().selectionChanged.connect(self.picked)

    def freeze_first_column(self) -> None:
        """Keep the first column in view when the table scrolls sideways."""
        self._frozen = FrozenColumn(self)

    def fill_width_with(self, name: str) -> None:
        """Give a column whatever width the others leave."""
        self._filling = name

    def wrap_column(self, name: str, least_lines: int = 1) -> None:
        """Make each line tall enough for its whole text in that column."""
        self._wrapped, self._least_lines = name, least_lines
        self.setWordWrap(True)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        if self._frozen:
            self._frozen.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)

    def set_line_height(self, height: int) -> None:
        for view in filter(None, (self, self._frozen)):
            view.verticalHeader().setDefaultSectionSize(height)

    def hide_only(self, line: int | None) -> None:
        """Hide this line, or none, in place of the line that was hidden before."""
        for view in filter(None, (self, self._frozen)):
            for each in {self._hidden_line, line} - {None}:
                view.setRowHidden(cast(int, each), each == line)
        self._hidden_line = line

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)  # Qt also sends this when only the viewport changes.
        # Signals are blocked while the columns change, when the frozen view may be out of date.
        if self._frozen and not self.signalsBlocked():
            self._frozen.cover()
        if not self.signalsBlocked():
            self._fit_columns_in_view()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        titles, line = [each.name for each in self.content.columns], self.currentIndex().row()
        is_edit_key = event.key() in (Qt.Key.Key_F2, Qt.Key.Key_Return, Qt.Key.Key_Enter)
        orders = {
            Qt.Key.Key_Up: Qt.SortOrder.AscendingOrder,
            Qt.Key.Key_Down: Qt.SortOrder.DescendingOrder,
        }
        if event.modifiers() & Qt.KeyboardModifier.AltModifier and event.key() in orders:
            section = max(0, self.currentIndex().column())
            self.horizontalHeader().setSortIndicator(section, orders[Qt.Key(event.key())])
        elif event.matches(QKeySequence.StandardKey.Copy) and self._as_text:
            self._copy(self.picked_rows() if self.selectionModel().hasSelection() else None)
        elif is_edit_key and self.content.edit and self.state() != self.State.EditingState:
            index = self.content.index(
                line, titles.index(self.content.edited_column) if titles else 0
            )
            if self.content.flags(index) & Qt.ItemFlag.ItemIsEditable:
                self.setCurrentIndex(index)
                self.edit(index)
        else:
            super().keyPressEvent(event)

    def copy_all(self) -> None:
        self._copy(None)

    def show_frame(
        self,
        frame: pl.DataFrame | None,
        numbers: pl.DataFrame | None = None,
        only: Flags | None = None,
    ) -> None:
        """Show a frame, or just the rows in the mask `only`.

        Text columns that are also in `numbers` sort as numbers.
        """
        self._frame, self._numbers, self._only = frame, numbers, only
        self._sort_by_the_same_name()
        self._arrange()

    def show_cells(self, frame: pl.DataFrame) -> None:
        """Show new cells or columns for the same rows, keeping the selection and any editor."""
        content, section = self.content, self.horizontalHeader().sortIndicatorSection()
        self._frame, old = frame, content.columns
        is_in_order = section < 0 or (
            section < frame.width and frame[:, section].equals(old[section])
        )
        if is_in_order and not self._jobs.is_running(self._channel):
            self._set_columns(frame.get_columns())
        else:
            self._sort_by_the_same_name()
            self._arrange(keep_selection=True)

    def picked_rows(self) -> Callable[[], Ints]:
        """Return a function that gives the selected rows.

        There may be millions of rows, so a background job can call it.
        """
        lines = self.content.lines
        chosen = self.selectionModel().selection()
        spans = [
            lines[chosen.at(n).top() : chosen.at(n).bottom() + 1] for n in range(chosen.count())
        ]
        return lambda: np.concatenate([np.empty(0, int), *map(_listed, spans)])

    def highlight(self, row: int | None) -> None:
        """Select one row or none, without emitting `picked`."""
        self.highlight_rows(np.array([] if row is None else [row], int))

    def highlight_rows(self, rows: Ints) -> None:
        """Select these rows and scroll to the first, without emitting `picked`."""
        content, lines, flags = self.content, self.content.lines, QItemSelectionModel.SelectionFlag
        is_plain = isinstance(lines, range) or not len(rows)
        found = (
            np.sort(rows[rows < len(lines)]) if is_plain else np.flatnonzero(np.isin(lines, rows))
        )
        firsts, lasts = found[np.diff(found, prepend=-2) > 1], found[np.diff(found, append=-1) != 1]
        spans = QItemSelection()
        for first, last in zip(firsts[:_MOST_HIGHLIGHTED_SPANS].tolist(), lasts, strict=False):
            spans.select(
                content.index(first, 0), content.index(int(last), content.columnCount() - 1)
            )
        with QSignalBlocker(self):
            self.selectionModel().select(spans, flags.ClearAndSelect)
            if len(found):
                across = self.horizontalScrollBar().value()
                self.selectionModel().setCurrentIndex(
                    content.index(int(found[0]), 0), flags.NoUpdate
                )
                self.horizontalScrollBar().setValue(across)

    def show_current_line(self) -> None:
        across = self.horizontalScrollBar().value()
        self.scrollTo(self.currentIndex())
        self.horizontalScrollBar().setValue(across)

    def title_width(self, title: str) -> int:
        lines = self.content.title(title).split("\n")
        return min(2 * _WIDEST, max(map(self.fontMetrics().horizontalAdvance, lines)) + _PADDING)

    def _copy(self, picked: Callable[[], Ints] | None) -> None:
        """Copy the picked rows, or all rows, to the clipboard with their titles and every digit."""
        frame, lines, as_text = self._frame, self.content.lines, self._as_text
        if frame is not None and as_text:
            self._jobs.start(
                "copy",
                lambda: as_text(frame[picked() if picked else _listed(lines)]),
                QApplication.clipboard().setText,
            )

    def _sort_by_the_same_name(self) -> None:
        header, shown = self.horizontalHeader(), self.content.columns
        section = header.sortIndicatorSection()
        names = [] if self._frame is None else self._frame.columns
        name = shown[section].name if 0 <= section < len(shown) else None
        with QSignalBlocker(header):
            header.setSortIndicator(
                names.index(name) if name in names else -1, header.sortIndicatorOrder()
            )

    def _arrange(self, *_: object, keep_selection: bool = False) -> None:
        frame, numbers, only = self._frame, self._numbers, self._only
        header = self.horizontalHeader()
        section, footers = header.sortIndicatorSection(), self.content.footers
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        height = 0 if frame is None else frame.height
        selected = self.picked_rows() if keep_selection else None

        def order() -> Ints | range:
            if frame is None or not 0 <= section < frame.width:
                return range(height) if only is None else np.flatnonzero(only)
            key = frame.to_series(section)
            if numbers is not None and key.name in numbers.columns:
                key = numbers[key.name]
            key = key.head(height - footers)
            rows: Ints = key.arg_sort(descending=descending, nulls_last=True).to_numpy()
            rows = np.append(rows, np.arange(len(key), height)) if footers else rows
            return rows if only is None else rows[only[rows]]

        def take(lines: Ints | range) -> None:
            content = self.content
            content.beginResetModel()
            content.lines = lines
            self._set_columns(
                [] if self._frame is None else self._frame.get_columns(), is_reset=True
            )
            if selected:
                self.highlight_rows(selected())

        quick = height <= _SORTED_WITHOUT_A_THREAD or (section < 0 and only is None)
        self._jobs.start(self._channel, order, take, inline=quick or bool(footers))

    def _set_columns(self, columns: list[pl.Series], *, is_reset: bool = False) -> None:
        content, root = self.content, self.rootIndex()
        widths = {at: self.columnWidth(at) for at in self._fitted}
        same = [each.name for each in columns] == [each.name for each in content.columns]
        numeric = set() if self._numbers is None else set(self._numbers.columns)
        old, new, selected = len(content.columns), len(columns), self.picked_rows()
        with QSignalBlocker(self):
            if not is_reset and new > old:
                content.beginInsertColumns(root, old, new - 1)
            elif not is_reset and new < old:
                content.beginRemoveColumns(root, new, old - 1)
            content.columns, content.writers = columns, {}
            content.numeric = [each.dtype.is_numeric() or each.name in numeric for each in columns]
            if is_reset:
                content.endResetModel()
            elif new != old:
                (content.endInsertColumns if new > old else content.endRemoveColumns)()
                self.highlight_rows(selected())
        if new and not same:  # A title may have gained or lost a line.
            content.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, new - 1)
            self.updateGeometries()
        self._fitted = set()
        for at in {*range(min(new, _FITTED_COLUMNS)), *(widths if same else ())}:
            self._fit_column(at, widths.get(at, 0) if same and not self._filling else 0)
        self._fit_columns_in_view()
        self._fit_lines()
        for view in filter(None, (self, self._frozen)):
            view.viewport().update()
            view.horizontalHeader().viewport().update()
        if self._frozen:
            self._frozen.cover()

    def _fit_column(self, at: int, before: int = 0) -> None:
        """Fit a column to its cells, but keep it at least as wide as it was `before`.

        The user may have widened it.
        """
        name = self.content.columns[at].name
        self._fitted.add(at)
        if name in self.exact_widths:
            self.setColumnWidth(at, before or self.exact_widths[name])
        else:
            least = before or self.least_widths.get(name, 0)
            self.setColumnWidth(at, max(self._fitting_width(at), least))

    def _fit_columns_in_view(self) -> None:
        """Fit the columns that have come into view. There may be thousands of others."""
        columns, room = self.content.columns, self.viewport().width()
        at = max(0, self.columnAt(0))
        while at < len(columns) and self.columnViewportPosition(at) < room:
            if at not in self._fitted:
                self._fit_column(at)
            at += 1
        if (filling := self._place_of(self._filling)) is not None:
            others = self.horizontalHeader().length() - self.columnWidth(filling)
            self.setColumnWidth(filling, max(self.title_width(self._filling), room - others))

    def _place_of(self, name: str) -> int | None:
        columns = enumerate(self.content.columns if name else ())
        return next((at for at, each in columns if each.name == name), None)

    def _follow_width(self, at: int) -> None:
        if at == self._place_of(self._wrapped):
            self._fit_lines()

    def _fit_lines(self) -> None:
        """Fit the heights of the first lines to their text. Later lines get the tallest height."""
        if (at := self._place_of(self._wrapped)) is None:
            return
        content, metrics = self.content, self.fontMetrics()
        room = QRect(0, 0, self.columnWidth(at) - _TEXT_INSET, 0)
        heights = [
            metrics.boundingRect(
                room, Qt.TextFlag.TextWordWrap, content.shown_text(line, at)
            ).height()
            for line in range(min(len(content.lines), _WRAPPED_LINES))
        ]
        heights = [max(height, self._least_lines * metrics.height()) + 7 for height in heights]
        for view in filter(None, (self, self._frozen)):
            view.verticalHeader().setDefaultSectionSize(max(heights, default=0))
            for line, height in enumerate(heights):
                view.setRowHeight(line, height)

    def _fitting_width(self, at: int) -> int:
        content, measure = self.content, self.fontMetrics().horizontalAdvance
        lines = range(len(content.lines))
        texts = [content.shown_text(line, at) for line in (*lines[:_MEASURED_LINES], *lines[-2:])]
        swatch = 24 if at == 0 and content.swatch is not None else 0
        cells = max((measure(text) + _PADDING + swatch for text in texts), default=0)
        return max(self.title_width(content.columns[at].name), min(_WIDEST, cells))


def _listed(lines: Ints | range) -> Ints:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
