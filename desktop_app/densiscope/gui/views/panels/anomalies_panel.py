"""The Anomalies panel: the noise rows, furthest from a cluster first, linked to the plot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QWidget

from densiscope.api import Ints
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.rows_panel import select_rows
from densiscope.gui.widgets.basics import column, flat_button, label, row
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted

if TYPE_CHECKING:
    import polars as pl

_MOST_LISTED = 100_000


class AnomaliesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._describer = session, session.describer
        self._rows: Ints = np.empty(0, int)
        self._listed: object = None
        self.table = FrameView(session.jobs, "Anomalies", session.describer.as_text)
        self.summary = label(muted=True, wrap=True)
        self.table.content.rounds = True
        self.table.content.given_names = lambda: session.document.table.columns
        self.table.freeze_first_column()
        self.copy = flat_button(
            "Copy", "copy", self.table.copy_all, "Copy the whole list, for a spreadsheet"
        )
        self.tools = row(self.summary, self.copy, growing=[self.summary])
        self.setLayout(column(self.tools, self.table))
        self.setFocusProxy(self.table)
        self.table.picked.connect(self._select)
        session.describer.changed.connect(self._refresh)
        session.runs.names_changed.connect(self._refresh)
        session.inspector.changed.connect(self._follow_pick)
        session.selection.changed.connect(self._follow_selection)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        findings, record = self._describer.findings, self._describer.record
        if self._listed == (findings, record and record.names):
            return
        self._session.jobs.cancel("anomalies")
        self._listed = None
        self._take("")
        if not (self.isVisible() and findings and record):
            return
        names, noise = record.names, record.noise_count
        flags = record.run.result.assigned
        assigned = 0 if flags is None else int(flags.sum())

        def work() -> tuple[pl.DataFrame, pl.DataFrame | None]:
            frame, numbers = findings.anomalies(names, _MOST_LISTED), findings.table.numbers
            return frame, numbers[frame[:, 0] - 1] if numbers.width else None

        def done(found: tuple[pl.DataFrame, pl.DataFrame | None]) -> None:
            self._listed = findings, names
            self.table.content.verbatim = set(findings.table.cells.columns)
            self._take(
                _summary(len(found[0]), noise + assigned, assigned, len(record.sizes)), *found
            )

        self._session.jobs.start("anomalies", work, done, failed=self._take)

    def _take(
        self, summary: str, frame: pl.DataFrame | None = None, numbers: pl.DataFrame | None = None
    ) -> None:
        self._rows = self._rows[:0] if frame is None else frame[:, 0].to_numpy() - 1
        self.table.show_frame(frame, numbers)
        self.summary.setText(summary)
        self.copy.setEnabled(bool(len(self._rows)))

    def _select(self) -> None:
        select_rows(self._session, self.table, self, self._rows)

    def _follow_pick(self) -> None:
        if self.isVisible() and not self.table.hasFocus():
            picked = self._session.inspector.rows
            if picked or self._session.selection.owner is not self:
                self.table.highlight_rows(np.flatnonzero(np.isin(self._rows, picked)))

    def _follow_selection(self) -> None:
        if self._session.selection.owner is not self and not self._session.inspector.rows:
            self.table.highlight(None)


def _summary(listed: int, noise: int, assigned: int, clusters: int) -> str:
    if not noise:
        return "There is no noise: every row that was used is in a cluster."
    rows = counted(noise, "row") if listed == noise else f"The first {listed:,} of {noise:,} rows"
    if assigned:
        placed = "all" if assigned == noise else f"{assigned:,} of them"
        return f"{rows} that were noise, {placed} now assigned, furthest from a cluster first."
    if not clusters:
        return f"{rows} of noise, the most isolated first. There is no cluster to measure from."
    return f"{rows} of noise, furthest from a cluster first."
