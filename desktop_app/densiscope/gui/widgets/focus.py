"""The order in which Tab goes through a window, and what Enter does there."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget


def move_focus(window: QWidget, *, forwards: bool) -> bool:
    """Go to the next control in reading order. Qt's order is that in which they were made."""
    widgets = list(_laid_out(window))[:: 1 if forwards else -1]
    after = widgets.index(now) + 1 if (now := window.focusWidget()) in widgets else 0
    reasons = Qt.FocusReason
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)  # Styles then show the focus.
    for widget in widgets[after:] + widgets[:after]:
        is_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if is_stop and widget.isEnabled():
            widget.setFocus(reasons.TabFocusReason if forwards else reasons.BacktabFocusReason)
            return True
    return False


def click_on_enter(window: QWidget, event: QKeyEvent) -> None:
    """Let Enter press the button that has the focus. Outside a dialog Qt leaves that to Space."""
    focused, is_enter = window.focusWidget(), event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
    if is_enter and isinstance(focused, QPushButton | QToolButton) and not event.isAutoRepeat():
        focused.click()
    else:
        event.ignore()


def _laid_out(widget: QWidget) -> Iterator[QWidget]:
    # Asking the layouts would leave PySide with wrappers of items that Qt deletes behind its back.
    yield widget
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    shown = [child for child in children if child.isVisible() and not child.isWindow()]
    for child in sorted(shown, key=cmp_to_key(_reading_order)):
        yield from _laid_out(child)


def _reading_order(first: QWidget, second: QWidget) -> int:
    one, other = first.geometry(), second.geometry()
    are_level = one.top() <= other.bottom() and other.top() <= one.bottom()
    return one.left() - other.left() if are_level else one.top() - other.top()
