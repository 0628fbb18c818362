"""The status bar: the shown run in one line, and progress with Cancel."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QStatusBar

from densiscope.describe.run_descriptions import outcome_sentences
from densiscope.gui.state.session import Session
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import MARGIN, ToolButton, label


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._jobs, self._runs, self._plugins = session.jobs, session.runs, session.plugins
        self.summary, self.stage, self.bar = label(), label(), QProgressBar(textVisible=False)
        self.cancel = ToolButton()
        self.cancel.setStyleSheet(theme.FLAT)
        self.bar.setAccessibleName("Progress")
        self.setContentsMargins(MARGIN - 4, 0, 0, 0)
        self.setSizeGripEnabled(False)
        self.bar.setFixedSize(140, 12)
        self.summary.setMinimumWidth(1)  # A long line must not widen the window.
        self.addWidget(self.summary, 1)
        for widget in (self.stage, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        self.setFixedHeight(self.fontMetrics().height() + 14)
        # Progress is polled, so a job that ends within a tick causes no flicker.
        self._poll = QTimer(self, interval=100)
        self._poll.timeout.connect(self._show_progress)
        self._show_progress()
        session.jobs.changed.connect(self._follow_jobs)
        session.runs.shown_changed.connect(self._summarise)

    def use_cancel(self, cancel: QAction) -> None:
        self.cancel.setDefaultAction(cancel)

    def _summarise(self) -> None:
        self.clearMessage()
        shown, registry = self._runs.shown, self._plugins.registry
        self.summary.setText("   ".join(outcome_sentences(shown.run, registry)) if shown else "")

    def _follow_jobs(self) -> None:
        if not self._jobs.progress:
            self._poll.stop()
            self._show_progress()
        elif not self._poll.isActive():
            self._poll.start()

    def _show_progress(self) -> None:
        monitor = self._jobs.progress
        for widget in (self.stage, self.bar, self.cancel):
            widget.setVisible(monitor is not None)
        if monitor:
            fraction = monitor.fraction
            self.stage.setText(monitor.describe())
            self.bar.setRange(0, 0 if fraction is None else 1000)
            self.bar.setValue(round(1000 * (fraction or 0)))
