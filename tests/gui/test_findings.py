"""The cluster table, names, profiles, anomalies and the report, in the window."""

import shutil

import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driver import LEFT
from support import STORED

SHOPS = "name,spend,visits\nann,1,1\nbob,1,2\ncy,9,9\ndi,9,8\ned,8,9\nflo,5,5\ngus,30,9\n"


@pytest.fixture
def table(app):
    app.open_text(SHOPS)
    app.type("eps", "1")
    app.type("min_samples", "2")
    return app.window.workspace.clusters.table


def cells(table, title):
    at = [each.name for each in table.content.columns].index(title)
    return [table.model().index(line, at).data() for line in range(table.model().rowCount())]


def name(app, table, line, text):
    table.setFocus()
    table.selectRow(line)
    QTest.keyClick(table, Qt.Key.Key_F2)
    QTest.keyClicks(table.focusWidget(), text)
    app.key(Qt.Key.Key_Return)
    app.qtbot.waitUntil(lambda: table.state() != table.State.EditingState)
    app.settle()


def test_the_totals_stay_last_and_the_number_stays_in_view(app, table):
    app.menu("drawer.clusters")
    table = app.window.workspace.panels["clusters"].table
    assert cells(table, "cluster") == ["1", "0", "-1", ""]
    assert cells(table, "share") == ["42.9%", "28.6%", "28.6%", "100.0%"]
    assert cells(table, "typical")[0] == "cy"
    table.horizontalHeader().setSortIndicator(2, Qt.SortOrder.AscendingOrder)
    assert cells(table, "size") == ["2", "3", "2", "7"]
    corner = table.viewport().mapTo(table, table.visualRect(table.model().index(0, 0)).center())
    before = table.grab().copy(0, 0, table.columnWidth(0), 80).toImage()
    table.horizontalScrollBar().setValue(200)
    assert table.grab().copy(0, 0, table.columnWidth(0), 80).toImage() == before
    frozen = table.childAt(corner)
    QTest.mouseClick(frozen, LEFT, pos=frozen.mapFrom(table, corner))
    assert app.selected == [0, 1]
    app.type("eps", "1.1")
    assert cells(table, "size") == ["2", "3", "2", "7"]
    assert app.session.selection.rows is None


def test_names_follow_clusters_into_runs_exports_and_projects(app, table):
    assert "cluster_name" not in pl.read_csv(app.menu("file.export_rows", "plain.csv"))
    name(app, table, 0, "Loyal")
    assert app.session.scenes.made[0].notes[0].names == {1: "Loyal"}
    app.type("eps", "0.1")
    app.type("eps", "1")
    app.type("min_samples", "3")
    assert (app.labels[2], cells(table, "name")[0]) == (0, "Loyal")
    rows = pl.read_csv(app.menu("file.export_rows", "named.csv"))
    assert rows["cluster_name"].to_list() == [None, None, "Loyal", "Loyal", "Loyal", None, None]
    clusters = pl.read_csv(app.menu("file.export_clusters", "clusters.csv"))
    assert clusters["name"].to_list() == ["Loyal", "Noise", "All rows"]
    assert "0 Loyal" in app.menu("file.export_report", "report.html").read_text("utf-8")
    app.menu("file.save", "shops.densiscope")
    app.iris()
    assert "Loyal" not in cells(table, "name")
    app.menu("file.open", "shops.densiscope")
    app.type("eps", "1.2")
    assert cells(table, "name")[0] == "Loyal"


def test_naming_is_undone_in_turn_with_the_settings(app, table):
    name(app, table, 0, "First")
    app.type("eps", "1.5")
    name(app, table, 0, "Second")
    states = []
    for command in ["edit.undo"] * 3 + ["edit.redo"] * 3:
        app.menu(command)
        states.append((app.editor("eps").text(), app.session.runs.shown.names.get(1)))
    assert states == [
        *(("1.5", "First"), ("1", "First"), ("1", None)),
        *(("1", "First"), ("1.5", "First"), ("1.5", "Second")),
    ]


def test_copying(app, table):
    app.menu("drawer.clusters")
    app.menu("edit.copy_clusters")
    lines = QApplication.clipboard().text().splitlines()
    assert (len(lines), lines[0].split("\t")[:3]) == (5, ["cluster", "name", "size"])
    table = app.window.workspace.panels["clusters"].table
    app.window.workspace.panels["clusters"].all_columns.click()
    app.settle()
    table.selectRow(1)
    QTest.keySequence(table, "Ctrl+C")
    app.settle()
    assert QApplication.clipboard().text().splitlines() == [lines[0], lines[2]]


def test_profiles_share_the_selection(app, table):
    table.selectRow(1)
    assert app.window.workspace.clusters.profile.text().startswith("Low spend (1, 0.12 times")
    app.menu("drawer.profiles")
    panel = app.window.workspace.panels["profiles"]
    assert panel.table.picked_rows()().tolist() == [1]
    assert panel.cell_at(1, 4).is_telling
    panel.table.selectRow(2)
    assert (app.selected, table.picked_rows()().tolist()) == ([5, 6], [2])


def test_anomalies_are_linked_to_the_plot(app, table):
    app.menu("drawer.anomalies")
    listed = app.window.workspace.panels["anomalies"].table
    assert cells(listed, "name") == ["gus", "flo"]
    assert cells(listed, "what sets it apart")[0] == "spend 30 (against 9)"
    listed.selectRow(0)
    assert app.session.inspector.rows == (6,)
    app.window.workspace.area.plot.setFocus()
    app.session.inspector.pick(5)
    assert listed.picked_rows()().tolist() == [1]
    assert pl.read_csv(app.menu("file.export_anomalies", "out.csv"))["row"].to_list() == [7, 6]
    app.type("eps", "50")
    assert "no noise" in app.window.workspace.panels["anomalies"].summary.text()


def test_an_old_project_gets_the_new_table(app):
    shutil.copy(STORED / "version-1.densiscope", app.folder)
    app.menu("file.open", "version-1.densiscope")
    app.menu("drawer.clusters")
    table = app.window.workspace.panels["clusters"].table
    assert cells(table, "name")[-2:] == ["Noise", "All rows"]
    assert cells(table, "profile")[0]


def test_text_shows_its_commonest_spelling_and_its_anomalies(app):
    app.open_text("name\nOslo\nOlso\nOslo\nOslo\nTrondheim\n")
    app.type("min_samples", "2")
    app.window.workspace.show_drawer("")
    assert cells(app.window.workspace.clusters.table, "name")[0] == "Oslo"
    app.menu("drawer.anomalies")
    assert cells(app.window.workspace.panels["anomalies"].table, "name")[0] == "Trondheim"
