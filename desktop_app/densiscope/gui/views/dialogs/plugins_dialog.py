"""Plugins > Manage: where each plugin is from, what it provides, and whether it loaded."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QTreeWidget, QTreeWidgetItem, QWidget
from shiboken6 import isValid

from densiscope.api import InputError
from densiscope.gui.state.notices import Notice, Notices
from densiscope.gui.state.plugins_model import Plugins
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import ListLine, button, label, show_text
from densiscope.gui.widgets.dialog import Dialog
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


def ask_for_wheels(parent: QWidget) -> list[Path]:
    title = "Choose the .whl file of a plugin that you trust"
    chosen, _ = QFileDialog.getOpenFileNames(
        parent, title, str(Path.home()), "Plugin packages (*.whl)"
    )
    return [Path(each) for each in chosen]


def install_from_menu(plugins: Plugins, notices: Notices, parent: QWidget) -> None:
    """Ask for a wheel, and show the list of plugins while it is installed."""
    if wheels := ask_for_wheels(parent):
        dialog = PluginsDialog(plugins, notices, parent)
        dialog.open()
        dialog.install(wheels)


class PluginsDialog(Dialog):
    def __init__(self, plugins: Plugins, notices: Notices, parent: QWidget) -> None:
        super().__init__(parent, "Plugins")
        self._plugins, self._notices = plugins, notices
        self.list, self.details = QTreeWidget(), label(wrap=True)
        self.list.setItemDelegate(ListLine(self.list))
        self.list.setAccessibleName("Plugins")
        self.list.header().setStyleSheet(theme.HEADER)
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Plugin", "State", "Version", "Provides", "Source"])
        self.list.itemChanged.connect(self._switch)
        self.list.currentItemChanged.connect(self._describe)
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.status = label(wrap=True, bold=True)  # How installing or removing went.
        self.status.hide()
        self.remove_button = button(
            "Remove", self._remove, "Remove a plugin that was installed from a .whl file"
        )
        actions = (
            button("Install…", lambda: self.install(ask_for_wheels(self))),
            self.remove_button,
            button("Open folder", lambda: open_folder(notices)),
            button("Reload", plugins.reload),
        )
        self.lay_out(self.list, self.details, self.status, actions=actions, growing=[self.list])
        self.resize(820, 480)
        plugins.reloaded.connect(self._refresh)
        self._refresh()

    def install(self, wheels: list[Path]) -> None:
        if wheels:
            self._tell("Installing the plugin, and downloading any package that it needs…")
            self._plugins.install(wheels, self._tell_installed, self._tell_failure)

    def _remove(self) -> None:
        item = self.list.currentItem()
        assert item  # The button is enabled only while a wheel's plugin is chosen.
        package = item.data(0, Qt.ItemDataRole.UserRole)
        self._plugins.remove(
            package, lambda name: self._tell(f"Removed {name}."), self._tell_failure
        )

    def _tell_installed(self, package: str) -> None:
        plugins = [each for each in self._plugins.registry.plugins if each.wheel == package]
        if error := " ".join(each.error for each in plugins).strip():
            self._tell_failure(f"Installed {package}, but it was not loaded. {error}")
        elif items := ", ".join(each.describe_items() for each in plugins if each.provides):
            self._tell(f"Installed {package}. It provides: {items}.")
        else:
            self._tell(f"Installed {package}. It is switched off.")

    def _tell_failure(self, message: str) -> None:
        self._tell(message, is_error=True)

    def _tell(self, message: str, *, is_error: bool = False) -> None:
        """Show a message here, or in the window's banner if this dialog has been closed."""
        if isValid(self) and self.isVisible():
            show_text(self.status, message)
        else:
            self._notices.show(Notice(message, is_error))

    def _refresh(self) -> None:
        registry = self._plugins.registry
        self.remove_button.setEnabled(False)
        with QSignalBlocker(self.list):
            self.list.clear()
            for plugin in sorted(registry.plugins, key=lambda each: each.is_built_in):
                state = "Failed" if plugin.error else "On" if plugin.enabled else "Off"
                cells = [plugin.name, state, plugin.version, plugin.describe_items(), plugin.source]
                item = QTreeWidgetItem(self.list, cells)
                about = plugin.error or f"Provides: {cells[3] or 'nothing while it is off'}"
                item.setData(1, Qt.ItemDataRole.UserRole, f"{about}\nSource: {plugin.source}")
                item.setData(0, Qt.ItemDataRole.UserRole, plugin.wheel)
                if not plugin.is_built_in:
                    item.setCheckState(
                        0, Qt.CheckState.Checked if plugin.enabled else Qt.CheckState.Unchecked
                    )
        for place in range(4):
            self.list.resizeColumnToContents(place)
            self.list.setColumnWidth(place, min(self.list.columnWidth(place) + 14, 330))
        usual = f"Your plugin folder: {folders.plugin_folder()}"
        if not registry.third_party:
            usual = "Started with --no-plugins, so only the built-ins are here."
        self.details.setText(registry.describe_failures() or usual)

    def _describe(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.remove_button.setEnabled(bool(item.data(0, Qt.ItemDataRole.UserRole)))
            self.details.setText(item.data(1, Qt.ItemDataRole.UserRole))

    def _switch(self, item: QTreeWidgetItem) -> None:
        try:
            switch(item.text(0), on=item.checkState(0) == Qt.CheckState.Checked)
        except InputError as error:
            self.details.setText(str(error))
        else:
            self._plugins.reload()
