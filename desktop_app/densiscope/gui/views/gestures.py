"""Handling the mouse and the keys on a plot, for sketching and for dragging the eps circle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip, QWidget

from densiscope.api import Floats, Ints
from densiscope.columns.units import amount_in_words, symbol_of
from densiscope.gui.state.eps_circle_model import EpsCircle
from densiscope.gui.state.session import Session
from densiscope.gui.views.strokes import (
    DRAW,
    ERASE,
    SPRAY,
    TOOLS,
    Drawing,
    Erasing,
    Moving,
    Spraying,
    Stroke,
)
from densiscope.gui.widgets.plot.scatter import ScatterPlot
from densiscope.gui.widgets.plot.selecting_box import SELECTING_TOOLS
from densiscope.picture.drawing.shapes import Discs, Shape, Text
from densiscope.picture.drawing.style import axis_colour
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layers.eps_circle import STEM, Handle, find_handle
from densiscope.picture.scenes.picking import nearest_row
from densiscope.sketch.brushes import Brush, Plane
from densiscope.sketch.point_edits import Edit

_Type, _Key, _Button, _Cursor = QEvent.Type, Qt.Key, Qt.MouseButton, Qt.CursorShape
_DRAG_PIXELS, _POINT_PIXELS, _KEY_PIXELS = 4, 7, 10
_ARROWS = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}
_INVITATION = "Click to add a point, or drag to draw a trail of them."
_SPRAY_MS = 60


@dataclass(frozen=True, eq=False)
class _Aids:
    """The plot layer with the brush outline and the eps grip, which saved figures leave out."""

    shapes: Callable[[Canvas, int], list[Shape]]


class _Resizing:
    """A drag of the eps circle. The rim stays `stem` pixels short of the mouse.

    The array `towards` is updated in place to point from the circle's centre to the mouse.
    """

    def __init__(self, circle: EpsCircle, centre: Floats, towards: Floats, stem: float) -> None:
        self._stem = stem
        self._circle, self._centre, self._towards = circle, centre, towards

    def move(self, to: Floats, plane: Plane) -> None:
        if length := np.hypot(*(to - self._centre)):
            self._towards[:] = (to - self._centre) / length
            pixel = self._centre + self._towards * max(length - self._stem, 1)
            self._circle.drag_to(plane.on_axes(pixel))

    def end(self) -> None:
        self._circle.release()


@dataclass(eq=False)
class _Press:
    """A mouse button that is held down.

    Until it has a `stroke`, moving the mouse calls `drag`, and releasing the button calls `click`.
    """

    plot: ScatterPlot
    button: Qt.MouseButton
    at: Floats
    stroke: Stroke | None = None
    drag: Callable[[], Stroke | None] | None = None
    click: Callable[[], object] | None = None


class Gestures(QObject):
    """An event filter that handles sketching and the eps circle. Other events reach the plot."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._sketch, self._circle = session, session.sketch, session.eps_circle
        self.brush = Brush(30)
        self._plots: list[ScatterPlot] = []
        self._press: _Press | None = None
        self._mouse: tuple[ScatterPlot, Floats] | None = None
        self._towards = np.array([0.7, -0.7])
        self._spray_clock = QTimer(self, interval=_SPRAY_MS)
        self._spray_clock.timeout.connect(self._linger)

    @property
    def can_sketch(self) -> bool:
        return self._sketch.is_ready and not self._session.player.active

    def watch(self, plot: ScatterPlot) -> None:
        self._plots.append(plot)
        plot.aids = _Aids(partial(self._aids, plot))
        plot.installEventFilter(self)
        plot.viewport().installEventFilter(self)

    def handle(self, plot: ScatterPlot) -> Handle | None:
        """Return the handle of the eps circle on a plot, or None if it cannot be dragged."""
        if not plot.shown or plot.camera or self._session.player.active:
            return None
        return find_handle(plot.shown.overlays, plot.canvas, self._towards)

    def add_point(self) -> None:
        """Add a point beside the picked point, or else in the middle of the plot."""
        plot, layout, rows = self._plots[0], self._session.view.layout, self._session.inspector.rows
        canvas = plot.canvas
        size = np.array([canvas.width, canvas.height])
        at = canvas.drawable(layout.position([rows[0]]))[0] + (16, 0) if layout and rows else -size
        self._tap(plot, at if canvas.holds(at) else size / 2)

    def erase_chosen(self, *, everything: bool = False) -> None:
        """Erase the selected points, or else the picked point. `everything` erases all points."""
        if not self._press and (edit := self._begin(self._plots[0])):
            self._sketch.change(edit.erased(np.isin(edit.rows, self._chosen) | everything))
            self._sketch.finish()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if isinstance(event, QMouseEvent):
            plot = watched.parent()
            return isinstance(plot, ScatterPlot) and self._take_mouse(plot, event)
        if isinstance(event, QKeyEvent) and isinstance(watched, ScatterPlot):
            return self._take_key(watched, event)
        if kind == _Type.Leave and self._mouse:
            self._mouse[0].repaint_aids()
            self._mouse = None
        elif kind == _Type.WindowDeactivate and self._press:
            self._release(self._press)  # The button's release may never arrive.
        return False

    @property
    def _chosen(self) -> Ints:
        selected = self._session.selection.rows
        picked = np.array(self._session.inspector.rows, int)
        return picked if selected is None else np.flatnonzero(selected)

    def _tool(self, plot: ScatterPlot) -> str:
        """Return the sketching tool in use, or "" if there is none."""
        return str(plot.box.tool) if plot.box.tool in TOOLS and self.can_sketch else ""

    def _take_key(self, plot: ScatterPlot, event: QKeyEvent) -> bool:
        if self._press and event.key() == _Key.Key_Escape:
            event.accept()  # So that Qt sends a key press, and does not fire the shortcut.
            if event.type() == _Type.KeyPress:
                self._press.stroke = self._press.drag = self._press.click = None
                self._sketch.abandon()
                self._circle.abandon()
            return True
        is_nudge = event.key() in _ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.type() != _Type.KeyPress or not (is_nudge and self.can_sketch) or self._press:
            return False
        if len(points := self._chosen) and self._begin(plot):
            plane, is_selection = _plane(plot), self._session.selection.rows is not None
            stroke = Moving(self._sketch, plane.size / 2, points, are_selected=is_selection)
            stroke.move(plane.size / 2 + _KEY_PIXELS * np.array(_ARROWS[_Key(event.key())]), plane)
            stroke.end()
        return True

    def _take_mouse(self, plot: ScatterPlot, event: QMouseEvent) -> bool:
        place = plot.box.mapFromScene(plot.mapToScene(event.position().toPoint()))
        at, kind, press = np.array([place.x(), place.y()]), event.type(), self._press
        is_inside = plot.box.rect().contains(place)
        self._mouse = (plot, at) if is_inside else None
        if press:
            if not event.buttons() & press.button:
                self._release(press)
            elif kind == _Type.MouseMove:
                self._move(press, at)
            return True
        if kind == _Type.MouseMove:
            if not event.buttons():
                self._show_cursor(plot, at)
            # A point's tooltip would cover the place where the next one goes.
            return bool(self._tool(plot)) and not event.buttons()
        if kind != _Type.MouseButtonRelease and is_inside:
            self._press = self._pressed(plot, at, event)
        if self._press:
            plot.setFocus()
            plot.hovered_at.emit(None)
            QToolTip.hideText()
        return bool(self._press)

    def _pressed(self, plot: ScatterPlot, at: Floats, event: QMouseEvent) -> _Press | None:
        tool, press = self._tool(plot), _Press(plot, event.button(), at)
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if tool and press.button == _Button.RightButton:
            brush = self.brush if tool != DRAW else Brush(_POINT_PIXELS + 2)
            if self._begin(plot):
                press.stroke = Erasing(self._sketch, at, _plane(plot), brush)
            return press
        if press.button != _Button.LeftButton:
            return None
        row = self._row_at(plot, at) if tool else None
        probe = plot.probe(plot.box.mapToScene(*at.tolist()))
        pick = partial(plot.clicked_at.emit, probe, shift)
        if handle := self._handle_at(plot, at):
            press.drag = partial(self._grab, handle, at)
            press.click = partial(self._tap, plot, at) if tool == DRAW and row is None else pick
        elif tool == DRAW and row is not None:
            press.drag, press.click = partial(self._pick_up, plot, at, row), pick
        elif not tool:
            return None
        elif self._begin(plot):
            if tool == DRAW:
                press.stroke = Drawing(self._sketch, at, _plane(plot))
            else:
                kind = Spraying if tool == SPRAY else Erasing
                press.stroke = kind(self._sketch, at, _plane(plot), self.brush)
                self._spray_clock.start()
        return press

    def _move(self, press: _Press, at: Floats) -> None:
        if press.drag and np.hypot(*(at - press.at)) >= _DRAG_PIXELS:
            press.stroke, press.drag, press.click = press.drag(), None, None
        if press.stroke:
            press.stroke.move(at, _plane(press.plot))
        if isinstance(press.stroke, Spraying | Erasing):
            press.plot.repaint_aids()

    def _release(self, press: _Press) -> None:
        self._press = None
        self._spray_clock.stop()
        if press.stroke:
            press.stroke.end()
        elif press.click:
            press.click()

    def _linger(self) -> None:
        if self._press and isinstance(self._press.stroke, Spraying):
            self._press.stroke.linger(_plane(self._press.plot))

    def _begin(self, plot: ScatterPlot, circled: int | None = None) -> Edit | None:
        if not self.can_sketch:
            return None
        if self._session.timeline.period:  # A stroke must not reach points that are hidden.
            self._session.timeline.set_length(0)
        picked = next(iter(self._session.inspector.rows), None)
        return self._sketch.begin(plot.bounds, picked if circled is None else circled)

    def _tap(self, plot: ScatterPlot, at: Floats) -> None:
        if not self._press and self._begin(plot):
            Drawing(self._sketch, at, _plane(plot)).end()

    def _pick_up(self, plot: ScatterPlot, at: Floats, row: int) -> Stroke | None:
        """Start moving a point. If it is selected, the whole selection moves with it."""
        selected = self._session.selection.rows
        if row >= len(self._session.document.table) or not self._begin(plot, row):
            return None
        is_group = selected is not None and bool(selected[row])
        points = self._chosen if is_group else np.array([row])
        return Moving(self._sketch, at, points, are_selected=is_group)

    def _grab(self, handle: Handle, at: Floats) -> Stroke | None:
        if not self._circle.grab():
            return None
        # Allow for a press that is off the grip's centre, so that the circle does not jump.
        off_middle = np.hypot(*(at - handle.centre)) - np.hypot(*(handle.grip - handle.centre))
        stem = STEM + off_middle if handle.is_on_grip(at) else 0
        return _Resizing(self._circle, handle.centre, self._towards, stem)

    def _row_at(self, plot: ScatterPlot, at: Floats) -> int | None:
        plane, scenes = _plane(plot), self._session.scenes.made
        probe = np.append(plane.on_axes(at), np.abs(plane.pixel) * _POINT_PIXELS)
        return nearest_row(scenes[0], probe) if scenes else None

    def _handle_at(self, plot: ScatterPlot, at: Floats) -> Handle | None:
        """Return the eps circle's handle if the mouse is on it, or else None.

        Only the pan tool can grab the rim, which would be in the way of drawing and selecting.
        """
        handle = self.handle(plot)
        is_on = handle and (
            handle.is_on_grip(at) or (plot.box.tool == "pan" and handle.is_on_rim(at))
        )
        return handle if is_on else None

    def _show_cursor(self, plot: ScatterPlot, at: Floats) -> None:
        tool = self._tool(plot)
        shape = (
            _Cursor.CrossCursor if tool or plot.box.tool in SELECTING_TOOLS else _Cursor.ArrowCursor
        )
        if self._handle_at(plot, at):
            shape = _Cursor.SizeAllCursor
        elif tool == DRAW and self._row_at(plot, at) is not None:
            shape = _Cursor.OpenHandCursor
        if tool in (SPRAY, ERASE) or shape != plot.viewport().cursor().shape():
            plot.viewport().setCursor(shape)
            plot.repaint_aids()

    def _aids(self, plot: ScatterPlot, canvas: Canvas, marker_size: int) -> list[Shape]:
        shapes, tool, ink = list[Shape](), self._tool(plot), axis_colour(canvas.dark)
        mouse = self._mouse[1] if self._mouse and self._mouse[0] is plot else None
        stroke = self._press.stroke if self._press else None
        if tool == DRAW and plot.shown and not len(plot.shown.codes):
            shapes.append(Text(canvas.width / 2, canvas.height / 2, _INVITATION, ink, size=16))
        is_lit = isinstance(stroke, _Resizing)
        if (is_lit or not stroke) and (handle := self.handle(plot)) and (eps := self._circle.eps):
            is_lit = is_lit or (mouse is not None and bool(self._handle_at(plot, mouse)))
            shapes += handle.shapes(self._describe(eps), canvas, is_lit=is_lit)
        if tool in (SPRAY, ERASE) and mouse is not None and not is_lit:
            shapes.append(Discs(mouse[None], self.brush.radius, ink))
        return shapes

    def _describe(self, eps: float) -> str:
        pipeline, shown = self._session.document.pipeline, self._session.runs.shown
        unit = symbol_of(pipeline.distance_unit(shown.run.settings)) if pipeline and shown else ""
        return f"eps {amount_in_words(eps, unit)}"


def _plane(plot: ScatterPlot) -> Plane:
    layout = plot.shown.layout if plot.shown else None
    return Plane(plot.canvas, layout.projection if layout and layout.is_in_degrees else None)
