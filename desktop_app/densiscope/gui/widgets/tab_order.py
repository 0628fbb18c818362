"""Moving the keyboard focus through a window in reading order, for the Tab key."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def move_focus(window: QWidget, *, forwards: bool) -> bool:
    """Focus the next or the previous control in reading order. Returns whether there is one.

    Qt's own order is the order in which the widgets were created.
    """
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


def _laid_out(widget: QWidget) -> Iterator[QWidget]:
    # Asking the layouts would leave PySide with wrappers of items that Qt deletes behind its back.
    # Once another object has the address of such an item, deleting it corrupts the heap.
    yield widget
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    shown = [child for child in children if child.isVisible() and not child.isWindow()]
    for child in sorted(shown, key=cmp_to_key(_reading_order)):
        yield from _laid_out(child)


def _reading_order(first: QWidget, second: QWidget) -> int:
    one, other = first.geometry(), second.geometry()
    are_level = one.top() <= other.bottom() and other.top() <= one.bottom()
    return one.left() - other.left() if are_level else one.top() - other.top()
