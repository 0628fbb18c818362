"""The cluster table, which is also the legend. It appears beside the plot and in a drawer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QWidget

from densiscope.api import NOISE, Ints
from densiscope.describe.findings import TOTALS
from densiscope.describe.run_descriptions import cluster_noun
from densiscope.describe.stability import TITLES, with_rounded_stability
from densiscope.engine.settings import Settings
from densiscope.expressions.parser import names_in
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.measures_panel import measures_button
from densiscope.gui.widgets.basics import (
    STRETCH,
    column,
    flat_button,
    is_dark,
    label,
    row,
    show_text,
)
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted
from densiscope.picture.drawing.style import cluster_colour

if TYPE_CHECKING:
    import polars as pl

HOW_TO_NAME = "Double-click a name to change it."
_NAME_WIDTH = 200
_OWN_TITLES = {"cluster", "name", "size", "share", "profile"}


class ClusterView(FrameView):
    """A table with a line for each cluster of the shown run, linked to the selection.

    The names can be edited. `choose_columns` takes the whole cluster table and returns the data
    frame to show.
    """

    def __init__(
        self,
        session: Session,
        title: str,
        choose_columns: Callable[[pl.DataFrame], pl.DataFrame] = lambda clusters: clusters,
    ) -> None:
        super().__init__(session.jobs, title, session.describer.as_text)
        self._session, self._describer, self._choose = session, session.describer, choose_columns
        self._labels: Ints = np.empty(0, int)  # For each line but the "all rows" total.
        self._is_stale = True
        content = self.content
        content.swatch, content.footers, content.rounds = self.colour_at, len(TOTALS), True
        content.edit, content.edited_column = self._rename, "name"
        content.is_default = self._has_default_name
        content.given_names = lambda: session.document.table.columns
        content.own_names = _OWN_TITLES
        content.modelReset.connect(self._hide_empty_noise, Qt.ConnectionType.QueuedConnection)
        self.least_widths = {"name": _NAME_WIDTH}
        self.freeze_first_column()
        self.picked.connect(self._select)
        session.describer.changed.connect(self._show_run)
        session.describer.filled.connect(self.refill)
        session.selection.changed.connect(self._follow_selection)
        session.scenes.changed.connect(self.update)  # The swatches follow the plot's colours.

    def showEvent(self, event: object) -> None:
        if self._is_stale:
            self._show_run()

    def colour_at(self, at: int) -> QColor | None:
        record = self._describer.record
        if not record or at >= len(self._labels):
            return None
        colours = self._session.scenes.colours_of(record)
        return QColor.fromRgba(cluster_colour(colours, self._labels[at], is_dark(self)))

    def refill(self) -> None:
        clusters = self._describer.clusters
        if self._is_stale or not self.isVisible():
            self._is_stale = True
        elif clusters is not None:
            self.show_cells(self._choose(clusters))

    def _show_run(self) -> None:
        self._is_stale = not self.isVisible()
        clusters = None if self._is_stale else self._describer.clusters
        self._labels = self._labels[:0] if clusters is None else clusters["cluster"][:-1].to_numpy()
        self.content.rates = self._describer.rates
        self.show_frame(None if clusters is None else self._choose(clusters))
        self._hide_empty_noise()
        self._show_selection()

    def _hide_empty_noise(self) -> None:
        record, noise_line = self._describer.record, self.content.rowCount() - len(TOTALS)
        self.hide_only(noise_line if record and not record.noise_count else None)

    def _has_default_name(self, at: int) -> bool:
        record = self._describer.record
        return not (record and at < len(self._labels) and self._labels[at] in record.names)

    def _rename(self, at: int, text: str) -> None:
        record, clusters = self._describer.record, self._describer.clusters
        # Opening a default name and leaving it as it was does not make it the user's own.
        if record and clusters is not None and text != clusters["name"][at]:
            self._session.names.rename(record, int(self._labels[at]), text)

    def _select(self) -> None:
        if record := self._describer.record:
            picked = self.picked_rows()()
            labels = self._labels[picked[picked < len(self._labels)]]
            self._session.selection.select_clusters(record.run.result, labels, self)

    def _follow_selection(self) -> None:
        selection = self._session.selection
        if selection.owner is not self:
            self._show_selection()

    def _show_selection(self) -> None:
        self.highlight_rows(np.flatnonzero(np.isin(self._labels, self._session.selection.clusters)))


def _on_two_lines(title: str) -> str:
    """Break a title at the space nearest its middle, so that its column leaves the names room."""
    spaces = [at for at, letter in enumerate(title) if letter == " "]
    at = min(spaces, key=lambda at: max(at, len(title) - at), default=None)
    return title if at is None else f"{title[:at]}\n{title[at + 1 :]}"


class ClustersPanel(QWidget):
    """The panel beside the plot, with each cluster's name and size, and the selected profile."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._describer, self._selection = session.describer, session.selection
        self._plugins = session.plugins
        self.title = label(bold=True)
        self.kept = label(wrap=True, muted=True)
        self.kept.setMinimumWidth(1)
        self.table = ClusterView(session, "Clusters", self._in_brief)
        self.table.fill_width_with("name")
        self.table.wrap_column("name")
        self.noise = flat_button("Show noise", "eye", self._select_noise, "Highlight the noise")
        self.clear = flat_button(
            "Show all", "eye", session.selection.clear, "Clear the selection (Esc)"
        )
        self.profile = label(wrap=True)
        self.profile.setMinimumWidth(1)
        self.kept.hide()
        self.title.setMinimumHeight(self.noise.sizeHint().height())
        top = row(self.title, STRETCH, self.clear, self.noise)
        self.setLayout(column(top, self.kept, self.table, self.profile))
        for signal in (self._describer.changed, self._describer.filled, self._selection.changed):
            signal.connect(self._refresh)

    def _in_brief(self, clusters: pl.DataFrame) -> pl.DataFrame:
        """Return the columns that fit beside the plot.

        After the size comes the measure that ranks the clusters, or else the first measure.
        """
        settings = self._describer.record.run.settings if self._describer.record else Settings()
        wanted = [*names_in(settings.rank_by), *dict(settings.measures)]
        measures = [name for name in wanted if name in clusters.columns[2:] and name != "size"][:1]
        titles = {name: _on_two_lines(self.table.content.full_title(name)) for name in measures}
        self.table.content.short_titles = {"cluster": "No.", **titles}
        return clusters[["cluster", "name", "size", *measures]]

    def _refresh(self) -> None:
        record, profiles = self._describer.record, self._describer.profiles
        settings = record.run.settings if record else Settings()
        show_text(self.kept, settings.keep and f"Only those with {settings.keep:.200}")
        noun = cluster_noun(settings, self._plugins.registry)
        self.title.setText(counted(len(record.colours), noun) if record else "Clusters")
        is_selected, chosen = self._selection.rows is not None, self._selection.clusters
        self.clear.setVisible(is_selected)
        self.noise.setVisible(not is_selected and bool(record and record.noise_count))
        text = ""
        if record and profiles and len(chosen) == 1:
            text = profiles.sentences[-2 if chosen[0] == NOISE else int(chosen[0])] or ""
        show_text(self.profile, text)
        self.resizeEvent(None)
        if text:  # It takes room from the table, perhaps that of the selected line.
            QTimer.singleShot(0, self, self.table.show_current_line)

    def resizeEvent(self, event: object) -> None:
        # A splitter would cut the last lines off, since it knows nothing of wrapped text.
        self.profile.setMinimumHeight(0)
        self.profile.setMinimumHeight(max(0, self.profile.heightForWidth(self.width())))

    def _select_noise(self) -> None:
        if record := self._describer.record:
            self._selection.select_clusters(record.run.result, np.array([NOISE]), self)


class ClusterTablePanel(QWidget):
    """The drawer that shows the cluster table at the window's width: a few columns, or all."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.table = ClusterView(session, "Cluster table", self._for_reading)
        self.copy = flat_button(
            "Copy", "copy", self.table.copy_all, "Copy these columns, for a spreadsheet"
        )
        self.all_columns = QCheckBox("All columns")
        self.all_columns.setToolTip("Also show areas, centres, extents, times and top categories")
        self.all_columns.toggled.connect(session.describer.show_all_columns)
        hint = label(HOW_TO_NAME, muted=True)
        hint.setMinimumWidth(1)
        self.measures = measures_button(session, self)
        self.tools = row(hint, STRETCH, self.all_columns, self.measures, self.copy)
        self.setLayout(column(self.tools, self.table))
        self.setFocusProxy(self.table)
        self._describer = session.describer

    def _for_reading(self, clusters: pl.DataFrame) -> pl.DataFrame:
        """Return the table with its stability rounded, and its note only if a cluster is weak."""
        findings, note = self._describer.findings, TITLES[1]
        if not findings or findings.known_stability is None or note not in clusters:
            return clusters
        return with_rounded_stability(clusters if clusters[note].count() else clusters.drop(note))

    def showEvent(self, event: object) -> None:
        self._describer.show_stability(True)

    def hideEvent(self, event: object) -> None:
        self._describer.show_stability(False)
