"""The cluster tree and the reachability plot."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import densiscope
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, Mark, palette
from densiscope.picture.layers.overlays import Stroke

# Two groups that are close, and a third far off.
CORNERS = [(0, 0), (6.5, 0), (40, 0)]
POINTS = [(x + i * 1.0, y + j * 1.1) for x, y in CORNERS for i in range(4) for j in range(4)]
GROUPS = np.repeat([0, 1, 2], 16)


def start(app, algorithm, **parameters):
    app.open_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in POINTS) + "NA,1\n")
    app.menu("drawer.eps")
    app.choose(app.window.workspace.settings.algorithm_box, algorithm)
    app.session.history.set_parameters(parameters)
    app.settle()
    return app.window.workspace.panels[app.window.workspace.drawer]


@pytest.fixture
def tree(app):
    return start(app, "hdbscan", min_cluster_size=10, min_samples=3)


@pytest.fixture
def plot(app):
    return start(app, "optics", min_samples=3, xi=0.3, min_cluster_size=10)


def middle_of(app, branch):
    return app.session.structure.tree.outline(branch)[:4].mean(axis=0)


def point_at(app, view, x, y):
    app.qtbot.wait(20)  # pyqtgraph drops moves that come too fast.
    QTest.mouseMove(view.viewport(), app.pixel(x, y, view))
    app.settle()


def standing_out(app):
    return np.flatnonzero(app.window.workspace.area.plot.shown.codes >> 8 > Mark.FADED).tolist()


def test_each_algorithm_has_its_own_chart_in_one_place(app, tree):
    workspace = app.window.workspace
    for algorithm, drawer in (("optics", "reachability"), ("dbscan", "eps"), ("hdbscan", "tree")):
        app.choose(workspace.settings.algorithm_box, algorithm)
        assert workspace.drawer == drawer
        assert app.tabs[:2] == [
            app.window.commands[f"drawer.{drawer}"].text().capitalize(),
            "Steps",
        ]
    assert "branches" not in workspace.settings.rest.editors


def test_the_tree_draws_a_kept_branch_in_its_colour(app, tree):
    chart, picture = app.session.structure.tree, tree.view.grab().toImage()
    assert (chart.rights - chart.lefts).tolist() == [48, 32, 16, 16, 16]
    for cluster, branch in enumerate((2, 3, 4)):
        drawn = picture.pixel(app.pixel(*middle_of(app, branch), tree.view)) & 0xFFFFFF
        colour = FIRST_CLUSTER_COLOUR + app.session.runs.shown.colours[cluster]
        assert drawn == palette(False)[colour]


def test_pointing_at_a_branch_lights_its_points_and_keeps_the_selection(app, tree):
    app.session.selection.select(lambda: np.arange(49) == 40)
    point_at(app, tree.view, *middle_of(app, 1))
    assert standing_out(app) == list(range(32))
    assert tree.readout.text().startswith("Branch 1: 32 points")
    app.menu("drawer.tree")
    assert standing_out(app) == app.selected == [40]


def test_a_click_keeps_a_branch_or_its_children(app, tree):
    three, two = [*GROUPS, -2], [0] * 32 + [1] * 16 + [-2]
    assert app.labels == three
    app.click(*middle_of(app, 1), plot=tree.view)
    assert app.labels == two
    app.click(*middle_of(app, 1), plot=tree.view)
    assert app.labels == three
    app.menu("edit.undo")
    assert app.labels == two
    tree.automatic.click()
    app.settle()
    assert (app.labels, tree.automatic.isVisible()) == (three, False)


def test_two_quick_clicks_both_count(app, tree):
    app.session.structure.toggle(1)
    app.session.structure.toggle(4)
    app.settle()
    assert app.labels == [0] * 32 + [-1] * 16 + [-2]


def test_the_keys_walk_the_tree(app, tree):
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Right):
        app.key(key)
    assert standing_out(app) == list(range(16, 32))
    app.key(Qt.Key.Key_Up)
    app.key(Qt.Key.Key_Return)
    assert app.labels[:32] == [0] * 32


def test_kept_branches_go_when_the_tree_changes(app, tree):
    app.session.structure.toggle(1)
    app.type("min_cluster_size", "20")
    assert "branches" not in app.session.history.settings.parameters
    assert (set(app.labels), app.message[:21]) == ({-1, -2}, "Every point is noise:")
    assert "never split" in tree.readout.text()


def test_a_click_on_a_tree_that_is_being_replaced_is_ignored(app, tree):
    app.session.history.set_parameters({"min_cluster_size": 20})
    app.session.structure.toggle(1)
    app.settle()
    assert "branches" not in app.session.history.settings.parameters


def test_a_click_fixes_the_suggested_settings(app):
    start(app, "hdbscan")
    suggested = dict(app.session.runs.shown.run.settings.parameters)
    app.session.structure.toggle(1)
    app.settle()
    asked = app.session.history.settings.parameters
    assert (asked["min_cluster_size"], "branches" in asked) == (suggested["min_cluster_size"], True)


def test_kept_branches_are_saved_and_can_be_scripted(app, tree):
    app.session.structure.toggle(1)
    app.settle()
    labels, path = app.labels, app.menu("file.save", "a.densiscope")
    app.sample("Moons")
    app.menu("file.open", path.name)
    app.window.workspace.show_drawer("tree")
    app.settle()
    assert (app.labels, app.session.structure.tree.tree.labels.tolist()) == (
        labels,
        [-1, 0, -1, -1, 1],
    )
    parameters = app.session.runs.shown.run.settings.parameters
    again = densiscope.cluster(densiscope.read_table(path), "hdbscan", **parameters)
    assert again.labels.tolist() == labels


def test_the_reachability_plot_leads_to_the_scatter_plot(app, plot):
    order = np.argsort(app.session.runs.shown.run.result.extras["order"][:48])
    level = np.mean(plot.view.skyline.bounds[2:])
    point_at(app, plot.view, 20.5, level)
    assert app.overlay(Stroke.RING) is not None
    assert app.window.workspace.area.plot.shown.overlays[-1].positions.tolist() == [
        [*POINTS[order[20]]]
    ]
    app.click(20.5, level, plot=plot.view)
    assert app.session.inspector.rows == (order[20],)
    app.key(Qt.Key.Key_Right)
    assert app.session.inspector.rows == (order[21],)
    app.drag([(16.5, level), (25, level), (31.5, level)], plot.view)
    assert app.selected == list(range(16, 32))


def test_the_scatter_plot_leads_to_the_reachability_plot(app, plot):
    extras = app.session.runs.shown.run.result.extras
    app.click(*POINTS[37])
    (place,), (height,) = (np.unique(each) for each in plot.view.marks.getData())
    assert place == extras["order"][37] + 0.5
    assert 10**height == pytest.approx(extras["reachability"][37], 1e-5)
    table = app.window.workspace.clusters.table
    app.qtbot.waitUntil(table.isVisible)  # It comes back once a second click is ruled out.
    table.selectRow(2)
    app.settle()
    image = plot.view.image()
    alphas = [
        image.pixelColor(image.width() * n // 6, image.height() - 1).alpha() for n in (1, 3, 5)
    ]
    assert alphas[0] == alphas[1] < alphas[2] == 255


def test_the_plot_grows_with_the_steps(app, plot):
    app.menu("drawer.steps")
    player, chart = app.session.player, app.window.workspace.steps.chart
    player.jump(30)
    app.settle()
    frame, heights = player.frame, chart.skyline.heights
    assert (
        0
        < frame.visited
        < frame.visited + len(frame.queue)
        == (heights > chart.skyline.bounds[2]).sum()
    )
    assert (np.diff(heights[frame.visited :][: len(frame.queue)]) >= 0).all()
    player.to_end()
    app.settle()
    assert (chart.skyline.heights == app.session.structure.reachability.heights).all()


def test_a_line_sweeps_down_the_tree_with_the_steps(app, tree):
    app.menu("drawer.steps")
    levels = []
    for _ in range(6):
        app.menu("steps.forwards")
        levels.append(app.session.player.frame.eps)
    assert levels[:4] == [None, pytest.approx(30.5), pytest.approx(30.5), pytest.approx(3.5)]
    assert app.window.workspace.steps.chart.skyline is app.session.structure.tree


def test_any_algorithm_can_be_set_beside_the_shown_one(app):
    app.sample("Moons")
    app.menu("drawer.runs")
    for name in ("java-dbscan", "hdbscan", "optics"):
        app.choose(app.window.workspace.panels["runs"].compare, name)
    assert [each.asked.algorithm for each in app.session.runs.compared] == ["hdbscan", "optics"]
    assert len(app.window.workspace.area.shown_scenes) == 3


def test_an_infinite_reachability_is_exported(app, plot):
    assert pl.read_csv(app.menu("file.export_rows", "a.csv"))["reachability"][0] == np.inf
    assert (
        openpyxl.load_workbook(app.menu("file.export_rows", "a.xlsx")).active["E2"].value == "inf"
    )
    text = app.menu("file.export_rows", "a.geojson").read_text("utf-8")
    assert (
        json.loads(text, parse_constant=pytest.fail)["features"][1]["properties"]["reachability"]
        == 1.1
    )


def test_a_minpts_from_dbscan_does_not_end_the_suggestion_for_optics(app):
    app.sample("Moons")
    app.type("eps", "0.2")
    app.choose(app.window.workspace.settings.algorithm_box, "optics")
    assert "xi" in app.session.runs.shown.run.suggested
