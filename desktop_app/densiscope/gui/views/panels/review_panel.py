"""The Review panel: groups of duplicate records, each to accept or to part."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QListView, QToolButton, QWidget

from densiscope.api import NOISE, Ints, Table
from densiscope.describe.run_record import RunRecord
from densiscope.engine.edit_language import Accept, Drop, Edit, Move, Split
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import ListLine, column, flat_button, label, row
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted
from densiscope.refine.group_review import groups_to_review

if TYPE_CHECKING:
    import polars as pl


# Each button's text, key, icon and tooltip.
_ACCEPT = "Accept", "A", "check", "Confirm that these records are the same thing"
_SPLIT = "Split", "P", "split", "Split the group where its records differ most"
_TAKE_OUT = "Take out", "T", "minus", "Take the selected records out of this group"
_DISSOLVE = "Dissolve", "D", "x", "Break up the group: none of these records are duplicates"


class ReviewPanel(QWidget):
    """The groups are on the left, and the current group's records on the right."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._listed: RunRecord | None = None
        self._clusters: list[int] = []
        self._rows: Ints = np.empty(0, int)
        self._next_line = 0  # The line to show once the list has been made again.
        self.titles, self.groups = QStringListModel(self), QListView()
        self.groups.setModel(self.titles)
        self.groups.setAccessibleName("Groups of duplicates")
        self.groups.setUniformItemSizes(True)
        self.groups.setItemDelegate(ListLine(self.groups))
        self.groups.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # The size ends each line.
        self.groups.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.groups.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.records = FrameView(session.jobs, "Records of the group", session.describer.as_text)
        self.records.setTabKeyNavigation(False)
        self.summary = label(muted=True)
        self.buttons = [
            self._button(_ACCEPT, self._accept),
            self._button(_SPLIT, self._part),
            self._button(_TAKE_OUT, self._take_out),
            self._button(_DISSOLVE, self._dissolve),
        ]
        self.tools = row(self.summary, *self.buttons, growing=[self.summary])
        lists = row(self.groups, self.records)
        lists.setStretch(0, 2)
        lists.setStretch(1, 3)
        self.setLayout(column(self.tools, lists))
        self.setFocusProxy(self.groups)
        self.groups.selectionModel().currentChanged.connect(self._show_records)
        session.runs.shown_changed.connect(self._refresh)
        session.runs.names_changed.connect(self._refresh)

    def _button(self, look: tuple[str, ...], action: Callable[[int], None]) -> QToolButton:
        text, key, icon, tip = look

        def act() -> None:
            line, session = self.groups.currentIndex().row(), self._session
            # Until the list has caught up with an edit, its numbers may mean other clusters.
            if line >= 0 and self._listed is session.runs.shown and session.editing.is_ready:
                action(self._clusters[line])

        shortcut = QShortcut(QKeySequence(key), self)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        shortcut.activated.connect(act)
        return flat_button(f"{text} ({key})", icon, act, tip)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session, record = self._session, self._session.runs.shown
        session.jobs.cancel("review")
        self._listed = None
        if not (self.isVisible() and record and (pipeline := session.document.pipeline)):
            self._clusters = []
            self.titles.setStringList([])
            self.summary.clear()
            self._show_records()
            return
        question = pipeline.table, record.run, pipeline.registry, dict(record.names)

        def done(groups: pl.DataFrame) -> None:
            line = min(self._next_line, len(groups) - 1)
            self._listed, self._clusters = record, groups["cluster"].to_list()
            lines = groups.select("is_accepted", "name", "size").iter_rows()
            self.titles.setStringList(
                [f"{'✓ ' if is_done else ''}{name} ({size:,})" for is_done, name, size in lines]
            )
            accepted = groups["is_accepted"].sum()
            self.summary.setText(f"{accepted:,} of {counted(len(groups), 'group')} accepted")
            self.groups.setCurrentIndex(self.titles.index(line))
            self._show_records()

        session.jobs.start("review", lambda: groups_to_review(*question), done, quiet=True)

    def _show_records(self) -> None:
        import polars as pl

        line, record = self.groups.currentIndex().row(), self._listed
        for button in self.buttons:
            button.setEnabled(bool(record) and line >= 0)
        if not record or line < 0:
            self.records.show_frame(None)
            return
        self._next_line, cells = line, self._session.document.table.cells
        self._rows = np.flatnonzero(record.run.result.labels == self._clusters[line])
        names = list(dict.fromkeys([*record.run.settings.columns, *cells.columns]))
        numbers = pl.Series(Table.unique_names([*names, "row"])[-1], self._rows + 1)
        self.records.content.verbatim = set(names)
        self.records.show_frame(cells[self._rows, names].insert_column(0, numbers))

    def _apply(self, edit: Edit) -> None:
        self._session.editing.apply(lambda _: edit)

    def _accept(self, cluster: int) -> None:
        self._next_line += 1
        self._apply(Accept((cluster,)))

    def _part(self, cluster: int) -> None:
        self._apply(Split(cluster) if len(self._rows) > 2 else Drop((cluster,)))

    def _dissolve(self, cluster: int) -> None:
        self._apply(Drop((cluster,)))

    def _take_out(self, cluster: int) -> None:
        if not len(picked := self._rows[self.records.picked_rows()()]):
            self.records.setFocus()
        elif len(picked) >= len(self._rows) - 1:
            self._dissolve(cluster)
        else:
            self._apply(Move(",".join(map(str, np.sort(picked) + 1)), NOISE))
