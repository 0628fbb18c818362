"""One scatter plot, with zoom, pan, hover, picking and selection."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from densiscope.api import Floats
from densiscope.gui.jobs import Jobs
from densiscope.gui.widgets.basics import is_dark
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.gui.widgets.plot.selecting_box import SelectingBox
from densiscope.gui.widgets.plot.themed_plot import ThemedPlot
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.shapes import Box, Layer
from densiscope.picture.drawing.style import ACCENT
from densiscope.picture.drawing.view import Bounds, Canvas, Ticks
from densiscope.picture.layout.axis_ticks import axis_ticks
from densiscope.picture.render.raster import Picture, render
from densiscope.picture.render.scene_shapes import outside_note, scene_shapes
from densiscope.picture.scenes.scene import Scene

_MOST_POINTS_IN_A_FRAME = 1_200_000
_MOST_POINTS_IN_A_DRAFT = 400_000
_REACH_PIXELS = 9
_DEGREES_A_PIXEL, _DEGREES_A_KEY = 0.4, 10


class _Points(pg.GraphicsWidget):  # type: ignore[misc]
    """A layer over the view box, on which the points are painted in pixel coordinates."""

    def __init__(self, view: "ScatterPlot") -> None:
        super().__init__(view.box)
        self._view = view
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def paint(self, painter: QPainter, *_: object) -> None:
        self._view.paint_points(painter)


class ScatterPlot(ThemedPlot):
    """The widget that shows a scene. Large scenes are rendered in the background."""

    clicked_at = Signal(object, bool)  # What `probe` returns, and whether Shift was held.
    double_clicked_at = Signal(object)
    right_clicked_at = Signal(object)
    hovered_at = Signal(object)
    strays_clicked = Signal()  # A click on the note that counts the points out of view.
    camera_turned = Signal()
    painted = Signal()

    def __init__(self, jobs: Jobs) -> None:
        box = SelectingBox()
        super().__init__(viewBox=box)
        self.box, self._jobs = box, jobs
        self.shown: Scene | None = None
        self.picture: Picture | None = None
        self.keep_fitted: tuple[float, ...] | None = None  # Bounds to keep in view on a resize.
        self.camera: Camera | None = None
        self.aids: Layer | None = None  # Drawn over the scene, and so in no saved figure.
        self._is_locked = self._is_turning = False
        self._pivot = np.zeros(3)
        self._asked: tuple[Any, ...] = ()
        self._points = _Points(self)
        self.setAccessibleName("Scatter plot")
        self.setAcceptDrops(False)  # So that a dropped file reaches the window.
        self.setMinimumSize(160, 140)
        box.disableAutoRange()
        box.sigResized.connect(self._fit_layer)
        box.sigRangeChanged.connect(self._repaint)
        box.turned.connect(self._follow_drag)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def show_scene(
        self, scene: Scene | None, camera: Camera | None = None, *, still: bool = False
    ) -> None:
        """Show a scene. With `still`, new rows on the same columns do not reset the axes."""
        old, new = (each.layout if each else None for each in (self.shown, scene))
        is_new = not new or (new is not old and not (still and old and old.shares_axes(new)))
        self.shown, self.camera, self.box.turns = scene, camera, bool(camera)
        if is_new:
            self._jobs.cancel(self._channel)
            self.picture, self._asked = None, ()
            for number, side in enumerate(("bottom", "left")):
                has_own = new and (new.are_dates[number] or new.is_in_degrees)
                self.getAxis(side).own_ticks = partial(self._ticks, number) if has_own else None
                self.plotItem.showAxis(side, bool(new and new.has_ticks and not camera))
            # A map's ticks, such as 54°N, need no title.
            self.set_titles(*(new.titles[:2] if new and not new.is_in_degrees else ("", "")))
        self._repaint()

    def turn(self, across: float, up: float) -> None:
        """Turn the camera by these angles in degrees, around the points at the view's centre."""
        if not (self.shown and (before := self.camera)):
            return
        if not self._is_turning:
            self._pivot = self.shown.layout.middle_of(self.bounds, before)
        self.camera = before.turned(across, up)
        x, y, _ = self.camera.project(self._pivot) - before.project(self._pivot)
        self.keep_fitted = None
        self.box.translateBy(x=x, y=y)
        self._repaint()
        self.camera_turned.emit()

    @property
    def bounds(self) -> Bounds:
        (left, right), (bottom, top) = self.box.viewRange()
        return float(left), float(right), float(bottom), float(top)

    def look_at(self, bounds: tuple[float, ...]) -> None:
        self.box.setRange(xRange=bounds[:2], yRange=bounds[2:], padding=0)

    def keep_in_view(self, bounds: tuple[float, ...]) -> None:
        """Show these bounds, now and after any resize."""
        self.keep_fitted = bounds
        self.look_at(bounds)

    def fit(self, *, strays: bool = False) -> None:
        """Zoom to the clustered rows, leaving out far outliers unless `strays` is set."""
        if self.shown:
            layout = self.shown.layout
            self.keep_in_view(layout.frame(self.camera, layout.whole if strays else None))

    def lock_aspect(self, is_locked: bool) -> None:
        if is_locked != self._is_locked:
            self._is_locked = is_locked
            self.box.setAspectLocked(is_locked)

    @property
    def canvas(self) -> Canvas:
        width, height = max(1, round(self.box.width())), max(1, round(self.box.height()))
        return Canvas(
            self.bounds, width, height, self.devicePixelRatioF(), is_dark(self), self.camera
        )

    def paint_points(self, painter: QPainter) -> None:
        scene, canvas = self.shown, self.canvas
        left, right, bottom, top = canvas.bounds
        if scene is None or not (left < right and bottom < top):
            return
        count = len(scene.codes)
        quick = count <= _MOST_POINTS_IN_A_FRAME
        # The last picture cannot be rotated, so draw a sample of the points until the new one.
        has_turned = canvas.camera and not (
            self.picture and self.picture.canvas.camera == canvas.camera
        )
        if has_turned and not quick:
            self._jobs.cancel(self._channel)
            self.picture = render(scene, canvas, 1 + count // _MOST_POINTS_IN_A_DRAFT)
            self._asked = ()
        is_asked = self._asked and self._asked[0] is scene.codes and self._asked[1] == canvas
        if not is_asked and (quick or not self._is_turning):
            self._asked = scene.codes, canvas
            done = self._keep if quick else self._keep_and_repaint
            options = {"quiet": True, "patient": True, "inline": quick}
            self._jobs.start(self._channel, lambda: render(scene, canvas), done, **options)  # type: ignore[arg-type]
        if self.picture:
            # While a large scene is being drawn, its last picture follows the view.
            aids = outside_note(self.picture.outside, canvas)
            aids += self.aids.shapes(canvas, self.picture.marker_size) if self.aids else []
            paint_shapes(painter, scene_shapes(scene, canvas, self.picture, aids=aids))
            self.painted.emit()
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

    def repaint_aids(self) -> None:
        self._points.update()

    def keyPressEvent(self, event: Any) -> None:
        moves = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0)}
        moves |= {Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
        if event.key() not in moves:
            event.ignore()
            return
        (across, up), (left, right, bottom, top) = moves[event.key()], self.bounds
        if self.camera and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.turn(across * _DEGREES_A_KEY, up * _DEGREES_A_KEY)
            return
        self.keep_fitted = None
        self.box.translateBy(x=across * (right - left) / 10, y=up * (top - bottom) / 10)

    @property
    def _channel(self) -> str:
        return f"draw {id(self)}"

    def _ticks(self, axis: int) -> Ticks:
        return axis_ticks(self.shown.layout, self.canvas)[axis] if self.shown else []

    def _follow_drag(self, across: float, down: float, has_ended: bool) -> None:
        self.turn(-across * _DEGREES_A_PIXEL, down * _DEGREES_A_PIXEL)
        self._is_turning = not has_ended

    def _keep(self, picture: Picture) -> None:
        self.picture = picture

    def _keep_and_repaint(self, picture: Picture) -> None:
        self.picture = picture
        self._repaint()

    def _repaint(self, *_: object) -> None:
        self._points.update()
        for axis in map(self.getAxis, ("bottom", "left")):
            if axis.own_ticks:  # On a map, a move along one axis also moves the other's ticks.
                axis.picture = None
                axis.update()

    def _fit_layer(self) -> None:
        self._points.setGeometry(self.box.rect())
        if self.keep_fitted:
            self.look_at(self.keep_fitted)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self.right_clicked_at.emit(self.probe(event.scenePos()))
        if event.button() != Qt.MouseButton.LeftButton:
            return
        note = outside_note(self.picture.outside, self.canvas) if self.picture else []
        at = self.box.mapFromScene(event.scenePos())
        if any(isinstance(each, Box) and QRectF(*each[:4]).contains(at) for each in note):
            self.strays_clicked.emit()
        elif event.double():
            self.double_clicked_at.emit(self.probe(event.scenePos()))
        else:
            shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.clicked_at.emit(self.probe(event.scenePos()), shift)

    def _hover(self, position: QPointF) -> None:
        self.hovered_at.emit(self.probe(position))
