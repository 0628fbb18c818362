"""What the suggestion may and may not make of an embedding."""

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import densiscope
from densiscope.api import DataSummary
from densiscope.engine.agreement import adjusted_rand
from densiscope.host.registry import default_registry
from densiscope.suggest.compactness import Judge
from densiscope.suggest.preparations import suited_transforms

# Three long groups in a row, in two columns, and a small group beyond each end of the row.
SIZES, ALONG = [200, 200, 200, 25, 25], [0, 30, 60, -60, 120]
KINDS = np.repeat(np.arange(5), SIZES)
ROWS = np.random.default_rng(0).uniform(-1, 1, (len(KINDS), 2)) * [1, 4]
ROWS[:, 0] += np.repeat(ALONG, SIZES)
CARELESS = """
def careless(index):
    '''Tears each long group in two, and puts the two small groups closer than those halves.'''
    x, y = index.coordinates().points.T
    is_small = abs(x - 30) > 50
    x = np.where(is_small, np.where(x < 0, x + 160, x - 17), x)
    return np.column_stack([x, np.where(is_small, y, y + 2 * np.sign(y))])
"""


def test_an_embedding_does_not_join_opposites(install, monkeypatch):
    install(CARELESS, transform="reduces=True, embed=careless")

    def are_joined():
        labels = densiscope.cluster(ROWS, reduce="odd").labels
        assert labels.max() > 1
        return bool(set(labels[KINDS == 3]) & set(labels[KINDS == 4]) - {-1})

    assert not are_joined()
    monkeypatch.setattr(Judge, "_joins_opposites", lambda *_: False)
    assert are_joined()  # So it is this rule that keeps them apart.


def customers():
    random, kinds = np.random.default_rng(0), np.arange(600) % 3
    plans = np.array(["none", "dsl", "fibre"])[kinds]
    extras = {f"extra {n}": random.choice(["yes", "no", "trial"], 600) for n in range(3)}
    return pl.DataFrame({"plan": plans, "fee": random.poisson(20 + 30 * kinds), **extras})


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (datasets.load_wine().data, {}),
        (datasets.load_digits().data[:600], {}),
        (datasets.load_iris().data, {"count": 3}),
        (customers(), {"columns": customers().columns, "find": "groups", "reduce": "umap"}),
    ],
)
def test_the_order_of_the_rows_changes_nothing(rows, options):
    order = np.random.default_rng(0).permutation(len(rows))
    first, second = (densiscope.cluster(each, **options) for each in (rows, rows[order]))
    assert first.settings == second.settings
    assert first.settings["reduce"] == "umap"
    assert adjusted_rand(first.labels[order], second.labels) > 0.99  # DBSCAN's borders follow it.


@pytest.mark.parametrize("options", [{}, {"reduce": "umap"}])
@pytest.mark.parametrize("decay", [0, 0.5])
def test_unit_vectors_with_no_groups_have_none(decay, options):
    vectors = np.random.default_rng(0).normal(size=(600, 384)) / np.arange(1, 385) ** decay
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert densiscope.cluster(vectors, **options).cluster_count == 1


@pytest.mark.parametrize(
    ("rows", "columns", "kind", "is_suited"),
    [
        (10**7, 9, {}, True),
        (100_000, 8, {}, True),
        (10**6, 8, {}, False),
        (10**6, 20, {"has_categories": True}, False),
        (10**6, 5000, {"is_sparse": True}, False),
    ],
)
def test_very_many_rows_are_embedded_unasked_only_if_that_is_quick(rows, columns, kind, is_suited):
    data = DataSummary(rows=rows, columns=columns, sample=np.empty((0, columns)), **kind)
    assert bool(suited_transforms(default_registry(), data, "reduce")) == is_suited


def test_many_rows_are_embedded():
    random, kinds = np.random.default_rng(0), np.arange(51_000) % 5
    points = random.normal(size=(len(kinds), 20)) + 4 * np.eye(20)[kinds]
    result = densiscope.cluster(points)
    assert result.settings["reduce"] == "umap"
    assert adjusted_rand(kinds, result.labels) > 0.9
