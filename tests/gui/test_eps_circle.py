"""Dragging the eps circle."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from densiscope.picture.layers.eps_circle import STEM
from densiscope.picture.layers.overlays import Stroke
from densiscope.sketch.brushes import Plane
from driver import LEFT, NO_KEYS

POINTS = np.array([(10, 50), (14, 56), (4, 44), (18, 45), (6, 60), (20, 62), (12, 41)], float)


def grip(app):
    plot = app.window.workspace.area.plot
    return Plane(plot.canvas).on_axes(app.window.workspace.area.gestures.handle(plot).grip)


def pick_the_first(app, header, **changes):
    app.open_text(header + "\n" + "".join(f"{x},{y}\n" for x, y in POINTS))
    history = app.session.history
    history.change(replace(history.settings, left_open=(), **changes))
    app.settle()
    app.click(*app.session.view.layout.position([0])[0])


def distance_to_the_second(app):
    dataset = app.session.document.pipeline.dataset(app.session.history.settings)
    (pairs,) = dataset.index.pairs_within(1e9, dataset.points_of(np.array([0])))
    return pairs.distance[dataset.rows_of(pairs.target) == 1][0]


@pytest.mark.parametrize(
    ("header", "metric", "scale", "eps"),
    [
        ("x,y", "euclidean", "none", 2.0),
        ("x,y", "euclidean", "standard", 1.5),
        ("x,y", "cityblock", "minmax", 0.2),
        ("x,y", "chebyshev", "none", 3.0),
        ("x,y", "mahalanobis", "none", 0.5),
        ("x,y", "cosine", "none", 0.004),
        ("lon,lat", "haversine", "none", 300_000.0),
    ],
)
def test_the_circle_dragged_onto_a_point_has_its_distance(app, header, metric, scale, eps):
    pick_the_first(app, header, metric=metric, scale=scale, parameters={"eps": eps})
    steps, runs = len(app.session.history.past), len(app.session.runs.records)
    plane = Plane(app.window.workspace.area.plot.canvas)
    centre, second = plane.pixels(app.session.view.layout.position([0, 1]))
    target = plane.on_axes(second + STEM * (second - centre) / np.hypot(*(second - centre)))
    app.drag([grip(app), (grip(app) + target) / 2, target])
    found = app.session.runs.shown.run.settings.parameters["eps"]
    assert found == pytest.approx(distance_to_the_second(app), rel=0.04)
    assert (len(app.session.history.past), len(app.session.runs.records)) == (steps + 1, runs + 1)
    assert app.session.runs.preview is None


def test_clusters_follow_the_rim_and_escape_leaves_eps(app):
    pick_the_first(app, "x,y", scale="none", parameters={"eps": 2.0, "min_samples": 2})
    app.drag([(8, 50), (5, 50), (10, 61)], release=False)
    assert app.session.runs.colouring.result.labels.tolist() == [0, 0, 0, 0, 0, 0, 0]
    assert np.ptp(app.overlay(Stroke.OUTLINE)[:, 0]) == pytest.approx(22, abs=0.2)
    app.key(Qt.Key.Key_Escape)
    QTest.mouseRelease(app.window.workspace.area.plot.viewport(), LEFT, NO_KEYS, app.pixel(10, 61))
    app.settle()
    assert app.session.runs.colouring.result.labels.tolist() == [-1] * 7
    assert np.ptp(app.overlay(Stroke.OUTLINE)[:, 0]) == pytest.approx(4)
