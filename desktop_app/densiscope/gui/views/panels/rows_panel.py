"""The Rows panel: every row with its cluster, linked both ways to the plot's selection."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from densiscope.api import EXCLUDED, Flags, Ints, Table
from densiscope.columns.values import shown_cells
from densiscope.describe.findings import Findings, Names
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, column, label, row, tinted
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted
from densiscope.storage.exporting import with_result

if TYPE_CHECKING:
    import polars as pl

_FILTERS = [("All rows", "all"), ("Selected rows", "selected"), ("Excluded rows", "excluded")]


def _listing(table: Table, findings: Findings | None, names: Names) -> pl.DataFrame:
    """Return the table's rows, with their row numbers and results in the first columns."""
    import polars as pl

    frame, run = table.cells, findings.run if findings else None
    if findings:
        frame = with_result(table, findings.run.result, findings.names_for_rows(names))
    number, reason = Table.unique_names([*frame.columns, "row", "excluded because"])[-2:]
    first = [
        pl.int_range(1, len(table) + 1, eager=True).alias(number),
        *frame.get_columns()[table.cells.width :],
    ]
    if run and run.exclusions:
        which = np.zeros(len(table), np.uint32)
        for place, rows in enumerate(run.exclusions.values(), 1):
            which[rows] = place
        first.append(pl.Series(reason, [None, *run.exclusions]).gather(which))
    return pl.DataFrame([*first, *(shown_cells(table, name) for name in table.columns)])


def select_rows(
    session: Session, table: FrameView, owner: object, rows: Ints | None = None
) -> None:
    """Apply a table view's selection to the session: pick a single row, or select several.

    `rows` has the document's row for each row of the view's frame, or is None if they are the same.
    """
    picked, count = table.picked_rows(), len(session.document.table)

    def found() -> Ints:
        return picked() if rows is None else rows[picked()]

    def flags() -> Flags:
        chosen = np.zeros(count, bool)
        chosen[found()] = True
        return chosen

    spans = table.selectionModel().selection()
    if spans.count() == 1 and spans.at(0).height() == 1:
        session.inspector.pick(int(found()[0]))
    else:
        session.selection.select(flags, owner)


class RowsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._inspector = session, session.inspector
        self._frame: pl.DataFrame | None = None
        self.table = FrameView(session.jobs, "Rows", session.describer.as_text)
        self._count = label(muted=True)
        self.filter = combo("Rows to show", lambda _: self._apply_filter())
        set_items(self.filter, _FILTERS, "all")
        self.table.content.background = self._background
        self.table.picked.connect(self._select)
        self.table.content.given_names = lambda: session.document.table.columns
        self.tools = row(STRETCH, self._count, self.filter)
        self.setLayout(column(self.tools, self.table))
        session.document.opened.connect(lambda: self._take(None))
        session.document.rows_changed.connect(lambda: self._take(None))
        session.runs.shown_changed.connect(self._refresh)
        session.runs.names_changed.connect(self._refresh)
        session.selection.changed.connect(self._follow_selection)
        self.setFocusProxy(self.table)
        session.inspector.changed.connect(self._follow_pick)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        if self.isVisible() and session.document.pipeline:
            table, shown = session.document.table, session.runs.shown
            findings, names = (session.describer.findings, shown.names) if shown else (None, {})
            work = partial(_listing, table, findings, names)
            session.jobs.start("rows", work, self._take, quiet=True)

    def _take(self, frame: pl.DataFrame | None) -> None:
        self._frame = frame
        self._apply_filter()

    def _apply_filter(self) -> None:
        session, only = self._session, None
        if self._frame is None:
            self.table.show_frame(None)
            return
        nothing = np.zeros(len(self._frame), bool)
        if self.filter.currentData() == "selected":
            only = nothing if session.selection.rows is None else session.selection.rows
        elif self.filter.currentData() == "excluded":
            only = (
                session.runs.shown.run.result.labels == EXCLUDED if session.runs.shown else nothing
            )
        self.table.show_frame(self._frame, session.document.table.numbers, only)
        self._count.setText(
            counted(len(nothing) if only is None else int(np.count_nonzero(only)), "row")
        )

    def _background(self, at: int) -> QColor | None:
        selection = self._session.selection.rows
        marked = selection is not None and self.filter.currentData() != "selected" and selection[at]
        return tinted(self, "#3d9be0", 0.2) if marked else None

    def _select(self) -> None:
        select_rows(self._session, self.table, self)

    def _follow_selection(self) -> None:
        if self._session.selection.owner is not self:
            set_items(
                self.filter, _FILTERS, "all" if self._session.selection.rows is None else "selected"
            )
            if self.isVisible():
                self._apply_filter()
        self.table.viewport().update()

    def _follow_pick(self) -> None:
        if self.isVisible() and self._inspector.rows and not self.table.hasFocus():
            self.table.highlight(self._inspector.rows[-1])
