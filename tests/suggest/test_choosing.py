"""The suggestion's choice of preparation, its test against chance, and the alternatives."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import densiscope
from benchmarks import families
from densiscope.engine.reasons import Verdict
from densiscope.engine.settings import UNCHOSEN
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.storage.opening import table_from
from densiscope.suggest.suggester import run_with_suggestions
from prepared import shared
from support import thorough

WINE, WINE_CLASSES = datasets.load_wine(return_X_y=True)


def run_on(frame):
    return run_with_suggestions(Pipeline(table_from(frame), default_registry()), UNCHOSEN)


def blobs(columns, spread=1.0):
    return datasets.make_blobs(600, columns, centers=3, cluster_std=spread, random_state=1)


@pytest.mark.parametrize(
    ("name", "least"), [("wine", 0.7), ("digits", 0.7), ("breast_cancer", 0.6)]
)
def test_real_tables_come_out_right(name, least):
    points, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    settings = densiscope.suggest(points)
    labels = densiscope.cluster(points, **settings).labels
    assert adjusted_rand_score(classes, labels) > least
    assert (settings["reduce"], "scale" in settings) == ("umap", name != "digits")


def test_the_suggestion_is_what_a_call_with_no_settings_does():
    result = densiscope.cluster(WINE)
    for settings in (densiscope.suggest(WINE), result.settings):
        assert (densiscope.cluster(WINE, **settings).labels == result.labels).all()


def test_it_says_why():
    reason = run_on(pl.DataFrame(WINE, datasets.load_wine().feature_names)).reason
    reason = reason.describe(default_registry())
    assert reason.startswith("“proline” spans 369 times")
    assert "UMAP" in reason


@pytest.mark.parametrize(
    "given",
    [
        {"eps": 40},
        {"algorithm": "hdbscan", "min_cluster_size": 10},
        {"algorithm": "optics", "max_eps": 90},
        {"algorithm": "optics", "min_cluster_size": 10},
        {"algorithm": "gauss-dbscan", "sigma": 20},
    ],
)
def test_nothing_is_prepared_once_a_distance_or_a_size_is_given(given):
    settings = densiscope.cluster(WINE, **given).settings
    assert not {"scale", "reduce"} & settings.keys()


def test_what_was_given_is_kept_and_not_returned():
    assert densiscope.suggest(WINE, scale="none", reduce="none").keys() == {"eps", "min_samples"}
    assert "reduce" not in densiscope.cluster(WINE, reduce="none").settings
    assert densiscope.cluster(WINE, scale="robust").settings["scale"] == "robust"


def test_plain_groups_are_left_as_they_are():
    assert densiscope.suggest(blobs(8, 0.3)[0]).keys() == {"eps", "min_samples"}


def test_rings_among_many_columns_are_not_cut_into_compact_pieces():
    rings, classes = datasets.make_circles(800, noise=0.02, factor=0.4, random_state=0)
    turned = rings @ np.linalg.qr(np.random.default_rng(0).normal(size=(6, 2)))[0].T
    assert adjusted_rand_score(classes, densiscope.cluster(turned).labels) == 1


def test_two_columns_of_unlike_size_are_scaled_unless_they_are_coordinates():
    rng, classes = np.random.default_rng(0), np.arange(600) % 2
    points = np.c_[rng.normal(size=600) * 1000, classes * 8 + rng.normal(size=600)]
    run = run_on(pl.DataFrame(points, ["income", "age"]))
    assert run.settings.scale == "standard"
    assert adjusted_rand_score(classes, run.result.labels) > 0.9
    assert run_on(pl.DataFrame(points, ["x [m]", "y [m]"])).settings.is_in_own_units


def test_word_counts_are_compared_by_angle():
    rng, topics = np.random.default_rng(0), np.arange(300) % 3
    rates = (np.arange(300) // 100 == topics[:, None]) * rng.uniform(0.1, 0.4, (300, 1))
    settings = densiscope.suggest(rng.poisson(rates), reduce="none")
    assert settings["metric"] == "cosine"


@pytest.mark.parametrize(("rows", "seed"), [(200, 4), pytest.param(700, 5, marks=thorough)])
def test_data_without_groups_gets_one_cluster(rows, seed):
    sets = families.without_groups(rows, seed)
    assert [name for name, points in sets if densiscope.cluster(points).cluster_count != 1] == []


@pytest.mark.parametrize(
    "given", [{}, {"reduce": "umap"}, {"algorithm": "optics"}, {"algorithm": "hdbscan"}]
)
def test_no_groups_is_said_under_any_algorithm_or_embedding(given):
    result = densiscope.cluster(np.random.default_rng(0).lognormal(size=(500, 20)), **given)
    assert result.cluster_count == 1
    assert result.findings.run.reason.verdict == Verdict.NO_GROUPS


@pytest.mark.parametrize("groups", [900, 3000, 6400])
def test_thousands_of_small_groups(groups):
    centres = 10.0 * np.c_[np.divmod(np.arange(groups), 80)]
    points = centres.repeat(8, axis=0) + np.random.default_rng(0).normal(0, 0.3, (8 * groups, 2))
    result = densiscope.cluster(points)
    assert (result.cluster_count, result.labels.min()) == (groups, 0)


def test_hotspots_in_a_sea_of_noise():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1, 2, 3, -1], [200] * 4 + [3200])
    spots = rng.normal(size=(800, 2)) + np.repeat([(20, 20), (70, 30), (40, 80), (80, 75)], 200, 0)
    labels = densiscope.cluster(np.vstack([spots, rng.random((3200, 2)) * 100])).labels
    assert adjusted_rand_score(classes, labels) > 0.85


@pytest.mark.parametrize("algorithm", ["dbscan", "hdbscan"])
def test_piles_of_one_address_do_not_pass_for_clusters(algorithm):
    table = densiscope.read_table(shared("houston_crime.csv.gz"))
    result = densiscope.cluster(table, algorithm)
    rows = (
        table.numbers["lat", "lon"].with_columns(label=result.labels).filter(pl.col("label") >= 0)
    )
    places = rows.unique().group_by("label").len()["len"]
    assert 10 < len(places) < 250
    assert (places == 1).mean() < 0.2


def test_groups_are_not_taken_for_clusters():
    points, classes = blobs(2, 0.4)
    groups = np.arange(600) % 2
    labels = densiscope.cluster(points, by=groups).labels
    assert adjusted_rand_score(classes * 2 + groups, labels) > 0.95


@pytest.mark.parametrize("family", [families.bars_and_blobs, families.crowded_blobs])
def test_alternatives_differ_and_begin_with_the_suggestion(family):
    points = families.make(family, 0)[0]
    labels = [densiscope.cluster(points, **each).labels for each in densiscope.alternatives(points)]
    assert 2 <= len(labels) <= 4
    assert (labels[0] == densiscope.cluster(points).labels).all()
    assert max(adjusted_rand_score(*pair) for pair in combinations(labels, 2)) < 0.9


def test_data_without_groups_has_no_alternative():
    assert len(densiscope.alternatives(np.random.default_rng(0).random((500, 2)))) == 1


def test_the_mall_has_its_five_groups_among_the_alternatives():
    table = densiscope.read_table(shared("Mall_Customers.csv"))
    second = densiscope.alternatives(table)[1]
    assert second["columns"] == ["Annual_Income(k$)", "Spending_Score(1-100)"]
    assert densiscope.cluster(table, **second).cluster_count == 5


def test_alternatives_keep_the_filter():
    table, where = densiscope.read_table(shared("houston_crime.csv.gz")), "offense = 'robbery'"
    found = densiscope.alternatives(table, where=where)
    assert {each["where"] for each in found} == {where}


@pytest.mark.parametrize(
    ("columns", "large", "small"), [(5, 1000, 20), (2, 5000, 100), (8, 900, 90)]
)
def test_a_small_distant_group_is_found_and_the_large_one_left_whole(columns, large, small):
    classes = np.repeat([0, 1], [large, small])
    points = np.random.default_rng(2).normal(size=(len(classes), columns)) + 20 * classes[:, None]
    result = densiscope.cluster(points)
    assert result.cluster_count == 2
    assert adjusted_rand_score(classes, result.labels) > 0.9


def test_names_that_are_merely_short_are_not_joined():
    names = ["IBM", "BMW", "HP", "3M", "ACME INC", "Acme Inc"]
    assert densiscope.cluster(names, metric="names").labels.tolist() == [-1] * 4 + [0, 0]


def test_names_with_nothing_in_common_are_not_joined():
    assert densiscope.cluster(["abc", "xyz"], metric="names").cluster_count == 0


def test_groups_weights_and_copies_do_not_hide_that_there_is_nothing():
    points = np.random.default_rng(0).normal(size=(600, 2))
    assert densiscope.cluster(points, by=np.arange(600) % 2).cluster_count == 2
    assert densiscope.cluster(points, weights=np.ones(600)).cluster_count == 1
    assert densiscope.cluster(points.repeat(2, axis=0)).cluster_count == 1


@pytest.mark.parametrize("seed", range(6, 10))
def test_an_even_spread_on_a_map_has_no_groups(seed):
    places = np.random.default_rng(seed).random((2, 2000))
    frame = pl.DataFrame({"lat": places[0] + 50, "lon": places[1] + 8})
    assert densiscope.cluster(frame, find="groups").cluster_count == 1


@pytest.mark.parametrize(("levels", "shape"), [(52, 3000), (5, (20_000, 3))])
def test_the_levels_of_whole_numbers_are_no_clusters(levels, shape):
    assert (
        densiscope.cluster(np.random.default_rng(0).integers(levels, size=shape)).cluster_count == 1
    )


def test_alternatives_keep_what_was_given():
    points = families.make(families.bars_and_blobs, 0)[0]
    assert densiscope.alternatives(points, min_samples=40)[0]["min_samples"] == 40
    first, second, *_ = densiscope.alternatives(points, eps=50)
    assert (first["eps"], second["eps"] < 5) == (50, True)


ROBBERIES = {"where": "offense = 'robbery'"}


@pytest.mark.parametrize(
    ("given", "clusters", "noise"),
    [
        ({"eps": "250m", "min_samples": 100}, 111, 64_359),
        ({"eps": "400m", "min_samples": 20, **ROBBERIES}, 42, 4601),
        ({"eps": "400m", "min_samples": 20, "by": "offense"}, 500, 33_359),
        (
            {"eps": "500m", "min_samples": 5, "time": "time", "time_eps": "7d", **ROBBERIES},
            88,
            5673,
        ),
    ],
)
def test_an_analysts_settings_for_houston(given, clusters, noise):
    result = densiscope.cluster(densiscope.read_table(shared("houston_crime.csv.gz")), **given)
    assert (result.cluster_count, (result.labels == -1).sum()) == (clusters, noise)
