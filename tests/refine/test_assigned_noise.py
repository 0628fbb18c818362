"""Assigning the noise to the clusters of its neighbours."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import coo_array
from sklearn.datasets import make_blobs

import densiscope
from densiscope.cli.program import main
from densiscope.describe.point_explanations import (
    as_the_algorithm_saw,
    explain_row,
    find_neighbourhood,
)

LINE = [[x] for x in (0, 1, 2, 5, 10, 11, 30)]
SETTINGS = {"eps": 1, "min_samples": 2, "noise": "assign"}


@pytest.mark.parametrize(
    "options",
    [
        {"eps": 0.5},
        {"eps": 0.5, "least_size": 20},
        {"eps": 0.001, "metric": "cosine"},
        {"algorithm": "hdbscan", "min_cluster_size": 20, "selection": "leaf"},
        {"algorithm": "optics", "min_samples": 15},
    ],
)
def test_noise_joins_the_nearest_cluster_and_stays_an_anomaly(options):
    points, _ = make_blobs(300, centers=3, random_state=1)
    kept, placed = (
        densiscope.cluster(points, **options, noise=each) for each in ("keep", "assign")
    )
    is_noise = kept.labels == -1
    assert is_noise.any() and np.array_equal(placed.assigned, is_noise)
    assert placed.labels.min() == 0 and (placed.labels == kept.labels)[~is_noise].all()
    if "metric" not in options:
        apart = np.linalg.norm(points[is_noise, None] - points[~is_noise], axis=2)
        assert (placed.labels[is_noise] == kept.labels[~is_noise][apart.argmin(axis=1)]).all()
    assert np.array_equal(placed.outlier_scores(), kept.outlier_scores())
    assert placed.anomalies()["row"].equals(kept.anomalies()["row"])
    assert placed.predict(points * 3 + 1).min() == 0


def test_noise_never_leaves_its_group_but_may_look_beyond_its_time():
    groups = list("aaabbbc")
    result = densiscope.cluster(LINE, by=groups, **SETTINGS)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert result.predict([[10], [0], [0]], by=list("abc")).tolist() == [0, 1, -1]
    timed = densiscope.cluster(LINE, time=[0, 0, 0, 50, 50, 50, 99], time_eps=1, **SETTINGS)
    assert timed.labels.tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert timed.predict([[9], [3]], time=[0, 500]).tolist() == [0, 0]


def test_labels_pass_along_the_links_of_a_graph():
    links = coo_array(([1.0, 5, 5], ([0, 1, 2], [1, 2, 3])), (5, 5))
    result = densiscope.cluster((links + links.T).tocsr(), metric="precomputed", **SETTINGS)
    assert result.labels.tolist() == [0, 0, 0, 0, -1]


def test_the_explanation_and_the_steps_tell_of_the_assignment():
    findings = densiscope.cluster(LINE, **SETTINGS).findings
    algorithm = findings.source.registry.algorithms["dbscan"]
    near = find_neighbourhood(findings.dataset, as_the_algorithm_saw(findings.run, 3), algorithm, 3)
    said = explain_row(findings.run, algorithm, 3, near, "row {}".format, findings.dataset)
    assert (
        said[0] == "Row 3 was assigned to cluster 0, as the nearest clustered row is row 2, at 3."
    )
    steps = densiscope.trace(LINE, **SETTINGS, least_size=3)
    assert steps.labels_at(len(steps) - 1).tolist() == [0, 0, 0, -1, -1, -1, -1]
    assert steps.labels_at(len(steps)).tolist() == [0] * 7


@pytest.mark.parametrize("name", ["out.csv", "out.ply", "out.las"])
def test_exports_have_the_role(tmp_path, name):
    frame = pl.DataFrame({"x": [float(x) for (x,) in LINE], "y": 0.0, "z": 0.0})
    frame.write_csv(source := tmp_path / "in.csv")
    flags = "--columns=x,y,z", "--eps=1", "--min-samples=2", "--noise=assign", "-o"
    assert main(["cluster", str(source), *flags, str(tmp_path / name)]) == 0
    roles = densiscope.read_table(tmp_path / name).cells["role"].to_list()
    assert roles == ["core"] * 3 + ["assigned"] + ["core"] * 2 + ["assigned"]
