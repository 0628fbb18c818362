"""The order in which Tab goes through a window."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QSplitter, QWidget


def order_as_laid_out(root: QWidget) -> None:
    """Have Tab follow the layout. Qt's order is that in which widgets were given their parents."""
    stops = [
        widget
        for widget in _laid_out(root)
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
    ]
    for first, second in pairwise(stops):
        QWidget.setTabOrder(first, second)


def _laid_out(widget: QWidget) -> Iterator[QWidget]:
    yield widget
    if isinstance(widget, QSplitter):
        children = [widget.widget(at) for at in range(widget.count())]
    else:
        others = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        children = list(dict.fromkeys([*_placed(widget.layout()), *others]))
    for child in children:
        if child and child.isVisible() and not child.isWindow():
            yield from _laid_out(child)


def _placed(layout: QLayout | None) -> Iterator[QWidget]:
    for at in range(layout.count() if layout else 0):
        if layout and (item := layout.itemAt(at)):
            yield from filter(None, [item.widget()])
            yield from _placed(item.layout())
