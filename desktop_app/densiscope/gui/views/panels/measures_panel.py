"""The drawer that charts a measure across the clusters, and ranks, colours and labels by it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QCheckBox, QToolButton, QWidget

from densiscope.describe.cluster_values import cluster_values, usual_measures
from densiscope.engine.settings import RANK
from densiscope.expressions.parser import quoted
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.measures_dialog import MeasuresDialog
from densiscope.gui.widgets.basics import STRETCH, column, flat_button, row, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.plot.bar_chart import BarChartView
from densiscope.picture.charts.measure_chart import BarChart, cluster_chart
from densiscope.picture.drawing.view import MEASURE

if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_NAMED = 8  # With more bars, there is no room for the default names.


def measures_button(session: Session, parent: QWidget) -> QToolButton:
    """Return a button that opens the dialog for measures, once there is a run to measure."""
    made = flat_button(
        "Edit measures…",
        "sigma",
        lambda: MeasuresDialog(session, parent).open(),
        "Add a sum, a mean or a rate for each cluster, rank the clusters, or keep only some",
    )

    def follow() -> None:
        made.setEnabled(session.describer.findings is not None)

    session.describer.changed.connect(follow)
    follow()
    return made


class MeasuresPanel(QWidget):
    """`name` is the charted measure. A measure that has just been added takes its place."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.name = session, ""
        self._offered: list[str] = []
        self.measure = combo("Measure", self._choose)
        self.ranks = self._check_box("Rank", "Rank the clusters by this measure", self._set_ranking)
        self.colours = self._check_box(
            "Colour", "Colour the plot by this measure", self._set_colouring
        )
        self.labels = self._check_box(
            "Label", "Write this measure on each cluster in the plot", self._set_labelling
        )
        self.edit, self.chart = measures_button(session, self), BarChartView("Chart of a measure")
        self.tools = row(self.measure, self.ranks, self.colours, self.labels, STRETCH, self.edit)
        self.setLayout(column(self.tools, self.chart))
        self.setFocusProxy(self.measure)
        self.chart.clicked.connect(self._select)
        for signal in (session.describer.changed, session.describer.filled, session.scenes.changed):
            signal.connect(self._refresh)
        session.selection.changed.connect(
            lambda: self.chart.highlight(set(session.selection.clusters.tolist()))
        )

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _check_box(self, text: str, tip: str, toggled: Callable[[bool], None]) -> QCheckBox:
        box = QCheckBox(text)
        box.setToolTip(tooltip(tip))
        box.clicked.connect(lambda: toggled(box.isChecked()))
        return box

    def _refresh(self) -> None:
        session, describer = self._session, self._session.describer
        record, findings, clusters = describer.record, describer.findings, describer.clusters
        if not self.isVisible():
            return
        for widget in (self.measure, self.ranks, self.colours, self.labels):
            widget.setEnabled(record is not None)
        if not (record and findings) or clusters is None:
            session.jobs.cancel("measure chart")
            self.chart.show_chart(BarChart("", []))
            return
        settings, view = record.run.settings, session.view.chosen
        names = usual_measures(settings, has_density=findings.has_density)
        names.remove(RANK)
        added = [name for name, _ in settings.measures if name not in self._offered]
        if added or self.name not in names:
            self.name = (added or names)[0]
        self._offered, name = names, self.name
        set_items(self.measure, [(each, each) for each in names], name)
        self.ranks.setChecked(settings.rank_by.removeprefix("-") == quoted(name))
        self.colours.setChecked(view.colour_by == MEASURE + name)
        self.labels.setChecked(view.label_by == name)
        order, colours = clusters["cluster"][:-2].to_numpy(), session.scenes.colours_of(record)
        titles = dict(record.names)
        if len(order) <= _MOST_NAMED:
            titles = dict(describer.default_names(record)) | titles

        def work() -> BarChart:
            if values := cluster_values(findings.source, record, name):
                return cluster_chart(values, order, colours, titles)
            return BarChart(f"These clusters have no {name}.", [])

        session.jobs.start("measure chart", work, self.chart.show_chart, quiet=True)

    def _choose(self, name: str) -> None:
        self.name = name
        self._refresh()

    def _set_ranking(self, is_on: bool) -> None:
        session = self._session
        session.history.set("rank_by", quoted(self.name) if is_on else "", session.document.table)

    def _set_colouring(self, is_on: bool) -> None:
        self._session.view.choose(colour_by=MEASURE + self.name if is_on else "")

    def _set_labelling(self, is_on: bool) -> None:
        view = self._session.view
        view.choose(label_by=self.name if is_on else "", labels=is_on or view.chosen.labels)

    def _select(self, cluster: int | None) -> None:
        selection, record = self._session.selection, self._session.describer.record
        if cluster is None or not record or selection.clusters.tolist() == [cluster]:
            selection.clear()
        else:
            selection.select_clusters(record.run.result, np.array([cluster]), self)
