"""What a drag on the scatter plot does: pan, turn or select."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal

SELECTING_TOOLS = ("rectangle", "lasso")


class SelectingBox(pg.ViewBox):  # type: ignore[misc]
    """A view box in which dragging pans, or selects if `tool` is "rectangle" or "lasso".

    If `turns` is set, as in 3-D, a drag rotates the view instead of panning, unless Shift is held.
    """

    drawn = Signal(object)
    turned = Signal(float, float, bool)  # Pixels across and down, and whether the drag has ended.

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.tool, self.turns = "pan", False
        self.trail: list[QPointF] = []

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        is_left = axis is None and event.button() == Qt.MouseButton.LeftButton
        is_plain = not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        selects = self.tool in SELECTING_TOOLS
        if not selects and self.turns and is_left and is_plain:
            event.accept()
            moved = event.pos() - event.lastPos()
            self.turned.emit(moved.x(), moved.y(), event.isFinish())
            return
        if not (selects and is_left):
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        start, here = event.buttonDownPos(), event.pos()
        if self.tool == "rectangle":
            self.trail = [start, QPointF(here.x(), start.y()), here, QPointF(start.x(), here.y())]
        elif not self.trail or (here - self.trail[-1]).manhattanLength() > 6:
            self.trail = [*(self.trail or [start]), here]
        if event.isFinish():
            corners, self.trail = [self.mapToView(point) for point in self.trail], []
            self.drawn.emit(np.array([(corner.x(), corner.y()) for corner in corners]))
        self.update()
