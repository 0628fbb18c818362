"""The Texts panel: each topic's most typical texts, or all the texts that are selected."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from densiscope.api import Ints
from densiscope.describe.typicality import has_typicality
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, column, is_dark, label, row
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted
from densiscope.picture.drawing.style import cluster_colour

if TYPE_CHECKING:
    import polars as pl

_TEXTS_OF_A_TOPIC, _NAME_WIDTH = 3, 230


class TextsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._rows: Ints = np.empty(0, int)
        self._clusters: Ints = np.empty(0, int)
        self._colours: Ints = np.empty(0, int)
        self.hint = label(muted=True)
        self.hint.setMinimumWidth(1)
        self.table = FrameView(session.jobs, "Texts", session.describer.as_text)
        self.table.fill_width_with("text")
        self.table.exact_widths = {"topic": _NAME_WIDTH}
        self.table.content.given_names = tuple
        self.table.content.swatch = self._colour_at
        self.table.picked.connect(self._pick)
        self.tools = row(self.hint, STRETCH)
        self.setLayout(column(self.tools, self.table))
        self.setFocusProxy(self.table)
        session.describer.changed.connect(self._refresh)
        session.runs.names_changed.connect(self._refresh)
        session.selection.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        findings, record = session.describer.findings, session.describer.record
        if not (self.isVisible() and findings and record and has_typicality(record.run.result)):
            session.jobs.cancel("texts")
            self.table.show_frame(None)
            self.hint.clear()
            return
        names, selected = dict(record.names), session.selection.rows

        def work() -> pl.DataFrame:
            from densiscope.describe.topic_texts import selected_texts, typical_texts

            if selected is None:
                return typical_texts(findings, names, _TEXTS_OF_A_TOPIC)
            return selected_texts(findings, names, selected)

        def done(texts: pl.DataFrame) -> None:
            self._rows = texts["row"].to_numpy() - 1
            self._clusters = texts["cluster"].to_numpy()
            self._colours = session.scenes.colours_of(record)
            has_weak = (texts["member"] != "").any()
            self.table.show_frame(texts.drop(["cluster"] if has_weak else ["cluster", "member"]))
            self.hint.setText(
                "The most typical texts of each topic. Select a topic to read all its texts."
                if selected is None
                else f"{counted(len(texts), 'selected text')}, the most typical first."
            )

        session.jobs.start("texts", work, done, quiet=True)

    def _colour_at(self, at: int) -> QColor:
        return QColor.fromRgba(cluster_colour(self._colours, self._clusters[at], is_dark(self)))

    def _pick(self) -> None:
        if len(picked := self.table.picked_rows()()) == 1:
            self._session.inspector.pick(int(self._rows[picked[0]]))
