import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import densiscope
from densiscope.api import InputError, Metric, NormSpace, Parameter
from densiscope.engine.dataset import dataset_of
from densiscope.engine.settings import Settings
from densiscope.host.registry import Registry, default_registry
from densiscope.prepare.points import Rows

random = np.random.default_rng(0)
X = random.normal(size=(90, 4)) + 5 * random.integers(3, size=(90, 1))


@pytest.mark.parametrize(
    ("metric", "rows"),
    [
        ("correlation", X),
        ("hamming", X.round() % 3),
        ("hamming", random.integers(40, size=(90, 30)).astype(float)),
        ("sqeuclidean", X),
        ("seuclidean", X),
    ],
)
def test_distances_equal_scipys(metric, rows):
    values = rows.astype(object) if metric == "hamming" else rows
    index = dataset_of(Rows(values), Settings(metric=metric), default_registry()).index
    points = index.points_by_row
    extra = {"V": rows.var(axis=0, ddof=1)} if metric == "seuclidean" else {}
    assert_allclose(index.distances(points, points), cdist(rows, rows, metric, **extra), atol=1e-12)


def test_correlation_ignores_an_offset_and_excludes_a_flat_row():
    rows = np.array([[1, 2, 4], [1e12 + 1, 1e12 + 2, 1e12 + 4], [0.1, 0.1, 0.1], [4, 2, 1]])
    result = densiscope.cluster(rows, metric="correlation", eps=1e-20, min_samples=2)
    assert result.labels.tolist() == [0, 0, -2, -1]


def test_hamming_compares_words_and_new_values():
    frame = pl.DataFrame({"a": ["x", "x", "y"], "b": [1, 2, 3], "c": ["p", "p", "q"]})
    result = densiscope.cluster(frame, metric="hamming", eps=1 / 3, min_samples=2)
    assert result.labels.tolist() == [0, 0, -1]
    new = pl.DataFrame({"a": ["x", "z"], "b": [9, 9], "c": ["p", "p"]})
    assert result.predict(new).tolist() == [0, -1]


def test_a_synonym_is_unlisted_and_gives_way_to_a_plugin(home):
    labels = densiscope.cluster(X, metric="cityblock", eps=2.5).labels
    assert_array_equal(densiscope.cluster(X, metric="manhattan", eps=2.5).labels, labels)
    assert "manhattan" not in [metric.name for metric in Registry().metrics]
    (home / "plugins").mkdir()
    (home / "plugins" / "mine.py").write_text(
        "from densiscope.api import *\n@hookimpl\ndef densiscope_metrics():\n"
        "    return [Metric('manhattan', NormSpace, label='Mine')]\n"
    )
    metrics = Registry().metrics
    assert [each.label for each in metrics if "manhattan" in each.name] == ["Mine"]
    assert metrics[metrics.built_in_name("manhattan")].label.startswith("City block")


def euclidean(a, b):
    """Named like a built-in, which it must neither become nor replace."""
    return np.abs(a - b).sum()


STRETCHED = Metric(
    "stretched",
    lambda points, factor: NormSpace(points * factor, 1),
    parameters=(Parameter("factor", float, 1.0),),
)


@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame])
@pytest.mark.parametrize("metric", [euclidean, STRETCHED])
def test_a_metric_may_be_passed_itself(metric, form):
    wanted = densiscope.cluster(X, metric="cityblock", eps=2.5)
    result = densiscope.cluster(form(X), metric=metric, eps=2.5)
    assert_array_equal(result.labels, wanted.labels)
    assert_array_equal(result.predict(form(X + 0.5)), wanted.predict(X + 0.5))
    assert result.settings["metric"] is metric
    assert_array_equal(densiscope.cluster(form(X), **result.settings).labels, wanted.labels)
    assert len(result.clusters) == wanted.cluster_count and result._repr_html_()
    trace = densiscope.trace(form(X), metric=metric, eps=2.5)
    assert_array_equal(trace.labels_at(len(trace)), wanted.labels)
    suggested = densiscope.suggest(form(X), metric=metric)
    assert densiscope.cluster(form(X), metric=metric, **suggested).cluster_count == 3
    assert all(each["metric"] is metric for each in densiscope.alternatives(form(X), metric=metric))
    assert "stretched" not in default_registry().metrics


def test_a_function_of_texts():
    result = densiscope.cluster(
        ["a", "bb", "cccccc"], metric=lambda a, b: abs(len(a) - len(b)), eps=1, min_samples=2
    )
    assert result.labels.tolist() == [0, 0, -1]


def test_a_bad_metric_is_named():
    with pytest.raises(InputError, match="a name, a Metric or a function"):
        densiscope.cluster(X, metric=3, eps=1)
    with pytest.raises(InputError, match=r"The metric 'lambda' failed\. IndexError"):
        densiscope.cluster(X, metric=lambda a, b: a[9], eps=1)


def test_each_step_has_its_own_sentence():
    trace = densiscope.trace(X[:12], eps=2.5, min_samples=3)
    wanted = [trace.sentence(count) for count in range(1, len(trace) + 1)]
    assert [step.sentence for step in trace] == wanted
    assert trace[-1].sentence == pickle.loads(pickle.dumps(trace[-1])).sentence == wanted[-1]
    assert trace[-1] == trace[len(trace) - 1]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"algorithm": "hdbscan", "min_cluster_size": 3, "max_cluster_size": 9}, "largest cluster"),
        (
            {"algorithm": "hdbscan", "min_cluster_size": 2, "selection": "leaf"}
            | {"cluster_selection_epsilon": 2},
            "kept whole",
        ),
        (
            {"algorithm": "hdbscan", "min_cluster_size": 40, "min_samples": 3}
            | {"allow_single_cluster": True, "weights": np.arange(90) % 2 + 2}
            | {"by": np.arange(90) // 30},
            "kept as cluster 2",
        ),
        ({"algorithm": "optics", "min_samples": 4, "cut_eps": 1.5}, "below eps 1.5"),
    ],
)
def test_the_steps_tell_of_each_way_to_choose_clusters(settings, said):
    assert any(said in step.sentence for step in densiscope.trace(X, **settings))


def test_importing_loads_nothing_heavy():
    code = "import densiscope, sys; print({'sklearn', 'scipy', 'PySide6'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
