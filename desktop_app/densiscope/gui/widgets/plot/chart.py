"""A small chart, whose axes may hold logarithms."""

from typing import Any

import numpy as np
from PySide6.QtCore import Signal

from densiscope.gui.widgets.plot.scatter import ThemedPlot


def _tick_text(value: float) -> str:
    return next(
        (
            f"{value / size:g}{unit}"
            for size, unit in ((1e6, "M"), (1e3, "k"))
            if size <= value < 1e9
        ),
        f"{value:g}",
    )


def log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """The places and labels of the ticks, for an axis that holds logarithms."""
    span = high - low
    leads = (
        (1,) if span > 3 else (1, 3) if span > 1.8 else (1, 2, 5) if span > 0.7 else range(1, 10)
    )
    powers = range(int(np.floor(low)), int(np.ceil(high)) + 1, 1 + int(span // 7))
    return [
        (np.log10(lead) + power, _tick_text(lead * 10.0**power))
        for power in powers
        for lead in leads
    ]


class Chart(ThemedPlot):
    clicked_at = Signal(float, float)

    def __init__(self, across: str, up: str, tip: str, **options: Any) -> None:
        super().__init__(**options)
        self.set_titles(across, up)
        self.setToolTip(tip)
        self.setAccessibleName(tip)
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
