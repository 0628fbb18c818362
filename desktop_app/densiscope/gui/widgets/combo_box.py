"""A drop-down list that is no wider than its current item."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import (
    QComboBox,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolTip,
)

from densiscope.gui.widgets.basics import tooltip

SEPARATOR = ("", None)  # A line between the items of a drop-down list.
_LEAST_COMBO, _WIDEST_LIST = 70, 640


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
