"""The commands for sketching, in their menu and on the strip above the plot."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from densiscope.gui.shell.commands import Commands
from densiscope.gui.shell.documents import Documents
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.notices import Notice, Offer
from densiscope.gui.state.session import Session
from densiscope.gui.views.strokes import DRAW, ERASE, SPRAY, TOOLS
from densiscope.sketch.brushes import Brush

_ICONS = {DRAW: "pencil", SPRAY: "spray-can", ERASE: "eraser"}


class SketchCommands(QObject):
    def __init__(self, session: Session, workspace: Workspace, documents: Documents) -> None:
        super().__init__(area := workspace.area)
        self._workspace = workspace
        self._session, self._area, self._documents = session, area, documents
        area.sketch_bar.brush.setValue(round(area.gestures.brush.radius))
        area.sketch_bar.brush.valueChanged.connect(self._set_brush)
        session.sketch.changed.connect(self._choose_first_tool)

    def fill(self, menu: QMenu, commands: Commands) -> None:
        session, area, gestures = self._session, self._area, self._area.gestures
        add = partial(commands.add, menu)
        add(
            "sketch.toggle",
            "&Sketch on This Data",
            self._toggle,
            "Ctrl+K",
            lambda: session.document.pipeline,
            ticked=lambda: session.sketch.is_on and not session.player.active,
            short="Sketch",
            icon="pencil-line",
        )
        menu.addSeparator()
        tools = [
            add(
                f"sketch.{tool}",
                tool.title(),
                partial(area.set_tool, tool),
                tool[0].upper(),
                lambda: gestures.can_sketch,
                ticked=partial(lambda own: area.plot.box.tool == own, tool),
                short=tool.title(),
                icon=_ICONS[tool],
            )
            for tool in TOOLS
        ]
        menu.addSeparator()
        add("sketch.add", "&Add a Point", gestures.add_point, "A", lambda: gestures.can_sketch)
        add(
            "sketch.erase_chosen",
            "Erase the Sele&cted Points",
            gestures.erase_chosen,
            ("Del", "Backspace"),
            lambda: gestures.can_sketch and len(session.document.table),
        )
        clear = add(
            "sketch.clear",
            "Erase A&ll Points",
            partial(gestures.erase_chosen, everything=True),
            when=lambda: gestures.can_sketch and len(session.document.table),
            short="Clear",
            icon="trash",
        )
        done = add(
            "sketch.done",
            "S&top Sketching",
            session.sketch.turn_off,
            when=lambda: session.sketch.is_on,
            short="Done",
            icon="check",
        )
        area.sketch_bar.add_buttons(tools, [clear, done])
        session.sketch.changed.connect(commands.refresh)

    def _toggle(self) -> None:
        """Turn sketching on or off.

        The command stays enabled for data that cannot be sketched on, so that it can explain why.
        """
        session, sketch = self._session, self._session.sketch
        if sketch.is_on and not session.player.active:
            sketch.turn_off()
        elif reason := sketch.why_not:
            offer = Offer("New sketch", self._documents.new_sketch)
            session.notices.show(Notice(reason, offer=offer))
        else:
            if session.player.active:
                self._workspace.show_drawer("")
            sketch.turn_on()
            self._area.plot.setFocus()
            self._circle_a_point()

    def _circle_a_point(self) -> None:
        """Pick the point nearest the centre of the plot, so that the eps circle is visible."""
        layout, canvas = self._session.view.layout, self._area.plot.canvas
        inspector = self._session.inspector
        if layout and self._session.sketch.axes and len(layout.x) and not inspector.rows:
            pixels = canvas.drawable(layout.position(slice(None)))
            gaps = np.hypot(*(pixels - (canvas.width / 2, canvas.height / 2)).T)
            inspector.pick(int(gaps.argmin()))

    def _choose_first_tool(self) -> None:
        if self._session.sketch.is_on:
            self._area.set_tool(DRAW)
        elif self._area.plot.box.tool in TOOLS:
            self._area.set_tool("pan")

    def _set_brush(self, radius: int) -> None:
        self._area.gestures.brush = Brush(radius)
