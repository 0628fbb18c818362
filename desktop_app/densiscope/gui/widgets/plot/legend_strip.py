"""The legend below a plot."""

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from densiscope.gui.widgets.basics import is_dark
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.picture.drawing.shapes import Shape
from densiscope.picture.render.legend import LEGEND_LINE, legend_shapes
from densiscope.picture.scenes.scene import Legend

_INDENT = 8


class LegendStrip(QWidget):
    """It grows to fit its lines, unless it has a `zoom`. Then its text shrinks to fit."""

    def __init__(self) -> None:
        super().__init__()
        self.legend: Legend = []
        self.zoom: float | None = None

    def show_legend(self, legend: Legend) -> None:
        if legend != self.legend:
            self.legend = legend
            self.resizeEvent(None)
            self.update()

    def resizeEvent(self, event: object) -> None:
        if self.zoom is None:
            self.setFixedHeight(max(self._shapes_at(1)[1], LEGEND_LINE))

    def paintEvent(self, event: object) -> None:
        zoom = self.zoom or 1
        while zoom > 0.5 and self._shapes_at(zoom)[1] * zoom > self.height():
            zoom *= 0.95
        with QPainter(self) as painter:
            painter.translate(_INDENT, 0)
            painter.scale(zoom, zoom)
            paint_shapes(painter, self._shapes_at(zoom)[0])

    def _shapes_at(self, zoom: float) -> tuple[list[Shape], int]:
        return legend_shapes(self.legend, (self.width() - _INDENT) / zoom, is_dark(self))
