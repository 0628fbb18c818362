"""Gaps, categories, reductions, groups, time and the least size, from Python."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import densiscope
from densiscope.api import InputError
from densiscope.engine.table_pipeline import Pipeline
from densiscope.scripting.caller_projects import project_for
from densiscope.suggest.suggester import run_with_suggestions

BLOBS, CLASSES = datasets.make_blobs(300, 12, centers=4, random_state=0)


def labels(points, **settings):
    return densiscope.cluster(points, **{"eps": 1, "min_samples": 2, **settings}).labels.tolist()


def test_gaps_are_excluded_unless_they_are_to_be_filled():
    points = [
        [0, 0],
        [0, 0],
        [9, 9],
        [9, 9],
        [9, 9],
        [9, 9],
        [9, np.nan],
        [np.inf, 0],
        [np.nan, np.nan],
    ]
    assert labels(points) == [0, 0, 1, 1, 1, 1, -2, -2, -2]
    assert labels(points, gaps="fill") == [0, 0, 1, 1, 1, 1, 1, -1, -2]
    counts = [
        densiscope.cluster(points, eps=1, gaps=how).findings.run.gap_count
        for how in ("exclude", "fill")
    ]
    assert counts == [3, 2]


def test_a_gap_is_filled_from_the_rows_that_meet_the_filter():
    frame = pl.DataFrame({"a": [1, 1, None, 50, 50, 50], "b": [0] * 6, "keep": [1, 1, 1, 0, 0, 0]})
    assert labels(frame, columns=["a", "b"], where="keep = 1", gaps="fill")[:3] == [0, 0, 0]


@pytest.mark.parametrize(("metric", "eps"), [("euclidean", 0.5), ("gower", 0.1)])
def test_a_gap_among_categories_gets_the_commonest(metric, eps):
    frame = pl.DataFrame({"size": [1.0] * 6, "kind": ["a", "a", "z", "z", "z", None]})
    assert labels(frame, metric=metric, eps=eps, gaps="fill") == [0, 0, 1, 1, 1, 1]


def test_a_place_is_never_filled_in():
    with pytest.raises(InputError, match="cannot be filled in"):
        labels([[1, 2], [1, np.nan]], metric="haversine", gaps="fill")


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_two_categories_are_one_apart_however_the_numbers_are_scaled(scale):
    frame = pl.DataFrame({"size": [3.0] * 6, "kind": [*"aaaabc"], "paid": [True] * 6})
    assert labels(frame, scale=scale, eps=0.999) == [0, 0, 0, 0, -1, -1]
    assert labels(frame, scale=scale, eps=1) == [0] * 6


def test_names_are_not_taken_for_categories():
    frame = pl.DataFrame({"size": range(5), "who": ["Ann", "Bo", "Cy", "Di", "Ed"]})
    with pytest.raises(InputError, match=r"'who'.*too many for categories"):
        labels(frame)


def test_principal_components_are_scikit_learns():
    reduced = PCA(0.9).fit_transform(BLOBS)
    assert reduced.shape[1] == 3
    assert labels(BLOBS, reduce="pca", eps=0.7) == labels(reduced, eps=0.7)


@pytest.mark.parametrize("points", [[[1, 1]] * 3, [[1], [2], [3]], [[1, 2, 3]]])
def test_principal_components_of_degenerate_data(points):
    assert labels(points, reduce="pca", min_samples=1) == [0] * len(points)


def test_a_reduction_uses_the_metrics_distances():
    stretched = BLOBS * np.random.default_rng(0).lognormal(0, 2, (300, 1))
    for reduce, eps in (("pca", 0.15), ("umap", 1)):
        found = labels(stretched, metric="cosine", reduce=reduce, eps=eps, min_samples=5)
        assert adjusted_rand_score(CLASSES, found) > 0.95


def test_umap_is_seeded_and_keeps_copies_together():
    points = np.vstack([BLOBS, BLOBS[:50]])
    first, second = (labels(points, reduce="umap", eps=0.05) for _ in range(2))
    assert first == second
    assert first[:50] == first[300:]
    assert labels(points, reduce="umap", eps=1e-9)[300:] == list(range(50))


@pytest.mark.parametrize(
    ("points", "settings", "message"),
    [
        ([[0, 0]] * 9, {"reduce": "umap"}, "needs 6 different rows"),
        (BLOBS * 1e-200, {"reduce": "umap"}, "UMAP needs"),
        (["ab", "ac"], {"reduce": "pca", "metric": "edit"}, "gives only distances"),
        ([[0, 0]], {"reduce": "pca", "metric": "haversine"}, "cannot use reduced columns"),
        ([[0, 0]], {"reduce": "standard"}, "one of none, pca, umap"),
        ([[0, 0]], {"scale": "umap"}, "scale must be one of"),
        ([[0, 0]], {"time": [1]}, "must be set together"),
        ([[0, 0]], {"time": [1], "time_eps": "7d"}, "have no unit"),
        ([[0, 0]], {"by": [1, 2]}, "by has the shape"),
        ([[0, 0]], {"least_size": -1}, "at least 0"),
    ],
)
def test_what_cannot_be_done_is_said(points, settings, message):
    with pytest.raises(InputError, match=message):
        labels(points, **settings)


def test_each_category_or_day_is_clustered_by_itself():
    hours = [0, 1, 23, 25, 26, None]
    times = [
        None if hour is None else datetime(2024, 1, 1) + timedelta(hours=hour) for hour in hours
    ]
    frame = pl.DataFrame({"x": [0.0] * 6, "kind": ["a", "b", "a ", "b", "c", ""], "at": times})
    assert labels(frame["x", "kind"], by="kind") == [0, 1, 0, 1, -1, -2]
    assert labels(frame["x", "at"], by="AT") == [0, 0, 0, 1, 1, -2]
    assert labels(frame["x"].to_numpy(), by=frame["at"].to_numpy()) == [0, 0, 0, 1, 1, -2]


def test_a_reach_in_time_takes_a_unit_a_duration_or_seconds():
    days = [date(2024, 1, day) for day in (1, 8, 16, 17)]
    frame = pl.DataFrame({"x": [0.0] * 4, "day": days})
    for reach in ("7d", "1w", timedelta(days=7), 604800):
        assert labels(frame, time="day", time_eps=reach) == [0, 0, 1, 1]
        assert labels([0] * 4, time=np.array(days, "M8[D]"), time_eps=reach) == [0, 0, 1, 1]
    with pytest.raises(InputError, match="hdbscan has none"):
        densiscope.cluster(frame, "hdbscan", time="day", time_eps="7d")


@pytest.mark.parametrize(
    "algorithm", ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan", "optics"]
)
def test_clusters_below_the_least_size_become_noise(algorithm):
    points = datasets.make_blobs([20, 60, 25, 90], 2, cluster_std=0.2, random_state=3)[0]
    whole = densiscope.cluster(points, algorithm)
    result = densiscope.cluster(points, **whole.settings, least_size=40)
    large = np.flatnonzero(np.bincount(whole.labels[whole.labels >= 0]) >= 40)
    assert 0 < result.cluster_count == len(large) < whole.cluster_count
    kept = np.isin(whole.labels, large)
    assert (result.labels == np.where(kept, np.searchsorted(large, whole.labels), -1)).all()
    assert not result.core[(whole.labels >= 0) & ~kept].any()


def test_clear_clusters_score_well_in_groups_too():
    scores = densiscope.cluster(BLOBS, eps=8, by=np.arange(300) % 2).scores
    assert min(scores["Silhouette"], scores["DBCV"]) > 0.7


def test_a_timedelta_is_converted_to_the_unit_of_the_times():
    frame = pl.DataFrame({"x": 0.5, "t [ms]": [0, 900, 5000]})
    options = {"eps": 1, "min_samples": 2, "time_eps": timedelta(seconds=1)}
    assert densiscope.cluster(frame, time="t [ms]", **options).labels.tolist() == [0, 0, -1]
    with pytest.raises(InputError, match="times have no unit"):
        densiscope.cluster([0, 0, 0], time=[0, 900, 5000], **options)


def test_times_beside_an_array_stay_plain_numbers_in_the_window():
    times = 1_700_000_000_000 + np.array([0, 400, 5000])
    project, registry = project_for([0, 0, 0], eps=1, min_samples=2, time=times, time_eps=500)
    run = run_with_suggestions(Pipeline(project.table, registry), project.settings)
    assert run.result.labels.tolist() == [0, 0, -1]


def test_a_gap_in_a_pandas_column_of_groups_excludes_its_row():
    groups = pd.Series(["a", None, "b"], dtype="string")
    result = densiscope.cluster([0, 0, 0], eps=1, min_samples=1, by=groups)
    assert result.labels.tolist() == [0, -2, 1]
