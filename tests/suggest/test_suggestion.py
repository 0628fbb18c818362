import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import densiscope
from benchmarks import families, problems, workloads
from densiscope.api import EPS
from densiscope.engine.row_samples import take_sample
from densiscope.host.registry import default_registry
from densiscope.storage.sample_data import SAMPLES
from densiscope.suggest.parameter_fitting import parameters_for
from densiscope.suggest.trials import Survey
from prepared import prepared, shared
from support import EXAMPLE, clouds, forced

ALGORITHMS = ["dbscan", "java-dbscan", "gauss-dbscan"]


def quality(points, classes, *arguments, **options):
    return adjusted_rand_score(classes, densiscope.cluster(points, *arguments, **options).labels)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("name", "least", "least_in_two_hops"),
    [
        ("Iris", 0.55, 0.55),
        ("Moons", 0.99, 0.3),
        ("Rings", 0.99, 0.2),
        ("Varied densities", 0.9, 0.9),
    ],
)
def test_the_bundled_samples(algorithm, name, least, least_in_two_hops):
    cells = next(sample for sample in SAMPLES if sample.name == name).load().cells
    least = least_in_two_hops if algorithm == "java-dbscan" else least
    assert quality(cells[:, :-1], cells[:, -1], algorithm) > least


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_teaching_example(algorithm):
    labels = densiscope.cluster(EXAMPLE, algorithm).labels
    assert labels.max() == 2
    assert labels[3] == -1


def test_families_that_the_weights_were_not_fitted_on():
    sets = (families.make(family, seed) for family in families.OTHER for seed in range(4))
    assert np.mean([quality(*each) for each in sets]) > 0.82


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("family", [families.four_blobs, families.noisy_blobs, families.necks])
def test_neither_the_unit_nor_the_index_matters(algorithm, family):
    points = families.make(family, 1)[0].round(1)
    with forced("scan"):
        expected = densiscope.cluster(points, algorithm).labels
    for unit in (1e-7, 0.3048, 1e9):
        with forced("tree"):
            assert (densiscope.cluster(points * unit, algorithm).labels == expected).all()


@pytest.mark.parametrize("min_samples", [None, 600])
def test_settings_from_a_sample_suit_all_the_points(min_samples):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=100_000)
    points = np.c_[np.divmod(classes, 2)] * 6 + rng.normal(size=(100_000, 2))
    labels = densiscope.cluster(points, min_samples=min_samples).labels
    assert adjusted_rand_score(classes, labels) > 0.9
    assert (densiscope.cluster(points * 0.37, min_samples=min_samples).labels == labels).all()


@pytest.mark.parametrize(
    ("count", "is_uneven", "weights"), [(2000, False, None), (600, True, np.full(400_000, 2.0))]
)
def test_more_clusters_than_a_sample_can_tell_apart(count, is_uneven, weights):
    points, score, _ = problems.crowd(400_000, count, is_uneven=is_uneven)
    labels = densiscope.cluster(points, weights=weights).labels
    assert score(labels) > 0.7
    assert 0.07 < np.mean(labels < 0) < 0.13
    assert (densiscope.cluster(points * 0.37, weights=weights).labels == labels).all()


def test_few_rows_of_two_moons_are_not_cut_into_compact_pieces():
    assert problems.shape("moons", 102).quality() > 0.88


def test_hotspots_are_parted_from_a_thin_background():
    assert problems.hotspots(1000, 0).quality() > 0.85


def test_given_values_are_kept_and_the_rest_suit_them():
    points, classes = families.make(families.tight_groups, 0)
    found = densiscope.suggest(points, "gauss-dbscan", min_samples=11, k=12)
    assert (found["min_samples"], found["k"]) == (11, 12)
    assert quality(points, classes, "gauss-dbscan", **found) > 0.95


def test_weights_alone_can_carry_the_clusters():
    grid = np.indices((40, 20)).reshape(2, -1).T
    heights = sum(np.exp(-np.square(grid - at).sum(axis=1) / 18) for at in [(10, 10), (30, 10)])
    labels = densiscope.cluster(grid, weights=(100 * heights).round()).labels
    assert labels.max() == 1
    assert {labels[10 * 20 + 10], labels[30 * 20 + 10]} == {0, 1}


def test_data_without_clusters_is_not_split():
    labels = densiscope.cluster(np.random.default_rng(0).normal(size=(2000, 3))).labels
    assert np.mean(labels == 0) > 0.85


def test_piles_of_copies_are_clusters():
    assert quality(np.repeat([0, 1, 5], 20), np.repeat([0, 1, 2], 20)) == 1


def test_many_small_groups_of_names():
    names = workloads.make("names", scale=0.2).points
    found = densiscope.suggest(names, metric="edit")
    assert found["eps"].is_integer()
    assert 400 < densiscope.cluster(names, metric="edit", **found).cluster_count < 700


def test_restaurant_names_are_grouped_as_near_copies():
    names = densiscope.read_table(shared("restaurant-nophone-training.csv")).cells["name"]
    result = prepared(pl.DataFrame(names), metric="edit").run().result
    assert result.cluster_count > 70
    assert np.bincount(result.labels[result.labels >= 0]).max() < 30


@given(clouds(130), st.sampled_from(ALGORITHMS), st.sampled_from([None, 1, 2, 100, 10**6]))
def test_any_input_gets_settings_that_run(points, algorithm, min_samples):
    found = densiscope.suggest(points, algorithm, min_samples=min_samples)
    result = densiscope.cluster(points, algorithm, **found)
    assert result.cluster_count or found["min_samples"] == min_samples


@pytest.mark.parametrize("scale", [0, 1e-6, 1e12])
def test_weights_of_any_size_get_settings_that_run(scale):
    found = densiscope.suggest(EXAMPLE, weights=np.arange(19) * scale)
    assert found["eps"] > 0
    assert found["min_samples"] >= 1


def test_only_declared_parameters_are_suggested():
    dbscan = default_registry().algorithms["dbscan"]
    linkage = replace(
        dbscan,
        parameters=(EPS,),
        run=lambda index, eps, weights: dbscan.run(index, eps, 1, "first", weights),
    )
    assert [*parameters_for(None, prepared(EXAMPLE).dataset, linkage, {})] == ["eps"]


def test_trials_are_real_runs():
    case = prepared(families.make(families.mixture, 0)[0])
    survey = Survey(take_sample(case.dataset, 10**6), 21)
    for trial in [*survey.trials(3)][::4] + [*survey.trials(21)][::4]:
        real = case.run(eps=trial.eps, min_samples=trial.k).result
        labels = case.dataset.to_rows(trial.labels, 0)
        assert ((labels == -1) == (real.labels == -1)).all()
        assert adjusted_rand_score(labels[real.core], real.labels[real.core]) == 1


def test_a_run_loads_no_compiler_once_its_kernels_are_compiled():
    densiscope.cluster(np.random.default_rng(0).random((3000, 2)))
    program = (
        "import sys, numpy, densiscope\n"
        "densiscope.cluster(numpy.random.default_rng(0).random((3000, 2)))\n"
        "sys.exit('numba' in sys.modules or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
