import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from densiscope.api import SLACK
from densiscope.index import spanning_trees
from densiscope.landscape import k_distances, largest_cluster
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.heat_map import heat_map
from prepared import prepared
from support import EXAMPLE, INDEXES, clouds, distance_matrix, forced, randoms, some_radius

LINE = [0, 1, 2, 3, 12, 21, 22, 23, 24]


def core_distances(dataset, min_samples):
    return dataset.to_rows(dataset.index.core_distances(min_samples, dataset.weights), np.nan)


@pytest.mark.parametrize("kind", INDEXES)
def test_k_distances_of_the_small_case(kind):
    with forced(kind):
        dataset = prepared([0, 1, 3, np.nan, 7, 15]).dataset
    np.testing.assert_allclose(core_distances(dataset, 2), [1, 1, 2, np.nan, 4, 8])
    shares, distances = k_distances.curve(dataset, 2)
    np.testing.assert_allclose([shares, distances], [[0.2, 0.4, 0.6, 0.8, 1], [1, 1, 2, 4, 8]])


@pytest.mark.parametrize("kind", ["tree", "scan", "product", "bounded", "rows"])
@given(clouds(200), randoms, st.sampled_from([4, 1, 2, 9, 40]), st.booleans())
def test_the_landscape_equals_real_runs(kind, points, rng, min_samples, weighted):
    weights = rng.choice([0, 0.1, 1, 1, 7], len(points) + 1) if weighted else None
    with forced(kind):
        case = prepared(np.insert(points, len(points) // 2, np.nan, axis=0), weights=weights)
    land = Landscape(case.dataset, min_samples)
    cores = core_distances(case.dataset, min_samples)
    for _ in range(3):
        eps = some_radius(distance_matrix(points, "euclidean"), rng)
        run = case.run(eps=eps, min_samples=min_samples)
        real, preview = run.result, land.preview(eps)
        clusters, noise, largest = land.at(eps)
        assert clusters == real.cluster_count
        assert noise == pytest.approx(np.sum(real.labels == -1) / len(points))
        sizes = np.bincount(preview.labels[preview.labels >= 0], minlength=1)
        assert largest == pytest.approx(sizes.max() / len(points))
        assert (real.core == preview.core).all()
        assert (real.core == (cores <= eps * SLACK)).all()
        for row in np.flatnonzero(real.labels != preview.labels)[:5]:
            assert preview.labels[row] in case.around(run, row).rivals
        row = int(rng.choice(np.flatnonzero(real.labels != -2)))
        why = case.around(run, row)
        assert (land._row_cores[row], land._row_joins[row]) == pytest.approx(
            (why.core_eps, why.join_eps)
        )
        assert (why.join_eps <= eps * SLACK) == (real.labels[row] >= 0)


def test_large_input_in_chunks(monkeypatch):
    monkeypatch.setattr(spanning_trees, "_LINKS_AT_ONCE", 900)
    monkeypatch.setattr(largest_cluster, "_EVENTS_AT_ONCE", 900)
    case = prepared(np.random.default_rng(0).normal(size=(6000, 2)))
    real = case.run(eps=0.06, min_samples=8).result
    preview = Landscape(case.dataset, 8).preview(0.06)
    assert (preview.labels[real.core] == real.labels[real.core]).all()
    assert ((preview.labels == -1) == (real.labels == -1)).all()


@pytest.mark.parametrize("kind", ["tree", "scan"])
@given(clouds(130), randoms, st.sampled_from([4, 1, 2, 7]))
def test_a_chain_holds_down_to_its_parting_eps_and_no_further(kind, points, rng, min_samples):
    with forced(kind):
        case = prepared(points)
    a, b = rng.integers(len(points), size=2)
    chain = Landscape(case.dataset, min_samples).chain(a, b, 1.0)
    if len(points) < min_samples:
        assert chain is None
        return
    distances = distance_matrix(points, "euclidean")

    def share_a_cluster(eps):
        result = case.run(eps=max(eps, 1e-100), min_samples=min_samples).result
        near = result.core & (distances[[a, b]] <= eps * SLACK)
        return bool({*result.labels[near[0]]} & {*result.labels[near[1]]}), result.core

    shared, core = share_a_cluster(chain.parting_eps * (1 + 1e-8))
    assert shared
    assert core[chain.rows[1:-1]].all()
    assert (chain.rows[0], chain.rows[-1]) == (a, b)
    assert (distances[chain.rows[:-1], chain.rows[1:]] <= chain.parting_eps * (1 + 1e-8)).all()
    if chain.parting_eps:
        shared, core = share_a_cluster(chain.parting_eps * (1 - 1e-8))
        assert not shared
        if chain.sparse is None:
            assert distances[chain.weakest] == pytest.approx(chain.parting_eps)
        else:
            assert not core[chain.sparse]


def test_a_border_point_does_not_bridge_two_clusters():
    chain = Landscape(prepared(LINE).dataset, 4).chain(0, 8, 9)
    assert (chain.together, chain.parting_eps, 4 in chain.weakest) == (False, 10, True)


def test_the_best_stable_range_of_three_far_groups():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((80, 2)) + at for at in [(0, 0), (9, 0), (0, 9)]])
    land = Landscape(prepared(points).dataset, 5)
    best = land.stable_ranges[0]
    assert best.low < 0.4 < 7.9 < best.high < 8.2
    assert land.at(best.eps) == (best.clusters, 0, 1 / 3) == (3, 0, 1 / 3)


@pytest.mark.parametrize("points", [[1.0], [2.0] * 30])
def test_nothing_to_map(points):
    land = Landscape(prepared(points).dataset, 5)
    assert land.stable_ranges == []
    assert (land.curves().clusters == (len(points) >= 5)).all()


def test_the_heat_map_counts_as_runs_do():
    case = prepared(EXAMPLE)
    heat = heat_map(case.dataset, 4, 3.0)
    runs = [[case.run(eps=e, min_samples=m).result for e in heat.eps] for m in heat.min_samples]
    assert heat.clusters.tolist() == [[each.cluster_count for each in line] for line in runs]
    assert 0 < heat.steadiness.max() <= 1
    assert not heat.note


def test_a_sampled_heat_map_says_so():
    points = np.random.default_rng(0).random((60_000, 2))
    assert "50,000 points" in heat_map(prepared(points).dataset, 5, 0.004).note
