"""The base of every pyqtgraph plot: its axes and its colours."""

import html
from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QColor

from densiscope.gui.widgets.basics import is_dark
from densiscope.picture.drawing.style import axis_colour
from densiscope.picture.drawing.view import Ticks
from densiscope.picture.layout.axis_ticks import tick_labels


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.enableAutoSIPrefix(False)
        self.own_ticks: Callable[[], Ticks] | None = None  # In place of round numbers.
        self._labels: dict[float, str] = {}
        # An axis that could shrink would change the view, and so its labels, and so on for ever.
        self.setStyle(maxTickLevel=1, tickLength=4, autoReduceTextSpace=False)

    def tickValues(self, low: float, high: float, size: float) -> Any:
        if not self.own_ticks:
            return super().tickValues(low, high, size)
        self._labels = dict(self.own_ticks())
        return [(1, list(self._labels))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Return labels of up to 12 digits, as pyqtgraph's six cannot tell map positions apart."""
        if self.own_ticks:
            return [self._labels.get(value, "") for value in values]
        return tick_labels([round(value / spacing) * spacing for value in values])


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]
    """A plot in the colours of the system's theme, without pyqtgraph's own menu and button."""

    def __init__(self, **options: Any) -> None:
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        super().__init__(enableMenu=False, axisItems=axes, **options)
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(3, 4, 6, 2)
        self._apply_theme()

    def sizeHint(self) -> QSize:
        return QSize(200, 150)

    def set_titles(self, across: str, up: str) -> None:
        self.getAxis("left").textWidth = 0  # New data gets the room that its own labels need.
        for side, text in (("bottom", across), ("left", up)):
            self.getAxis(side).setLabel(html.escape(text), color=self._ink().name())
            self.getAxis(side).resizeEvent()  # Recentre the title for its new width.

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.__dict__.get("plotItem"):
            self._apply_theme()
        super().changeEvent(event)

    def _ink(self) -> QColor:
        return QColor.fromRgba(axis_colour(is_dark(self)))

    def _apply_theme(self) -> None:
        self.setBackground(self.palette().base().color())
        for side in ("left", "bottom", "right"):
            self.getAxis(side).setPen(self._ink())
            self.getAxis(side).setTextPen(self._ink())
