"""The main window. It puts the panels in their places, and holds no state of the work."""

from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPalette
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from densiscope import folders
from densiscope.gui.aids import EpsAids, Scorer
from densiscope.gui.dialogs.crash import CrashDialog
from densiscope.gui.documents import Documents
from densiscope.gui.exports import Exports
from densiscope.gui.inspector import Inspector
from densiscope.gui.jobs import WRITING
from densiscope.gui.menus import Menus
from densiscope.gui.panels.clusters import ClustersPanel
from densiscope.gui.panels.details import DetailsPanel
from densiscope.gui.panels.eps import EpsPanel
from densiscope.gui.panels.messages import Banner, StatusBar
from densiscope.gui.panels.pseudocode import PseudocodePanel
from densiscope.gui.panels.rows import RowsPanel
from densiscope.gui.panels.runs import RunsPanel
from densiscope.gui.panels.settings import SettingsPanel
from densiscope.gui.panels.steps import StepsPanel
from densiscope.gui.panels.welcome import Welcome
from densiscope.gui.player import Player
from densiscope.gui.plot.area import PlotArea
from densiscope.gui.records import Notice
from densiscope.gui.session import Session
from densiscope.gui.widgets import STRETCH, Dialog, column, holding, label, row
from densiscope.registry import Registry

_TOOLBAR = (
    *("Open", "Run", "Step Through", "Export Rows", None),
    *("Pan", "Rectangle Selection", "Lasso Selection", None, "Fit All Points"),
)
_DRAWER_HEIGHT = 235
_TITLE_BAR = 32


def _splitter(orientation: Qt.Orientation, *widgets: QWidget, growing: int) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=6)
    for widget in widgets:
        splitter.addWidget(widget)
    splitter.setStretchFactor(growing, 1)
    return splitter


class MainWindow(QMainWindow):
    DRAWERS = ("Choose eps", "Steps", "Rows", "Runs")

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self.preferences = QSettings(
            str(folders.home() / "window.ini"), QSettings.Format.IniFormat, self
        )
        self.session = session = Session(registry, self)
        self.aids, self.player, self.scorer = EpsAids(session), Player(session), Scorer(session)
        self.inspector = Inspector(session, self.aids)
        self.area = PlotArea(session, self.player, self.inspector)
        self.documents = Documents(session, self, self.preferences, lambda: self.area.plot.bounds)
        self.exports = Exports(session, self, self.documents, self.player, self.area)
        self.drawer = ""
        self.menus = Menus(self)
        self._build()
        self._closing = False
        self._notice_at_close: Notice | None = None
        self.setAcceptDrops(True)
        self._darken_muted_text()
        self.reset_layout()
        self._restore_layout()
        self._retitle()
        session.opened.connect(self._show_workspace)
        session.result_changed.connect(self._make_room)
        session.modified_changed.connect(self._retitle)
        # The settings' boxes would keep the player's arrow keys for themselves.
        self.menus["Play or Pause"].triggered.connect(lambda: self.area.plot.setFocus())
        session.report_plugin_errors()

    def _build(self) -> None:
        session, menus = self.session, self.menus
        self.settings, self.clusters = SettingsPanel(session), ClustersPanel(session)
        self.details = DetailsPanel(session, self.inspector, self.scorer)
        self.pseudocode = PseudocodePanel(session, self.player)
        self.steps = StepsPanel(self.player, menus.transport, menus["Save as GIF"])
        self.eps, self.rows = EpsPanel(session, self.aids), RowsPanel(session, self.inspector)
        self.runs = RunsPanel(session, self.scorer)
        self.welcome = Welcome(self.documents.choose, self.documents.open_sample)
        self._banners = Banner(session), Banner(session)  # One for each page.

        for panel in (self.pseudocode, self.steps, self.eps, self.rows, self.runs):
            panel.hide()  # At once, or their minimum sizes would all add up in the first layout.

        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._results = _splitter(down, self.clusters, self.details, growing=0)
        self._side = holding(column(self._results, self.pseudocode))
        self._results.setStretchFactor(1, 1)
        self._middle = _splitter(across, self.area, self._side, growing=0)
        self._drawers = holding(column(self.eps, self.rows, self.runs))
        self._down = _splitter(down, self._middle, self._drawers, growing=0)
        self._down.splitterMoved.connect(self._note_drawer_height)
        tabs = [QToolButton() for _ in self.DRAWERS]
        for tab, name in zip(tabs, self.DRAWERS, strict=True):
            tab.setDefaultAction(menus[name])
        workspace = column(self._banners[1], self._down, self.steps, row(*tabs, STRETCH))
        workspace.setContentsMargins(0, 4, 6, 0)
        workspace.setStretch(1, 1)
        workspace.setSpacing(3)
        self._across = _splitter(across, self.settings, holding(workspace), growing=1)
        self._pages = QStackedWidget()
        self._pages.addWidget(holding(page := column(self._banners[0], self.welcome)))
        self._pages.addWidget(self._across)
        self.setCentralWidget(self._pages)
        page.setStretch(1, 1)
        self.status = StatusBar(session, menus["Cancel"])
        self.setStatusBar(self.status)
        toolbar = self.addToolBar("Tools")
        toolbar.setMovable(False)
        toolbar.toggleViewAction().setVisible(False)
        for command in _TOOLBAR:
            if command:
                toolbar.addAction(menus[command])
            else:
                toolbar.addSeparator()

    @property
    def banner(self) -> Banner:
        return self._banners[self._pages.currentIndex()]

    def toggle_drawer(self, name: str) -> None:
        self.show_drawer("" if name == self.drawer else name)

    def show_drawer(self, name: str) -> None:
        """Open one of `DRAWERS`, or with "" close them all."""
        self.drawer, stepping = name, name == "Steps"
        panels = dict(zip(self.DRAWERS, (self.eps, self.steps, self.rows, self.runs), strict=True))
        for panel in sorted(panels.values(), key=lambda each: each is panels.get(name)):
            panel.setVisible(panel is panels.get(name))
        self._drawers.setVisible(bool(name) and not stepping)
        if self._drawers.isVisible():
            self._down.setSizes([self._down.height() - self._drawer_height, self._drawer_height])
        self._results.setVisible(not stepping)
        self.pseudocode.setVisible(stepping)
        self.player.set_active(stepping)
        self._make_room()
        keyboard = {"Choose eps": self.eps.steady, "Rows": self.rows.table, "Runs": self.runs.list}
        keyboard.get(name, self.area.plot).setFocus()
        self.menus.refresh()

    def reset_layout(self) -> None:
        self.show_drawer("")
        self.setWindowState(Qt.WindowState.WindowNoState)
        self.resize(
            (self.screen().availableSize() - QSize(0, _TITLE_BAR)).boundedTo(QSize(1280, 800))
        )
        self._across.setSizes([235, self.width() - 240])
        self._middle.setSizes([self.width() - 555, 300])
        self._drawer_height = _DRAWER_HEIGHT
        self._results.setSizes([360, 240])

    def choose_columns(self) -> None:
        self.settings.choose_columns()

    def compare_algorithms(self) -> None:
        self.show_drawer("Runs")
        self.session.compare_algorithms()

    def clear_selection(self) -> None:
        self.inspector.clear()
        self.session.select(None)

    def cancel(self) -> None:
        stale = self.session.jobs.is_running("cluster") and self.session.shown
        self.session.jobs.cancel_visible()
        self.session.show_preview(None)
        if len(self.inspector.rows) == 2 and not self.aids.landscape:
            self.inspector.clear()
        self.status.showMessage("Cancelled", 3000)
        if stale:
            text = "Cancelled. The plot shows the last result, not these settings."
            self.session.announce(Notice(text, offer=("Run", Session.run)))

    def show_about(self) -> None:
        dialog = Dialog(self, "About Densiscope")
        title = label(f"Densiscope {version('densiscope')}", bold=True)
        text = (
            "Fast, exact density-based clustering.\n\nThe Iris sample is Anderson's and Fisher's "
            "(1936), as scikit-learn ships it."
        )
        dialog.setLayout(column(title, label(text), dialog.buttons, margin=14))
        dialog.open()

    def show_crash(self, error: BaseException) -> None:
        if not self.findChild(CrashDialog):  # A fault in painting would open them without end.
            CrashDialog(self, error, self.documents.save if self.session.pipeline else None).show()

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
            self._notice_at_close = self.session.notice
            QTimer.singleShot(50, self, self._close_if_written)
            return
        if self.session.modified and not self._closing:
            event.ignore()
            self.documents.unless_unsaved(
                lambda: QTimer.singleShot(0, self, self.close_without_asking)
            )
            return
        self.preferences.setValue("geometry", self.saveGeometry())
        for name, splitter in self._splitters.items():
            self.preferences.setValue(name, splitter.saveState())
        self.preferences.setValue("drawer", self._drawer_height)
        self.preferences.sync()
        self.player.pause()
        self.session.jobs.close()
        self.documents.clean_up()

    def _close_if_written(self) -> None:
        notice = self.session.notice
        if notice and notice.is_error and notice is not self._notice_at_close:
            self.status.clearMessage()
        else:
            self.close()

    def close_without_asking(self) -> None:
        self._closing = True
        self.close()

    @property
    def _splitters(self) -> dict[str, QSplitter]:
        return {"across": self._across, "middle": self._middle, "results": self._results}

    def _restore_layout(self) -> None:
        if self.preferences.contains("geometry"):
            self.restoreGeometry(self.preferences.value("geometry"))
            for name, splitter in self._splitters.items():
                splitter.restoreState(self.preferences.value(name) or b"")
            self._drawer_height = int(str(self.preferences.value("drawer", _DRAWER_HEIGHT)))

    def _make_room(self) -> None:
        """Plots side by side need the width more than the cluster table does."""
        self._side.setVisible(self.player.active or not self.session.compared)

    def _darken_muted_text(self) -> None:
        """Qt's placeholder colour, which muted labels use, is too faint to read at length."""
        palette, colour = QPalette(), QApplication.palette().windowText().color()
        colour.setAlpha(170)
        palette.setColor(QPalette.ColorRole.PlaceholderText, colour)
        self.setPalette(palette)

    def _note_drawer_height(self) -> None:
        self._drawer_height = self._drawers.height()

    def _show_workspace(self) -> None:
        self._pages.setCurrentIndex(1)
        self.area.plot.setFocus()

    def _retitle(self) -> None:
        name = (
            self.documents.project_path.name if self.documents.project_path else self.session.name
        )
        self.setWindowTitle(f"{name}[*] – Densiscope" if name else "Densiscope[*]")
        self.setWindowModified(self.session.modified)
