"""Two algorithms in step, the presentation, and keeping a step in view."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QMenu, QSlider

from densiscope.api import InputError
from densiscope.gui.state import player as player_module
from densiscope.gui.views.presentation import Presentation
from densiscope.picture.layers.overlays import Stroke
from densiscope.steps.lessons import LESSONS

Key = Qt.Key


def present(app):
    app.menu("steps.present")
    (shown,) = [each for each in app.window.findChildren(Presentation) if each.isVisible()]
    return shown


def press(app, widget, *keys):
    for key in keys:
        QTest.keyClick(widget, key)
    app.settle()


def holds_outline(plot):
    left, right, bottom, top = plot.bounds
    outlines = [each.positions for each in plot.shown.overlays if each.stroke is Stroke.OUTLINE]
    return all(((each > (left, bottom)) & (each < (right, top))).all() for each in outlines)


def test_two_algorithms_go_in_step_to_their_first_difference(app):
    app.sample("One-point cluster")
    app.menu("steps.pair")
    player, workspace = app.session.player, app.window.workspace
    steps, panes = workspace.steps, workspace.area.panes
    assert [pane.caption.text() for pane in panes] == [
        "Java-faithful DBSCAN: eps 3, MinPts 4",
        "DBSCAN: eps 3, MinPts 4",
    ]
    app.key(Key.Key_D)
    assert [each.text() for each in steps.sentences] == [
        "(8,3) is in no cluster, so it starts cluster 2.",
        "(8,3) is within 3 of (8,6): it joins cluster 0.",
    ]
    assert [each.code[each.lit].strip() for each in steps.lines] == [
        "if p is free: start a cluster",
        "n joins the cluster",
    ]
    assert steps.verdict.text().startswith("They first differ at (8,3): DBSCAN puts it in one")
    assert steps.scrubber.difference == player.position
    app.qtbot.waitUntil(  # The axes find their sizes as they are painted.
        lambda: np.testing.assert_allclose(*(pane.plot.bounds for pane in panes), atol=0.1)
    )

    app.click(5, 3, plot=panes[1].plot)
    assert steps.sentences[1].text() == "(5,3) is within 3 of (8,3): it joins cluster 0."
    app.key(Key.Key_End)
    assert [frame.position for frame in player.moment.frames] == list(
        map(len, player.replay.traces)
    )

    app.menu("steps.save_gif", "pair.gif")
    app.dialog.first.setValue(3)
    app.dialog.last.setValue(5)
    app.dialog.accept()
    app.settle()
    with Image.open(app.chosen_path) as gif:
        assert gif.n_frames == 3 and gif.width > 3 * panes[0].plot.canvas.width

    app.choose(workspace.settings.algorithm_box, "dbscan")
    assert player.beside == "java-dbscan"
    app.type("eps", "30")
    assert steps.verdict.text().startswith("They never differ")
    assert not app.window.commands["steps.difference"].isEnabled()
    app.choose(steps.beside, "")
    assert not panes[1].isVisible() and workspace.pseudocode.isVisible()


def test_a_partner_that_fails_is_reported_and_the_run_goes_on_alone(app, monkeypatch):
    def refuse(*_):
        raise InputError("Too many steps.")

    monkeypatch.setattr(player_module, "trace_beside", refuse)
    app.sample("19 points")
    app.menu("steps.pair")
    player = app.session.player
    assert (app.message, player.beside, player.length) == ("Too many steps.", "", len(player.trace))


def test_stepping_under_a_least_size_ends_in_the_result(app):
    app.sample("19 points")
    app.session.history.change(replace(app.session.history.settings, least_size=5))
    app.settle()
    app.menu("steps.show")
    app.key(Key.Key_End)
    player, code = app.session.player, app.window.workspace.pseudocode
    assert player.trace.labels_at(player.position).tolist() == app.labels
    assert max(app.labels) == 0
    assert code.code.item(code.lit).text() == "number the others from 0"


@pytest.mark.parametrize("is_pair", [False, True])
def test_the_presentation_follows_a_clicker(app, is_pair):
    app.sample("19 points")
    if is_pair:
        app.menu("steps.pair")
    shown, player = present(app), app.session.player
    sides = shown.sides[: 1 + is_pair]
    assert shown.isFullScreen() and shown.sides[1].plot.isVisible() == is_pair
    press(app, shown, Key.Key_PageDown, Key.Key_Right, Key.Key_Down, Key.Key_PageUp)
    assert player.position == 2
    for side in sides:
        assert side.sentence.text() == "Look for the points within 3 of (2,2)."
        assert side.code.code[side.code.lit].strip() == "find the neighbours of p"
        assert side.plot.shown.names[0].names == ("(2,2)",)

    views = set()
    while player.position < player.length:
        QTest.keyClick(shown, Key.Key_Right)
        assert all(holds_outline(side.plot) for side in sides)
        views.add(sides[0].plot.bounds)
    assert len(views) == 1
    press(app, shown, Key.Key_Home, Key.Key_D)
    assert ("never differ" in shown.verdict.text()) == is_pair
    press(app, shown, Key.Key_Space)
    assert player.playing
    press(app, shown, Key.Key_Escape)
    assert player.active and not player.playing
    assert not [each for each in app.window.findChildren(Presentation) if each.isVisible()]


def test_a_zoomed_presentation_keeps_the_neighbourhood_in_view_and_takes_clicks(app):
    app.sample("19 points")
    shown, player = present(app), app.session.player
    plot = shown.sides[0].plot
    app.click(12, 15, plot=plot)
    assert shown.sides[0].sentence.text() == "(12,15) starts cluster 1."
    plot.keep_fitted = None
    plot.look_at((0, 2, 0, 2))
    for position in (2, 30, 60):
        player.jump(position)
        assert holds_outline(plot)
    assert min(np.diff(plot.bounds)[::2]) < 9
    app.window.workspace.show_drawer("")
    assert not shown.isVisible()


def test_both_plots_of_a_presentation_follow_the_first_turn_of_the_wheel(app):
    app.sample("19 points")
    app.menu("steps.pair")
    first, second = (side.plot for side in present(app).sides)
    app.qtbot.waitUntil(lambda: np.testing.assert_allclose(first.bounds, second.bounds, atol=0.1))
    before, at = first.bounds, first.viewport().rect().center()
    QTest.wheelEvent(first.window().windowHandle(), first.mapTo(first.window(), at), QPoint(0, 120))
    assert first.bounds[0] > before[0] + 1
    assert second.bounds == pytest.approx(first.bounds, abs=0.1)


def test_the_fit_widens_for_the_neighbourhoods_only_while_stepping(app):
    app.sample("19 points")
    plot = app.window.workspace.area.plot
    before = plot.keep_fitted
    app.menu("steps.show")
    app.session.player.jump(2)
    assert app.overlay(Stroke.OUTLINE) is not None and holds_outline(plot)
    app.type("eps", "1e9")
    assert plot.keep_fitted == before
    app.type("eps", "3")
    app.menu("steps.show")
    assert plot.keep_fitted == before


def test_each_control_has_a_name_and_takes_the_keyboard(app):
    app.sample("One-point cluster")
    app.menu("steps.pair")
    steps = app.window.workspace.steps
    controls = [
        each
        for kind in (QAbstractButton, QSlider, QComboBox)
        for each in steps.findChildren(kind)
        if each.isVisible()
    ]
    assert all(each.accessibleName() or each.text().isalpha() for each in controls)
    reached = set()
    steps.scrubber.setFocus()
    for _ in range(120):
        app.window.focusNextChild()
        reached.add(app.window.focusWidget())
    assert len(controls) > 12 and reached >= set(controls)


@pytest.mark.parametrize("place", range(len(LESSONS)))
def test_a_lesson_opens_in_the_player_and_is_presented_with_its_chart(app, place):
    app.window.complete()
    (menu,) = (each for each in app.window.findChildren(QMenu) if each.title() == "L&essons")
    menu.aboutToShow.emit()
    menu.actions()[place].trigger()
    app.settle()
    player, lesson = app.window.session.player, LESSONS[place]
    algorithms = [each.algorithm.name for each in player.replay.traces]
    assert algorithms == list(filter(None, [lesson.sample.settings.algorithm, lesson.beside]))
    app.menu("steps.present")
    presentation = app.window.findChild(Presentation)
    player.to_end()
    app.settle()
    has_chart = algorithms[0] in ("hdbscan", "optics")
    assert presentation.chart.isVisible() == (presentation.chart.skyline is not None) == has_chart
    presentation.close()
