"""The message boxes that ask about unsaved work, and about a project changed on disk."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


def unsaved_work_box(parent: QWidget, text: str) -> QMessageBox:
    """Return a question box with no buttons yet, which is deleted when it closes."""
    box = QMessageBox(parent)
    box.setWindowTitle("Unsaved work")
    box.setIcon(QMessageBox.Icon.Question)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def ask_about_changed_file(
    parent: QWidget, name: str, save_as: Callable[[], object], overwrite: Callable[[], object]
) -> None:
    """Ask what to do when saving would erase changes that were saved from elsewhere."""
    box = unsaved_work_box(parent, f"“{name}” has been changed by another window or program.")
    box.setWindowTitle("Project changed")
    box.setIcon(QMessageBox.Icon.Warning)
    box.setInformativeText(
        "Overwriting it erases those changes. To keep both, save your work under a new name."
    )
    roles = QMessageBox.ButtonRole
    box.setDefaultButton(keep_both := box.addButton("Save &As…", roles.AcceptRole))
    keep_both.clicked.connect(lambda: save_as())
    box.addButton("&Overwrite", roles.DestructiveRole).clicked.connect(lambda: overwrite())
    box.setEscapeButton(box.addButton("Cancel", roles.RejectRole))
    box.open()
