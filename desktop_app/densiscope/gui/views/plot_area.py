"""The middle of the window: the axis choice, the plots, the legend and the time slider."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from densiscope.api import Floats
from densiscope.describe.run_descriptions import describe_row
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.session import Session
from densiscope.gui.views.axis_bar import AxisBar
from densiscope.gui.views.gestures import Gestures
from densiscope.gui.views.sketch_bar import SketchBar
from densiscope.gui.views.time_bar import TimeBar
from densiscope.gui.widgets.basics import column, label, row, tooltip
from densiscope.gui.widgets.plot.legend_strip import LegendStrip
from densiscope.gui.widgets.plot.linked_plots import LinkedPlots
from densiscope.gui.widgets.plot.scatter import ScatterPlot
from densiscope.gui.widgets.plot.step_tracking import Follower
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.view import COLUMN, Bounds
from densiscope.picture.layers.overlays import rings
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.maps.tiles import Credit, Streets, tiles_in_view
from densiscope.picture.render.scene_shapes import Remark
from densiscope.picture.scenes.picking import cluster_frame, nearest_row, rows_inside
from densiscope.picture.scenes.scene import Scene, joint_legend
from densiscope.picture.scenes.time_periods import describe_period


class _Pane(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.caption, self.plot = label(wrap=True), ScatterPlot(jobs)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.caption.setFixedHeight(3 * self.fontMetrics().height())
        self.setLayout(column(self.caption, self.plot))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)


class PlotArea(QWidget):
    menu_wanted = Signal(object)  # The row that was right-clicked, or None.

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._player, self._inspector = session, session.player, session.inspector
        self.panes = [_Pane(session.jobs)]
        self.plot = self.panes[0].plot
        self._streets: Streets | None = None
        self._is_short = False
        self._framed: tuple[object, ...] = ()
        self._linked = LinkedPlots(self)
        self._pane_row, self._legend = row(self.panes[0]), LegendStrip()
        self.axes, self.time = AxisBar(session), TimeBar(session.timeline)
        self.time.hide()
        self.gestures, self.sketch_bar = Gestures(session, self), SketchBar(session)
        parts = self.axes, self.sketch_bar, self._pane_row, self._legend, self.time
        self.setLayout(layout := column(*parts, growing=[self._pane_row]))
        layout.setSpacing(3)
        self._connect(self.plot)
        self.plot.right_clicked_at.connect(self._ask_for_menu)
        self.follower = Follower(self.plot)
        self._hovered: Floats | None = None
        self._hover_pause = QTimer(self, singleShot=True, interval=60)
        self._hover_pause.timeout.connect(self._describe_hovered)
        self.plot.painted.connect(self._ask_for_tiles)
        session.scenes.changed.connect(self._present)
        session.streets.changed.connect(self._present)
        session.timeline.changed.connect(self._offer_time)
        session.player.changed.connect(self._offer_time)
        session.player.frame_changed.connect(self._follow_player)
        session.inspector.changed.connect(self._present)
        session.eps_circle.changed.connect(self._present)
        session.sketch.drafted.connect(self._present)
        session.inspector.pointed_changed.connect(self._present)

    def set_tool(self, tool: str) -> None:
        self.sketch_bar.show_tool(tool)
        for pane in self.panes:
            pane.plot.box.tool = tool
            shapes = Qt.CursorShape
            pane.plot.viewport().setCursor(
                shapes.ArrowCursor if tool == "pan" else shapes.CrossCursor
            )

    def set_short(self, is_short: bool) -> None:
        """While a drawer takes height from the plot, the time slider shows only if it is in use."""
        self._is_short = is_short
        self._offer_time()

    def fit(self, *, strays: bool = False) -> None:
        """Zoom to the clustered rows, leaving out far outliers unless `strays` is set."""
        if (scene := self.plot.shown) and len(scene.codes):
            self.plot.fit(strays=strays)

    def zoom(self, factor: float) -> None:
        self.plot.keep_fitted = None
        self.plot.box.scaleBy((factor, factor))

    @property
    def equal_aspect(self) -> bool:
        layout = self._session.view.layout
        return bool(layout and layout.keeps_aspect(self._session.view.chosen.equal_aspect))

    @property
    def shown_scenes(self) -> list[Scene]:
        return [pane.plot.shown for pane in self.panes if pane.plot.shown]

    def leaveEvent(self, event: object) -> None:
        self._inspector.point_at(None)

    def _connect(self, plot: ScatterPlot) -> None:
        self.gestures.watch(plot)
        self._linked.add(plot)
        plot.clicked_at.connect(partial(self._click, side=len(self.panes) - 1))
        plot.double_clicked_at.connect(self._zoom_to_cluster)
        plot.strays_clicked.connect(partial(self.fit, strays=True))
        plot.camera_turned.connect(partial(self._note_angles, plot))
        plot.hovered_at.connect(self._hover)
        plot.box.drawn.connect(self._select)

    def _camera_for(self, layout: Layout) -> Camera | None:
        view = self._session.view
        camera = layout.camera(view.chosen.equal_aspect)
        if camera and len(view.angles) == 2:
            return replace(camera, azimuth=view.angles[0], elevation=view.angles[1])
        return camera

    def _note_angles(self, source: ScatterPlot) -> None:
        assert source.camera
        self._session.view.angles = source.camera.azimuth, source.camera.elevation

    def _offer_time(self) -> None:
        timeline = self._session.timeline
        if self._player.active and timeline.period:
            timeline.set_length(0)
        has_room = bool(timeline.period) or not self._is_short
        self.time.setVisible(bool(timeline.columns) and has_room and not self._player.active)

    def _ask_for_tiles(self) -> None:
        streets, scene = self._session.streets, self.plot.shown
        if streets.provider and scene:
            projection = scene.layout.projection
            streets.want(tiles_in_view(projection, self.plot.canvas) if projection else [])

    def with_streets(self, scene: Scene) -> Scene:
        """Return the scene with street tiles under it and their credit, if tiles are turned on."""
        streets, projection, known = self._session.streets, scene.layout.projection, self._streets
        if not (projection and streets.provider and streets.tiles):
            return scene
        if not (known and known.tiles is streets.tiles and known.projection == projection):
            self._streets = known = Streets(projection, streets.tiles)
        notes = *scene.notes, Credit(streets.provider.full_credit, scene.layout.notes)
        return replace(scene, backdrop=(known, *scene.backdrop), notes=notes)

    def _present(self) -> None:
        """Show the player's scenes, or else the sketch's draft, or else the runs' scenes."""
        made = self._session.scenes.made
        draft, still = self._session.sketch.draft, self._session.sketch.holds_view
        if stepping := self._player.scenes:
            made = stepping
        elif draft:
            made = draft.scenes
        elif made:
            overlays = self._session.eps_circle.overlays
            if self._inspector.pointed and not self.underMouse():
                overlays += (rings(made[0].layout, list(self._inspector.pointed)),)
            period = self._session.timeline.period
            notes = made[0].notes + ((Remark(describe_period(period)),) if period else ())
            made = [replace(made[0], overlays=overlays, notes=notes), *made[1:]]
        made = [self.with_streets(scene) for scene in made]
        camera = self._camera_for(made[0].layout) if made else None
        while len(self.panes) < len(made):
            self.panes.append(pane := _Pane(self._session.jobs))
            self._pane_row.addWidget(pane)
            self._connect(pane.plot)
            self.set_tool(self.plot.box.tool)
        for number, pane in enumerate(self.panes):
            scene = made[number] if number < len(made) else None
            pane.setVisible(scene is not None or number == 0)
            pane.caption.setVisible(len(made) > 1)
            pane.caption.setFixedHeight((1 if stepping else 3) * self.fontMetrics().height())
            pane.caption.setText(scene.title if scene else "")
            pane.plot.show_scene(scene, camera if scene else None, still=still)
            pane.plot.lock_aspect(bool(scene and (camera or self.equal_aspect)))
        if len(made) > 1:
            self._linked.share_view_of(self.plot)
        self._legend.show_legend(joint_legend(made))
        self._frame_new_layout(made[0].layout if made else None)

    def _frame_new_layout(self, layout: Layout | None) -> None:
        framed = (
            (layout.view, layout.projection, self.equal_aspect, layout.bounds) if layout else ()
        )
        deciding = slice(-1 if self._session.sketch.holds_view else None)
        if layout and framed[deciding] != self._framed[deciding]:
            stored = layout.stored_frame(self._session.view.chosen) if not self._framed else ()
            self.plot.keep_in_view(stored or layout.frame(self.plot.camera))
        self._framed = framed

    def _follow_player(self) -> None:
        self._present()
        if self._player.moment:
            self.follower.show(self._player.moment, follow=self._player.follow)
        elif not self._player.active:
            self.follower.release()

    @property
    def _settled_scene(self) -> Scene | None:
        """The shown scene, or None during a sketch's draft, whose rows are not yet the table's."""
        return None if self._session.sketch.draft else self.plot.shown

    def _find_row(self, channel: str, probe: Floats, found: Callable[[int | None], object]) -> None:
        session = self._session
        if scene := self._settled_scene:
            work = partial(nearest_row, scene, probe, self.plot.camera)
            session.jobs.start(channel, work, found, quiet=True, inline=session.document.is_small)

    def _click(self, probe: Floats | None, second: bool, side: int = 0) -> None:
        def found(at: int | None) -> None:
            if not self._player.active:
                self._inspector.pick(at, second=second)
            elif at is not None:
                self._player.jump_to_row(at, side)

        if probe is not None:
            self._find_row("pick", probe, found)

    def _ask_for_menu(self, probe: Floats | None) -> None:
        if probe is not None and not self._player.active:
            self._find_row("pick", probe, self.menu_wanted.emit)

    def _zoom_to_cluster(self, probe: Floats | None) -> None:
        session, scene, colouring = self._session, self._settled_scene, self._session.runs.colouring
        if probe is None or not scene or not colouring or self._player.active:
            return

        def found(bounds: Bounds | None) -> None:
            self._inspector.clear()  # The first of the two clicks picked a row.
            if self.plot.shown and self.plot.shown.layout is scene.layout:
                self.plot.keep_in_view(bounds or scene.layout.frame(self.plot.camera))

        work = partial(cluster_frame, scene, colouring.result.labels, probe, self.plot.camera)
        session.jobs.start("pick", work, found, quiet=True, inline=session.document.is_small)

    def _select(self, corners: Floats) -> None:
        if scene := self._settled_scene:
            self._session.selection.select(partial(rows_inside, scene, corners, self.plot.camera))

    def _hover(self, probe: Floats | None) -> None:
        self._hovered = probe
        self._hover_pause.start()

    def _describe(self, at: int) -> str:
        """Return the tooltip of a row: its result, and its cells in the columns that are in use."""
        session = self._session
        document, colouring = session.document, session.runs.colouring
        if not (layout := session.view.layout):
            return ""
        names = (
            *(document.name_column, layout.view.x, layout.view.y, layout.view.z),
            *(session.view.chosen.colour_by.partition(COLUMN)[2], session.timeline.column),
            *(*session.history.settings.columns[:4], document.class_column),
        )
        shown = [name for name in dict.fromkeys(names) if name and name in document.table.columns]
        result = colouring.result if colouring and not self._player.active else None
        return describe_row(document.table, result, at, shown)

    def _describe_hovered(self) -> None:
        def found(at: int | None) -> None:
            text = "" if at is None else self._describe(at)
            if self.underMouse():  # Else another view may be pointing at a row by now.
                self._inspector.point_at(at)
            QToolTip.showText(QCursor.pos(), tooltip(text), self)

        if self._hovered is None:
            found(None)
        else:
            self._find_row("hover", self._hovered, found)
