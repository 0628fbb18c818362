"""The toolbar, with buttons for the commands that are used most."""

from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from densiscope.gui.shell.commands import Commands
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.icons import ICON_SIZE, icon

_WITH_TEXT = ("file.open", "sketch.toggle", "cluster.run", "steps.show")
_EXPORTS = ("file.export_report", "file.export_rows", "file.export_clusters", "file.export_plot")
_ICON_GROUPS = (
    ("edit.undo", "edit.redo"),
    ("view.pan", "view.rectangle", "view.lasso"),
    ("view.zoom_in", "view.zoom_out", "view.fit"),
)


def make_toolbar(commands: Commands) -> QToolBar:
    toolbar = QToolBar("Tools", movable=False, iconSize=ICON_SIZE)
    toolbar.setStyleSheet(theme.TOOLBAR)
    toolbar.toggleViewAction().setVisible(False)

    def add(action: QAction) -> QToolButton:
        toolbar.addAction(action)
        made = cast(QToolButton, toolbar.widgetForAction(action))
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return made

    exports = QMenu("Export", toolbar, icon=icon("download"))
    exports.addActions([commands[id] for id in _EXPORTS])
    for action in (*(commands[id] for id in _WITH_TEXT), exports.menuAction()):
        add(action).setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    for group in _ICON_GROUPS:
        toolbar.addSeparator()
        for id in group:
            add(commands[id])
    return toolbar
