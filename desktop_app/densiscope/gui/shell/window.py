"""The main window, which connects the models, the pages and the menus, and handles closing."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from densiscope.gui.jobs import WRITING
from densiscope.gui.shell.commands import Commands
from densiscope.gui.shell.documents import Documents
from densiscope.gui.shell.recovery import Recovery
from densiscope.gui.shell.toolbar import make_toolbar
from densiscope.gui.state.notices import Notice
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.crash_dialog import CrashDialog
from densiscope.gui.views.panels.banner import Banner
from densiscope.gui.views.panels.status_bar import StatusBar
from densiscope.gui.views.panels.welcome_panel import Welcome
from densiscope.gui.widgets.basics import column, widget_with
from densiscope.gui.widgets.tab_order import move_focus
from densiscope.gui.widgets.theme import SYSTEM, restyle, set_appearance
from densiscope.host import folders
from densiscope.host.registry import Registry

if TYPE_CHECKING:
    from densiscope.gui.shell.commands import Commands
    from densiscope.gui.shell.exports import Exports
    from densiscope.gui.shell.menus import Menus
    from densiscope.gui.shell.workspace import Workspace

_MENUS = ("&File", "&Edit", "&View", "&Cluster", "&Steps", "&Plugins", "&Help")
_TITLE_BAR = 32


class MainWindow(QMainWindow):
    """The main window. It starts with only the welcome page, which needs no plotting library.

    `complete` builds the rest once that page is drawn, or earlier if a job starts or some code
    needs the workspace.
    """

    completed = Signal()

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self.preferences = QSettings(
            str(folders.home() / "window.ini"), QSettings.Format.IniFormat, self
        )
        set_appearance(str(self.preferences.value("appearance", SYSTEM)))
        self.session = session = Session(registry, self)
        self.documents = documents = Documents(session, self, self.preferences, self._plot_bounds)
        self.recovery = Recovery(session, self, lambda: session.as_project(self._plot_bounds()))
        self._closing = self._keeps_work = self.is_complete = False
        self._notice_at_close: Notice | None = None
        self.welcome = Welcome(
            documents.choose,
            lambda: self.commands["help.tutorials"].trigger(),
            documents.new_sketch,
            documents.open,
            documents.open_sample,
            documents.recent,
        )
        self._pages = QStackedWidget()
        page = column(Banner(session.notices), self.welcome, growing=[self.welcome])
        self._pages.addWidget(widget_with(page))
        self.setCentralWidget(self._pages)
        self._menus = [self.menuBar().addMenu(title) for title in _MENUS]
        self.setStatusBar(status := StatusBar(session))
        self.status = status
        self.setAcceptDrops(True)
        self.reset_geometry()
        if self.preferences.contains("geometry"):
            self.restoreGeometry(self.preferences.value("geometry"))
        self._retitle()
        session.jobs.changed.connect(self.complete)
        session.document.opened.connect(self._show_workspace)
        session.document.modified_changed.connect(self._retitle)
        session.notices.report_sticky(registry.describe_failures())

    def complete(self) -> None:
        """Build the workspace, the menus' commands and the toolbar, if they are not built yet."""
        if self.is_complete:
            return
        self.is_complete = True
        from densiscope.gui.shell.exports import Exports
        from densiscope.gui.shell.menus import Menus
        from densiscope.gui.shell.workspace import Workspace

        session, documents, preferences = self.session, self.documents, self.preferences
        self._workspace = workspace = Workspace(session)
        self._exports = exports = Exports(session, self, documents, workspace.area)
        self._filled = Menus(self, self._menus, session, workspace, documents, exports, preferences)
        workspace.use_commands(self.commands)
        workspace.layout_reset.connect(self.reset_geometry)
        self._pages.addWidget(workspace)
        self.status.use_cancel(self.commands["cluster.cancel"])
        self.toolbar = make_toolbar(self.commands)
        self.toolbar.addWidget(workspace.search)
        self.addToolBar(self.toolbar)
        self.toolbar.hide()
        workspace.restore_layout(preferences)
        self.completed.emit()

    @property
    def workspace(self) -> Workspace:
        self.complete()
        return self._workspace

    @property
    def exports(self) -> Exports:
        self.complete()
        return self._exports

    @property
    def menus(self) -> Menus:
        self.complete()
        return self._filled

    @property
    def commands(self) -> Commands:
        return self.menus.commands

    def reset_geometry(self) -> None:
        self.setWindowState(Qt.WindowState.WindowNoState)
        room = self.screen().availableSize() - QSize(0, _TITLE_BAR)
        self.resize(room.boundedTo(QSize(1280, 800)))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.is_complete:
            QTimer.singleShot(0, self, self.complete)
        super().paintEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards=forwards)

    def _plot_bounds(self) -> tuple[float, ...]:
        return self.workspace.area.plot.bounds

    def show_crash(self, error: BaseException) -> None:
        if not self.findChild(CrashDialog):  # An error in painting would open endless dialogs.
            CrashDialog(
                self, error, self.documents.save if self.session.document.pipeline else None
            ).show()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ApplicationPaletteChange:
            QTimer.singleShot(0, self, lambda: restyle(self))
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
        self.preferences.setValue("geometry", self.saveGeometry())
        if self.session.document.pipeline:  # Otherwise the panels were never laid out.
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

    def _show_workspace(self) -> None:
        self._pages.setCurrentWidget(self.workspace)
        self.toolbar.show()
        self.workspace.area.plot.setFocus()

    def _retitle(self) -> None:
        name = (self.documents.project_path or self.session.document).name
        self.setWindowTitle(f"{name}[*] – Densiscope" if name else "Densiscope[*]")
        self.setWindowModified(self.session.document.modified)
