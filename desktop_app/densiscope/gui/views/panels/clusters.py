"""The cluster table, which is also the legend."""

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from densiscope.api import NOISE, Flags
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.runs import Runs
from densiscope.gui.state.selection import Selection
from densiscope.gui.widgets.basics import STRETCH, button, column, is_dark, label, row
from densiscope.gui.widgets.plot.marks import colour_of
from densiscope.gui.widgets.table import FrameView
from densiscope.host.phrases import counted
from densiscope.picture.style import FIRST_CLUSTER_COLOUR
from densiscope.pipeline.run_record import RunRecord


class ClustersPanel(QWidget):
    def __init__(self, jobs: Jobs, runs: Runs, selection: Selection) -> None:
        super().__init__()
        self._runs, self._selection = runs, selection
        self._record: RunRecord | None = None
        self._title, self.table = label(bold=True), FrameView(jobs, "Clusters")
        self.noise = button("Noise", self._select_noise, "Highlight the noise")
        self.clear = button("Show all", selection.clear, "Clear the selection (Esc)")
        self.table.content.swatch = self._swatch
        self.table.picked.connect(self._select_clusters)
        self.setLayout(column(row(self._title, STRETCH, self.clear, self.noise), self.table))
        runs.shown_changed.connect(self._refresh)
        selection.changed.connect(self._follow_selection)

    def _swatch(self, cluster: int) -> QColor | None:
        if not self._record or cluster >= len(self._record.colours):
            return None
        return colour_of(FIRST_CLUSTER_COLOUR + int(self._record.colours[cluster]), is_dark(self))

    def _refresh(self) -> None:
        self._record = record = self._runs.shown
        self._title.setText(counted(len(record.colours), "cluster") if record else "Clusters")
        self.noise.setEnabled(record is not None)
        self.table.show_frame(record.clusters if record else None)
        if self._selection.owner is self:  # Its clusters are gone.
            self._selection.clear()

    def _select_clusters(self) -> None:
        record, picked = self._record, self.table.picked_rows()

        def members() -> Flags:
            assert record
            chosen = np.zeros(len(record.colours) + 2, bool)
            chosen[picked()] = True
            return chosen[record.run.result.labels]

        self._selection.select(members if record else None, self)

    def _select_noise(self) -> None:
        if record := self._record:
            self.table.highlight(None)
            self._selection.select(lambda: np.equal(record.run.result.labels, NOISE), self)

    def _follow_selection(self) -> None:
        self.clear.setVisible(self._selection.rows is not None)
        if self._selection.owner is not self:
            self.table.highlight(None)
