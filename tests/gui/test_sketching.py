"""Sketching points with the mouse and the keys."""

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

import densiscope
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state import sketch as sketch_state
from densiscope.picture.layers.overlays import Stroke
from densiscope.sketch import point_edits
from densiscope.storage.project import load_project
from densiscope.suggest.suggester import run_with_suggestions
from driver import LEFT, NO_KEYS

TWO_GROUPS = "x,y,name\n" + "".join(
    f"{x + dx},{y},p{x + dx}-{y}\n" for x in (0, 10) for dx in (0, 1) for y in (0, 1, 2)
)


@pytest.fixture
def groups(app):
    """Two clusters of six points, with the tools out."""
    app.open_text(TWO_GROUPS)
    app.session.history.set_parameters({"eps": 1.5, "min_samples": 3})
    app.settle()
    app.menu("sketch.toggle")
    app.session.inspector.clear()
    return app


def points(app):
    return app.session.document.table.numbers["x", "y"].to_numpy()


def colours(app):
    """Each row's colour as it is drawn."""
    return (app.window.workspace.area.plot.shown.codes & 0xFF).tolist()


def let_go(app, x, y):
    QTest.mouseRelease(app.window.workspace.area.plot.viewport(), LEFT, NO_KEYS, app.pixel(x, y))
    app.settle()


def is_exact(app):
    session = app.session
    run = run_with_suggestions(
        Pipeline(session.document.table, session.plugins.registry), session.history.settings
    )
    return app.labels == run.result.labels.tolist()


def test_from_an_empty_canvas_and_back(app):
    app.menu("file.new_sketch")
    plot = app.window.workspace.area.plot
    for _ in range(3):  # The axes take their room only once they have been painted.
        app.qtbot.wait(10)
        app.settle()
    frame = plot.bounds, plot.box.geometry()
    assert not app.session.document.modified
    app.click(20, 20)
    assert app.labels == [-1]
    assert np.ptp(app.overlay(Stroke.OUTLINE), axis=0) == pytest.approx([10, 10])
    for spot in ((23, 20), (20, 17), (17, 20)):
        app.click(*spot)
    assert app.labels == [0, 0, 0, 0]
    assert points(app)[1] == pytest.approx([23, 20], abs=0.3)
    assert (plot.bounds, plot.box.geometry(), app.message) == (*frame, "")
    assert len(app.session.runs.records) == 1
    for _ in range(4):
        app.menu("edit.undo")
    assert (len(plot.shown.codes), app.session.runs.shown, app.message) == (0, None, "")
    app.menu("edit.redo")
    assert app.labels == [-1]
    assert (plot.bounds, plot.box.geometry()) == frame


def test_clusters_follow_a_drag_and_get_their_colours_back(groups):
    app, session = groups, groups.session
    session.names.rename(session.runs.shown, 1, "East")
    app.drag([(2.2, 1), (8, 1)])
    before, steps = colours(app), len(session.history.past)
    last, viewport = points(app)[-1], app.window.workspace.area.plot.viewport()
    assert before[0] != before[11]
    app.drag([last, (8.7, 1)], release=False)
    assert len(set(colours(app))) == 1
    assert points(app)[-1].tolist() == last.tolist()
    QTest.mouseMove(viewport, app.pixel(8, -2))
    app.settle()
    assert colours(app)[:12] == before[:12]
    let_go(app, 8, -2)
    assert points(app)[-1] == pytest.approx([8, -2], abs=0.1)
    assert len(session.history.past) == steps + 1
    assert session.runs.shown.names == {1: "East"}
    assert is_exact(app)


def test_a_name_that_is_given_between_undo_and_redo_is_kept(groups):
    app, session = groups, groups.session
    app.click(5, 1)
    app.menu("edit.undo")
    session.names.rename(session.runs.shown, 0, "West")
    app.menu("edit.redo")
    assert (len(app.labels), session.runs.shown.names) == (13, {0: "West"})


def test_a_sketch_that_is_saved_before_its_clusters_come_is_still_unsaved(groups, monkeypatch):
    app, session = groups, groups.session
    monkeypatch.setattr(sketch_state, "_SECONDS_WITHOUT_A_THREAD", 0)
    session.names.rename(session.runs.shown, 0, "West")
    app.window.workspace.area.gestures.add_point()
    assert not load_project(app.menu("file.save", "early.densiscope")).records
    assert session.document.modified and session.runs.shown.names == {0: "West"}


def test_erasing_every_dated_point_is_no_error(app):
    app.open_text("x,y,when\n" + "".join(f"{n},{n % 3},2024-01-{n + 1:02}\n" for n in range(20)))
    assert app.window.workspace.area.time.isVisible()
    app.menu("sketch.toggle")
    app.menu("sketch.clear")
    assert (app.message, app.session.timeline.calendar) == ("", None)
    app.click(5, 1)
    assert (app.message, app.labels) == ("", [-1])
    app.menu("edit.undo")
    app.menu("edit.undo")
    assert app.session.timeline.calendar


def test_colours_and_names_stay_when_clusters_are_renumbered(groups):
    app, session = groups, groups.session
    session.names.rename(session.runs.shown, 0, "West")
    session.names.rename(session.runs.shown, 1, "East")
    east = colours(app)[-1]
    app.menu("sketch.erase")
    app.drag([(0, 0), (0, 2), (1, 2), (1, 0)])
    assert (app.labels, colours(app)) == ([0] * 6, [east] * 6)
    assert session.runs.shown.names == {0: "East"}
    app.menu("edit.undo")
    assert session.runs.shown.names == {0: "West", 1: "East"}
    app.menu("edit.undo")
    assert session.runs.shown.names == {0: "West"}


@pytest.mark.parametrize("seconds_without_a_thread", [0, 1000])
def test_gestures_and_settings_are_undone_in_one_order(
    groups, monkeypatch, seconds_without_a_thread
):
    monkeypatch.setattr(sketch_state, "_SECONDS_WITHOUT_A_THREAD", seconds_without_a_thread)
    app, session = groups, groups.session

    def state():
        assert is_exact(app)
        assert not (session.sketch.draft or session.runs.preview)
        return points(app).tolist(), session.history.settings, colours(app)

    def spray():
        app.menu("sketch.spray")
        app.drag([(4, 3), (5, 3), (6, 3)])

    states, runs = [state()], list(session.runs.records)
    for act in (lambda: app.click(5, 0), lambda: app.type("eps", "5"), spray):
        act()
        states.append(state())
    assert len(states[-1][0]) > 20
    for expected in states[-2::-1]:
        app.menu("edit.undo")
        assert state()[:2] == expected[:2]
    assert session.runs.records == runs
    for expected in states[1:]:
        app.menu("edit.redo")
        assert state() == expected


def test_the_circle_passes_to_the_nearest_point_when_its_own_is_erased(groups):
    app = groups
    app.drag([(0, 0), (0, -1), (0.2, -2)])
    app.menu("sketch.erase_chosen")
    assert app.overlay(Stroke.RING).tolist() == [[1, 0]]
    assert app.overlay(Stroke.OUTLINE) is not None


def test_escape_abandons_a_gesture(groups):
    app, steps = groups, len(groups.session.history.past)
    app.drag([(3, 1), (8, 1)], release=False)
    assert len(colours(app)) > 12
    app.key(Qt.Key.Key_Escape)
    let_go(app, 8, 1)
    assert (len(colours(app)), len(app.session.history.past)) == (12, steps)


@pytest.mark.parametrize("algorithm", ["dbscan", "gauss-dbscan", "hdbscan", "optics"])
def test_suggested_settings_are_kept_and_not_suggested_again(app, algorithm):
    app.open_text(TWO_GROUPS)
    app.session.history.set_algorithm(algorithm)
    app.settle()
    before = app.session.runs.shown.run
    app.menu("sketch.toggle")
    app.drag([(4, 4), (7, 4)])
    after = app.session.runs.shown.run
    assert before.suggested
    assert (after.settings, after.suggested) == (before.settings, ())
    assert len(app.labels) > 12


def test_an_algorithm_chosen_on_an_empty_canvas_gets_the_usual_count(app):
    app.menu("file.new_sketch")
    app.session.history.set_algorithm("optics")
    app.click(20, 20)
    assert app.session.history.settings.parameters == {"min_samples": 5}


def test_the_source_stays_and_the_code_reads_the_sketch(groups):
    app = groups
    app.click(5, 1)
    app.menu("file.export_rows", "data.csv")
    assert "the data came from" in app.message
    exported = pl.read_csv(app.menu("file.export_rows", "out.csv"))
    assert exported["name"].to_list()[-2:] == ["p11-2", None]
    app.menu("edit.copy_python")
    assert "Save it as a project" in app.message
    app.menu("file.save", "sketch.densiscope")
    app.menu("edit.copy_python")
    exec(QApplication.clipboard().text(), scope := {})
    assert scope["result"].labels.tolist() == app.labels == [0] * 6 + [1] * 6 + [-1]
    app.menu("edit.undo")
    app.menu("edit.copy_python")
    assert "data.csv" in QApplication.clipboard().text()
    assert (app.folder / "data.csv").read_text("utf-8") == TWO_GROUPS


def test_a_project_that_was_no_sketch_is_not_saved_over(app):
    app.open_text(TWO_GROUPS)
    original = app.menu("file.save", "work.densiscope")
    app.menu("sketch.toggle")
    app.click(5, 4)
    copy = app.menu("file.save", "copy.densiscope")
    app.click(7, 4)
    app.menu("file.save")
    assert [len(load_project(each).table) for each in (original, copy)] == [12, 14]


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_sketch_is_saved_and_reopened(app, count):
    app.menu("file.new_sketch")
    for number in range(count):
        app.click(20 + 10 * number, 20)
    drawn, bounds = points(app).tolist(), app.window.workspace.area.plot.bounds
    app.menu("file.save", "a.densiscope")
    app.sample("19 points")
    assert not app.window.workspace.area.sketch_bar.isVisible()
    app.menu("file.open", "a.densiscope")
    assert (points(app).tolist(), app.message) == (drawn, "")
    assert app.window.workspace.area.plot.bounds == pytest.approx(bounds, abs=2)
    app.click(70, 50)
    assert app.labels == [-1] * (count + 1)


def test_an_unsaved_sketch_is_asked_about_and_recovered(groups, tmp_path):
    app = groups
    app.click(5, 1)
    app.menu("file.new_sketch")
    assert "sketched points" in app.dialog.text()
    app.dialog.button(QMessageBox.StandardButton.Cancel).click()
    drawn = points(app).tolist()
    app.window.recovery.close(keep_work=True)
    kept = app.window.recovery._path.replace(tmp_path / "kept.densiscope")
    app.sample("19 points")
    app.window.documents.recover(kept, lambda: None)
    app.settle()
    assert points(app).tolist() == drawn
    assert app.session.sketch.is_on and app.session.document.modified


def test_a_filter_keeps_to_its_rows(groups):
    app = groups
    app.session.history.set_filter("rows('7-12')")
    app.settle()
    viewport = app.window.workspace.area.plot.viewport()
    QTest.mouseClick(viewport, Qt.MouseButton.RightButton, NO_KEYS, app.pixel(0, 0))
    app.settle()
    app.click(9, 1)
    assert app.labels == [-2] * 5 + [0] * 7


def test_selected_points_move_and_go_together(groups):
    app = groups
    before = points(app).copy()
    app.menu("view.rectangle")
    app.drag([(9, -0.5), (10, 1), (11.3, 2.5)])
    app.menu("sketch.draw")
    app.drag([(10, 1), (6, 1), (2, 1)])
    assert points(app) - before == pytest.approx(np.repeat([[0, 0], [-8, 0]], 6, 0), abs=0.05)
    assert (app.labels, app.selected) == ([0] * 12, list(range(6, 12)))
    app.menu("sketch.erase_chosen")
    assert points(app).tolist() == before[:6].tolist()


def test_sketching_by_keyboard(app):
    app.menu("file.new_sketch")
    for _ in range(4):
        app.key(Qt.Key.Key_A)
    # Keys move by pixels, whose size in the data depends on the system's layout.
    gaps = np.diff(points(app)[:, 0])
    assert gaps == pytest.approx([gaps[0]] * 3, rel=0.2)
    app.session.history.set_parameters({"eps": float(2.3 * gaps[0])})
    app.settle()
    assert app.labels == [0] * 4
    for _ in range(5):
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    app.settle()
    assert app.labels == [-1] * 4
    app.key(Qt.Key.Key_Delete)
    assert np.ptp(points(app)[:, 1]) == 0
    app.menu("sketch.clear")
    assert len(points(app)) == 0


def test_stepping_through_a_sketch_adds_no_points(groups):
    app = groups
    app.click(5, 1)
    app.menu("steps.show")
    app.click(5, 3)
    assert len(points(app)) == len(app.session.player.trace.run.result.labels) == 13
    app.menu("edit.undo")
    app.menu("steps.end")
    assert len(colours(app)) == 12


def test_a_compared_algorithm_follows_too(groups):
    app = groups
    app.session.runner.compare_algorithms("java-dbscan")
    app.settle()
    app.drag([(2, 1), (9, 1)])
    (beside,) = app.session.runs.compared
    assert beside.run.settings.algorithm == "java-dbscan"
    expected = run_with_suggestions(
        app.session.document.pipeline, beside.run.settings
    ).result.labels
    assert beside.run.result.labels.tolist() == expected.tolist()
    assert len(app.window.workspace.area.panes[1].plot.shown.codes) == len(points(app)) > 12


def test_sketching_on_a_map(app):
    rows = "".join(f"{50 + n // 3 / 100},{8 + n % 3 / 10}\n" for n in range(12))
    app.open_text(f"lat,lon\n{rows}")
    app.menu("sketch.toggle")
    plot, projection = app.window.workspace.area.plot, app.session.view.layout.projection
    bounds = plot.bounds
    app.click(*projection.forward(np.array([8.05, 50.04])))
    app.drag(projection.forward(np.array([(8.0, 50.0), (8.1, 49.98), (8.15, 49.97)])))
    found = app.session.document.table.numbers["lon", "lat"].to_numpy()[[0, -1]]
    assert found == pytest.approx(np.array([(8.15, 49.97), (8.05, 50.04)]), abs=0.001)
    assert (plot.bounds, app.session.view.layout.projection) == (bounds, projection)
    exported = densiscope.read_table(app.menu("file.export_rows", "out.geojson"))
    assert len(exported) == 13


def test_the_command_says_why_data_does_not_suit(app, monkeypatch):
    app.iris()
    app.menu("sketch.toggle")
    assert "clustered on 4" in app.message
    monkeypatch.setattr(point_edits, "MOST_POINTS", 18)
    app.sample("19 points")
    app.menu("sketch.toggle")
    assert "up to 18 rows" in app.message
    assert not (app.session.sketch.is_on or app.window.commands["sketch.draw"].isEnabled())


def test_a_new_sketch_can_be_drawn_on_though_the_steps_were_open(app):
    app.sample("19 points")
    app.menu("steps.show")
    app.window.documents.new_sketch()
    app.settle()
    app.click(50, 40)
    assert len(points(app)) == 1


def test_an_empty_sketch_has_no_steps_and_none_left_over(app):
    workspace = app.window.workspace
    app.sample("19 points")
    app.menu("steps.show")
    app.window.documents.new_sketch()
    app.menu("steps.show")
    assert workspace.pseudocode.code.count() == 0
    assert workspace.steps.sentence.text().startswith("There are no points")


def test_sketch_goes_back_from_the_steps_to_the_tools(groups):
    app = groups
    app.menu("steps.show")
    assert not app.window.commands["sketch.toggle"].isChecked()
    app.menu("sketch.toggle")
    app.click(5, 1)
    assert len(points(app)) == 13
