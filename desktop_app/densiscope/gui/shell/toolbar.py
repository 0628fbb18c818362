"""The toolbar, with the most used commands in the order in which they are needed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolBar, QToolButton

from densiscope.gui.shell.commands import Commands
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.icons import ICON_SIZE

_NAMED = ("file.open", "sketch.toggle", "cluster.run", "steps.show", "file.export_rows")
_GROUPS = (
    _NAMED,
    ("edit.undo", "edit.redo"),
    ("view.pan", "view.rectangle", "view.lasso"),
    ("view.zoom_in", "view.zoom_out", "view.fit"),
)


def make_toolbar(commands: Commands) -> QToolBar:
    toolbar = QToolBar("Tools", movable=False, iconSize=ICON_SIZE)
    toolbar.setStyleSheet(theme.TOOLBAR)
    toolbar.toggleViewAction().setVisible(False)
    for group in _GROUPS:
        if toolbar.actions():
            toolbar.addSeparator()
        for id in group:
            toolbar.addAction(commands[id])
            made = toolbar.widgetForAction(commands[id])
            assert isinstance(made, QToolButton)
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            if id in _NAMED:
                made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return toolbar
