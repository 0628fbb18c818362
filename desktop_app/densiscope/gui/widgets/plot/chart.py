"""A small chart, whose axes may hold logarithms."""

from typing import Any

from PySide6.QtCore import Signal

from densiscope.gui.widgets.basics import tooltip
from densiscope.gui.widgets.plot.themed_plot import ThemedPlot
from densiscope.picture.layout.axis_ticks import log_ticks


class Chart(ThemedPlot):
    clicked_at = Signal(float, float)

    def __init__(self, across: str, up: str, name: str, tip: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.set_titles(across, up)
        self.setAccessibleName(name)
        self.setAccessibleDescription(tip)
        self.setToolTip(tooltip(tip))
        self.setMouseEnabled(False, False)
        self.setMinimumHeight(130)
        self.scene().sigMouseClicked.connect(self._click)

    def show_logarithms(self, axis: int, low: float, high: float) -> None:
        (self.setYRange if axis else self.setXRange)(low, high, padding=0)
        self.getAxis("left" if axis else "bottom").setTicks([log_ticks(low, high)])

    def _click(self, event: Any) -> None:
        box = self.plotItem.vb
        if box.sceneBoundingRect().contains(event.scenePos()):
            at = box.mapSceneToView(event.scenePos())
            self.clicked_at.emit(at.x(), at.y())
