"""A small chart, whose axes may hold logarithms."""

from typing import Any

import numpy as np
from PySide6.QtCore import Signal

from densiscope.api import readable
from densiscope.gui.widgets.plot.scatter import ThemedPlot

# For an axis that spans more than so many powers of ten, the leading digits of its ticks.
_LEADS = (
    (3, (1,)),
    (1.8, (1, 3)),
    (0.7, (1, 2, 5)),
    (0.25, (1, 1.5, 2, 3, 4, 5, 7)),
    (-np.inf, (1, 1.1, 1.2, 1.3, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 7, 8, 9)),
)


def log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """The places and labels of the ticks, for an axis that holds logarithms."""
    span = high - low
    leads = next(leads for least, leads in _LEADS if span > least)
    powers = range(int(np.floor(low)), int(np.ceil(high)) + 1, 1 + int(span // 7))
    return [
        (np.log10(lead) + power, readable(lead * 10.0**power, brief=True))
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
