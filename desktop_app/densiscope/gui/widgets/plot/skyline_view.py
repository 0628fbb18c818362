"""The widget that shows a `Skyline` chart, with zoom, hover and selection of a range."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

from densiscope.api import Flags, Floats
from densiscope.gui.widgets.basics import is_dark
from densiscope.gui.widgets.plot.chart import Chart
from densiscope.picture.charts.skyline import Skyline
from densiscope.picture.drawing.style import ACCENT
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.axis_ticks import log_ticks, with_unit

_FEWEST_PLACES = 10


class _Box(pg.ViewBox):  # type: ignore[misc]
    """A view box in which dragging pans, or marks a range if `selects` is set.

    The wheel zooms horizontally, or vertically with Shift.
    """

    stretch_drawn = Signal(float, float, bool)  # Its ends, and whether the drag is over.

    def __init__(self, selects: bool) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self._selects = selects

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if not self._selects or axis is not None or event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        ends = sorted(self.mapToView(at).x() for at in (event.buttonDownPos(), event.pos()))
        self.stretch_drawn.emit(*ends, event.isFinish())

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        is_upwards = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        super().wheelEvent(event, int(bool(is_upwards)) if axis is None else axis)


class _Picture(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, view: "SkylineView") -> None:
        super().__init__()
        self._view = view

    def boundingRect(self) -> QRectF:
        rect: QRectF = self._view.box.viewRect()
        return rect

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        if (image := self._view.image()) is not None:
            target = painter.transform().mapRect(self.boundingRect())
            painter.resetTransform()
            painter.drawImage(target, image)


class SkylineView(Chart):
    hovered_at = Signal(object)  # The place and the level, or None.
    stretch_chosen = Signal(float, float)

    def __init__(self, across: str, up: str, name: str, *, selects: bool = False) -> None:
        box = _Box(selects)
        super().__init__(across, up, name, viewBox=box)
        self.box, self.titles = box, (across, up)
        self.skyline: Skyline | None = None
        self._selected: Flags | None = None
        self._drawn: tuple[Canvas, QImage] | None = None
        self.setMouseEnabled(True, True)
        self.setAcceptDrops(False)
        self.getAxis("left").setWidth(56)
        pen = pg.mkPen(ACCENT, width=2)
        self._picture, self._outline = _Picture(self), pg.PlotCurveItem(pen=pen)
        self.marks = pg.ScatterPlotItem(size=11, pen=pen, brush=None)
        self._stretch = pg.LinearRegionItem(movable=False, brush=(216, 27, 96, 40), pen=pen)
        self._level = pg.InfiniteLine(angle=0, pen=pen)
        for item in (self._picture, self._outline, self.marks, self._stretch, self._level):
            self.addItem(item, ignoreBounds=True)
        self._stretch.hide()
        self._level.hide()
        box.disableAutoRange()
        box.sigYRangeChanged.connect(self._place_ticks)
        box.stretch_drawn.connect(self._draw_stretch)
        self.scene().sigMouseMoved.connect(self._hover)

    def show_skyline(self, skyline: Skyline | None, selected: Flags | None = None) -> None:
        """Show a chart, with a mask of the selected rows. The zoom is kept if the bounds match."""
        is_new = skyline and not (self.skyline and self.skyline.bounds == skyline.bounds)
        self.skyline, self._drawn = skyline, None
        self._selected = selected[skyline.rows] if skyline and selected is not None else None
        if skyline and is_new:
            left, right, bottom, top = skyline.bounds
            fewest = min(_FEWEST_PLACES, right)
            self.setLimits(
                xMin=left, xMax=right, yMin=bottom, yMax=top, minXRange=fewest, minYRange=0.02
            )
            self.fit()
        self._picture.update()

    def show_unit(self, unit: str) -> None:
        """Name the unit of eps on the axis."""
        across, up = self.titles
        self.set_titles(across, with_unit(up, unit))

    def show_outline(self, corners: Floats | None) -> None:
        self._outline.setData(*(np.empty((2, 0)) if corners is None else corners.T))

    def show_level(self, level: float | None) -> None:
        self._level.setVisible(level is not None)
        self._level.setValue(level or 0)

    def mark_rows(self, rows: list[int]) -> None:
        """Draw a ring at the end of each of these rows' lines."""
        skyline = self.skyline
        if skyline is None:
            self.marks.clear()
            return
        places = skyline.places[rows]
        places = places[places >= 0]
        self.marks.setData(places + 0.5, skyline.heights[places])

    def fit(self) -> None:
        if self.skyline:
            bounds = self.skyline.bounds
            self.box.setRange(xRange=bounds[:2], yRange=bounds[2:], padding=0)

    def image(self) -> QImage | None:
        """Return the image of the chart for the current view, or None if there is no chart."""
        if self.skyline is None:
            return None
        (left, right), (bottom, top) = self.box.viewRange()
        size = max(1, round(self.box.width())), max(1, round(self.box.height()))
        canvas = Canvas((left, right, bottom, top), *size, self.devicePixelRatioF(), is_dark(self))
        if not self._drawn or self._drawn[0] != canvas:
            pixels = self.skyline.render(canvas, self._selected)
            height, width = pixels.shape
            image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32)
            self._drawn = canvas, image.copy()
        return self._drawn[1]

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered_at.emit(None)
        super().leaveEvent(event)

    def _place_ticks(self, _: object, levels: tuple[float, float]) -> None:
        self.getAxis("left").setTicks([log_ticks(*levels)])

    def _hover(self, position: QPointF) -> None:
        at = self.box.mapSceneToView(position)
        is_inside = self.box.sceneBoundingRect().contains(position)
        self.hovered_at.emit((at.x(), at.y()) if is_inside else None)

    def _draw_stretch(self, first: float, last: float, is_over: bool) -> None:
        self._stretch.setRegion((first, last))
        self._stretch.setVisible(not is_over)
        if is_over:
            self.stretch_chosen.emit(first, last)
