"""From opening a file to exporting it."""

import threading
import time

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

import densiscope
from densiscope.api import checkpoint, stage
from densiscope.engine import run as running
from densiscope.storage.sample_data import SAMPLES
from densiscope.storage.sample_tickets import help_desk_messages

TOWNS = (
    "zip,name,x,y\n00501,a,0,0\n00502,b,0,1\n00503,c,9,9\n00504,d,9,8\n00505,e,5,5\n00506,f,,3\n"
)


def open_towns(app):
    app.open_text(TOWNS)
    app.type("eps", "1.5")
    app.type("min_samples", "2")


@pytest.fixture
def endless(monkeypatch):
    """Makes clustering at eps 7 run until it is cancelled."""
    started, real = threading.Event(), running.run_algorithm

    def run(algorithm, index, parameters, *rest):
        if parameters.get("eps") == 7:
            stage("Taking for ever")
            started.set()
            while True:
                checkpoint(0.5)
                time.sleep(0.005)
        return real(algorithm, index, parameters, *rest)

    monkeypatch.setattr(running, "run_algorithm", run)
    return started


def test_open_cluster_and_export(app):
    open_towns(app)
    assert app.labels == [0, 0, 1, 1, -1, -2]
    found, *rest = app.window.status.summary.text().split("   ")
    assert found.startswith("Found 2 clusters among 5 rows, in ")
    assert rest == ["In no cluster: 1 row (20%).", "Excluded: 1 more row."]
    assert app.window.workspace.clusters.table.model().rowCount() == 4
    assert len({app.colour_at(0, 0), app.colour_at(9, 9), app.colour_at(2, 7)}) == 3
    lines = app.menu("file.export_rows", "out.csv").read_text("utf-8-sig").splitlines()
    assert lines[:2] == ["zip,name,x,y,cluster,role", "00501,a,0,0,0,core"]
    assert lines[-2:] == ["00505,e,5,5,-1,noise", "00506,f,,3,,excluded"]


@pytest.mark.parametrize("sample", [sample.name for sample in SAMPLES])
def test_each_sample_opens_clustered(app, sample):
    if "Topics" in sample:  # This downloads the model, for which the window would ask first.
        densiscope.cluster(help_desk_messages(20), find="topics")
    app.window.welcome.samples[sample].click()
    app.settle()
    assert app.session.runs.shown.run.result.cluster_count > 1
    assert app.window.workspace.area.plot.shown.codes.all()
    assert not app.session.document.modified


def test_the_one_point_cluster(app):
    app.sample("One-point cluster")
    row = app.session.document.table.cells.rows().index((8, 3))
    assert app.labels.count(app.labels[row]) == 1
    assert "depends on the order of the rows" in app.window.workspace.settings.description.text()


def test_drop_and_recent(app):
    path = app.folder / "a & b.csv"
    path.write_text(TOWNS)
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    drop = QDropEvent(
        QPointF(),
        Qt.DropAction.CopyAction,
        dropped,
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
    )
    app.window.dropEvent(drop)
    app.settle()
    assert app.session.document.name == "a & b.csv"
    app.iris()
    recent = next(menu for menu in app.window.findChildren(QMenu) if menu.title() == "Open &Recent")
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    app.settle()
    assert len(app.labels) == 6


def test_typing_reclusters_without_enter(app):
    open_towns(app)
    app.editor("eps").selectAll()
    QTest.keyClicks(app.editor("eps"), "20")
    app.qtbot.waitUntil(lambda: app.labels == [0, 0, 0, 0, 0, -2])
    assert "only one cluster" in app.message


def test_a_cluster_keeps_its_colour_when_its_number_changes(app):
    app.open_text("x,y\n0,0\n0,2\n9,9\n9,8\n")
    app.type("eps", "2")
    app.type("min_samples", "2")
    colour = app.colour_at(9, 9)
    app.type("eps", "1")
    assert app.labels == [-1, -1, 0, 0]
    assert app.colour_at(9, 9) == colour


def test_clicking_a_table_row_highlights_its_cluster(app):
    open_towns(app)
    before = app.colour_at(0, 0), app.colour_at(9, 9)
    table = app.window.workspace.clusters.table
    table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    table.selectRow(0)
    assert app.selected == [2, 3]
    assert app.colour_at(0, 0) != before[0]
    assert app.colour_at(9, 9) == before[1]
    assert pl.read_csv(app.menu("file.export_selected", "some.csv"))["name"].to_list() == ["c", "d"]
    app.key(Qt.Key.Key_Escape)
    assert app.colour_at(0, 0) == before[0]


def test_zoom_pan_hover_and_aspect(app):
    open_towns(app)
    plot = app.window.workspace.area.plot
    across, up = plot.box.viewPixelSize()
    assert across == pytest.approx(up, rel=0.01)
    QTest.mouseMove(app.window.windowHandle(), plot.mapTo(app.window, app.pixel(9, 9)))
    app.qtbot.waitUntil(lambda: "Row 3: cluster 1, core" in QToolTip.text())
    fitted = plot.bounds
    app.drag([(2, 5), (3, 5), (4, 5)])
    assert plot.bounds[0] == pytest.approx(fitted[0] - 2, abs=0.1)
    app.menu("view.zoom_in")
    assert plot.bounds[1] - plot.bounds[0] == pytest.approx((fitted[1] - fitted[0]) / 1.5)
    app.menu("view.fit")
    assert plot.bounds == pytest.approx(fitted)
    app.choose(app.window.workspace.area.axes.up, None)
    assert plot.shown.layout.y[:2].tolist() == [1, 2]
    assert not app.window.workspace.area.equal_aspect


def test_one_stray_point_among_two_million_is_drawn(app):
    points = np.vstack([np.random.default_rng(0).random((2_000_000, 2)), (3, 3)])
    np.save(app.folder / "many.npy", points)
    app.menu("file.open", "many.npy")
    app.settle()
    plot = app.window.workspace.area.plot
    assert plot.picture.outside == 1
    app.menu("view.fit_all")
    app.qtbot.waitUntil(lambda: plot.picture.outside == 0)
    picture = plot.picture
    x, y = picture.canvas.pixels(np.array([3, 3])).astype(int)
    assert picture.pixels[y, x] >> 24 > 50
    assert picture.pixels[y + 30, x - 30] >> 24 == 0


def test_the_newest_request_wins(app, endless):
    open_towns(app)
    app.type("eps", "7", wait=False)
    assert endless.wait(10)
    app.type("eps", "20")
    assert app.session.runs.shown.run.settings.parameters["eps"] == 20


def test_cancel_keeps_the_last_result(app, endless):
    open_towns(app)
    app.type("eps", "7", wait=False)
    app.qtbot.waitUntil(lambda: app.window.status.stage.text() == "Taking for ever")
    app.window.status.cancel.click()
    app.settle()
    assert app.labels == [0, 0, 1, 1, -1, -2]
    assert "last result" in app.message


def test_closing_during_a_job_stops_its_thread(app, endless):
    open_towns(app)
    app.type("eps", "7", wait=False)
    assert endless.wait(10)
    app.window.close_without_asking()
    assert app.session.jobs.close(0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda app: app.open_text("", "empty.csv"), "is empty"),
        (lambda app: app.open_text("a,b\nx,y\nz,w\n", "words.odd"), "Densiscope does not know"),
        (
            lambda app: app.session.document.set_modified(False) or app.menu("file.open", "no.csv"),
            "Cannot open",
        ),
        (lambda app: app.type("eps", "0"), "Eps must be greater than 0"),
        (lambda app: app.type("min_samples", "x"), "MinPts must be a number"),
        (lambda app: app.menu("file.export_rows", "no/folder.csv"), "Cannot write"),
        (lambda app: app.menu("file.export_rows", "data.csv"), "the data came from"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(app, spoil, message):
    open_towns(app)
    spoil(app)
    assert message in app.message
    assert app.labels == [0, 0, 1, 1, -1, -2]
    assert (app.folder / "data.csv").read_text("utf-8") == TOWNS


def test_an_unexpected_error_can_be_copied_and_the_work_saved(app):
    open_towns(app)
    app.window.show_crash(ZeroDivisionError("surprise"))
    buttons = {each.text(): each for each in app.dialog.findChildren(type(app.banner.offer))}
    buttons["Copy details"].click()
    assert "ZeroDivisionError: surprise" in QApplication.clipboard().text()
    app.chosen_path = app.folder / "rescued.densiscope"
    buttons["Save project…"].click()
    app.settle()
    assert app.chosen_path.exists()


def test_the_axes_settle_at_every_size(app):
    """A label's width changes the view, which changes the labels. That must not go on for ever."""
    app.sample("Moons")
    plot = app.window.workspace.area.plot
    for width in range(1010, 1280, 9):
        app.window.resize(width, 500)
        for _ in range(4):
            QApplication.processEvents()
        picture = plot.picture
        for _ in range(4):
            QApplication.processEvents()
        assert plot.picture is picture
    assert plot.getAxis("left").tickStrings([4_400_010.0, 0.30000000000000004], 1, 0.1) == [
        "4,400,010",
        "0.3",
    ]


def test_a_refused_entry_changes_nothing(app):
    app.open_text("x,y\n0,0\n0,1\n0,3\n9,9\n")
    app.type("eps", "1")
    app.type("min_samples", "2")
    steps = len(app.session.history.past)
    app.editor("eps").selectAll()
    QTest.keyClicks(app.editor("eps"), "2")
    app.qtbot.waitUntil(lambda: app.labels == [0, 0, 0, -1], timeout=20_000)
    QTest.keyClicks(app.editor("eps"), " km\r")
    app.settle()
    assert app.session.history.settings.parameters["eps"] == 1
    assert (app.labels, len(app.session.history.past)) == ([0, 0, -1, -1], steps)


def test_the_order_of_day_and_month_is_asked_for(app):
    app.open_text("when,b\n03/04/2021,1\n04/04/2021,5\n03/05/2021,9\n")
    app.menu("cluster.columns")
    dialog = app.dialog
    app.tick_columns("when")
    assert dialog.date_order.isVisible()
    app.choose(dialog.date_order, "mdy")
    dialog.accept()
    app.settle()
    app.type("eps", "2 days")
    app.type("min_samples", "2")
    assert app.labels == [0, -1, 0]
