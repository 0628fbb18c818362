"""A plugin's own formula for sets gets the sparse index, as Jaccard's does."""

import numpy as np
import pytest

from densiscope.api import SLACK, PluginError, SetSpace, ranked
from densiscope.index import choosing
from densiscope.index.sparse_index import SparseIndex

FORMULAS = {
    "dice": lambda overlap, a, b: (a + b - 2 * overlap) / np.maximum(a + b, 1),
    "simpson": lambda overlap, a, b: 1 - overlap / np.minimum(a, b),
    "differing": lambda overlap, a, b: a + b - 2 * overlap,
}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    rows = 1.0 * (rng.random((200, 40)) < rng.random((200, 1)) ** 2)
    rows[np.arange(200), rng.integers(40, size=200)] = 1
    return rows


@pytest.mark.parametrize("name", FORMULAS)
def test_any_formula_against_brute_force(rows, name):
    sizes = rows.sum(axis=1)
    truth = FORMULAS[name](rows @ rows.T, sizes[:, None], sizes)
    space = SetSpace.of(rows, FORMULAS[name])
    np.testing.assert_allclose(space.distances(space.points, space.points), truth)
    index = choosing.build_index(space)
    assert isinstance(index, SparseIndex)
    for radius in np.quantile(truth, [0.01, 0.1, 0.5, 1], method="lower"):
        assert (index.count_within(radius, 999) == (truth <= radius * SLACK).sum(axis=1)).all()
    assert (index.nearest(7).points == np.argsort(ranked(truth), stable=True)[:, :7]).all()


def test_a_space_with_only_block_distances_is_measured_with_them(rows):
    dice = SetSpace.of(rows, FORMULAS["dice"])
    plain = choosing.build_index(SetSpace(dice.points, dice.distances))
    assert (plain.count_within(0.4, 999) == choosing.build_index(dice).count_within(0.4, 999)).all()


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        (lambda overlap, a, b: overlap / (a + b), "larger overlap"),
        (lambda overlap, a, b: 1 - overlap / a, "not symmetric"),
        (lambda overlap, a, b: -overlap - 0 * (a + b), "not negative"),
    ],
)
def test_a_faulty_formula_is_refused(rows, formula, complaint):
    with pytest.raises(PluginError, match=complaint):
        choosing.build_index(SetSpace.of(rows, formula)).count_within(0.5, 9)
