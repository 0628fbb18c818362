"""The Profiles panel: a sentence on each cluster, and bars that compare it with all the rows."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QToolTip, QWidget

from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.clusters_panel import ClusterView
from densiscope.gui.widgets.basics import column, label, row, tinted, tooltip

if TYPE_CHECKING:
    import polars as pl

    from densiscope.picture.charts.profile_chart import Cell

_FIRST_COLUMNS = ["cluster", "name", "size", "profile"]
_NAME_WIDTH, _SENTENCE_WIDTH, _CELL_WIDTH, _BAR_HEIGHT, _MARGIN = 165, 400, 112, 7, 7
_KEY = (
    "Bar: the middle half of the cluster's values, or a category's share. Upright line: all "
    "rows, for comparison. Coloured: what sets the cluster apart."
)


class ProfilesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._describer = session.describer
        self._charted: list[pl.Series] = []
        self.cell_at = lru_cache(2000)(self._cell_at)
        self.table = table = ClusterView(session, "Profiles", self._frame)
        table.wrap_column("profile", least_lines=2)
        table.setItemDelegate(_Cells(self))
        self.tools = row(key := label(_KEY, muted=True, wrap=True), growing=[key])
        self.setLayout(column(self.tools, table))
        self.setFocusProxy(table)

    def _frame(self, clusters: pl.DataFrame) -> pl.DataFrame:
        """Return the table's frame: `_FIRST_COLUMNS`, then the charted columns' typical values.

        Those values are used for sorting and copying.
        """
        import polars as pl

        profiles, findings = self._describer.profiles, self._describer.findings
        self.cell_at.cache_clear()
        if profiles and findings:
            self._charted = profiles.charted_values(findings.order, _FIRST_COLUMNS)
            self._order = findings.order
        else:
            self._charted = [each.clear(len(clusters)) for each in self._charted]
        self.table.exact_widths = {"name": _NAME_WIDTH, "profile": _SENTENCE_WIDTH} | {
            each.name: max(_CELL_WIDTH, self.table.title_width(each.name)) for each in self._charted
        }
        if "profile" not in clusters:
            clusters = clusters.with_columns(profile=pl.lit(None, pl.String))
        return clusters[_FIRST_COLUMNS].hstack(self._charted)

    def _cell_at(self, row: int, column: int) -> Cell | None:
        from densiscope.picture.charts.profile_chart import cell_of

        profiles, at = self._describer.profiles, column - len(_FIRST_COLUMNS)
        if not (profiles and at < len(profiles.charted) and row < len(self._order)):
            return None
        return cell_of(profiles.charted[at], int(self._order[row]))


class _Cells(QStyledItemDelegate):
    """Paints the bars in the cells of the charted columns."""

    def __init__(self, panel: ProfilesPanel) -> None:
        super().__init__(panel)
        self._panel, self._table = panel, panel.table

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        if index.column() < len(_FIRST_COLUMNS):
            super().paint(painter, option, index)
            return
        if option.state & QStyle.StateFlag.State_Selected:  # The usual colour would hide the bars.
            painter.fillRect(
                option.rect, tinted(self._table, option.palette.highlight().color(), 0.2)
            )
        line = int(self._table.content.lines[index.row()])
        cell = self._panel.cell_at(line, index.column())
        if not (cell and cell.bars):
            return
        spare = (option.rect.height() - 2 * option.fontMetrics.height()) / 2
        box = QRectF(option.rect).adjusted(_MARGIN, spare, -_MARGIN, -spare)
        middle, ink = box.bottom() - _BAR_HEIGHT, option.palette.text().color()

        def fill(left: float, width: float, height: float, colour: Any) -> None:
            start = box.left() + left * box.width()
            painter.fillRect(QRectF(start, middle - height / 2, width, height), colour)

        fill(0, box.width(), _BAR_HEIGHT, tinted(self._table, ink, 0.06))
        colour = (cell.is_telling and self._table.colour_at(line)) or tinted(self._table, ink, 0.25)
        for left, right, thickness in cell.bars:
            fill(left, (right - left) * box.width(), thickness * _BAR_HEIGHT, colour)
        fill(cell.tick, 1, _BAR_HEIGHT + 5, ink)
        roles = QPalette.ColorRole
        painter.setPen(
            option.palette.color(roles.Text if cell.is_telling else roles.PlaceholderText)
        )
        text = option.fontMetrics.elidedText(cell.text, Qt.TextElideMode.ElideRight, box.width())
        is_number, sides = self._table.content.numeric[index.column()], Qt.AlignmentFlag
        painter.drawText(box, sides.AlignRight if is_number else sides.AlignLeft, text)

    def helpEvent(self, event: Any, view: Any, option: Any, index: Any) -> bool:
        if event.type() != QEvent.Type.ToolTip or index.column() < len(_FIRST_COLUMNS):
            return super().helpEvent(event, view, option, index)
        cell = self._panel.cell_at(int(self._table.content.lines[index.row()]), index.column())
        QToolTip.showText(event.globalPos(), tooltip(cell.detail if cell else ""), view)
        return True
