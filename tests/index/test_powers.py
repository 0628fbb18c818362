"""The polynomials that stand in for a general power must never decide a close call."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from densiscope.api import SLACK, NormSpace
from densiscope.index.tree.lp_bounds import fit_powers
from densiscope.index.tree.tree_index import TreeIndex

POWERS = [1.001, 1.2, 1.5, 1.999, 2.001, 2.5, 3, 4, 4.001, 7.5, 60]


def test_each_fit_keeps_to_its_stated_error():
    shares = np.linspace(0, 1.125, 20_001, dtype=np.float32)
    for p in [*POWERS, *np.geomspace(1, 40, 100), 1e6, 1e300]:
        for *coefficients, squarings, above, below in fit_powers(p):
            fitted = np.polyval(np.float32([*coefficients[::-1], 0]), shares)
            errors = fitted - np.float64(shares) ** (p / 2 ** float(squarings))
            assert -below < errors.min() <= errors.max() < above < 0.01


def close_calls(rng, dimensions, p):
    """Pairs that miss a radius of 1 by 1e-11 to 0.1, with gaps that are alike or far from it."""
    centres = rng.uniform(-4, 4, (400, dimensions))
    ways = rng.uniform(0.01, 1, centres.shape) ** rng.choice([0, 1, 5], (400, 1))
    ways *= rng.choice([-1, 1], ways.shape) / ways.max(axis=1, keepdims=True)
    ways /= np.linalg.norm(ways, p, axis=1, keepdims=True)
    misses = rng.choice([-1, 1], (400, 1)) * 10 ** rng.uniform(-11, -1, (400, 1))
    return np.vstack([centres, centres + ways * SLACK * (1 + misses)])


def assert_counts(points, p, unit=1.0):
    index = TreeIndex(NormSpace(points * unit, p))
    near = cdist(points, points, "minkowski", p=p) <= SLACK
    assert (index.in_row_order(index.count_within(unit, len(points))) == near.sum(axis=1)).all()


@pytest.mark.parametrize("p", POWERS)
@pytest.mark.parametrize("dimensions", [1, 2, 5, 30])
def test_pairs_at_the_margin(dimensions, p):
    assert_counts(close_calls(np.random.default_rng(dimensions), dimensions, p), p)


@pytest.mark.parametrize("p", [1.2, 2.5, 7.5])
def test_boxes_that_barely_reach(p):
    """Each leaf is a pile of copies, so the gap between two boxes is that of their points."""
    pairs = close_calls(np.random.default_rng(0), 3, p).reshape(2, -1, 3)[:, :12]
    assert_counts(pairs.reshape(-1, 3).repeat(64, axis=0), p)


@pytest.mark.parametrize("p", [1.2, 2.5])
@pytest.mark.parametrize("power", [-400, -130, -48, -40, 58, 62, 126, 400])
def test_units_at_and_beyond_the_range_of_float32(p, power):
    assert_counts(close_calls(np.random.default_rng(0), 2, p), p, 2.0**power)


@pytest.mark.parametrize("p", [1.2, 2.5])
@pytest.mark.parametrize("away", [1e4, 1e6, 1e7, 1e15, 1e50])
def test_a_group_far_from_the_rest(p, away):
    points = close_calls(np.random.default_rng(0), 2, p)
    points[::4, 0] += away
    assert_counts(points, p)


@pytest.mark.parametrize("p", [1e6, 1e300])
def test_a_huge_p_is_all_but_chebyshev(p):
    points = np.random.default_rng(0).integers(40, size=(500, 3)) * 0.3
    index, near = TreeIndex(NormSpace(points, p)), cdist(points, points, "chebyshev") <= 1
    assert (index.in_row_order(index.count_within(1, 500)) == near.sum(axis=1)).all()
