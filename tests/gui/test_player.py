from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from densiscope.picture.drawing.style import Mark
from densiscope.picture.layers.overlays import Stroke

Key = Qt.Key


def start(app, algorithm="dbscan", sample="19 points"):
    app.sample(sample)
    app.choose(app.window.workspace.settings.algorithm_box, algorithm)
    app.menu("steps.show")
    return app.session.player


def on_screen(app):
    window = app.window
    scene = window.workspace.area.plot.shown
    texts = (
        window.workspace.steps.sentence.text(),
        window.workspace.pseudocode.queue.text(),
        window.workspace.pseudocode.lit,
    )
    return scene.codes.tolist(), app.overlay(Stroke.RING).tolist(), texts


def sentences(app):
    player = app.session.player
    make = player.moment_maker()
    return [make(position).frames[0].scene.title for position in range(len(player.trace) + 1)]


@pytest.mark.parametrize("algorithm", ["dbscan", "java-dbscan", "gauss-dbscan"])
def test_going_back_restores_every_state(app, algorithm):
    player = start(app, algorithm)
    states = [on_screen(app)]
    for _ in range(len(player.trace)):
        app.key(Key.Key_Right)
        states.append(on_screen(app))
    assert player.position == len(player.trace) > 19
    for state in states[-2::-1]:
        app.key(Key.Key_Left)
        assert on_screen(app) == state
    assert all(a != b for a, b in pairwise(states))


def test_keys_scrubber_and_clicks(app):
    player = start(app)
    app.key(Key.Key_End)
    assert player.position == len(player.trace)
    app.key(Key.Key_PageUp)
    assert app.window.workspace.steps.sentence.text() == "(12,15) starts cluster 1."
    app.key(Key.Key_Home)
    app.key(Key.Key_PageDown)
    assert app.window.workspace.steps.sentence.text() == "(3,1) starts cluster 0."
    app.click(2, 2)
    assert app.window.workspace.steps.sentence.text().startswith(
        "(2,2) was noise, but the core point (3,1)"
    )
    assert app.window.workspace.area.plot.shown.codes[0] >> 8 == Mark.BORDER
    app.window.workspace.steps.scrubber.setValue(player.position - 1)
    assert app.window.workspace.area.plot.shown.codes[0] >> 8 == Mark.NOISE
    assert len(app.window.workspace.steps.scrubber.marks) == 2


def test_playing_runs_to_the_end_and_the_view_follows(app):
    player = start(app)
    app.window.workspace.area.plot.keep_fitted = None
    app.window.workspace.area.plot.look_at((0, 4, 0, 4))
    for key in (Key.Key_F, *[Key.Key_BracketRight] * 4, Key.Key_Space):
        app.key(key)
    assert player.playing
    app.qtbot.waitUntil(lambda: not player.playing, timeout=20_000)
    assert player.position == len(player.trace)
    assert app.window.workspace.area.plot.bounds[2] > 8


def test_the_sentences_carry_the_real_numbers(app):
    start(app)
    assert any(
        s.startswith(
            "(8,3) has 4 points within 3, itself included, and MinPts is 4, so it is a core"
        )
        for s in sentences(app)
    )
    app.sample("One-point cluster")
    assert any("(8,3) of cluster 2, but it stays in cluster 1" in s for s in sentences(app))
    assert any("but goes on no queue" in s for s in sentences(app))
    app.choose(app.window.workspace.settings.algorithm_box, "gauss-dbscan")
    assert any("has density" in s and "below the threshold of" in s for s in sentences(app))


def test_a_change_of_setting_rebuilds_the_trace(app):
    player = start(app)
    app.type("eps", "0.5")
    assert len(player.trace) == 3 * 19
    assert (player.trace.labels_at(len(player.trace)) == -1).all()


@pytest.mark.parametrize(
    ("metric", "p"), [("euclidean", 2), ("cityblock", 1), ("chebyshev", np.inf)]
)
def test_the_neighbourhood_has_the_metrics_shape(app, metric, p):
    player = start(app)
    app.choose(app.window.workspace.settings.metric_box, metric)
    player.jump(2)
    outline = app.overlay(Stroke.OUTLINE)
    np.testing.assert_allclose(np.linalg.norm(outline - (2, 2), p, axis=1), 3)
    app.choose(app.window.workspace.settings.preparation.boxes["scale"], "minmax")
    player.jump(2)
    outline = app.overlay(Stroke.OUTLINE)
    np.testing.assert_allclose(np.linalg.norm((outline - (2, 2)) / (13, 14), p, axis=1), 3)


def test_a_projection_gets_links(app):
    player = start(app, sample="Iris")
    player.jump(2)
    assert app.overlay(Stroke.OUTLINE) is None
    assert len(app.overlay(Stroke.LINK)) == len(player.trace.neighbours(0)) > 1


def test_saving_a_gif(app):
    start(app)
    app.menu("steps.save_gif", "steps.gif")
    app.dialog.first.setValue(5)
    app.dialog.last.setValue(14)
    app.dialog.accept()
    app.settle()
    with Image.open(app.chosen_path) as gif:
        assert gif.n_frames == 10
