"""Every class of index against the oracle of every algorithm."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import densiscope.index
import reference
from densiscope.api import Index, NormSpace
from densiscope.engine.run import run_algorithm
from densiscope.host.registry import Registry
from densiscope.index.separation import Separation
from index_kinds import SPECIAL_INDEXES
from support import INDEXES, SHAPES, forced, parted, some_radius, some_separation

ALGORITHMS = Registry(third_party=False).algorithms
KINDS = [*INDEXES, *SPECIAL_INDEXES]
COUNT = 90


def index_and_distances(kind, separation, rng):
    if kind in SPECIAL_INDEXES:
        return SPECIAL_INDEXES[kind](COUNT, separation, rng)
    points = SHAPES[rng.choice(["blobs", "lattice"])](rng, COUNT, 3)
    with forced(kind) as build:
        return build(NormSpace(points), separation), cdist(points, points)


def labels(name, index, **parameters):
    return index.in_row_order(run_algorithm(ALGORITHMS[name], index, parameters).labels).tolist()


def test_no_class_of_index_is_left_out():
    """A new index must get a kind in `support.INDEXES` or `index_kinds.SPECIAL_INDEXES`."""
    classes = set()
    for module in pkgutil.walk_packages(densiscope.index.__path__, "densiscope.index."):
        members = inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        classes |= {c for _, c in members if issubclass(c, Index) and not inspect.isabstract(c)}
    rng = np.random.default_rng(0)
    assert {type(index_and_distances(kind, None, rng)[0]) for kind in KINDS} == classes


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_every_algorithm_equals_its_oracle(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    is_separated = seed == 2
    separation = some_separation(COUNT, rng) if is_separated else Separation()
    index, distances = index_and_distances(kind, separation, rng)
    distances = parted(distances, separation)
    density = {"eps": some_radius(distances, rng), "min_samples": int(rng.choice([2, 4]))}
    for border in ("first", "noise"):
        expected = reference.dbscan(distances, **density, border=border)
        assert labels("dbscan", index, **density, border=border) == expected.tolist()
    for name, oracle, more in (
        ("dbscan", reference.dbscan, {"border": "nearest"}),
        ("java-dbscan", reference.java_dbscan, {}),
        ("gauss-dbscan", reference.gauss_dbscan, {}),
    ):
        assert (
            labels(name, index, **density, **more) == oracle(distances, **density, **more).tolist()
        )
    if not is_separated:  # `test_separation.py` has these two under groups.
        sizes = {"min_cluster_size": 5, "min_samples": density["min_samples"]}
        assert labels("hdbscan", index, **sizes) == reference.hdbscan(distances, **sizes).tolist()
        order, *_ = reference.optics(distances, density["min_samples"])
        assert index.rows[index.walk(density["min_samples"]).order].tolist() == order.tolist()
