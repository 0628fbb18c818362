"""The notice above the plot, and the status bar with its progress and Cancel."""

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QAction, QPainter
from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton, QWidget

from densiscope.gui.session import Session
from densiscope.gui.widgets import button, label, row, tinted
from densiscope.wording import outcome


class Banner(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text, self.offer = label(wrap=True), button("", self._accept)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = QToolButton(autoRaise=True)
        dismiss.setText("✕")
        dismiss.setToolTip("Dismiss")
        dismiss.clicked.connect(lambda: session.announce(None))
        self.setLayout(layout := row(self.text, self.offer, dismiss))
        layout.setContentsMargins(10, 3, 4, 3)
        layout.setStretch(0, 1)
        self.hide()
        session.notice_changed.connect(self._refresh)

    def paintEvent(self, event: QEvent) -> None:
        notice = self._session.notice
        colour = "#d55e00" if notice and notice.is_error else "#3d9be0"
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), tinted(self, colour, 0.16))
            painter.fillRect(0, 0, 4, self.height(), colour)

    def _refresh(self) -> None:
        notice = self._session.notice
        self.setVisible(notice is not None)
        self.text.setText(notice.text[:1000] if notice else "")
        self.offer.setVisible(bool(notice and notice.offer))
        self.offer.setText(notice.offer[0] if notice and notice.offer else "")
        self.update()

    def _accept(self) -> None:
        if (notice := self._session.notice) and notice.offer:
            self._session.announce(None)
            notice.offer[1](self._session)


class StatusBar(QStatusBar):
    def __init__(self, session: Session, cancel: QAction) -> None:
        super().__init__()
        self._session = session
        self.summary, self.stage, self.bar = label(), label(), QProgressBar(textVisible=False)
        self.cancel = QToolButton()
        self.cancel.setDefaultAction(cancel)
        self.bar.setFixedSize(140, 12)
        self.addWidget(self.summary)
        for widget in (self.stage, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        self.setFixedHeight(self.cancel.sizeHint().height() + 6)
        # Progress is polled, so a job that ends within a tick causes no flicker.
        self._poll = QTimer(self, interval=100)
        self._poll.timeout.connect(self._show_progress)
        self._show_progress()
        session.jobs.changed.connect(self._follow_jobs)
        session.result_changed.connect(self._summarise)

    def _summarise(self) -> None:
        self.clearMessage()
        self.summary.setText(" " + outcome(self._session.shown.run) if self._session.shown else "")

    def _follow_jobs(self) -> None:
        if not self._session.jobs.progress:
            self._poll.stop()
            self._show_progress()
        elif not self._poll.isActive():
            self._poll.start()

    def _show_progress(self) -> None:
        monitor = self._session.jobs.progress
        for widget in (self.stage, self.bar, self.cancel):
            widget.setVisible(monitor is not None)
        if monitor:
            fraction = monitor.fraction
            self.stage.setText(monitor.describe())
            self.bar.setRange(0, 0 if fraction is None else 1000)
            self.bar.setValue(round(1000 * (fraction or 0)))
