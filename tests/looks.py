"""Finds what a careful eye, a keyboard or a screen reader would find wrong with a window."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QScrollBar,
    QStyle,
    QStyleOptionViewItem,
    QTabBar,
    QTableView,
    QTextEdit,
    QToolButton,
    QWidget,
)

from densiscope.gui.widgets.combo_box import ComboBox
from densiscope.gui.widgets.frozen_column import FrozenColumn

CONTROLS = (
    *(QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox),
    *(QGraphicsView, QLineEdit, QPlainTextEdit, QTabBar, QTextEdit),
)
# These are parts of another control, which takes the keys for them.
PARTS = (QScrollBar, QHeaderView, FrozenColumn)
LONGEST_WHOLE_CELL = 50


def visible(window, kind=QWidget):
    return [w for w in window.findChildren(kind) if w.isVisible() and w.window() is window.window()]


def name_of(widget):
    """What a screen reader says: the widget's own name, or its text, or that of its label."""
    labels = [each.text() for each in visible(widget.window(), QLabel) if each.buddy() is widget]
    text = widget.text() if isinstance(widget, QAbstractButton | QLabel) else ""
    return widget.accessibleName() or text or "".join(labels)


def described(widget):
    return f"{type(widget).__name__} {name_of(widget)!r} in {type(widget.parent()).__name__}"


def controls(window):
    return [
        widget
        for widget in visible(window)
        if (isinstance(widget, CONTROLS) or widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
        and not isinstance(widget, PARTS)
        and not isinstance(widget.parent(), QAbstractSpinBox | QComboBox)
        and not (widget.focusProxy() and not isinstance(widget, CONTROLS))
        and widget.isEnabled()
    ]


def unnamed(window):
    return [
        described(widget)
        for widget in controls(window)
        if not any(map(str.isalpha, name_of(widget)))
    ]


def tab_stops(window):
    """Press Tab until the focus comes round."""
    window.activateWindow()
    assert QTest.qWaitForWindowActive(window)
    stops = []
    for _ in range(300):
        QTest.keyClick(window.focusWidget() or window, Qt.Key.Key_Tab)
        if window.focusWidget() in stops[:-1]:
            break
        if window.focusWidget() not in stops:  # In a page of text it goes from link to link.
            stops.append(window.focusWidget())
    return stops


def unreachable(window):
    stops = tab_stops(window)
    return [described(widget) for widget in controls(window) if widget not in stops]


def clipped(window):
    QApplication.processEvents()
    found = []
    for widget in visible(window):
        found += [f"{described(widget)}: {fault}" for fault in _clipping(widget)]
    return found


def _clipping(widget):
    if isinstance(widget, QLabel) and widget.text():
        if widget.wordWrap() and widget.heightForWidth(widget.width()) > widget.height():
            yield "too low"
        if not widget.wordWrap() and widget.sizeHint().width() > widget.width():
            yield "too narrow"
    elif isinstance(widget, ComboBox) and widget.shown_text != widget.whole_text:
        yield widget.shown_text
    elif isinstance(widget, QAbstractButton) and widget.text():
        if widget.sizeHint().width() > widget.width() and not _shows_all(widget):
            yield "too narrow"
    elif isinstance(widget, QLineEdit):
        is_number = isinstance(widget.parent(), QAbstractSpinBox)
        text = (widget.text() if is_number else "") if widget.text() else widget.placeholderText()
        if widget.fontMetrics().horizontalAdvance(text) > widget.width():
            yield text
    elif isinstance(widget, QScrollArea) and widget.horizontalScrollBar().maximum():
        yield "scrolls sideways"
    elif isinstance(widget, QTableView) and not isinstance(widget, FrozenColumn):
        yield from _clipped_cells(widget)
    if isinstance(widget, CONTROLS) and not isinstance(widget, PARTS):
        box = QRect(widget.mapTo(widget.window(), QPoint()), widget.size())
        if not widget.window().rect().contains(box):
            yield "out of the window"


def _shows_all(button):
    """A card may be narrower than it asks, if its text still fits under its picture."""
    is_card = (
        isinstance(button, QToolButton)
        and button.toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonTextUnderIcon
    )
    return is_card and button.fontMetrics().size(0, button.text()).width() < button.width()


def _clipped_cells(table):
    model, header, view = table.model(), table.horizontalHeader(), table.viewport().rect()
    for at in range(max(0, table.columnAt(0)), model.columnCount()):
        if table.columnViewportPosition(at) >= view.width():
            break
        title, width = model.headerData(at, Qt.Orientation.Horizontal), table.columnWidth(at)
        needed = header.fontMetrics().size(0, title)
        if needed.width() + 15 > width or needed.height() > header.height():
            yield f"the header {title}"
        for line in range(max(0, table.rowAt(0)), model.rowCount()):
            if table.rowViewportPosition(line) >= view.height():
                break
            if table.isRowHidden(line):
                continue
            text, index = model.index(line, at).data(), model.index(line, at)
            option = QStyleOptionViewItem()
            table.initViewItemOption(option)
            option.rect, option.text = table.visualRect(index), text
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDisplay
            if index.data(Qt.ItemDataRole.DecorationRole):
                option.features |= QStyleOptionViewItem.ViewItemFeature.HasDecoration
            room = table.style().subElementRect(
                QStyle.SubElement.SE_ItemViewItemText, option, table
            )
            room.adjust(3, 0, -3, 0)  # The style's margins.
            wrap = Qt.TextFlag.TextWordWrap if table.wordWrap() else 0
            needed = table.fontMetrics().boundingRect(room, wrap, text)
            is_cut = needed.width() > room.width() or needed.height() > room.height()
            if is_cut and (table.wordWrap() or len(text) <= LONGEST_WHOLE_CELL):
                yield f"the cell {text}"


def faults(window):
    return {
        kind.__name__: found for kind in (clipped, unnamed, unreachable) if (found := kind(window))
    }
