"""Adding measures in the window, and ranking, colouring, labelling and charting by them."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from densiscope.engine import run as running
from densiscope.picture.drawing.shapes import Text
from densiscope.picture.drawing.style import FIRST_HEAT, HEATS
from driver import LEFT

CRASHES = "x,y,hurt,fatal\n" + "".join(
    f"{x},{y},{hurt},{fatal}\n"
    for x, y, hurt, fatal in [
        *((0.5, y + 0.5, 1, "No") for y in range(4)),
        *((10.5, y + 0.5, 5, "Yes" if y else "No") for y in range(3)),
        *((20.5, y + 0.5, 4, "No") for y in range(2)),
        (30.5, 9.5, 70, "Yes"),
    ]
)


@pytest.fixture
def panel(app):
    app.open_text(CRASHES)
    settings = app.session.history.settings
    given = {"columns": ("x", "y"), "scale": "none", "metric": "euclidean", "left_open": ()}
    app.session.history.change(
        settings.changed(given | {"parameters": {"eps": 1.5, "min_samples": 2}})
    )
    app.settle()
    app.menu("drawer.measures")
    return app.window.workspace.panels["measures"]


def add(app, panel, function, column):
    panel.edit.click()
    dialog = app.dialog
    app.choose(dialog.function, function)
    app.choose(dialog.column, column)
    dialog.add.click()
    app.settle()
    return dialog


def confirm(app, dialog):
    dialog.confirm.click()
    app.settle()


def texts(table, title):
    at = [each.name for each in table.content.columns].index(title)
    return [table.model().index(line, at).data() for line in range(table.model().rowCount())]


def listed(app, title):
    """A column of the list of clusters, which gives way to the plot while the drawer is open."""
    app.window.workspace.show_drawer("")
    app.settle()
    found = texts(app.window.workspace.clusters.table, title)
    app.window.workspace.show_drawer("measures")
    app.settle()
    return found


def labels_on_the_plot(app):
    plot = app.window.workspace.area.plot
    (labels,) = plot.shown.notes
    return [
        each.text.split(" ")[0] for each in labels.shapes(plot.canvas, 5) if isinstance(each, Text)
    ]


def test_a_picked_measure_needs_no_new_run_and_is_undone(app, panel, monkeypatch):
    monkeypatch.delattr(running, "run_algorithm")
    runs = len(app.session.runs.records)
    confirm(app, add(app, panel, "rate", "fatal"))
    assert app.session.history.settings.measures == (("fatal rate", "rate(fatal)"),)
    assert listed(app, "fatal rate") == ["0.0%", "66.7%", "0.0%", "100.0%", "30.0%"]
    assert [bar.text for bar in panel.chart.chart.bars] == ["0.0%", "66.7%", "0.0%", "100.0%"]
    assert (len(app.session.runs.records), app.message) == (runs, "")
    app.menu("edit.undo")
    assert (listed(app, "size")[0], panel.name) == ("4", "size")


def test_rank_colour_and_label_are_shown_and_saved(app, panel):
    confirm(app, add(app, panel, "sum", "hurt"))
    for box in (panel.ranks, panel.colours, panel.labels):
        box.click()
        app.settle()
    project = app.menu("file.save_as", "crashes.densiscope")
    app.menu("file.open", project.name)
    assert listed(app, "cluster")[:3] == ["0", "1", "2"]
    assert labels_on_the_plot(app) == ["15", "8", "4"]
    colours = app.session.scenes.made[0].codes[[0, 7, 4]] & 0xFF
    assert FIRST_HEAT == colours[0] < colours[1] < colours[2] == FIRST_HEAT + HEATS - 1
    app.session.view.choose(colour_by="measure:rank", label_by="")
    app.settle()
    assert labels_on_the_plot(app) == ["0", "1", "2"]
    QTest.mouseClick(panel.chart, LEFT, pos=QPoint(100, 60))
    app.settle()
    assert app.selected == [4, 5, 6]


def test_keep_is_previewed_and_a_bad_condition_cannot_be_applied(app, panel):
    dialog = add(app, panel, "sum", "hurt")
    app.choose(dialog.rank_by, '"total hurt"')
    dialog.editor.lines[0].name.setText("injured")
    dialog.keep.setText("injurd > 5")
    app.settle()
    assert not dialog.confirm.isEnabled() and "Did you mean 'injured'" in dialog.outcome.text()
    dialog.keep.setText("injured > 5")
    app.settle()
    assert dialog.outcome.text() == "2 clusters kept."
    confirm(app, dialog)
    assert app.session.history.settings.rank_by == "injured"
    assert np.array(app.labels)[[0, 4, 7]].tolist() == [-1, 0, 1]
    app.click(0.5, 1.5)
    assert "condition" in " ".join(app.session.inspector.explanation.sentences)


def test_the_table_shows_few_columns_until_all_are_asked_for(app, panel):
    app.menu("drawer.clusters")
    drawer = app.window.workspace.panels["clusters"]
    assert "x centre" not in [each.name for each in drawer.table.content.columns]
    drawer.all_columns.click()
    app.settle()
    assert texts(drawer.table, "x centre")[:3] == ["0.5", "10.5", "20.5"]
