"""Choosing the steps that go into an animated GIF."""

import numpy as np
from PySide6.QtWidgets import QSpinBox, QWidget

from densiscope.api import readable
from densiscope.gui.widgets.basics import form_layout, label
from densiscope.gui.widgets.dialog import Dialog

MOST_FRAMES = 400


class AnimationDialog(Dialog):
    def __init__(self, parent: QWidget, step_count: int, position: int) -> None:
        super().__init__(parent, "Save steps as a GIF", "Save…")
        start = position if position < step_count else 0
        self.first = QSpinBox(maximum=step_count, value=start)
        self.last = QSpinBox(maximum=step_count, value=step_count)
        self.rate = QSpinBox(minimum=1, maximum=25, value=2 if step_count < MOST_FRAMES else 12)
        self._length = label(muted=True)
        boxes = {"From step": self.first, "To step": self.last, "Frames a second": self.rate}
        for box in boxes.values():
            box.valueChanged.connect(self._refresh)
        self.lay_out(form_layout(*boxes.items()), self._length)
        self.setMinimumWidth(360)
        self._refresh()

    @property
    def positions(self) -> list[int]:
        """The steps to save: all of a short range, or evenly spaced steps of a long range."""
        first, last = sorted((self.first.value(), self.last.value()))
        spaced = np.linspace(first, last, min(last - first + 1, MOST_FRAMES))
        return [round(each) for each in spaced.tolist()]

    def _refresh(self) -> None:
        frames, steps = len(self.positions), abs(self.last.value() - self.first.value()) + 1
        skipping = ""
        if steps > frames:
            skipping = f", one for about every {readable(steps / frames, 3)} steps"
        self._length.setText(f"{frames} frames{skipping}: {frames / self.rate.value():.0f} s")
