"""The View menu's commands for the plot: its mouse tools, its zoom and its layers."""

from functools import partial

from PySide6.QtCore import QObject, QSettings
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from densiscope.gui.shell.commands import Commands
from densiscope.gui.state import street_tiles
from densiscope.gui.state.session import Session
from densiscope.gui.state.street_tiles import agreed_provider, store_agreement
from densiscope.gui.views.dialogs.tiles_dialog import TilesDialog
from densiscope.gui.views.plot_area import PlotArea
from densiscope.picture.scenes.run_scenes import wants_outlines

_Key = QKeySequence.StandardKey


class PlotCommands(QObject):
    def __init__(self, session: Session, area: PlotArea, preferences: QSettings) -> None:
        super().__init__(area)
        self._session, self._area, self._preferences = session, area, preferences

    def fill(self, menu: QMenu, commands: Commands) -> None:
        session, area, view = self._session, self._area, self._session.view
        add = partial(commands.add, menu, when=lambda: session.document.pipeline)
        for tool, text, icon in (
            ("pan", "&Pan", "hand"),
            ("rectangle", "&Rectangle Selection", "square-dashed-mouse-pointer"),
            ("lasso", "&Lasso Selection", "lasso-select"),
        ):
            add(
                f"view.{tool}",
                text,
                partial(area.set_tool, tool),
                f"Ctrl+Shift+{tool[0].upper()}",
                ticked=partial(lambda own: area.plot.box.tool == own, tool),
                short=tool.title(),
                icon=icon,
            )
        menu.addSeparator()
        add(
            "view.zoom_in",
            "Zoom &In",
            partial(area.zoom, 1 / 1.5),
            (_Key.ZoomIn, "Ctrl+="),
            icon="zoom-in",
        )
        add("view.zoom_out", "Zoom &Out", partial(area.zoom, 1.5), _Key.ZoomOut, icon="zoom-out")
        add("view.fit", "&Fit the Data", area.fit, "Ctrl+0", short="Fit", icon="scan")
        add("view.fit_all", "Fit All Poi&nts", partial(area.fit, strays=True), "Ctrl+9")
        add(
            "view.equal_aspect",
            "Equal &Aspect",
            lambda: view.choose(equal_aspect=not area.equal_aspect),
            ticked=lambda: area.equal_aspect,
        )
        menu.addSeparator()
        add(
            "view.labels",
            "Cluster La&bels",
            lambda: view.choose(labels=not view.chosen.labels),
            "Ctrl+B",
            ticked=lambda: view.chosen.labels,
        )
        add(
            "view.outlines",
            "Cluster O&utlines",
            lambda: view.choose(outlines=not self._has_outlines()),
            "Ctrl+U",
            when=lambda: view.layout and not view.layout.view.is_3d,
            ticked=self._has_outlines,
        )
        add_for_map = partial(add, when=lambda: view.layout and view.layout.projection)
        streets = add_for_map(
            "view.streets",
            "Street Til&es",
            self._toggle_streets,
            ticked=lambda: bool(session.streets.provider),
            short="Streets",
            icon="map",
        )
        add_for_map("view.tile_server", "Tile Ser&ver…", self._ask_about_streets)
        add(
            "view.forget_tile_server",
            "For&get the Tile Server",
            self._forget_server,
            when=lambda: agreed_provider(self._preferences),
        )
        area.axes.streets.setDefaultAction(streets)

    def _has_outlines(self) -> bool:
        view = self._session.view
        return bool(
            view.layout and wants_outlines(view.layout, self._session.runs.shown, view.chosen)
        )

    def _toggle_streets(self) -> None:
        if self._session.streets.provider:
            self._session.streets.turn_off()
        elif provider := agreed_provider(self._preferences):
            self._session.streets.turn_on(provider)
        else:
            self._ask_about_streets()

    def _ask_about_streets(self) -> None:
        dialog = TilesDialog(
            self._area.window(), agreed_provider(self._preferences) or street_tiles.USUAL
        )

        def agreed() -> None:
            store_agreement(self._preferences, dialog.provider)
            self._session.streets.turn_on(dialog.provider)

        dialog.confirm.clicked.connect(agreed)
        dialog.open()

    def _forget_server(self) -> None:
        store_agreement(self._preferences, None)
        self._session.streets.turn_off()
        self._session.streets.clear_cache()
