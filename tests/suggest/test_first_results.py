"""Things that must not decide a first result: flags, steps, the order of rows and one outlier."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.row_samples import take_sample
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import default_registry
from densiscope.suggest.compactness import Judge


def unreduced(points, **settings):
    return densiscope.cluster(points, reduce="none", **settings)


def three_groups_and_a_flag(columns):
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], 60)
    points = random.normal(size=(180, columns)) * 0.05 + classes[:, None] * 0.4
    return np.column_stack([points, random.integers(2, size=180)]), classes


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1, 1)])
def test_a_flag_is_no_default_column_and_its_gaps_lose_no_rows(values, tmp_path):
    points, classes = three_groups_and_a_flag(3)
    late = [None if row % 7 == 0 else values[int(flag)] for row, flag in enumerate(points[:, 3])]
    frame = pl.DataFrame(points[:, :3], schema=["age", "income", "debt"])
    frame.with_columns(late=pl.Series(late)).write_csv(tmp_path / "loans.csv")
    table = densiscope.read_table(tmp_path / "loans.csv")
    result = unreduced(table)
    assert result.settings["columns"] == ["age", "income", "debt"]
    assert adjusted_rand(classes, result.labels) > 0.95
    assert "late" in unreduced(table, metric="gower").settings["columns"]


def test_a_table_that_is_mostly_flags_keeps_them(tmp_path):
    flags = np.random.default_rng(0).integers(2, size=(60, 4))
    frame = pl.DataFrame(flags, schema=["cough", "fever", "rash", "pain"])
    frame.with_columns(age=np.linspace(20, 70, 60)).write_csv(tmp_path / "symptoms.csv")
    assert len(densiscope.read_table(tmp_path / "symptoms.csv").features) == 5


@pytest.mark.parametrize("columns", [2, 5])
@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame])
def test_a_flag_in_an_array_or_a_frame_is_not_the_result(columns, form):
    points, classes = three_groups_and_a_flag(columns)
    assert adjusted_rand(classes, unreduced(form(points)).labels) > 0.95


def test_the_steps_of_a_count_are_no_groups():
    random = np.random.default_rng(0)
    orders = random.geometric(0.55, 1500)
    points = np.column_stack([orders, orders * random.lognormal(6, 1, 1500)])
    assert unreduced(points).cluster_count == 1


def test_a_gap_in_a_count_does_part_groups():
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1], 300)
    points = np.column_stack([random.integers(1, 4, 600) + 8 * classes, random.normal(size=600)])
    assert adjusted_rand(classes, unreduced(points).labels) > 0.95


def test_customers_who_never_came_back_are_one_group():
    random = np.random.default_rng(0)
    came_back = random.random(800) < 0.4
    repeats = random.geometric(0.45, 800) * came_back
    spend, last = repeats * random.lognormal(2.5, 0.4, 800), random.uniform(2, 30, 800) * came_back
    points = np.column_stack([repeats, last, random.integers(189, 273, 800) / 7, spend])
    assert adjusted_rand(came_back.astype(int), unreduced(points).labels) > 0.95


@pytest.mark.parametrize(("rows", "apart"), [(60, 3.5), (90, 3.5), (1300, 3)])
def test_the_order_of_the_rows_changes_nothing(rows, apart):
    random = np.random.default_rng(rows)
    points = random.normal(size=(rows, 2))
    points[:, 0] += apart * (np.arange(rows) % 3)
    first = unreduced(points).settings
    for _ in range(4):
        assert unreduced(random.permutation(points)).settings == first


@pytest.mark.parametrize("outlier", [(400, 400, 400), (1000, 0, 0), (12, 0, 0)])
@pytest.mark.parametrize("seed", [2, 4, 5])
def test_one_outlier_makes_no_clusters_of_a_blob(outlier, seed):
    points = np.vstack([np.random.default_rng(seed).normal(size=(45, 3)), outlier])
    result = unreduced(points)
    assert (result.cluster_count, result.labels[-1]) == (1, -1)


@pytest.mark.parametrize(
    ("rows", "columns", "apart", "small"), [(60, 2, 7, 15), (200, 2, 6, 20), (400, 20, 8, 40)]
)
def test_a_small_island_beside_a_large_one_is_found(rows, columns, apart, small):
    points = np.random.default_rng(0).normal(size=(rows, columns))
    classes = (np.arange(rows) < small).astype(int)
    points[:, 0] += apart * classes
    assert adjusted_rand(classes, unreduced(points).labels) > 0.85


@pytest.mark.parametrize("side", [9, 15])
def test_many_true_clusters_score_above_a_few_merged_ones(side):
    classes = np.repeat(np.arange(side**2), 20)
    centres = np.column_stack(np.divmod(classes, side))
    points = centres + np.random.default_rng(0).normal(size=centres.shape) * 0.03
    dataset = Matrix(points, default_registry()).dataset(Settings())
    judge = Judge(take_sample(dataset, len(points)), dataset, dataset)
    labels = classes[dataset.index.rows]
    assert judge.score(labels) > 0.7 > judge.score(labels // (3 * side))


def test_many_pieces_of_an_even_cloud_score_far_below_a_few():
    points = np.random.default_rng(0).random((6000, 2))
    dataset = Matrix(points, default_registry()).dataset(Settings())
    judge = Judge(take_sample(dataset, len(points)), dataset, dataset)
    many, few = ((points[dataset.index.rows] * side).astype(int) @ [side, 1] for side in (13, 3))
    assert judge.score(many) < judge.score(few) / 3


@pytest.mark.parametrize("others", [3, 9])
def test_one_column_with_two_peaks_is_not_hidden_by_wider_columns(others):
    random, classes = np.random.default_rng(0), np.arange(300) % 2
    points = np.column_stack([random.uniform(0, 30, (300, others)), random.normal(7 * classes)])
    result = densiscope.cluster(points)
    assert adjusted_rand(classes, result.labels) > 0.9
    assert (result.predict(points) == result.labels).all()
