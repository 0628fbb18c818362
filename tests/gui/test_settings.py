"""Metrics, columns and suggestions in the window, and plugins' forms."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from densiscope.engine.settings import Settings
from densiscope.picture.drawing.style import FIRST_SHADE, Mark

PLACES = "name,lon,lat\na,200,60\nb,200.01,60\nc,100,-20\nd,100,-20.001\ne,150,0\n"
PLUGIN = """
from densiscope.engine.settings import Settings
from densiscope.api import Metric, Parameter, RowSpace, hookimpl

def space(points, stretch, fail):
    if fail:
        raise RuntimeError("asked to fail")
    return RowSpace(points, lambda a, b: stretch * abs(a - b).sum())

@hookimpl
def densiscope_metrics():
    parameters = Parameter("stretch", float, 1.0), Parameter("fail", bool, False)
    return [Metric("stretchy", space, parameters=parameters)]
"""


def test_a_suggestion_is_marked_and_never_replaces_the_users_value(app):
    app.sample("Moons")
    assert app.window.workspace.settings.suggested.text() == "Suggested: eps, MinPts"
    min_samples = app.session.runs.shown.run.settings.parameters["min_samples"]
    app.type("eps", "0.123")
    app.choose(app.window.workspace.settings.metric_box, "cityblock")
    app.choose(app.window.workspace.settings.algorithm_box, "gauss-dbscan")
    parameters = app.session.runs.shown.run.settings.parameters
    assert (parameters["eps"], parameters["min_samples"]) == (0.123, min_samples)
    app.choose(app.window.workspace.settings.metric_box, "cosine")
    assert "eps" in app.session.runs.shown.run.suggested
    app.choose(app.window.workspace.settings.metric_box, "euclidean")
    assert app.editor("eps").text() == "0.123"
    app.window.workspace.settings.suggest.click()
    app.settle()
    assert "eps" in app.session.runs.shown.run.suggested


def test_undo_and_redo(app):
    app.sample("19 points")
    first = app.labels
    app.type("eps", "2.3")
    second = app.labels
    app.menu("edit.undo")
    assert (app.labels, app.editor("eps").text()) == (first, "3")
    app.menu("edit.redo")
    assert app.labels == second != first


def test_map_data(app):
    app.open_text(PLACES)
    assert app.session.history.settings.metric == "haversine"
    app.type("eps", "1 km")
    app.type("min_samples", "2")
    assert app.session.history.settings.parameters["eps"] == 1000
    assert app.labels == [0, 0, 1, 1, -1]
    assert app.session.view.layout.titles == ("lon", "lat")
    assert app.window.workspace.settings.main.titles["eps"].text() == "eps (m)"
    assert not app.window.workspace.settings.swap.isVisible()


def test_unnamed_degrees_can_be_swapped(app):
    app.open_text("a,b\n100,60\n100,60.001\n120,10\n")
    app.session.history.change(Settings(metric="haversine", columns=("a", "b")))
    app.settle()
    assert "latitude 100 is outside" in app.message
    app.window.workspace.settings.swap.click()
    app.settle()
    app.type("eps", "1000")
    app.type("min_samples", "2")
    assert app.labels == [0, 0, -1]


def test_text_gets_a_plot(app):
    app.open_text("name\nsmith\nsmyth\nsmithe\njones\njonas\n")
    app.banner.offer.click()
    app.settle()
    assert app.session.history.settings.metric == "records"
    app.choose(app.window.workspace.settings.metric_box, "edit")
    app.type("eps", "1")
    app.type("min_samples", "2")
    assert app.labels == [0, 0, 0, 1, 1]
    smith, smyth, _, jones, _ = app.session.view.layout.position(slice(None))
    assert np.linalg.norm(smith - smyth) == pytest.approx(1, abs=0.4)
    assert np.linalg.norm(smith - jones) == pytest.approx(5, abs=1)


def test_many_columns_are_shown_on_principal_components(app):
    from sklearn.decomposition import PCA

    app.iris()
    expected = PCA(2).fit_transform(app.session.document.table.numbers.to_numpy())
    np.testing.assert_allclose(
        abs(app.session.view.layout.position(slice(None))), abs(expected), atol=1e-9
    )
    app.choose(app.window.workspace.area.axes.kind, "columns")
    assert app.session.view.layout.titles == ("sepal length (cm)", "sepal width (cm)")


def test_gauss_shows_density_and_peaks(app):
    app.sample("Varied densities")
    app.choose(app.window.workspace.settings.algorithm_box, "gauss-dbscan")
    app.choose(app.window.workspace.area.axes.colour, "density")
    codes, peak = (
        app.window.workspace.area.plot.shown.codes,
        app.session.runs.shown.run.result.extras["peak"],
    )
    assert ((codes >> 8 == Mark.FLAGGED) == peak).all()
    assert (codes[~peak] & 0xFF >= FIRST_SHADE).all()
    header = app.menu("file.export_rows", "out.csv").read_text("utf-8").splitlines()[0]
    assert header.endswith("cluster,role,density,peak")


def test_columns_weights_and_the_scaling_hint(app):
    app.open_text("age,income,people\n20,100,1\n21,5000,2\n60,9000,1\n")
    assert "standardised" in app.message
    app.choose(app.window.workspace.settings.preparation.boxes["scale"], "none")
    assert "outweighs" in app.message
    app.banner.offer.click()
    app.settle()
    assert app.session.runs.shown.run.settings.scale == "standard"
    app.choose(app.window.workspace.settings.preparation.boxes["scale"], "none")
    app.menu("cluster.columns")
    app.tick_columns("age")
    app.choose(app.dialog.weight, "people")
    app.dialog.accept()
    app.type("eps", "1")
    app.type("min_samples", "3")
    assert app.labels == [0, 0, -1]
    assert "clustered on age\nWeighted by people" in app.window.workspace.settings.columns.text()


def test_a_plugin_is_reloaded_given_a_form_and_switched_off(app, home):
    app.sample("19 points")
    (home / "plugins").mkdir()
    (home / "plugins" / "mine.py").write_text(PLUGIN)
    (home / "plugins" / "broken.py").write_text("raise SystemExit('no')")
    app.menu("plugins.reload")
    assert "“broken” was not loaded" in app.message
    app.choose(app.window.workspace.settings.metric_box, "stretchy")
    app.type("stretch", "100")
    assert set(app.labels) == {-1}
    app.editor("fail").click()
    app.settle()
    assert "'mine'" in app.message
    assert "asked to fail" in app.message
    app.menu("edit.undo")

    saved = app.menu("file.save", "kept.densiscope")
    app.menu("plugins.manage")
    (item,) = app.dialog.list.findItems("mine", Qt.MatchFlag.MatchExactly)
    item.setCheckState(0, Qt.CheckState.Unchecked)
    app.settle()
    app.dialog.reject()
    app.iris()
    app.menu("file.open", saved)
    assert "“stretchy” is missing" in app.message
    assert app.labels == [-1] * 19
    assert app.window.workspace.area.plot.shown.layout.titles == ("x", "y")
    assert app.session.history.settings.parameters["stretch"] == 100
    assert len(app.menu("file.export_rows", "out.csv").read_text("utf-8").splitlines()) == 20


def test_trying_a_metric_does_not_lose_the_choice_of_columns(app):
    app.iris()
    chosen = replace(
        app.session.history.settings,
        columns=app.session.history.settings.columns[2:],
        scale="minmax",
    )
    app.session.history.change(chosen)
    app.choose(app.window.workspace.settings.metric_box, "haversine")
    app.choose(app.window.workspace.settings.metric_box, "euclidean")
    assert app.session.history.settings == chosen


def test_the_eps_box_leaves_the_windows_keys_alone(app):
    app.sample("19 points")
    box, control = app.editor("eps"), Qt.KeyboardModifier.ControlModifier
    box.setFocus()
    app.type("eps", "2,5")
    assert app.session.history.settings.parameters["eps"] == 2.5
    app.chosen_path = app.folder / "out.csv"
    QTest.keyClick(box, Qt.Key.Key_E, control)
    app.settle()
    assert app.chosen_path.exists()
    app.menu("steps.show")
    box.setFocus()
    QTest.keyClick(box, Qt.Key.Key_Space)
    assert app.session.player.playing


def test_typing_the_suggested_value_makes_it_the_users(app):
    app.sample("Moons")
    app.type("eps", app.editor("eps").text())
    assert not app.session.runs.shown.run.suggested


def test_undo_brings_back_the_colours(app):
    app.sample("Varied densities")
    app.type("eps", "0.4")
    colours = app.session.runs.shown.colours.tolist()
    app.type("eps", "9")
    app.menu("edit.undo")
    assert app.session.runs.shown.colours.tolist() == colours
