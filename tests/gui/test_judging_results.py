"""Choosing eps, explaining, comparing, and the table of rows."""

import numpy as np
import pytest
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtTest import QTest

from densiscope.gui.widgets.frame_view import FrameView
from densiscope.picture.drawing.style import Mark
from densiscope.picture.layers.overlays import Stroke
from driver import LEFT


def test_the_k_distance_line_is_tied_to_eps_both_ways(app):
    app.sample("Moons")
    app.menu("drawer.eps")
    panel = app.window.workspace.panels["eps"]
    app.type("eps", "0.1")
    assert [line.value() for line in panel.lines] == pytest.approx([-1, -1])
    app.drag([(0.2, -1), (0.2, -1.1), (0.2, -1.2)], panel.k_chart, release=False)
    previewed = app.session.runs.preview[0]
    QTest.mouseRelease(panel.k_chart.viewport(), LEFT, pos=app.pixel(0.2, -1.2, panel.k_chart))
    app.settle()
    assert float(app.editor("eps").text()) == pytest.approx(10**-1.2, rel=0.05)
    assert app.session.runs.preview is None
    assert (previewed.core == app.session.runs.shown.run.result.core).all()


def test_a_steady_range_and_a_heat_cell_can_be_clicked(app):
    app.sample("Rings")
    app.menu("drawer.eps")
    best = app.session.eps_charts.landscape.stable_ranges[0]
    app.type("eps", "0.02")
    app.click(np.log10(best.eps), 0.5, plot=app.window.workspace.panels["eps"].landscape)
    assert app.session.runs.shown.run.result.cluster_count == best.clusters == 3
    heat = app.session.eps_charts.heat
    app.click(1.5, 0.5, plot=app.window.workspace.panels["eps"].heat)
    assert app.session.history.settings.parameters["min_samples"] == heat.min_samples[0]
    assert app.session.runs.shown.run.result.cluster_count == heat.clusters[0, 1]


def test_why_here_and_why_together(app):
    app.sample("19 points")
    app.click(2, 2)
    assert app.window.workspace.details.why.text().startswith(
        "(2,2) is a border point of cluster 0."
    )
    app.click(15, 8, Qt.KeyboardModifier.ShiftModifier)
    assert "breaks below eps 3." in app.window.workspace.details.why.text()
    chain = app.overlay(Stroke.CHAIN)
    assert (chain[0, 0].tolist(), chain[-1, 1].tolist()) == ([2, 2], [15, 8])
    app.click(6, 12)
    assert app.overlay(Stroke.CHAIN) is None


def test_scores_and_the_confusion_table(app):
    app.iris()
    app.qtbot.waitUntil(lambda: "Adjusted Rand index" in app.window.workspace.details.scores.text())
    app.window.workspace.details.show_confusion()
    app.settle()
    assert app.dialog.findChild(FrameView).model().rowCount() == 3


def test_runs_are_restored_and_compared(app):
    app.sample("19 points")
    first = app.labels
    app.type("eps", "2.3")
    second = app.labels
    app.menu("drawer.runs")
    runs = app.window.workspace.panels["runs"].list
    runs.setCurrentItem(runs.topLevelItem(1))
    app.settle()
    assert (app.labels, app.editor("eps").text()) == (first, "3")
    runs.topLevelItem(0).setSelected(True)
    app.settle()
    main, beside = (pane.plot for pane in app.window.workspace.area.panes)
    assert (beside.shown.codes >> 8 != Mark.FADED)[
        np.equal(second, -1) != np.equal(first, -1)
    ].all()
    assert beside.shown.codes[3] >> 8 == Mark.FADED
    app.menu("view.zoom_in")
    app.qtbot.waitUntil(lambda: beside.bounds == pytest.approx(main.bounds, abs=0.1))
    app.menu("cluster.compare")
    assert [r.run.settings.algorithm for r in app.session.runs.compared] == [
        "gauss-dbscan",
        "java-dbscan",
    ]
    assert sum(pane.isVisible() for pane in app.window.workspace.area.panes) == 3


def test_the_rows_table_and_the_plot_select_for_each_other(app):
    app.sample("19 points")
    app.menu("drawer.rows")
    table = app.window.workspace.panels["rows"].table
    app.menu("view.rectangle")
    app.drag([(1, 0.7), (2, 2), (4, 5)])
    assert app.selected == list(table.content.lines) == [0, 1, 2]
    app.menu("view.lasso")
    app.drag([(1, 0.7), (12, 0.7), (7, 3.8), (1, 2.5)])
    assert app.selected == [0, 1, 4, 5]
    app.menu("edit.clear_selection")
    table.horizontalHeader().setSortIndicator(4, Qt.SortOrder.DescendingOrder)
    span = QItemSelection(table.model().index(0, 0), table.model().index(1, 4))
    table.selectionModel().select(span, QItemSelectionModel.SelectionFlag.ClearAndSelect)
    assert app.selected == [14, 17]


def test_excluded_rows_are_listed_with_their_reasons(app):
    app.open_text("x,y\n10,1\n9,\n100,2\n")
    app.menu("drawer.rows")
    model = app.window.workspace.panels["rows"].table.model()
    app.window.workspace.panels["rows"].table.horizontalHeader().setSortIndicator(
        4, Qt.SortOrder.AscendingOrder
    )
    assert [model.index(line, 4).data() for line in range(3)] == ["9", "10", "100"]
    app.choose(app.window.workspace.panels["rows"].filter, "excluded")
    assert model.rowCount() == 1
    assert model.index(0, 3).data().startswith("y is missing")


def test_a_large_eps_is_written_out(app):
    app.sample("19 points")
    app.menu("drawer.eps")
    app.type("eps", "61750.5")
    assert "eps 61,750:" in app.window.workspace.panels["eps"].readout.text()


def test_choose_eps_gives_the_unit(app):
    app.iris()
    app.menu("drawer.eps")
    app.type("eps", "0.5")
    assert "eps 0.5 cm:" in app.window.workspace.panels["eps"].readout.text()
