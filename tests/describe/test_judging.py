from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from densiscope.api import Result
from densiscope.describe.point_explanations import role_of
from densiscope.describe.scores import confusion, score
from densiscope.host.registry import default_registry
from densiscope.suggest.advice import describe_poor_result
from prepared import prepared, shared
from support import EXAMPLE, distance_matrix


def scored(case, run, classes=None):
    return {each.name: each for each in score(case.dataset, run, classes)}


def labelled(case, labels):
    result = Result(np.array(labels, np.int32), np.array(labels) >= 0)
    return replace(case.run(eps=1), result=result)


def test_silhouette_leaves_noise_out():
    case = prepared([0, 1, 10, 11, -50, 60])
    found = scored(case, case.run(eps=1, min_samples=2))["Silhouette"]
    assert found.value == pytest.approx(0.90, abs=0.005)
    assert found.note == (
        "How much closer rows are to their own cluster than to the next, from -1 to 1. Higher is "
        "better. Noise is left out. No sampling was needed."
    )


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_scores_equal_scikit_learns(metric):
    rng = np.random.default_rng(0)
    points, classes = rng.normal(size=(300, 3)), rng.choice(["a", "b", "c"], 300)
    labels = np.append((points[:-1, 0] * 2).astype(int).clip(-1, 3), 4)
    case = prepared(points, metric=metric)
    found = scored(case, labelled(case, labels), pl.Series(classes))
    inside = labels >= 0
    expected = {
        "Silhouette": metrics.silhouette_score(points[inside], labels[inside], metric=metric),
        "Adjusted Rand index": metrics.adjusted_rand_score(classes, labels),
        "NMI": metrics.normalized_mutual_info_score(classes, labels),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)


def test_the_published_dbcv():
    data = np.loadtxt(shared("dataset_1.txt"))
    case = prepared(data[:, :2])
    labels = np.unique(data[:, 2], return_inverse=True)[1] - 1
    assert scored(case, labelled(case, labels))["DBCV"].value == pytest.approx(0.8576, abs=5e-5)


@pytest.mark.parametrize("side", [2, 25])
def test_a_sampled_silhouette_is_close_and_says_so(side):
    rng = np.random.default_rng(0)
    labels = rng.integers(side**2, size=7000)
    points = np.c_[np.divmod(labels, side)] * 6 + rng.normal(size=(7000, 2))
    case = prepared(points)
    found = scored(case, labelled(case, labels))["Silhouette"]
    assert found.value == pytest.approx(metrics.silhouette_score(points, labels), abs=0.02)
    assert "sample" in found.note


def test_clusters_of_copies_score_perfectly():
    case = prepared([0] * 6 + [5] * 6)
    assert [each.value for each in score(case.dataset, case.run(eps=1), None)] == [1, 1]


def test_confusion_leaves_out_excluded_and_unclassed_rows():
    run = prepared([0, 1, 10, 11, 50, np.nan]).run(eps=1, min_samples=2)
    table = confusion(run, pl.Series(["a", "a", "b", None, "b", "a"]))
    assert table.columns == ["class", "0", "1", "noise"]
    assert table.rows() == [("a", 2, 0, 0), ("b", 0, 1, 1)]
    assert confusion(run, pl.Series([None] * 6, dtype=pl.String)).is_empty()


def test_confusion_is_bounded_and_loses_no_row():
    run = prepared(np.arange(900)).run(eps=0.5, min_samples=1)
    table = confusion(run, pl.Series(np.arange(900)))
    assert table.shape == (201, 43)
    assert table.drop("class").to_numpy().sum() == 900


def test_hints():
    def hint(run):
        return describe_poor_result(run, default_registry().algorithms["dbscan"])

    case = prepared(EXAMPLE)
    assert "Raise eps" in hint(case.run(eps=0.1))
    assert "lower eps" in hint(case.run(eps=99))
    assert "above the 19 rows" in hint(case.run(eps=99, min_samples=20))
    assert hint(case.run(eps=3, min_samples=4)) == ""


def test_text_is_explained():
    names = ["jones", "smith", "smyth", "smithe"]
    case = prepared(pl.DataFrame({"name": names}), metric="edit")
    run = case.run(eps=1, min_samples=3)
    assert case.explain(run, 2, lambda row: f"“{names[row]}”") == [
        "“smyth” is a border point of cluster 0.",
        "It has 2 points within eps (1 edit), counting itself, and MinPts is 3.",
        "The core point “smith” of that cluster is within eps.",
        "It is in a cluster from eps 1 edit, and a core point from eps 2 edits.",
    ]


def test_a_contested_point_and_an_excluded_one():
    case = prepared([np.nan, 0, 1, 2, 3, 12, 21, 22, 23, 24])
    run = case.run(eps=9, min_samples=4)
    why = case.around(run, 5)
    assert (role_of(run, 5), why.count, why.nearest_core, why.rivals) == ("border", 3, 4, {1: 6})
    assert (why.rows.tolist(), why.join_eps, why.core_eps) == ([4, 6], 9, 10)
    assert "was not clustered" in case.explain(run, 0)[0]


@pytest.mark.parametrize("algorithm", ["dbscan", "java-dbscan", "gauss-dbscan"])
def test_explanations_are_true_of_the_result(algorithm):
    points = np.random.default_rng(0).normal(size=(150, 2))
    case = prepared(points)
    run, near = case.run(algorithm, eps=0.35), distance_matrix(points, "euclidean") <= 0.35
    labels, core = run.result.labels, run.result.core
    for row in range(len(points)):
        why = case.around(run, row)
        said = " ".join(case.explain(run, row))
        assert {row, *why.rows} == {*np.flatnonzero(near[row])}
        assert {*why.rivals} == {*labels[near[row] & core]} - {labels[row]}
        assert (role_of(run, row) == "core") == core[row]
        assert ("plain DBSCAN" in said) == (algorithm != "dbscan")
        assert ("density" in said) == (algorithm == "gauss-dbscan")
        assert ("by that count" in said) == ((why.count >= 5) != core[row])


def test_a_stated_threshold_works_when_typed_in():
    case = prepared([0, 1 / 3])
    said = case.explain(case.run(eps=0.1, min_samples=2), 0)
    assert said[-1] == "It is a core point from eps 0.3334, and noise below that."
