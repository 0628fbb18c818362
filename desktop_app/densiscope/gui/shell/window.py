"""The main window: it joins the state, the pages and the menus, and handles closing."""

from pathlib import Path

from PySide6.QtCore import QEvent, QSettings, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPalette
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget

from densiscope.gui.jobs import WRITING
from densiscope.gui.shell.documents import Documents
from densiscope.gui.shell.exports import Exports
from densiscope.gui.shell.menus import Menus
from densiscope.gui.shell.recovery import Recovery
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.notices import Notice
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.crash import CrashDialog
from densiscope.gui.views.panels.banner import Banner
from densiscope.gui.views.panels.status_bar import StatusBar
from densiscope.gui.views.panels.welcome import Welcome
from densiscope.gui.widgets.basics import column, widget_with
from densiscope.host import folders
from densiscope.host.registry import Registry

_TOOLBAR = (
    *("file.open", "cluster.run", "steps.show", "file.export_rows", None),
    *("view.pan", "view.rectangle", "view.lasso", None, "view.fit"),
)


class MainWindow(QMainWindow):
    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self.preferences = QSettings(
            str(folders.home() / "window.ini"), QSettings.Format.IniFormat, self
        )
        self.session = session = Session(registry, self)
        self.workspace = workspace = Workspace(session)
        area = workspace.area
        self.documents = Documents(session, self, self.preferences, lambda: area.plot.bounds)
        self.exports = Exports(session, self, self.documents, area)
        self.recovery = Recovery(session, self, lambda: session.as_project(area.plot.bounds))
        self.menus = Menus(self, session, workspace, self.documents, self.exports, self.preferences)
        self.commands = self.menus.commands
        workspace.connect_tabs(self.commands)
        self._build()
        self._closing = self._keeps_work = False
        self._notice_at_close: Notice | None = None
        self.setAcceptDrops(True)
        self._darken_muted_text()
        workspace.reset_layout()
        workspace.restore_layout(self.preferences)
        self._retitle()
        session.document.opened.connect(self._show_workspace)
        session.document.modified_changed.connect(self._retitle)
        session.notices.report_sticky(registry.describe_failures())

    def _build(self) -> None:
        session = self.session
        self.welcome = Welcome(self.documents.choose, self.documents.open_sample)
        self._banners = Banner(session.notices), self.workspace.banner  # One for each page.
        self._pages = QStackedWidget()
        self._pages.addWidget(widget_with(page := column(self._banners[0], self.welcome)))
        self._pages.addWidget(self.workspace)
        self.setCentralWidget(self._pages)
        page.setStretch(1, 1)
        self.status = StatusBar(session.jobs, session.runs, self.commands["cluster.cancel"])
        self.setStatusBar(self.status)
        toolbar = self.addToolBar("Tools")
        toolbar.setMovable(False)
        toolbar.toggleViewAction().setVisible(False)
        for id in _TOOLBAR:
            if id:
                toolbar.addAction(self.commands[id])
            else:
                toolbar.addSeparator()

    @property
    def banner(self) -> Banner:
        """The banner of the page that is showing."""
        return self._banners[self._pages.currentIndex()]

    def show_crash(self, error: BaseException) -> None:
        if not self.findChild(CrashDialog):  # A fault in painting would open them without end.
            CrashDialog(
                self, error, self.documents.save if self.session.document.pipeline else None
            ).show()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ApplicationPaletteChange:
            self._darken_muted_text()
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.documents.open(
            Path(next(u.toLocalFile() for u in event.mimeData().urls() if u.isLocalFile()))
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closing and (self.exports.waiting or self.session.jobs.is_running(WRITING)):
            event.ignore()
            self.status.showMessage("Closing once the file is written")
            self._notice_at_close = self.session.notices.current
            QTimer.singleShot(50, self, self._close_if_written)
            return
        if self.session.document.modified and not self._closing:
            event.ignore()
            self.documents.unless_unsaved(
                lambda: QTimer.singleShot(0, self, self.close_without_asking)
            )
            return
        self.workspace.save_layout(self.preferences)
        self.preferences.sync()
        self.session.player.pause()
        self.session.timeline.pause()
        self.session.streets.turn_off()
        self.session.jobs.close()
        self.recovery.close(keep_work=self._keeps_work)
        self.documents.clean_up()

    def _close_if_written(self) -> None:
        notice = self.session.notices.current
        if notice and notice.is_error and notice is not self._notice_at_close:
            self.status.clearMessage()
        else:
            self.close()

    def close_without_asking(self, *, keep_work: bool = False) -> None:
        """Close now. With `keep_work`, any unsaved work is offered at the next start."""
        self._closing, self._keeps_work = True, keep_work
        self.close()

    def _darken_muted_text(self) -> None:
        """Darken the colour of muted labels: Qt's own is too faint to read at length."""
        palette, colour = QPalette(), QApplication.palette().windowText().color()
        colour.setAlpha(170)
        palette.setColor(QPalette.ColorRole.PlaceholderText, colour)
        self.setPalette(palette)

    def _show_workspace(self) -> None:
        self._pages.setCurrentIndex(1)
        self.workspace.area.plot.setFocus()

    def _retitle(self) -> None:
        name = (
            self.documents.project_path.name
            if self.documents.project_path
            else self.session.document.name
        )
        self.setWindowTitle(f"{name}[*] – Densiscope" if name else "Densiscope[*]")
        self.setWindowModified(self.session.document.modified)
