"""Editing clusters in the window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QInputDialog

from densiscope.engine import run as engine_run
from densiscope.picture.drawing.style import Mark

XS = 0, 1, 2, 10, 11, 20, 21, 22, 25, 26, 40, 41, 60
LABELS = [0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 3, 3, -1]


@pytest.fixture
def line(app):
    app.open_text("x,y\n" + "".join(f"{x},{at % 2 / 10}\n" for at, x in enumerate(XS)))
    app.session.history.set_scale("none")
    app.session.history.set_parameters({"eps": 3.5, "min_samples": 2})
    app.settle()
    assert list(app.labels) == LABELS
    return app


def command(app, id):
    assert app.window.commands[id].isEnabled()
    app.window.commands[id].trigger()
    app.settle()


def select(app, *clusters):
    app.session.selection.select_clusters(app.session.runs.shown.run.result, np.array(clusters))
    app.settle()


def test_edits_and_noise_are_undone_without_running_the_algorithm(line, monkeypatch):
    session = line.session
    session.names.rename(session.runs.shown, 1, "small")
    colours = session.runs.shown.colours
    monkeypatch.setattr(engine_run, "run_algorithm", None)
    assert not line.window.commands["cluster.merge"].isEnabled()
    select(line, 0, 1)
    command(line, "cluster.merge")
    assert list(line.labels) == [0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 1, 1, -1]
    assert session.runs.shown.names == {0: "small"}
    assert list(session.runs.shown.colours) == list(colours[[0, 3, 2]])
    select(line, 2)
    command(line, "cluster.split")
    command(line, "cluster.assign_noise")
    assert list(line.labels) == [0, 0, 0, 0, 0, 2, 2, 2, 3, 3, 1, 1, 1]
    scene = line.window.workspace.area.plot.shown
    assert scene.codes[12] >> 8 == Mark.ASSIGNED and "Assigned" in dict(scene.legend).values()
    for _ in range(3):
        command(line, "edit.undo")
    assert list(line.labels) == LABELS and session.runs.shown.names == {1: "small"}
    assert not session.offers.current


def test_a_change_that_ends_the_edits_says_so_and_undo_brings_them_back(line):
    session = line.session
    select(line, 0, 3)
    command(line, "cluster.merge")
    merged = list(line.labels)
    session.history.set_parameters({"eps": 4})  # The clusters are the same, so the edit still fits.
    line.settle()
    assert list(line.labels) == merged and not session.offers.current
    session.history.set_parameters({"eps": 2})
    line.settle()
    assert not session.history.settings.edits and "edits" in session.offers.current.text
    session.offers.current.offer.accept()
    line.settle()
    assert list(line.labels) == merged and not session.offers.current


def test_the_plot_and_the_table_have_a_menu_of_edits(line, qtbot):
    menu, plot = line.window.menus.editing.context_menu, line.window.workspace.area.plot
    line.click(60, 0)
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.RightButton, pos=line.pixel(10, 0.1))
    line.settle()
    next(
        each for each in menu.actions() if each.text().startswith("Move Rows to Cluster 1")
    ).trigger()
    menu.close()
    line.settle()
    assert list(line.labels) == [*LABELS[:-1], 1]

    viewport = line.window.workspace.clusters.table.viewport()
    place = viewport.rect().topRight() / 2 + viewport.rect().topLeft()
    place.setY(5)
    qtbot.mouseClick(viewport, Qt.MouseButton.RightButton, pos=place)
    line.settle()
    reason = QContextMenuEvent.Reason.Mouse
    QApplication.sendEvent(viewport, QContextMenuEvent(reason, place, viewport.mapToGlobal(place)))
    assert menu.isVisible() and menu.actions()[0].text() == "5 rows in cluster 2"
    menu.close()
    command(line, "cluster.move_to_noise")
    assert list(line.labels)[5:10] == [-1] * 5


def test_rows_move_to_a_cluster_that_is_chosen_by_name_and_the_project_keeps_the_edit(line):
    session = line.session
    session.names.rename(session.runs.shown, 3, "far")
    line.click(60, 0)
    command(line, "cluster.move")
    dialog = line.window.findChild(QInputDialog)
    dialog.setTextValue("Cluster 3 (far), 2 rows")
    dialog.accept()
    line.settle()
    line.menu("file.save_as", path := line.folder / "edited.densiscope")
    line.window.documents.open(path)
    line.settle()
    assert list(line.labels) == [*LABELS[:-1], 3]
    line.click(60, 0)
    assert "row 13 was moved to cluster 3" in session.inspector.explanation.sentences[0]
    command(line, "cluster.remove_edits")
    assert list(line.labels) == LABELS and not session.offers.current
