"""The middle of the window: the axis choice, one plot or several side by side, and the legend."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCursor, QPainter
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from densiscope.api import NONE, Floats
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.session import Session
from densiscope.gui.views.axis_bar import AxisBar
from densiscope.gui.widgets.basics import column, is_dark, label, row, tooltip
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.gui.widgets.plot.scatter import ScatterPlot
from densiscope.picture.layout import Layout
from densiscope.picture.legend import LEGEND_LINE, legend_shapes
from densiscope.picture.overlays import rings
from densiscope.picture.results import run_scenes
from densiscope.picture.scene import Legend, Scene, clustered, fade_others, unclustered
from densiscope.pipeline.descriptions import describe_row


class _LegendStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.legend: Legend = []

    def show_legend(self, legend: Legend) -> None:
        if legend != self.legend:
            self.legend = legend
            self.resizeEvent(None)
            self.update()

    def resizeEvent(self, event: object) -> None:
        self.setFixedHeight(
            max(legend_shapes(self.legend, self.width() - 8, False)[1], LEGEND_LINE)
        )

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            painter.translate(8, 0)
            paint_shapes(painter, legend_shapes(self.legend, self.width() - 8, is_dark(self))[0])


class _Pane(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.caption, self.plot = label(wrap=True), ScatterPlot(jobs)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.caption.setFixedHeight(3 * self.fontMetrics().height())
        self.setLayout(column(self.caption, self.plot))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)


class PlotArea(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._player, self._inspector = session, session.player, session.inspector
        self.panes = [_Pane(session.jobs)]
        self.plot = self.panes[0].plot
        self._scenes: list[Scene] = []
        self._framed: object = None
        self._syncing = False
        self._pane_row, self._legend = row(self.panes[0]), _LegendStrip()
        self.axes = AxisBar(session)
        self.setLayout(layout := column(self.axes, self._pane_row, self._legend))
        layout.setSpacing(3)
        layout.setStretch(1, 1)
        self._connect(self.plot)
        self._hovered: Floats | None = None
        self._hover_pause = QTimer(self, singleShot=True, interval=60)
        self._hover_pause.timeout.connect(self._describe_hovered)
        for signal in (
            session.runs.shown_changed,
            session.runs.preview_changed,
            session.view.changed,
            session.selection.changed,
            session.selection.lit_changed,
        ):
            signal.connect(self._rebuild)
        session.player.frame_changed.connect(self._follow_player)
        session.inspector.changed.connect(self._present)
        session.inspector.pointed_changed.connect(self._present)

    def set_tool(self, tool: str) -> None:
        for pane in self.panes:
            pane.plot.box.tool = tool
            shapes = Qt.CursorShape
            pane.plot.viewport().setCursor(
                shapes.ArrowCursor if tool == "pan" else shapes.CrossCursor
            )

    def fit(self) -> None:
        if self._scenes:
            self.plot.look_at(self._scenes[0].layout.bounds)
            self.plot.keep_fitted = self._scenes[0].layout.bounds

    def zoom(self, factor: float) -> None:
        self.plot.keep_fitted = None
        self.plot.box.scaleBy((factor, factor))

    @property
    def equal_aspect(self) -> bool:
        chosen, layout = self._session.view.chosen.equal_aspect, self._session.view.layout
        return bool(layout and layout.shares_unit) if chosen is None else chosen

    @property
    def shown_scenes(self) -> list[Scene]:
        return [pane.plot.shown for pane in self.panes if pane.plot.shown]

    def leaveEvent(self, event: object) -> None:
        self._inspector.point_at(None)

    def _connect(self, plot: ScatterPlot) -> None:
        plot.clicked_at.connect(self._click)
        plot.hovered_at.connect(self._hover)
        plot.box.drawn.connect(self._select)
        plot.box.sigRangeChanged.connect(partial(self._link, plot))
        plot.box.sigRangeChangedManually.connect(self._moved)

    def _moved(self, *_: object) -> None:
        for pane in self.panes:
            pane.plot.keep_fitted = None

    def _link(self, source: ScatterPlot, *_: object) -> None:
        # A further plot that is merely being laid out must not move the main one.
        if self._syncing or not (source is self.plot or source.underMouse() or source.hasFocus()):
            return
        self._syncing = True
        for pane in self.panes:
            if pane.plot is not source:
                self._match(pane.plot, source)
        self._syncing = False

    def _match(self, plot: ScatterPlot, source: ScatterPlot) -> None:
        if plot is not self.plot:  # Else the two would differ in width, and so in scale.
            plot.getAxis("left").setWidth(self.plot.getAxis("left").width())
        plot.keep_fitted = source.bounds
        plot.look_at(source.bounds)

    def _rebuild(self) -> None:
        session = self._session
        layout, colour_by = session.view.layout, session.view.chosen.colour_by
        shown, compared, preview = session.runs.shown, session.runs.compared, session.runs.preview
        lit, registry = session.selection.lit, session.plugins.registry
        selected = session.selection.rows if lit is None else lit

        def work() -> list[Scene]:
            if not layout:
                return []
            if not shown:
                made = [unclustered(layout)]
            elif preview and not compared:
                made = [clustered(layout, preview)]
            else:
                made = run_scenes(layout, shown, compared, registry, colour_by)
                if preview:
                    made[0] = replace(clustered(layout, preview), title=made[0].title)
            if selected is not None:
                made[0] = fade_others(made[0], selected, "Not selected")
            return made

        session.jobs.start(
            "scene",
            work,
            self._take,
            quiet=True,
            patient=bool(layout),
            inline=session.document.is_small or not layout,
        )

    def _take(self, made: list[Scene]) -> None:
        self._scenes = made
        self._present()

    def _present(self) -> None:
        frame, made = self._player.frame, self._scenes
        if frame and self._player.active:
            made = [replace(frame.scene, title="")]
        elif made:
            overlays = self._inspector.explanation.overlays
            if self._inspector.pointed and not self.underMouse():
                overlays += (rings(made[0].layout, list(self._inspector.pointed)),)
            made = [replace(made[0], overlays=overlays), *made[1:]]
        while len(self.panes) < len(made):
            self.panes.append(pane := _Pane(self._session.jobs))
            self._pane_row.addWidget(pane)
            self._connect(pane.plot)
            self.set_tool(self.plot.box.tool)
        for number, pane in enumerate(self.panes):
            scene = made[number] if number < len(made) else None
            pane.setVisible(scene is not None or number == 0)
            pane.caption.setVisible(len(made) > 1)
            pane.caption.setText(scene.title if scene else "")
            pane.plot.show_scene(scene)
            pane.plot.lock_aspect(scene.layout.aspect if scene and self.equal_aspect else None)
            if number and scene:
                self._match(pane.plot, self.plot)
        self._legend.show_legend(list(dict.fromkeys(entry for s in made for entry in s.legend)))
        self._frame_new_layout(made[0].layout if made else None)

    def _frame_new_layout(self, layout: Layout | None) -> None:
        framed = layout and (layout.view, layout.bounds, self.equal_aspect)
        if layout and framed != self._framed:
            stored = self._session.view.chosen.bounds if self._framed is None else ()
            self.plot.keep_fitted = stored or layout.bounds
            self.plot.look_at(self.plot.keep_fitted)
        self._framed = framed

    def _follow_player(self) -> None:
        self._present()
        frame = self._player.frame
        if frame and self._player.follow and frame.focus != NONE:
            (x, y), (left, right, bottom, top) = (
                frame.scene.layout.position([frame.focus])[0],
                self.plot.bounds,
            )
            across, up = x - (left + right) / 2, y - (bottom + top) / 2
            near_edge = abs(across) > 0.35 * (right - left) or abs(up) > 0.35 * (top - bottom)
            if near_edge and np.isfinite([x, y]).all():
                self.plot.keep_fitted = None
                self.plot.box.translateBy(x=across, y=up)

    def _find_row(self, channel: str, probe: Floats, found: Callable[[int | None], object]) -> None:
        session, layout = self._session, self._session.view.layout
        if layout:
            work = partial(layout.nearest_row, *probe.tolist())
            session.jobs.start(channel, work, found, quiet=True, inline=session.document.is_small)

    def _click(self, probe: Floats | None, second: bool) -> None:
        def found(at: int | None) -> None:
            if not self._player.active:
                self._inspector.pick(at, second=second)
            elif at is not None:
                self._player.jump_to_row(at)

        if probe is not None:
            self._find_row("pick", probe, found)

    def _select(self, corners: Floats) -> None:
        if layout := self._session.view.layout:
            self._session.selection.select(partial(layout.inside, corners))

    def _hover(self, probe: Floats | None) -> None:
        self._hovered = probe
        self._hover_pause.start()

    def _describe_hovered(self) -> None:
        session = self._session

        def found(at: int | None) -> None:
            text = ""
            if at is not None and session.view.layout:
                view, result = (
                    session.view.layout.view,
                    session.runs.colouring[0]
                    if session.runs.colouring and not self._player.active
                    else None,
                )
                names = [
                    session.document.name_column,
                    view.x,
                    view.y,
                    *session.history.settings.columns[:4],
                    session.document.class_column,
                ]
                shown = [name for name in dict.fromkeys(names) if name]
                text = describe_row(session.document.table, result, at, shown)
            if self.underMouse():  # Else another view may be pointing at a row by now.
                self._inspector.point_at(at)
            QToolTip.showText(QCursor.pos(), tooltip(text), self)

        if self._hovered is None:
            found(None)
        else:
            self._find_row("hover", self._hovered, found)
