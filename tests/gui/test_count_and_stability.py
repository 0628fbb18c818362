"""A number of clusters, k-means and stability, in the window."""

import polars as pl
import pytest
from sklearn.datasets import make_blobs

POINTS, _ = make_blobs(
    240, centers=[[0, 0], [8, 0], [80, 0], [88, 0]], cluster_std=0.6, random_state=0
)
TEXT = pl.DataFrame(POINTS, ["x", "y"]).write_csv()


def set_count(app, count):
    app.session.history.set("count", count, app.session.document.table)
    app.settle()


def test_a_count_and_an_eps_replace_each_other(app):
    app.open_text(TEXT)
    app.type("eps", "200")
    set_count(app, 2)
    assert (max(app.labels), "eps" in app.session.history.settings.parameters) == (1, False)
    app.type("eps", "3")
    assert (max(app.labels), app.session.history.settings.count) == (3, None)
    app.menu("edit.undo")
    assert (max(app.labels), app.session.history.settings.count) == (1, 2)


def test_k_means_is_compared_at_the_same_count(app):
    app.open_text(TEXT)
    set_count(app, 2)
    app.session.runner.compare_algorithms("kmeans")
    app.settle()
    (other,) = app.session.runs.compared
    assert other.run.settings.parameters["n_clusters"] == 2


def test_stability_is_measured_only_for_the_open_cluster_table(app):
    app.open_text(TEXT)
    app.type("eps", "3")
    assert "stability" not in app.session.describer.clusters.columns
    app.menu("drawer.clusters")
    assert app.session.describer.clusters["stability"].to_list() == [1, 1, 1, 1, None, None]
    shown = app.window.workspace.panels["clusters"].table.content.columns
    assert [each.name for each in shown if "stability" in each.name] == ["stability"]
    app.type("eps", "20")
    assert app.session.describer.clusters["stability"].to_list() == [1, 1, None, None]


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [*((each, "min_samples") for each in ("dbscan", "hdbscan", "optics")), ("kmeans", "seed")],
)
def test_a_count_keeps_a_min_pts_or_a_seed_that_the_user_typed(app, algorithm, name):
    app.open_text(TEXT)
    app.session.history.set_algorithm(algorithm)
    app.settle()
    app.type(name, "7")
    set_count(app, 2)
    assert (max(app.labels), app.session.runs.shown.run.settings.parameters[name]) == (1, 7)


def test_a_count_frees_a_min_pts_that_was_only_suggested(app):
    app.open_text(TEXT)
    app.type("eps", "3")
    assert "min_samples" in app.session.history.settings.parameters
    set_count(app, 2)
    assert app.session.history.settings.parameters == {}
