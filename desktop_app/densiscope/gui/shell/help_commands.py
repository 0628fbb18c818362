"""The commands that open the manual, and the page that explains each part of the window."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QMenu, QWidget

from densiscope.gui.shell.commands import Commands
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.views.dialogs.batch_dialog import BatchDialog
from densiscope.gui.views.dialogs.columns_dialog import ColumnsDialog
from densiscope.gui.views.dialogs.figure_dialog import FigureDialog
from densiscope.gui.views.dialogs.filter_dialog import FilterDialog
from densiscope.gui.views.dialogs.import_dialog import ImportDialog
from densiscope.gui.views.dialogs.measures_dialog import MeasuresDialog
from densiscope.gui.views.dialogs.plugins_dialog import PluginsDialog
from densiscope.gui.views.dialogs.shape_dialogs import DeriveDialog, PerDialog
from densiscope.gui.views.panels.clusters_panel import ClustersPanel
from densiscope.gui.views.panels.details_panel import DetailsPanel
from densiscope.gui.views.panels.goal_chooser import GoalChooser
from densiscope.gui.views.panels.pseudocode_panel import PseudocodePanel
from densiscope.gui.views.panels.settings_panel import SettingsPanel
from densiscope.gui.views.plot_area import PlotArea
from densiscope.gui.views.sketch_bar import SketchBar
from densiscope.gui.views.time_bar import TimeBar

if TYPE_CHECKING:
    from densiscope.gui.views.dialogs.manual_dialog import ManualDialog

HOME = "index.md"
PAGES_OF_PANELS: dict[type[QWidget], str] = {
    GoalChooser: "goals.md",
    SettingsPanel: "how-to/improve-a-result.md",
    PlotArea: "plot.md",
    TimeBar: "plot.md#time",
    SketchBar: "sketching.md",
    PseudocodePanel: "teaching.md",
    ClustersPanel: "how-to/read-a-result.md#name-the-clusters",
    DetailsPanel: "how-to/read-a-result.md#ask-why-a-row-is-where-it-is",
    ImportDialog: "how-to/open-your-data.md#if-the-table-looks-wrong",
    ColumnsDialog: "how-to/open-your-data.md#choose-the-columns",
    FilterDialog: "how-to/open-your-data.md#use-only-some-rows",
    DeriveDialog: "shaping.md#derived-columns",
    PerDialog: "shaping.md#one-row-for-each-key",
    MeasuresDialog: "measures.md",
    FigureDialog: "plot.md#figures",
    BatchDialog: "how-to/repeat-on-new-data.md#cluster-many-files",
    PluginsDialog: "plugins.md",
}
PAGES_OF_DRAWERS = {
    "eps": "choosing-eps.md",
    "tree": "how-to/different-densities.md#the-cluster-tree",
    "reachability": "how-to/different-densities.md#the-reachability-plot",
    "steps": "teaching.md",
    "profiles": "findings.md#profiles",
    "clusters": "findings.md#the-cluster-table",
    "measures": "measures.md",
    "review": "tutorials/duplicates.md#review-the-groups",
    "texts": "findings.md#topics",
    "rows": "how-to/read-a-result.md#look-at-the-rows",
    "anomalies": "findings.md#anomalies",
    "alternatives": "suggestion.md#alternatives",
    "runs": "how-to/improve-a-result.md#compare-results",
}


class HelpCommands(QObject):
    """The Help menu's commands that open the manual."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.manual: ManualDialog | None = None

    def open(self, address: str) -> None:
        """Show a page or a section in the Help window, which is opened if need be."""
        from densiscope.gui.views.dialogs.manual_dialog import ManualDialog

        if not self.manual:
            self.manual = ManualDialog(self._window)
            self.manual.finished.connect(self._forget_manual)
        # Show it first, since the place of a heading depends on the page's width.
        self.manual.setWindowState(self.manual.windowState() & ~Qt.WindowState.WindowMinimized)
        self.manual.show()
        self.manual.go_to(address)
        self.manual.raise_()
        self.manual.activateWindow()

    def _forget_manual(self) -> None:
        if self.manual:
            self.manual.setParent(self._window)  # Qt then keeps it until it deletes it.
        self.manual = None

    def fill(self, menu: QMenu, commands: Commands) -> None:
        def add(id: str, text: str, address: str) -> None:
            commands.add(menu, id, text, lambda: self.open(address))

        add("help.manual", "Ma&nual", HOME)
        self._help_here = commands.add(
            menu,
            "help.here",
            "Help on This &Panel",
            self._explain_focus,
            ("F1", QKeySequence.StandardKey.HelpContents),
        )
        add("help.tutorials", "&Tutorials", f"{HOME}#tutorials")
        add("help.glossary", "&Glossary", "glossary.md")
        add("help.keys", "&Keyboard Shortcuts", "keys.md")
        menu.addSeparator()
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._offer_in_dialog)

    def _offer_in_dialog(self, _: QWidget | None, focused: QWidget | None) -> None:
        """Let F1 work in a dialog, where the window's shortcuts do not."""
        dialog = focused.window() if focused else None
        if dialog and type(dialog) in PAGES_OF_PANELS and self._owns(dialog):
            dialog.addAction(self._help_here)

    def _owns(self, dialog: QWidget) -> bool:
        return dialog in self._window.findChildren(QDialog)

    def _explain_focus(self) -> None:
        active = QApplication.activeWindow() or self._window
        self.open(self._address_for(active.focusWidget() or active))

    def _address_for(self, widget: QWidget | None) -> str:
        """Return the address of the page on the innermost known panel that holds `widget`."""
        drawers = {panel: id for id, panel in self._workspace.panels.items()}
        while widget:
            if widget in drawers:
                return PAGES_OF_DRAWERS[drawers[widget]]
            if type(widget) in PAGES_OF_PANELS:
                return PAGES_OF_PANELS[type(widget)]
            widget = widget.parentWidget()
        return HOME
