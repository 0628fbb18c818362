"""Sections of a panel that unfold at a click on their heading."""

from collections.abc import Collection

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QApplication, QScrollArea, QSizePolicy, QWidget

from densiscope.gui.widgets.basics import column, flat_button, label, rule, widget_with
from densiscope.gui.widgets.icons import icon


class Fold(QWidget):
    """A heading, and under it either the `parts` or a summary of them."""

    clicked = Signal()

    def __init__(self, title: str, *parts: QWidget) -> None:
        super().__init__()
        self.button = flat_button(title, "chevron-right", self.clicked.emit)
        self.button.setToolTip("")
        self.button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        (font := self.button.font()).setBold(True)
        self.button.setFont(font)
        self.summary = label(wrap=True, muted=True)
        self.summary.setIndent(self.button.iconSize().width() + 8)
        self.summary.setMinimumWidth(1)
        self.parts = column(*parts)
        self.parts.setSpacing(4)
        self._body = widget_with(self.parts)
        self.setLayout(layout := column(rule(), self.button, self.summary, self._body))
        layout.setSpacing(2)
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self._body.isHidden()

    def set_open(self, is_open: bool) -> None:
        self._body.setVisible(is_open)
        self.button.setIcon(icon("chevron-down" if is_open else "chevron-right"))
        self.button.setAccessibleDescription("Open" if is_open else "Closed")
        self.set_summary(self.summary.text())

    def set_summary(self, text: str) -> None:
        self.summary.setText(text)
        self.summary.setVisible(bool(text) and not self.is_open)


class Folds(dict[str, Fold]):
    """The folds of a scrolling panel, by id.

    When a fold that opens would need a scroll bar, those that were opened earlier close.
    """

    def __init__(self, panel: QScrollArea, **folds: Fold) -> None:
        super().__init__(folds)
        self._panel = panel
        self.opened: list[str] = []  # The latest is last.

    def open_only(self, ids: Collection[str]) -> None:
        self.opened = [id for id in ids if id in self]
        for id, fold in self.items():
            if fold.is_open != (id in self.opened):
                fold.set_open(id in self.opened)

    def toggle(self, id: str) -> None:
        others = [each for each in self.opened if each != id]
        self.open_only(others if id in self.opened else [*others, id])

    def make_room(self) -> None:
        """Close folds until the panel fits, but never the latest, nor the fold being typed in."""
        focus = self._panel.window().focusWidget()
        for id in self.opened[:-1]:
            if self._overflows() and not (focus and self[id].isAncestorOf(focus)):
                self.toggle(id)

    def _overflows(self) -> bool:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        content, room = self._panel.widget(), self._panel.maximumViewportSize()
        assert content
        return self._panel.isVisible() and content.heightForWidth(room.width()) > room.height()
