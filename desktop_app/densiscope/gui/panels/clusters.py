"""The cluster table, which is also the legend."""

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from densiscope.api import NOISE, Flags
from densiscope.data.project import Record
from densiscope.gui.plot.style import FIRST_CLUSTER_COLOUR, colour_of
from densiscope.gui.session import Session
from densiscope.gui.tables import FrameView
from densiscope.gui.widgets import STRETCH, button, column, is_dark, label, row
from densiscope.wording import counted


class ClustersPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._record: Record | None = None
        self._title, self.table = label(bold=True), FrameView(session.jobs, "Clusters")
        self.noise = button("Noise", self._select_noise, "Highlight the noise")
        self.clear = button("Show all", lambda: session.select(None), "Clear the selection (Esc)")
        self.table.content.swatch = self._swatch
        self.table.picked.connect(self._select_clusters)
        self.setLayout(column(row(self._title, STRETCH, self.clear, self.noise), self.table))
        session.result_changed.connect(self._refresh)
        session.selection_changed.connect(self._follow_selection)

    def _swatch(self, cluster: int) -> QColor | None:
        if not self._record or cluster >= len(self._record.colours):
            return None
        return colour_of(FIRST_CLUSTER_COLOUR + int(self._record.colours[cluster]), is_dark(self))

    def _refresh(self) -> None:
        self._record = record = self._session.shown
        self._title.setText(counted(len(record.colours), "cluster") if record else "Clusters")
        self.noise.setEnabled(record is not None)
        self.table.show_frame(record.clusters if record else None)
        if self._session.selector is self:  # Its clusters are gone.
            self._session.select(None)

    def _select_clusters(self) -> None:
        record, picked = self._record, self.table.picked_rows()

        def members() -> Flags:
            assert record
            chosen = np.zeros(len(record.colours) + 2, bool)
            chosen[picked()] = True
            return chosen[record.run.result.labels]

        self._session.select(members if record else None, self)

    def _select_noise(self) -> None:
        if record := self._record:
            self.table.highlight(None)
            self._session.select(lambda: np.equal(record.run.result.labels, NOISE), self)

    def _follow_selection(self) -> None:
        self.clear.setVisible(self._session.selection is not None)
        if self._session.selector is not self:
            self.table.highlight(None)
