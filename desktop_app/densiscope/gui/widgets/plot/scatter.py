"""One scatter plot, with zoom, pan, hover, picking and selection."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from densiscope.api import Floats
from densiscope.gui.jobs import Jobs
from densiscope.gui.widgets.basics import is_dark
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.picture.drawing import scene_shapes
from densiscope.picture.raster import Picture, render
from densiscope.picture.scene import Scene
from densiscope.picture.style import ACCENT
from densiscope.picture.ticks import date_ticks
from densiscope.picture.view import Bounds, Canvas

_MOST_POINTS_IN_A_FRAME = 1_200_000
_REACH_PIXELS = 9


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.enableAutoSIPrefix(False)
        self.shows_dates = False
        self._date_labels: dict[float, str] = {}
        # An axis that could shrink would change the view, and so its labels, and so on for ever.
        self.setStyle(maxTickLevel=1, tickLength=4, autoReduceTextSpace=False)

    def tickValues(self, low: float, high: float, size: float) -> Any:
        if not self.shows_dates:
            return super().tickValues(low, high, size)
        self._date_labels = dict(date_ticks(low, high, max(2, int(size // 130))))
        return [(1, list(self._date_labels))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Labels with up to 12 digits: pyqtgraph's six cannot tell map coordinates apart."""
        if self.shows_dates:
            return [self._date_labels.get(value, "") for value in values]
        return [f"{round(value / spacing) * spacing:.12g}" for value in values]


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]
    """A plot in the colours of the system's theme, without pyqtgraph's own menu and button."""

    def __init__(self, parent: QWidget | None = None, **options: Any) -> None:
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        super().__init__(parent, enableMenu=False, axisItems=axes, **options)
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(0, 4, 6, 0)
        self._apply_theme()

    def sizeHint(self) -> QSize:
        return QSize(200, 150)

    def set_titles(self, across: str, up: str) -> None:
        self.getAxis("left").textWidth = 0  # New data gets the room that its own labels need.
        for side, text in (("bottom", across), ("left", up)):
            self.getAxis(side).setLabel(html.escape(text), color=self._ink().name())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.__dict__.get("plotItem"):
            self._apply_theme()
        super().changeEvent(event)

    def _ink(self) -> QColor:
        return QColor("#c9ced6" if is_dark(self) else "#454b54")

    def _apply_theme(self) -> None:
        self.setBackground(self.palette().base().color())
        for side in ("left", "bottom", "right"):
            self.getAxis(side).setPen(self._ink())
            self.getAxis(side).setTextPen(self._ink())


class _SelectingBox(pg.ViewBox):  # type: ignore[misc]
    """A view box in which dragging pans, or selects if `tool` is "rectangle" or "lasso"."""

    drawn = Signal(object)

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.tool = "pan"
        self.trail: list[QPointF] = []

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self.tool == "pan" or axis is not None or event.button() != Qt.MouseButton.LeftButton:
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


class _Points(pg.GraphicsWidget):  # type: ignore[misc]
    """A layer over the view box, on which the points are painted in pixel coordinates."""

    def __init__(self, view: "ScatterPlot") -> None:
        super().__init__(view.box)
        self._view = view
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def paint(self, painter: QPainter, *_: object) -> None:
        self._view.paint_points(painter)


class ScatterPlot(ThemedPlot):
    clicked_at = Signal(object, bool)  # What `probe` returns, and whether Shift was held.
    hovered_at = Signal(object)

    def __init__(self, jobs: Jobs, parent: QWidget | None = None) -> None:
        box = _SelectingBox()
        super().__init__(parent, viewBox=box)
        self.box, self._jobs = box, jobs
        self.shown: Scene | None = None
        self.picture: Picture | None = None
        self.keep_fitted: tuple[float, ...] | None = None  # Bounds to keep in view on a resize.
        self._aspect: float | None = None
        self._asked: tuple[Any, ...] = ()
        self._points = _Points(self)
        self.setAccessibleName("Scatter plot")
        self.setAcceptDrops(False)  # So that a dropped file reaches the window.
        self.setMinimumSize(160, 140)
        box.disableAutoRange()
        box.sigResized.connect(self._fit_layer)
        box.sigRangeChanged.connect(self._repaint)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def show_scene(self, scene: Scene | None) -> None:
        if not scene or not self.shown or scene.layout is not self.shown.layout:
            self._jobs.cancel(self._channel)
            self.picture, self._asked = None, ()
            for side, is_date in zip(
                ("bottom", "left"), scene.layout.are_dates if scene else (), strict=False
            ):
                self.getAxis(side).shows_dates = is_date
            self.set_titles(*(scene.layout.titles if scene else ("", "")))
        self.shown = scene
        self._repaint()

    @property
    def bounds(self) -> Bounds:
        (left, right), (bottom, top) = self.box.viewRange()
        return float(left), float(right), float(bottom), float(top)

    def look_at(self, bounds: tuple[float, ...]) -> None:
        self.box.setRange(xRange=bounds[:2], yRange=bounds[2:], padding=0)

    def lock_aspect(self, aspect: float | None) -> None:
        if aspect != self._aspect:
            self._aspect = aspect
            self.box.setAspectLocked(aspect is not None, aspect or 1)

    @property
    def canvas(self) -> Canvas:
        width, height = max(1, round(self.box.width())), max(1, round(self.box.height()))
        return Canvas(self.bounds, width, height, self.devicePixelRatioF(), is_dark(self))

    def paint_points(self, painter: QPainter) -> None:
        scene, canvas = self.shown, self.canvas
        left, right, bottom, top = canvas.bounds
        if scene is None or not (left < right and bottom < top):
            return
        if not self._asked or self._asked[0] is not scene.codes or self._asked[1] != canvas:
            self._asked = scene.codes, canvas
            quick = len(scene.codes) <= _MOST_POINTS_IN_A_FRAME
            done = self._keep if quick else self._keep_and_repaint
            options = {"quiet": True, "patient": True, "inline": quick}
            self._jobs.start(self._channel, lambda: render(scene, canvas), done, **options)  # type: ignore[arg-type]
        if self.picture:
            # While a large scene is being drawn, its last picture follows the view.
            paint_shapes(painter, scene_shapes(scene, canvas, self.picture))
        if self.box.trail:
            painter.setPen(QPen(QColor(ACCENT), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPolygon(QPolygonF(self.box.trail))

    def probe(self, scene_position: QPointF) -> Floats | None:
        """Return [x, y, x tolerance, y tolerance] for picking at a mouse position.

        They are in the data's units. Returns None outside the plot.
        """
        reach = np.abs(self.box.viewPixelSize()) * _REACH_PIXELS
        if not (self.box.sceneBoundingRect().contains(scene_position) and reach.all()):
            return None
        at = self.box.mapSceneToView(scene_position)
        return np.array([at.x(), at.y(), *reach])

    def keyPressEvent(self, event: Any) -> None:
        moves = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0)}
        moves |= {Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
        if event.key() not in moves:
            event.ignore()
            return
        (across, up), (left, right, bottom, top) = moves[event.key()], self.bounds
        self.keep_fitted = None
        self.box.translateBy(x=across * (right - left) / 10, y=up * (top - bottom) / 10)

    @property
    def _channel(self) -> str:
        return f"draw {id(self)}"

    def _keep(self, picture: Picture) -> None:
        self.picture = picture

    def _keep_and_repaint(self, picture: Picture) -> None:
        self.picture = picture
        self._repaint()

    def _repaint(self, *_: object) -> None:
        self._points.update()

    def _fit_layer(self) -> None:
        self._points.setGeometry(self.box.rect())
        if self.keep_fitted:
            self.look_at(self.keep_fitted)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.clicked_at.emit(self.probe(event.scenePos()), shift)

    def _hover(self, position: QPointF) -> None:
        self.hovered_at.emit(self.probe(position))
