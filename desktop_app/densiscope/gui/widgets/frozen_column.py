"""A first column that stays in view when its table scrolls sideways."""

from __future__ import annotations

from PySide6.QtCore import (
    QItemSelectionModel,
    QSignalBlocker,
    Qt,
)
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView


class FrozenColumn(QTableView):
    """A second view of a table that lies over its left edge, and shows only its first column."""

    def __init__(self, table: QTableView) -> None:
        super().__init__(table)
        self._table = table
        self.setModel(table.model())
        self.setSelectionModel(table.selectionModel())
        self.setSelectionBehavior(table.selectionBehavior())
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAutoScroll(False)
        self.setStyleSheet("QTableView { border: none }")
        self.setShowGrid(table.showGrid())
        self.setAlternatingRowColors(table.alternatingRowColors())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(table.verticalHeader().defaultSectionSize())
        own, header = self.horizontalHeader(), table.horizontalHeader()
        own.setSelectionModel(QItemSelectionModel(table.model(), self))
        own.setStyleSheet(header.styleSheet())
        own.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        own.setSortIndicatorShown(True)
        own.setSortIndicatorClearable(True)
        own.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        own.sortIndicatorChanged.connect(self._share_order)
        header.sortIndicatorChanged.connect(self._share_order)
        header.sectionResized.connect(self.cover, Qt.ConnectionType.QueuedConnection)
        table.verticalScrollBar().valueChanged.connect(self.verticalScrollBar().setValue)
        self.verticalScrollBar().valueChanged.connect(table.verticalScrollBar().setValue)
        self.doubleClicked.connect(table.doubleClicked)

    def cover(self) -> None:
        table, edge = self._table, self._table.frameWidth()
        header, width = table.horizontalHeader(), table.columnWidth(0)
        self.setColumnWidth(0, width)
        self.horizontalHeader().setFixedHeight(height := header.sizeHint().height())
        self.setGeometry(edge, edge, width, height + table.viewport().height())
        with QSignalBlocker(own := self.horizontalHeader()):
            own.setSortIndicator(header.sortIndicatorSection(), header.sortIndicatorOrder())

    def _share_order(self, section: int, order: Qt.SortOrder) -> None:
        for view in (self._table, self):
            view.horizontalHeader().setSortIndicator(section, order)

    def scrollContentsBy(self, across: int, down: int) -> None:
        super().scrollContentsBy(across, down)
        self.horizontalScrollBar().setValue(0)
