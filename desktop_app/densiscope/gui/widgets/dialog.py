"""The base of the window's dialogs."""

from collections.abc import Collection, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPushButton, QWidget

from densiscope.gui.widgets.basics import MARGIN, Part, column, row
from densiscope.gui.widgets.tab_order import move_focus


def drop_stock_icons(holder: QWidget) -> None:
    """Remove Qt's own icons from buttons such as Save and Cancel, as they do not match ours."""
    for each in holder.findChildren(QPushButton):
        each.setIcon(QIcon())


class Dialog(QDialog):
    """A dialog that is opened without blocking, and deleted when it closes."""

    def __init__(self, parent: QWidget, title: str, confirm: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Cancel if confirm else kinds.Close)
        drop_stock_icons(self.buttons)
        self.buttons.rejected.connect(self.reject)
        if confirm:
            self.confirm = self.buttons.addButton(confirm, QDialogButtonBox.ButtonRole.AcceptRole)
            self.buttons.accepted.connect(self.accept)

    def lay_out(
        self, *parts: Part, actions: Iterable[QWidget] = (), growing: Collection[Part] = ()
    ) -> None:
        """Stack the parts above the dialog's buttons, which have the `actions` on their left."""
        self.setLayout(column(*parts, row(*actions, self.buttons), margin=MARGIN, growing=growing))

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards=forwards)
