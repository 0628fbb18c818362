"""The page with the plot: where each panel goes, and which drawer is open."""

from collections.abc import Callable
from typing import Any, cast

from PySide6.QtCore import QSettings, Qt, QTimer, Signal
from PySide6.QtWidgets import QAbstractItemView, QApplication, QSplitter, QWidget

from densiscope.gui.shell.commands import Commands
from densiscope.gui.state.session import Session
from densiscope.gui.views.drawer_tabs import DrawerTabs, PageButtons
from densiscope.gui.views.drawers import (
    ALTERNATIVES,
    ANOMALIES,
    CLUSTERS,
    DRAWERS,
    STEPS,
    Covers,
    Drawer,
)
from densiscope.gui.views.panels.banner import Banner
from densiscope.gui.views.panels.clusters_panel import ClustersPanel
from densiscope.gui.views.panels.details_panel import DetailsPanel
from densiscope.gui.views.panels.pseudocode_panel import PseudocodePanel
from densiscope.gui.views.panels.settings_panel import SettingsPanel
from densiscope.gui.views.panels.steps_panel import StepsPanel
from densiscope.gui.views.plot_area import PlotArea
from densiscope.gui.views.search_box import SearchBox
from densiscope.gui.widgets.basics import GAP, column, flat_button, widget_with

_DRAWER_HEIGHT, _SETTINGS_WIDTH, _SIDE_WIDTH = 232, 256, 320
_DETAILS_HEIGHT = 260
_MOST_LINES_MEASURED = 40  # More lines than these overflow any drawer.


def _splitter(orientation: Qt.Orientation, *widgets: QWidget, growing: int) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=6)
    for widget in widgets:
        splitter.addWidget(widget)
    splitter.setStretchFactor(growing, 1)
    return splitter


class _Panels(dict[str, QWidget]):
    """The drawers' panels by id. Each is created on first use."""

    def __init__(self, make: Callable[[str], QWidget]) -> None:
        super().__init__()
        self._make = make

    def __missing__(self, id: str) -> QWidget:
        self[id] = self._make(id)
        return self[id]


class Workspace(QWidget):
    """The page with the plot and the panels around it.

    A *drawer* is a panel that opens below the plot. `drawer` is the id of the open one, or "".
    `panels` holds each drawer's panel by id.
    """

    drawer_changed = Signal()
    layout_reset = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.drawer, self._drawer_height = "", _DRAWER_HEIGHT
        self._details_height = _DETAILS_HEIGHT
        self.area, self.banner = PlotArea(session), Banner(session.notices)
        self.settings, self.details = SettingsPanel(session), DetailsPanel(session)
        self.clusters, self.search = ClustersPanel(session), SearchBox(session)
        self.pseudocode = PseudocodePanel(session.player)
        self.panels = _Panels(self._make_panel)
        self.steps = self.panels[STEPS.id] = cast(StepsPanel, STEPS.make_panel(session))
        self.tabs = DrawerTabs(self.show_drawer, lambda: session.runs.compare([]))
        for panel in (self.pseudocode, self.steps):
            panel.hide()  # At once, or their minimum sizes would all add up in the first layout.

        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._results = _splitter(down, self.clusters, self.details, growing=0)
        self._side = widget_with(column(self._results, self.pseudocode))
        self._results.splitterMoved.connect(self._note_details_height)
        self.details.folded_changed.connect(self._fit_details)
        # The plot must not move between the two clicks of a double click.
        self._after_click = QTimer(
            self, singleShot=True, interval=QApplication.doubleClickInterval()
        )
        self._after_click.timeout.connect(self._update_side_panel)
        self._middle = _splitter(across, self.area, self._side, growing=0)
        # The player's controls have a height of their own, and so stay out of the splitter.
        self._drawer_layout = column()
        self._drawers = widget_with(self._drawer_layout)
        self._drawers.hide()
        self._down = _splitter(down, self._middle, self._drawers, growing=0)
        self._down.splitterMoved.connect(self._note_drawer_height)
        self.offer_banner = Banner(session.offers)
        parts = self.offer_banner, self.banner, self._down, self.steps, self.tabs
        right = column(*parts, growing=[self._down])
        right.setContentsMargins(0, GAP, GAP + 2, 0)
        right.setSpacing(4)
        self._across = _splitter(across, self.settings, widget_with(right), growing=1)
        self.setLayout(column(self._across))
        session.runs.shown_changed.connect(self._update_side_panel)
        session.player.changed.connect(self._update_side_panel)
        session.document.opened.connect(self.pseudocode.clear)
        session.document.opened.connect(self._leave_steps_if_empty)
        session.history.changed.connect(self._offer_drawers)
        self._goal_drawer = ""
        session.history.changed.connect(self._follow_goal)
        session.runner.alternatives_wanted.connect(lambda: self.show_drawer(ALTERNATIVES.id))

    def use_commands(self, commands: Commands) -> None:
        self._commands = commands

    def _make_panel(self, id: str) -> QWidget:
        drawer = next(each for each in DRAWERS if each.id == id)
        panel: Any = drawer.make_panel(self._session)
        panel.hide()
        panel.tools.insertWidget(0, PageButtons(drawer, self.show_drawer))
        if drawer in (CLUSTERS, ANOMALIES):
            export = self._commands[f"file.export_{id}"].trigger
            panel.tools.addWidget(flat_button("Export…", "download", export))
        if drawer.covers is Covers.PLOT:
            tip = f"Close {drawer.title}, and show the plot"
            panel.tools.addWidget(
                flat_button("Show plot", "chart-scatter", lambda: self.show_drawer(""), tip)
            )
        if drawer.is_list:
            model = panel.focusProxy().model()
            for signal in (model.modelReset, model.rowsInserted):
                signal.connect(self._grow_drawer, Qt.ConnectionType.QueuedConnection)
        self._drawer_layout.addWidget(panel)
        return cast(QWidget, panel)

    def toggle_drawer(self, id: str) -> None:
        self.show_drawer("" if id == self.drawer else id)

    def show_drawer(self, id: str) -> None:
        """Open the drawer with this id, or close the open drawer if the id is ""."""
        self.drawer, opened, stepping = id, self.panels[id] if id else None, id == STEPS.id
        for panel in sorted(self.panels.values(), key=lambda each: each is opened):
            panel.setVisible(panel is opened)
        self._drawers.setVisible(bool(opened) and not stepping)
        self.area.set_short(bool(opened))
        self._results.setVisible(not stepping)
        self.pseudocode.setVisible(stepping)
        self._session.player.set_active(stepping)
        self._update_side_panel()
        self._set_drawer_height(self._drawer_height)
        QTimer.singleShot(0, self, self._shrink_drawer)
        self._offer_drawers()
        (opened if opened and opened.focusProxy() else self.area.plot).setFocus()
        self.drawer_changed.emit()

    def reset_layout(self) -> None:
        """Restore the default sizes of the panels and of the window."""
        self.layout_reset.emit()
        self.show_drawer("")
        self._use_usual_sizes()
        self.settings.restore_folds(None)

    def _use_usual_sizes(self) -> None:
        width = self.window().width() - _SETTINGS_WIDTH
        self._across.setSizes([_SETTINGS_WIDTH, width])
        self._middle.setSizes([width - _SIDE_WIDTH, _SIDE_WIDTH])
        self._drawer_height, self._details_height = _DRAWER_HEIGHT, _DETAILS_HEIGHT
        self._fit_details()

    def save_layout(self, preferences: QSettings) -> None:
        for name, splitter in self._splitters.items():
            preferences.setValue(name, splitter.saveState())
        preferences.setValue("drawer", self._drawer_height)
        preferences.setValue("details", self._details_height)
        if self.settings.unfolded is None:
            preferences.remove("unfolded")
        else:
            preferences.setValue("unfolded", " ".join(self.settings.unfolded))

    def restore_layout(self, preferences: QSettings) -> None:
        self._use_usual_sizes()
        for name, splitter in self._splitters.items():
            splitter.restoreState(preferences.value(name) or b"")
        self._drawer_height = int(str(preferences.value("drawer", _DRAWER_HEIGHT)))
        self._details_height = int(str(preferences.value("details", _DETAILS_HEIGHT)))
        if preferences.contains("unfolded"):
            self.settings.restore_folds(str(preferences.value("unfolded")).split())

    @property
    def _splitters(self) -> dict[str, QSplitter]:
        return {"across": self._across, "middle": self._middle}

    @property
    def _open_drawer(self) -> Drawer | None:
        return next((each for each in DRAWERS if each.id == self.drawer), None)

    def _offer_drawers(self) -> None:
        """Show the tabs that suit the algorithm. If the open drawer does not suit it, switch."""
        suitable = [each for each in DRAWERS if each.suits(self._session)]
        self.tabs.offer(suitable, self.drawer)
        for pages in self._drawers.findChildren(PageButtons):
            pages.offer(suitable)
        for drawer in DRAWERS:
            if self.drawer == drawer.id and drawer not in suitable:
                self.show_drawer(next((d.id for d in suitable if d.keys == drawer.keys), ""))

    def _follow_goal(self) -> None:
        """Open a goal's own drawer when that goal is taken up."""
        own = next((d.id for d in DRAWERS if d.opens_for and d.suits(self._session)), "")
        is_new, self._goal_drawer = own != self._goal_drawer, own
        if own and is_new:
            self.show_drawer(own)

    def _leave_steps_if_empty(self) -> None:
        """Close the player on an empty sketch, which has no steps and needs the sketching tools."""
        if self.drawer == STEPS.id and not len(self._session.document.table):
            self.show_drawer("")

    def _update_side_panel(self) -> None:
        # Plots side by side need the width more than the cluster table does.
        player, compared = self._session.player, self._session.runs.compared
        covers = self._open_drawer.covers if self._open_drawer else Covers.NOTHING
        gives_way = covers is Covers.CLUSTER_LIST and self.details.is_folded
        self._side.setVisible(not (player.beside if player.active else compared or gives_way))
        self._middle.setVisible(covers is not Covers.PLOT or bool(compared))
        self.tabs.stop_comparing.setVisible(bool(compared) and not player.active)

    def _note_drawer_height(self) -> None:
        self._drawer_height = self._drawers.height()

    def _set_drawer_height(self, height: int) -> None:
        if self._drawers.isVisible() and self._middle.isVisible():
            self._down.setSizes([self._down.height() - self._down.handleWidth() - height, height])

    def _height_of_list(self) -> int | None:
        """The height at which the open drawer shows its whole list, or None if it is no list."""
        if not (self._open_drawer and self._open_drawer.is_list):
            return None
        view = cast(QAbstractItemView, self.panels[self.drawer].focusProxy())
        model = view.model()
        lines = range(min(model.rowCount(), _MOST_LINES_MEASURED))
        content = sum(view.visualRect(model.index(line, 0)).height() for line in lines)
        wanted = self._drawers.height() - view.viewport().height() + content + 3 * GAP
        return min(wanted, self._drawer_height)

    def _shrink_drawer(self) -> None:
        if height := self._height_of_list():
            self._set_drawer_height(height)

    def _grow_drawer(self) -> None:
        """Make room for more lines. It never shrinks while open, or the plot would jump about."""
        if (height := self._height_of_list()) and height > self._drawers.height():
            self._set_drawer_height(height)

    def _note_details_height(self) -> None:
        if not self.details.is_folded:
            self._details_height = self.details.height()

    def _fit_details(self) -> None:
        height = min(self._details_height, self._middle.height() // 2 or _DETAILS_HEIGHT)
        height = min(height, self.details.maximumHeight())
        self._results.setSizes([self._middle.height() - height, height])
        self._after_click.start()
