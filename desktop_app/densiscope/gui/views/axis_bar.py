"""The drop-down lists above the plot, which choose its axes and its colouring."""

from PySide6.QtWidgets import QWidget

from densiscope.engine.settings import UNREDUCED
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, combo, label, row, set_items
from densiscope.picture.results import marked_extras
from densiscope.picture.view import View
from densiscope.prepare.columns import measurable_columns

_MOST_LISTED = 500


class AxisBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.kind = combo("Plot of", self._choose_kind)
        self.across = combo("Column across", lambda name: self._choose_axes(name, self._view.y))
        self.up = combo("Column up", lambda name: self._choose_axes(self._view.x, name))
        self.colour = combo("Colour by", lambda name: session.view.choose(colour_by=name))
        self.kind.setSizeAdjustPolicy(self.kind.SizeAdjustPolicy.AdjustToContents)
        for box in (self.across, self.up):
            box.setMinimumContentsLength(11)
        self._for_columns = [label(" Across"), self.across, label(" Up"), self.up]
        self._for_colour = [label("Colour"), self.colour]
        self.setLayout(row(self.kind, *self._for_columns, STRETCH, *self._for_colour))
        session.view.changed.connect(self._refresh)
        session.runs.shown_changed.connect(self._refresh)

    @property
    def _view(self) -> View:
        return self._session.view.layout.view if self._session.view.layout else View()

    def _numeric_columns(self) -> list[str]:
        session = self._session
        shown = [name for name in (self._view.x, self._view.y) if name]
        return list(
            dict.fromkeys([*measurable_columns(session.document.table)[:_MOST_LISTED], *shown])
        )

    def _choose_kind(self, kind: str) -> None:
        numeric = self._numeric_columns()
        clustered = [name for name in self._session.history.settings.columns if name in numeric]
        x, y, *_ = (
            [*dict.fromkeys(clustered + numeric), None, None] if kind == "columns" else (None, None)
        )
        self._session.view.choose(kind=kind, x=x, y=y, equal_aspect=None)

    def _choose_axes(self, x: str | None, y: str | None) -> None:
        self._session.view.choose(kind="columns", x=x, y=y, equal_aspect=None)

    def _refresh(self) -> None:
        session, view = self._session, self._view
        if not session.document.pipeline:
            return
        columns, numeric = (
            session.history.settings.columns,
            set(measurable_columns(session.document.table)),
        )
        kinds = [("Columns", "columns")] * bool(numeric)
        kinds += [("Principal components", "components")] * (
            len(numeric.intersection(columns)) == len(columns) > 1
        )
        kinds += [("Embedding", "embedding")] * (session.history.settings.reduce != UNREDUCED)
        set_items(self.kind, [*kinds, ("Layout from distances", "distances")], view.kind)
        choices = [*((name, name) for name in self._numeric_columns()), ("(row number)", None)]
        set_items(self.across, choices, view.x)
        set_items(self.up, choices, view.y)
        shown = session.runs.shown
        extras = shown.run.result.extras if shown else {}
        marked = marked_extras(shown, session.plugins.registry) if shown else ()
        shades = [(name.capitalize(), name) for name in extras if name not in marked]
        colour_by = session.view.chosen.colour_by if session.view.chosen.colour_by in extras else ""
        set_items(self.colour, [("Cluster", ""), *shades], colour_by)
        for widget in self._for_columns:
            widget.setVisible(view.kind == "columns")
        for widget in self._for_colour:
            widget.setVisible(bool(shades))
