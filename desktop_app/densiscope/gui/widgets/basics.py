"""Small helpers for building widgets. Labels are plain text, so a name is never run as markup."""

import html
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QColor, QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QStyledItemDelegate,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from densiscope.gui.widgets import icons, theme

Part = QWidget | QLayout | None
Box = TypeVar("Box", bound=QBoxLayout)
STRETCH = None
GAP, MARGIN = 6, 12  # Between neighbours, and round a panel or a dialog.
_LEAST_TITLE = "Group by"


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


def show_text(shown: QLabel, text: str) -> None:
    """Set a label's text, and hide the label while it has none."""
    shown.setText(text)
    shown.setVisible(bool(text))


def heading(text: str, scale: float = 1) -> QLabel:
    made = label(text, bold=True)
    font = made.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    made.setFont(font)
    return made


def rule() -> QWidget:
    """Return a thin horizontal line."""
    made = QWidget(autoFillBackground=True)
    made.setBackgroundRole(QPalette.ColorRole.Mid)
    made.setFixedHeight(1)
    return made


class FormTitle(QLabel):
    """The label of a form's row. Short labels share one width, so that separate forms line up."""

    def __init__(self, text: str) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)

    def minimumSizeHint(self) -> QSize:
        least = QSize(self.fontMetrics().horizontalAdvance(_LEAST_TITLE) + 2, 0)
        return super().minimumSizeHint().expandedTo(least)


def form_layout(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Return a form, with a row for each title and its field."""
    made = QFormLayout()
    for title, field in rows:
        made.addRow(title, field)
    made.setContentsMargins(0, 0, 0, 0)
    made.setVerticalSpacing(4)
    made.setLabelAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    made.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return made


def tooltip(text: str) -> str:
    """Escape `text` for a tooltip, since Qt would render it as HTML if it looked like HTML."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def button_text(text: str) -> str:
    """Escape `text` for a button or a menu, where Qt would treat & as marking a shortcut."""
    return text.replace("&", "&&")


class _PressedByEnter:
    """A mixin that lets Enter press a button. Outside a dialog, Qt only lets Space do that."""

    def keyPressEvent(self: Any, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)  # type: ignore[misc]
        elif not event.isAutoRepeat():
            self.click()


class PushButton(_PressedByEnter, QPushButton):
    pass


class ToolButton(_PressedByEnter, QToolButton):
    pass


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = PushButton(text)
    made.setToolTip(tooltip(tip))
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def tool_button(action: QAction, *, with_text: bool = False) -> QToolButton:
    """Return a flat button for an action. If it has an icon, its text shows only `with_text`."""
    made = _flat(with_text)
    made.setDefaultAction(action)
    made.setAccessibleName(action.text().replace("&", "").removesuffix("…"))
    return made


def flat_button(
    text: str, icon: str, action: Callable[[], object], tip: str = "", *, with_text: bool = True
) -> QToolButton:
    made = _flat(with_text)
    made.setText(text)
    made.setIcon(icons.icon(icon))
    made.setToolTip(tooltip(tip or text))
    made.clicked.connect(lambda: action())
    return made


def _flat(with_text: bool) -> QToolButton:
    made = ToolButton()
    made.setStyleSheet(theme.FLAT)
    made.setIconSize(icons.ICON_SIZE)
    if with_text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def _filled(layout: Box, parts: Iterable[Part], margin: int, growing: Collection[Part]) -> Box:
    """The `growing` parts share all the spare room."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(GAP)
    for part in parts:
        if part is STRETCH:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part, part in growing)
        else:
            layout.addLayout(part, part in growing)
    return layout


def row(*parts: Part, margin: int = 0, growing: Collection[Part] = ()) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, growing)


def column(*parts: Part, margin: int = 0, growing: Collection[Part] = ()) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, growing)


def widget_with(layout: QLayout) -> QWidget:
    (widget := QWidget()).setLayout(layout)
    return widget


def tinted(widget: QWidget, colour: str | QColor, strength: float) -> QColor:
    """Return the widget's background colour, blended with `colour` by `strength`."""
    base, tint = widget.palette().base().color(), QColor(colour)
    mix = (a + (b - a) * strength for a, b in zip(base.getRgbF(), tint.getRgbF(), strict=True))  # type: ignore[call-overload]
    return QColor.fromRgbF(*mix)


class ListLine(QStyledItemDelegate):
    """Draws a list's items as tall as a table's lines, with a visible empty check box."""

    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        option.palette = theme.with_clear_edges(option.palette)

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return super().sizeHint(option, index) + QSize(0, GAP)


def list_box(name: str) -> QListWidget:
    made = QListWidget()
    made.setAccessibleName(name)
    made.setUniformItemSizes(True)
    made.setItemDelegate(ListLine(made))
    return made
