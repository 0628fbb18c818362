"""The drop-down lists above the plot, which choose its axes and its colouring."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from densiscope.columns.column_choice import measurable_columns
from densiscope.describe.cluster_values import usual_measures
from densiscope.gui.state.session import Session
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import STRETCH, ToolButton, label, row, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.picture.drawing.view import COLUMN, MEASURE, View
from densiscope.picture.layout.starting_view import suitable_kinds, view_of_kind
from densiscope.picture.scenes.colour_by import can_colour_by, colouring_columns
from densiscope.picture.scenes.run_scenes import marked_extras

_MOST_LISTED = 500
_KINDS = {
    "columns": "Columns",
    "columns 3d": "3-D columns",
    "components": "Principal components",
    "components 3d": "3-D components",
    "embedding": "Layout by similarity",
    "distances": "Layout from distances",
}
_NEARNESS_TIP = "Similar rows are drawn close together. The directions have no meaning."
_KIND_TIPS = {
    "columns": "Each axis is one of your columns.",
    "components": "Each axis blends several columns, to show as much variation as it can.",
    "embedding": f"{_NEARNESS_TIP} Nor do the sizes of groups or the spaces between them.",
    "distances": _NEARNESS_TIP,
}


class AxisBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.kind = combo("Plot of", self._choose_kind)
        self.kind.setPlaceholderText("No plot yet")
        self.across = combo("Column across", lambda name: self._choose_axes(x=name))
        self.up = combo("Column up", lambda name: self._choose_axes(y=name))
        self.third = combo("Third column", lambda name: self._choose_axes(z=name))
        self.colour = combo("Colour by", lambda name: session.view.choose(colour_by=name))
        self.streets = ToolButton()
        self.streets.setStyleSheet(theme.FLAT)
        self.streets.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._titles = [label(muted=True) for _ in range(3)]
        self._axes = list(zip(self._titles, (self.across, self.up, self.third), strict=True))
        pairs = (widget for pair in self._axes for widget in pair)
        self.setLayout(
            row(self.kind, *pairs, STRETCH, self.streets, label("Colour", muted=True), self.colour)
        )
        session.document.roles_changed.connect(self._refresh)
        session.view.changed.connect(self._refresh)
        session.runs.shown_changed.connect(self._refresh)

    @property
    def _view(self) -> View:
        return self._session.view.layout.view if self._session.view.layout else View()

    def _numeric_columns(self) -> list[str]:
        session = self._session
        shown = [name for name in (self._view.x, self._view.y, self._view.z) if name]
        return list(
            dict.fromkeys([*measurable_columns(session.document.table)[:_MOST_LISTED], *shown])
        )

    def _choose_kind(self, kind: str) -> None:
        session = self._session
        view = view_of_kind(kind, self._view, session.document.table, session.history.settings)
        session.view.choose(kind=kind, x=view.x, y=view.y, z=view.z, equal_aspect=None)

    def _choose_axes(self, **names: str | None) -> None:
        view = self._view
        axes = {"x": view.x, "y": view.y, "z": view.z} | names
        self._session.view.choose(kind=view.kind, equal_aspect=None, **axes)

    def _refresh(self) -> None:
        session, view = self._session, self._view
        if not session.document.pipeline:
            return
        kinds = {*suitable_kinds(session.document.table, session.history.settings), view.kind}
        set_items(self.kind, [(_KINDS[kind], kind) for kind in _KINDS if kind in kinds], view.kind)
        self.kind.setToolTip(tooltip(_KIND_TIPS.get(view.kind.removesuffix(" 3d"), "")))
        choices = [*((name, name) for name in self._numeric_columns()), ("Row number", None)]
        titles = ("X", "Y", "Z" if view.is_3d else "")
        for (title, box), text, name in zip(
            self._axes, titles, (view.x, view.y, view.z), strict=True
        ):
            set_items(box, choices, name)
            title.setText(text)
            for widget in (title, box):
                widget.setVisible(bool(text) and view.kind.startswith("columns"))
        self.streets.setVisible(bool(session.view.layout and session.view.layout.projection))
        self._list_colourings()

    def _list_colourings(self) -> None:
        session = self._session
        table, shown = session.document.table, session.runs.shown
        result, classes = shown.run.result if shown else None, session.document.class_column
        marked = marked_extras(shown, session.plugins.registry) if shown else ()
        items, colour_by = [("Cluster", "")], session.view.chosen.colour_by
        by_cluster = []
        if shown and (findings := session.describer.findings):
            measures = usual_measures(shown.run.settings, has_density=findings.has_density)
            own = dict(shown.run.settings.measures)
            by_cluster = [(n if n in own else f"Cluster {n}", MEASURE + n) for n in measures]
        items += [
            (name.replace("_", " ").capitalize(), name)
            for name in (result.extras if result else ())
            if name not in marked
        ]
        names = sorted(colouring_columns(table), key=lambda name: name != classes)[:_MOST_LISTED]
        items += [(f"True class ({name})", COLUMN + name) for name in names if name == classes]
        items += [*by_cluster, *((name, COLUMN + name) for name in names if name != classes)]
        is_known = can_colour_by(table, result, colour_by) or colour_by in dict(items).values()
        set_items(self.colour, items, colour_by if is_known else "")
