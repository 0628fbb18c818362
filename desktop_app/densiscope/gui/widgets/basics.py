"""Small helpers for building widgets. Labels are plain text, so a name is never run as markup."""

import html
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QColor, QHelpEvent, QIcon, QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from densiscope.gui.widgets import icons, theme
from densiscope.gui.widgets.tab_order import move_focus

Part = QWidget | QLayout | None
Box = TypeVar("Box", bound=QBoxLayout)
STRETCH = None
SEPARATOR = ("", None)  # A line between the items of a drop-down list.
GAP, MARGIN = 6, 12  # Between neighbours, and round a panel or a dialog.
_LEAST_TITLE, _LEAST_COMBO, _WIDEST_LIST = "Group by", 70, 640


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


class ComboBox(QComboBox):
    """A drop-down list that is as wide as its current item, and not its longest item.

    If it gets less room, the text is shortened in the middle and the tooltip shows all of it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(1)
        self.setMaxVisibleItems(20)
        self.currentIndexChanged.connect(self.updateGeometry)

    @property
    def whole_text(self) -> str:
        return self.currentText() if self.currentIndex() >= 0 else self.placeholderText()

    @property
    def shown_text(self) -> str:
        room = self.width() - self._frame_width()
        return self.fontMetrics().elidedText(self.whole_text, Qt.TextElideMode.ElideMiddle, room)

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.whole_text) + self._frame_width() + 4
        return QSize(max(_LEAST_COMBO, width), super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(_LEAST_COMBO, super().sizeHint().height())

    def paintEvent(self, event: object) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        option.currentText = self.shown_text
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, _WIDEST_LIST))
        super().showPopup()

    def wheelEvent(self, event: Any) -> None:
        if self.hasFocus():  # Scrolling past a form must not change it.
            super().wheelEvent(event)
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        is_tip = isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip
        if is_tip and self.shown_text != self.whole_text:
            QToolTip.showText(event.globalPos(), tooltip(self.whole_text), self)  # type: ignore[attr-defined]
            return True
        return super().event(event)

    def _frame_width(self) -> int:
        self.initStyleOption(option := QStyleOptionComboBox())
        field = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        return self.width() - field.width() + 2


def combo(name: str, chosen: Callable[[Any], object]) -> QComboBox:
    """Return a drop-down list that calls `chosen` with an item's data when the user picks it."""
    made = ComboBox()
    made.setAccessibleName(name)
    made.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    made.activated.connect(lambda index: chosen(made.itemData(index)))
    return made


def set_items(box: QComboBox, items: Iterable[tuple[str, object]], current: object) -> None:
    """Fill a drop-down list with (text, data) items and select `current`, with no signal."""
    items = list(items)
    with QSignalBlocker(box):
        if items != [(box.itemText(at), box.itemData(at)) for at in range(box.count())]:
            box.clear()
            for text, data in items:
                if (text, data) == SEPARATOR:
                    box.insertSeparator(box.count())
                else:
                    box.addItem(text, data)
        box.setCurrentIndex(next((at for at, item in enumerate(items) if item[1] == current), -1))
    box.updateGeometry()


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
