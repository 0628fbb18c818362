"""The filter's histogram. Dragging across its bars chooses a range."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QSizePolicy, QWidget

from densiscope.filter.histogram import Histogram
from densiscope.gui.widgets.basics import GAP, tinted, tooltip
from densiscope.host.phrases import counted


class HistogramView(QWidget):
    """Rows that the filter keeps are in colour, and the others are grey."""

    range_chosen = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.histogram: Histogram | None = None
        self._pressed_bar: int | None = None
        self.setAccessibleName("Histogram")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMouseTracking(True)
        self.setMinimumHeight(100)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_histogram(self, histogram: Histogram | None) -> None:
        self.histogram = histogram
        self.update()

    def paintEvent(self, event: object) -> None:
        palette, metrics = self.palette(), self.fontMetrics()
        foot = self.height() - metrics.height() - 2
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), foot, palette.base())
            if not (histogram := self.histogram):
                return
            width = self.width() / len(histogram.counts)
            scale = (foot - GAP) / histogram.counts.max()
            grey = tinted(self, palette.text().color(), 0.25)
            for counts, colour in (
                (histogram.counts, grey),
                (histogram.kept, palette.link().color()),
            ):
                for bar in counts.nonzero()[0].tolist():
                    height = max(1.0, float(counts[bar] * scale))
                    painter.fillRect(QRectF(bar * width, foot - height, width - 1, height), colour)
            painter.setPen(palette.placeholderText().color())
            line, sides = QRectF(0, foot + 2, self.width(), metrics.height()), Qt.AlignmentFlag
            for text, side in (
                (next(filter(None, histogram.lows)), sides.AlignLeft),
                (next(filter(None, reversed(histogram.highs))), sides.AlignRight),
            ):
                room = self.width() // 2 - GAP
                painter.drawText(
                    line, side, metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed_bar = self._bar_at(event)
            self.mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pressed_bar = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not (histogram := self.histogram):
            return
        bar = self._bar_at(event)
        rows = counted(int(histogram.counts[bar]), "row")
        span = " to ".join(dict.fromkeys([histogram.lows[bar], histogram.highs[bar]]))
        self.setToolTip(tooltip(f"{span}: {rows}" if span else ""))
        if self._pressed_bar is not None and (
            limits := histogram.limits(*sorted((self._pressed_bar, bar)))
        ):
            self.range_chosen.emit(*limits)

    def _bar_at(self, event: QMouseEvent) -> int:
        count = len(self.histogram.counts) if self.histogram else 1
        return min(max(int(event.position().x() / self.width() * count), 0), count - 1)
