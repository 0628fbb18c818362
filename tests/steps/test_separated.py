"""Steps, the landscape, explanations and charts, on rows that groups or times keep apart."""

import numpy as np
import pytest
from hypothesis import given

from densiscope.api import NOISE
from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.point_explanations import explain_row, find_neighbourhood
from densiscope.engine.run import find_hierarchy, run_settings
from densiscope.engine.settings import Settings
from densiscope.host.registry import Registry
from densiscope.index.separation import Separation
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.k_distances import curve
from densiscope.picture.charts.cluster_tree import branch_chart
from densiscope.picture.charts.reachability import reachability_plot
from densiscope.picture.drawing.view import Canvas
from densiscope.steps.tracing import Trace
from support import (
    clouds,
    distance_matrix,
    parted,
    randoms,
    separated_dataset,
    some_groups,
    some_radius,
    some_separation,
)

REGISTRY = Registry(third_party=False)


def clustered(points, separation, name="dbscan", **parameters):
    settings = Settings(name, parameters=parameters)
    dataset = separated_dataset(points, separation, settings, REGISTRY)
    return dataset, run_settings(dataset, settings, {}, REGISTRY)


def explained(dataset, run, row):
    algorithm = REGISTRY.algorithms[run.settings.algorithm]
    near = find_neighbourhood(dataset, run, algorithm, row)
    return " ".join(explain_row(run, algorithm, row, near, str, dataset))


@given(points=clouds(130), rng=randoms)
def test_the_landscape_agrees_with_a_run(points, rng):
    separation = some_separation(len(points), rng)
    distances = parted(distance_matrix(points, "euclidean"), separation)
    eps, k = some_radius(distances, rng), min(int(rng.choice([1, 3, 8])), len(points))
    dataset, run = clustered(points, separation, eps=eps, min_samples=k)
    landscape, labels, core = Landscape(dataset, k), run.result.labels, run.result.core
    clusters, noise, _ = landscape.at(eps)
    assert (clusters, noise) == (labels.max() + 1, pytest.approx((labels == NOISE).mean()))
    assert (landscape.preview(eps).labels[core] == labels[core]).all()
    assert all(np.isfinite(each.high) for each in landscape.stable_ranges)
    cores = np.sort(np.sort(distances)[:, k - 1])
    np.testing.assert_allclose(curve(dataset, k)[1], cores[cores < np.inf])
    widest = clustered(points, separation, eps=1e140, min_samples=k)[1].result
    for a, b in rng.integers(len(points), size=(4, 2)):
        if a != b:
            reaching = widest.core & (distances[[a, b]] < np.inf)
            shared = np.intersect1d(*(widest.labels[each] for each in reaching))
            assert (landscape.chain(a, b, eps) is not None) == bool(len(shared))


@pytest.mark.parametrize("name", ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan", "optics"])
@given(points=clouds(66), rng=randoms)
def test_steps_explanations_and_charts(name, points, rng):
    algorithm, count = REGISTRY.algorithms[name], len(points)
    separation, given = Separation(some_groups(count, rng)), {"min_cluster_size": 3}
    if algorithm.has_radius:
        given = {"eps": some_radius(distance_matrix(points, "euclidean"), rng)}
        separation = some_separation(count, rng)
    dataset, run = clustered(points, separation, name, min_samples=2, **given)
    trace = Trace(dataset, run, REGISTRY)
    assert (trace.state_at(len(trace)).core == run.result.core).all()
    said = [explained(dataset, run, row) for row in rng.integers(count, size=3)]
    colours, chart = np.zeros(run.result.cluster_count, int), None
    if tree := find_hierarchy(dataset, run, REGISTRY):
        chart = branch_chart(tree, colours)
        said += [chart.describe(branch, "m") for branch in range(1, len(tree))]
    elif algorithm.ordering:
        chart = reachability_plot(Colouring(run.result, colours), algorithm.ordering)
    assert not any("eps inf" in each or "nan" in each for each in said)
    if chart:
        assert sorted(chart.rows) == list(range(count))
        assert np.isfinite(chart.bounds).all()
        assert chart.render(Canvas(chart.bounds, 50, 20)).shape == (20, 50)


def test_a_point_that_is_never_core_can_be_reached_in_time():
    points, times = np.array([[0], [2], [2.5]]), np.array([0, 1, 2.0])
    dataset, run = clustered(points, Separation(None, times, 1), eps=3, min_samples=3)
    assert (
        "in a cluster from eps 2, but no eps is large enough to make it a core point."
        in explained(dataset, run, 0)
    )
