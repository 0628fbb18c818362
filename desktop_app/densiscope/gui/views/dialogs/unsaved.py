"""Asking what is to become of unsaved work."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


def unsaved_work_box(parent: QWidget, text: str) -> QMessageBox:
    """A question that has no buttons yet, and is deleted when it closes."""
    box = QMessageBox(parent)
    box.setWindowTitle("Unsaved work")
    box.setIcon(QMessageBox.Icon.Question)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
