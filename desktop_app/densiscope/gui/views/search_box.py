"""The toolbar's search box, which selects the rows that contain its words."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from densiscope.filter.row_search import rows_containing
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import MARGIN, STRETCH, label, row
from densiscope.host.phrases import counted

_WIDTH = 284


class SearchBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.found = label(muted=True)
        self.query = QLineEdit(placeholderText="Search the rows (F3)")
        self.query.setAccessibleName("Search the rows")
        self.query.setToolTip(
            'Highlight the rows that contain all these words, or a "whole phrase"'
        )
        self.query.setFixedWidth(_WIDTH)
        self.setLayout(layout := row(STRETCH, self.found, self.query))
        layout.setContentsMargins(0, 0, MARGIN - 8, 0)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setFocusProxy(self.query)
        self._pause = QTimer(self, singleShot=True, interval=150)
        self._pause.timeout.connect(self._search)
        self.query.textEdited.connect(self._pause.start)
        self.query.returnPressed.connect(self._search)
        session.selection.changed.connect(self._follow_selection)
        session.document.opened.connect(self._follow_selection)

    def begin(self) -> None:
        self.query.setFocus()
        self.query.selectAll()

    def _search(self) -> None:
        self._pause.stop()
        session, query = self._session, self.query.text()
        session.selection.select(partial(rows_containing, session.document.table, query), self)

    def _follow_selection(self) -> None:
        selection = self._session.selection
        if selection.owner is not self:
            self._pause.stop()
            self.query.clear()
        count = 0 if selection.rows is None else int(np.count_nonzero(selection.rows))
        found = counted(count, "row") if count else "No rows"
        self.found.setText(found if self.query.text().strip() else "")
