"""HDBSCAN against its oracle and scikit-learn, and the tree that it shows."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import HDBSCAN

import densiscope
import reference
from algorithms.test_algorithms import METRICS, points_for
from densiscope.api import NONE, InputError
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.run import find_hierarchy
from densiscope.landscape.eps_landscape import Landscape
from densiscope_plugins.algorithms import _condensing
from prepared import prepared
from support import INDEXES, clouds, distance_matrix, forced, randoms

# Two pairs of groups, and a stray point. The root parts at 89, and the pairs at 6 and 7.
NESTED = [0, 1, 2, 8, 9, 10, 99, 100, 101, 108, 109, 110, 300]
SETTINGS = {"min_cluster_size": 3, "min_samples": 1}


def some_parameters(count, rng):
    return {
        "min_cluster_size": int(rng.choice([2, 3, 5, 20])),
        "min_samples": min(int(rng.choice([1, 2, 5, 20])), count),
        "selection": str(rng.choice(["eom", "leaf"])),
    }


def check(points, metric, rng):
    parameters = some_parameters(len(points), rng)
    expected = reference.hdbscan(distance_matrix(points, metric), **parameters)
    trace = densiscope.trace(points, "hdbscan", metric, **parameters)
    result, end = trace.run.result, trace.state_at(len(trace))
    assert result.labels.tolist() == expected.tolist()
    assert (result.core == (expected >= 0)).all()
    assert (end.core == result.core).all()
    assert (end.noise == (expected == -1)).all()
    assert ((result.extras["probability"] > 0) == result.core).all()
    assert ((result.extras["outlier"] >= 0) & (result.extras["outlier"] <= 1)).all()


@pytest.mark.parametrize("kind", ["tree", "scan", "product", "piles"])
@given(points=clouds(150), metric=st.sampled_from(METRICS[:4]), rng=randoms)
def test_awkward_shapes(kind, points, metric, rng):
    with forced(kind):
        check(points, metric, rng)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", INDEXES)
def test_every_metric(metric, kind):
    rng = np.random.default_rng([METRICS.index(metric), INDEXES.index(kind)])
    with forced(kind):
        check(points_for(metric, rng), metric, rng)


@pytest.mark.parametrize("kind", ["tree", "scan", "piles"])
@given(points=clouds(70), rng=randoms)
def test_a_weight_is_that_many_copies(kind, points, rng):
    weights = rng.choice([1, 1, 2, 6], len(points))
    parameters = some_parameters(weights.sum(), rng)
    with forced(kind):
        weighted = densiscope.cluster(points, "hdbscan", weights=weights, **parameters)
        copied = densiscope.cluster(points.repeat(weights, axis=0), "hdbscan", **parameters)
    assert weighted.labels.repeat(weights).tolist() == copied.labels.tolist()
    for name, values in weighted.extras.items():
        np.testing.assert_allclose(values.repeat(weights), copied.extras[name], atol=1e-9)


def test_fractions_of_weight_add_up_and_zeros_do_not_count():
    points, settings = [0] * 10 + [5] * 10 + [50] * 3, {"min_cluster_size": 2, "min_samples": 2}
    result = densiscope.cluster(points, "hdbscan", weights=[0.2] * 20 + [0] * 3, **settings)
    assert result.labels.tolist() == [0] * 10 + [1] * 10 + [-1] * 3


@pytest.mark.parametrize("kind", ["tree", "scan"])
@given(points=clouds(), rng=randoms)
def test_row_order_makes_no_difference(kind, points, rng):
    parameters, order = some_parameters(len(points), rng), rng.permutation(len(points))
    with forced(kind):
        one, other = (
            densiscope.cluster(x, "hdbscan", **parameters) for x in (points, points[order])
        )
    pairs = np.unique(np.c_[one.labels[order], other.labels], axis=0)
    assert len(pairs) == len(np.unique(one.labels)) == len(np.unique(other.labels))
    assert (one.core[order] == other.core).all()
    for name, values in one.extras.items():
        np.testing.assert_allclose(values[order], other.extras[name], atol=1e-8)


@pytest.mark.parametrize("selection", ["eom", "leaf"])
def test_compiled_loops_equal_scikit_learn_where_no_links_tie(selection, monkeypatch):
    monkeypatch.setattr(_condensing, "_PLACES_AT_ONCE", 999)
    rng = np.random.default_rng(0)
    points = rng.random((12, 3))[rng.integers(12, size=4000)] * 20 + rng.normal(size=(4000, 3))
    settings = {"min_cluster_size": 12, "min_samples": 1}
    peer = HDBSCAN(**settings, cluster_selection_method=selection, copy=True).fit(points)
    result = densiscope.cluster(points, "hdbscan", selection=selection, **settings)
    assert result.cluster_count > 5
    assert adjusted_rand(result.labels, peer.labels_) == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(result.extras["probability"], peer.probabilities_, rtol=1e-8)


def test_outlier_scores_compare_with_the_densest_part_of_the_last_branch():
    result = densiscope.cluster([0, 1, 2, 6, 50, 52, 54, 154], "hdbscan", **SETTINGS)
    assert result.labels.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    assert result.extras["probability"].tolist() == [1, 1, 1, 0.25, 1, 1, 1, 0]
    assert result.extras["outlier"].tolist() == [0, 0, 0, 0.75, 0, 0, 0, 0.99]


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize("points", [[1.0], [1, 2], [3, 3, 3, 3], [0, 1, 5, 6]])
@pytest.mark.parametrize("given", [{"min_cluster_size": 5}, {"min_cluster_size": 3}])
def test_too_few_points_are_noise(kind, points, given):
    with forced(kind):
        result = densiscope.trace(points, "hdbscan", **given).run.result
    assert (result.labels == -1).all()
    assert np.isfinite(list(result.extras.values())).all()


def test_piles_take_linear_time():
    sides = np.arange(400_000) % 2
    for points, metric in (
        (np.outer(sides, [1, 1]), "euclidean"),
        (np.array(["a", "b"])[sides], "edit"),
    ):
        assert (
            densiscope.cluster(points, "hdbscan", metric, min_cluster_size=50).labels == sides
        ).all()


def test_one_spanning_tree_serves_other_sizes_and_the_landscape():
    case = prepared(NESTED)
    index = case.dataset.index
    with mock.patch.object(index, "spanning_tree", wraps=index.spanning_tree) as built:
        case.run("hdbscan", min_cluster_size=3, min_samples=2)
        run = case.run("hdbscan", min_cluster_size=5, min_samples=2, selection="leaf")
        find_hierarchy(case.dataset, run, case.pipeline.registry)
        Landscape(case.dataset, 2)
        assert built.call_count == 1
        case.run("hdbscan", min_cluster_size=3, min_samples=3)
        assert built.call_count == 2
    heavy = index.density_tree(3, np.full(len(index), 3.0))
    assert not heavy.cores.any()


def tree_of(case, **parameters):
    run = case.run("hdbscan", **parameters)
    return run, find_hierarchy(case.dataset, run, case.pipeline.registry)


@pytest.mark.parametrize("kind", INDEXES)
def test_the_tree_of_a_small_case(kind):
    with forced(kind):
        _, tree = tree_of(prepared([np.nan, *NESTED]), **SETTINGS)
    assert tree.parents.tolist() == [NONE, 0, 1, 1, 0, 4, 4]
    assert tree.appears.tolist() == [np.inf, 89, 6, 6, 89, 7, 7]
    assert tree.ends.tolist() == [89, 6, 1, 1, 7, 1, 1]
    assert tree.sizes.tolist() == [13, 6, 3, 3, 6, 3, 3]
    np.testing.assert_allclose(tree.stabilities[:3], [12 / 89 + 1 / 190, 1 - 6 / 89, 2.5])
    assert tree.labels.tolist() == [NONE, NONE, 0, 1, NONE, 2, 3]
    assert tree.last_branches.tolist() == [NONE, *np.repeat([2, 3, 5, 6], 3), 0]
    np.testing.assert_array_equal(tree.falls_out, [np.nan, *[1] * 12, 190])
    assert np.flatnonzero(tree.points_in(4)).tolist() == [7, 8, 9, 10, 11, 12]


def test_clicks_keep_a_branch_or_its_children():
    case = prepared(NESTED)
    _, tree = tree_of(case, **SETTINGS)
    for click, kept, labels in [
        (4, "2,3,4", [0, 1, 2, 2]),
        (4, "2,3,5,6", [0, 1, 2, 3]),
        (0, "1,4", [0, 0, 1, 1]),
        (3, "2,3,4", [0, 1, 2, 2]),
        (2, "3,4", [-1, 0, 1, 1]),
        (3, "4", [-1, -1, 0, 0]),
        (4, "5,6", [-1, -1, 0, 1]),
        (5, "6", [-1, -1, -1, 0]),
        (6, "none", [-1, -1, -1, -1]),
    ]:
        assert tree.toggled(click) == {"branches": kept}
        run, tree = tree_of(case, **SETTINGS, branches=kept)
        assert run.result.labels.tolist() == [*np.repeat(labels, 3), -1]
        again = densiscope.cluster(NESTED, "hdbscan", **run.settings.parameters)
        assert (again.labels == run.result.labels).all()


@given(points=clouds(200), rng=randoms)
def test_branch_numbers_are_the_same_on_every_index_and_any_click_fits(points, rng):
    parameters, cases = some_parameters(len(points), rng), []
    for kind in ("tree", "scan"):
        with forced(kind):
            cases.append(prepared(points))
    for _ in range(3):
        one, other = (tree_of(case, **parameters)[1] for case in cases)
        for name in ("parents", "labels", "last_branches"):
            assert getattr(one, name).tolist() == getattr(other, name).tolist()
        click = int(rng.integers(len(one)))
        parameters |= one.toggled(click)
        run, after = tree_of(cases[0], **parameters)
        if click and one.labels[click] == NONE:
            assert (after.points_in(click) == (run.result.labels == after.labels[click])).all()


@pytest.mark.parametrize(
    ("branches", "message"),
    [
        ("2,7", "Branch 7 cannot be kept: .* branches 1 to 6"),
        ("0", "Branch 0 cannot be kept"),
        ("1,3", "both branch 1 and branch 3"),
        ("1;2", "must be branch numbers"),
        ("-1", "must be branch numbers"),
        ("9" * 30, "must be branch numbers"),
    ],
)
def test_branches_that_do_not_fit_are_refused(branches, message):
    with pytest.raises(InputError, match=message):
        densiscope.cluster(NESTED, "hdbscan", **SETTINGS, branches=branches)
