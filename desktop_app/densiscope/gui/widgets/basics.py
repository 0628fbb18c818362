"""Small helpers for building widgets. Labels are plain text, so a name is never run as markup."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QColor, QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

STRETCH = None


def is_dark(widget: QWidget) -> bool:
    return widget.palette().base().color().lightness() < 128


def label(text: str = "", *, wrap: bool = False, bold: bool = False, muted: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    if bold:
        font = made.font()
        font.setBold(True)
        made.setFont(font)
    if muted:
        made.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return made


def tooltip(text: str) -> str:
    """A tooltip that shows `text` as it is. Qt would take it for HTML if it looked like that."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(tip))
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def tool_button(action: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(action)
    return made


def combo(name: str, chosen: Callable[[Any], object]) -> QComboBox:
    """A drop-down list that calls `chosen` with an item's data when the user picks it."""
    made = QComboBox()
    made.setAccessibleName(name)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(6)
    made.setMaxVisibleItems(20)
    made.activated.connect(lambda index: chosen(made.itemData(index)))
    return made


def set_items(box: QComboBox, items: Iterable[tuple[str, object]], current: object) -> None:
    items = list(items)
    with QSignalBlocker(box):
        if items != [(box.itemText(at), box.itemData(at)) for at in range(box.count())]:
            box.clear()
            for text, data in items:
                box.addItem(text, data)
        box.setCurrentIndex(next((at for at, item in enumerate(items) if item[1] == current), -1))


def _filled(layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], margin: int) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)


def row(*parts: QWidget | QLayout | None, margin: int = 0) -> QHBoxLayout:
    _filled(layout := QHBoxLayout(), parts, margin)
    return layout


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    _filled(layout := QVBoxLayout(), parts, margin)
    return layout


def widget_with(layout: QLayout) -> QWidget:
    (widget := QWidget()).setLayout(layout)
    return widget


def tinted(widget: QWidget, colour: str | QColor, strength: float) -> QColor:
    """A background with a touch of a colour, for either theme."""
    base, tint = widget.palette().base().color(), QColor(colour)
    mix = (a + (b - a) * strength for a, b in zip(base.getRgbF(), tint.getRgbF(), strict=True))  # type: ignore[call-overload]
    return QColor.fromRgbF(*mix)


class Dialog(QDialog):
    """A dialog that is opened without blocking, and deleted when it closes."""

    def __init__(self, parent: QWidget, title: str, confirm: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Cancel if confirm else kinds.Close)
        self.buttons.rejected.connect(self.reject)
        if confirm:
            self.confirm = self.buttons.addButton(confirm, QDialogButtonBox.ButtonRole.AcceptRole)
            self.buttons.accepted.connect(self.accept)
