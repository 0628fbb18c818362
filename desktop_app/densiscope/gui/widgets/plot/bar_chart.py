"""The widget that shows a `BarChart`."""

from collections.abc import Collection

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from densiscope.gui.widgets.basics import is_dark, tooltip
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.picture.charts.measure_chart import BarChart
from densiscope.picture.drawing.style import paper


class BarChartView(QWidget):
    """Shows `chart`, with a tooltip on each bar. `clicked` gives a bar's key, or None."""

    clicked = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__(mouseTracking=True)
        self.chart = BarChart("", [])
        self._selected: Collection[int] = ()
        self.setAccessibleName(name)
        self.setMinimumHeight(110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_chart(self, chart: BarChart) -> None:
        self.chart = chart
        self.setAccessibleDescription(chart.title)
        self.update()

    def highlight(self, keys: Collection[int]) -> None:
        self._selected = keys
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        dark = is_dark(self)
        shapes = self.chart.shapes(self.width(), self.height(), dark=dark, selected=self._selected)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor.fromRgba(paper(dark)))
            paint_shapes(painter, shapes)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        bar = self.chart.bar_at(event.position().x(), self.width())
        text = f"{bar.label}: {bar.text or 'no value'}" if bar else ""
        QToolTip.showText(event.globalPosition().toPoint(), tooltip(text), self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        bar = self.chart.bar_at(event.position().x(), self.width())
        self.clicked.emit(bar.key if bar else None)
