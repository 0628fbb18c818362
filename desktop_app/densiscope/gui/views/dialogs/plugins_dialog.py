"""Plugins > Manage: where each plugin is from, what it provides, and whether it loaded."""

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from densiscope.api import InputError
from densiscope.gui.state.notices import Notice, Notices
from densiscope.gui.state.plugins_model import Plugins
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import MARGIN, Dialog, ListLine, button, column, label, row
from densiscope.host import folders
from densiscope.host.discovery import switch


def open_folder(notices: Notices) -> None:
    folder = folders.plugin_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        notices.report(f"Cannot make {folder}: {error.strerror}.")
        return
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(folder)):
        notices.show(Notice(f"Put plugin files in {folder}, then choose Plugins > Reload."))


class PluginsDialog(Dialog):
    def __init__(self, plugins: Plugins, notices: Notices, parent: QWidget) -> None:
        super().__init__(parent, "Plugins")
        self._plugins = plugins
        self.list, self.details = QTreeWidget(), label(wrap=True)
        self.list.setItemDelegate(ListLine(self.list))
        self.list.setAccessibleName("Plugins")
        self.list.header().setStyleSheet(theme.HEADER)
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Plugin", "State", "Version", "Provides", "Source"])
        self.list.itemChanged.connect(self._switch)
        self.list.currentItemChanged.connect(self._describe)
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        actions = (
            button("Open folder", lambda: open_folder(notices)),
            button("Reload", plugins.reload),
        )
        self.setLayout(
            layout := column(self.list, self.details, row(*actions, self.buttons), margin=MARGIN)
        )
        layout.setStretch(0, 1)
        self.resize(820, 480)
        plugins.reloaded.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        registry = self._plugins.registry
        with QSignalBlocker(self.list):
            self.list.clear()
            for plugin in sorted(registry.plugins, key=lambda each: each.is_built_in):
                state = "Failed" if plugin.error else "On" if plugin.enabled else "Off"
                cells = [
                    plugin.name,
                    state,
                    plugin.version,
                    plugin.describe_items(),
                    plugin.source,
                ]
                item = QTreeWidgetItem(self.list, cells)
                about = plugin.error or f"Provides: {cells[3] or 'nothing while it is off'}"
                item.setData(1, Qt.ItemDataRole.UserRole, f"{about}\nSource: {plugin.source}")
                if not plugin.is_built_in:
                    item.setCheckState(
                        0, Qt.CheckState.Checked if plugin.enabled else Qt.CheckState.Unchecked
                    )
        for place in range(4):
            self.list.resizeColumnToContents(place)
            self.list.setColumnWidth(place, min(self.list.columnWidth(place) + 14, 330))
        only_built_in = (
            ""
            if registry.third_party
            else "Started with --no-plugins, so only the built-ins are here."
        )
        self.details.setText(
            registry.describe_failures()
            or only_built_in
            or f"Your plugin folder: {folders.plugin_folder()}"
        )

    def _describe(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.details.setText(item.data(1, Qt.ItemDataRole.UserRole))

    def _switch(self, item: QTreeWidgetItem) -> None:
        try:
            switch(item.text(0), on=item.checkState(0) == Qt.CheckState.Checked)
        except InputError as error:
            self.details.setText(str(error))
        else:
            self._plugins.reload()
