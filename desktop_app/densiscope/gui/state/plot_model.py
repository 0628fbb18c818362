"""The user's choice of axes and colours, and the layout of the rows that follows from it."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from densiscope.api import Floats
from densiscope.engine.settings import Settings
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.document import Document
from densiscope.gui.state.history import History
from densiscope.picture.layout import Layout, make_layout
from densiscope.picture.view import View


class PlotModel(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, document: Document, history: History) -> None:
        super().__init__(document)
        self._jobs, self._document, self._history = jobs, document, history
        self.reset(View())
        history.changed.connect(self._follow_columns)

    def reset(self, chosen: View) -> None:
        """Replace the view with a project's, and drop the layout. Emits no signal."""
        self.chosen = chosen
        self.layout: Layout | None = None
        self._laid_out: object = None
        self._columns = self._history.settings.columns

    def choose(self, **changes: Any) -> None:
        """Change some fields of the view."""
        self.chosen = replace(self.chosen, bounds=(), **changes)
        self.lay_out(self._history.settings)
        self.changed.emit()

    def lay_out(self, settings: Settings, stored: Floats | None = None) -> None:
        """Start computing the layout for these settings, unless the current one already fits."""
        pipeline, chosen = self._document.pipeline, self.chosen
        if not pipeline or not settings.columns:
            return
        view = View(chosen.kind, chosen.x, chosen.y)
        key = view, pipeline, pipeline.dataset_key(settings)
        if key == self._laid_out:
            self._jobs.cancel("layout")
            return

        def done(layout: Layout) -> None:
            self.layout, self._laid_out = layout, key
            self.changed.emit()

        self._jobs.start("layout", lambda: make_layout(pipeline, settings, view, stored), done)

    def _follow_columns(self) -> None:
        if self._history.settings.columns != self._columns:
            self._columns = self._history.settings.columns
            self.chosen = View(colour_by=self.chosen.colour_by)
