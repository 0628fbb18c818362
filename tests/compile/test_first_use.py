"""Kernels that run without numba, and runs that do without kernels."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

import densiscope
from densiscope.compile import kernels, object_code
from densiscope.engine import dataset
from densiscope.index.tree import precompiling


class Terms(NamedTuple):
    values: np.ndarray
    factor: float | None


@kernels.inline
def scaled(value, factor):
    return value if factor is None else value * factor


def weighted_sum(terms, start):
    total = 0.0
    for row in range(start, len(terms.values)):
        total += scaled(terms.values[row, 1], terms.factor)
    return total


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "kernel_folder", lambda: tmp_path)
    return tmp_path


def test_a_kernel_follows_the_type_and_layout_of_each_argument(cache):
    fast, matrix = kernels.kernel(weighted_sum), np.arange(12.0).reshape(4, 3)
    for values in (matrix, np.asfortranarray(matrix), matrix[::-2], matrix.astype(np.int32)):
        assert fast(Terms(values, 2.0), 1) == 2 * values[1:, 1].sum()
    assert fast(Terms(matrix, None), np.int32(2)) == 17
    assert kernels.partial_kernel(fast, Terms(matrix, 2.0))(3) == 20
    with pytest.raises(OverflowError):
        fast(Terms(matrix, 2.0), 2**70)


def test_a_kernel_that_fails_raises(cache):
    def checked(number):
        if number < 0:
            raise ValueError

    assert kernels.kernel(checked)(1) is None
    with pytest.raises(RuntimeError, match="checked failed"):
        kernels.kernel(checked)(-1)


def test_kernels_that_enclose_different_values_are_kept_apart(cache):
    def adder(step):
        return kernels.kernel(lambda number: number + step)

    assert [adder(1)(5), adder(2)(5)] == [6, 7]


def test_a_kernel_is_compiled_again_only_if_its_file_is_damaged(cache, monkeypatch):
    compiles, real = [], object_code.object_code
    monkeypatch.setattr(
        object_code, "object_code", lambda *given: compiles.append(1) or real(*given)
    )
    terms, counts = Terms(np.ones((3, 2)), None), []
    for is_damaged in (False, True, False):
        assert kernels.kernel(weighted_sum)(terms, 0) == 3
        counts.append(len(compiles))
        if is_damaged:
            (file,) = cache.iterdir()
            file.write_bytes(file.read_bytes()[:-100] + b"x" * 100)
    assert counts == [1, 1, 2]


def run_example(**environment):
    """Cluster 20,000 points in a new process, and say which libraries that loaded."""
    script = (
        "import sys, numpy, densiscope\n"
        "points = numpy.random.default_rng(0).normal(size=(20_000, 2))\n"
        "print(densiscope.cluster(points, eps=0.05, min_samples=10).labels.sum())\n"
        "print(*(name for name in ('numba', 'llvmlite') if name in sys.modules))"
    )
    command, environment = [sys.executable, "-c", script], os.environ | environment
    return subprocess.check_output(command, env=environment, text=True).split()


def test_numba_is_loaded_neither_on_first_use_nor_once_all_is_compiled(tmp_path):
    precompiling.stop_putting_off()
    points = np.random.default_rng(0).normal(size=(20_000, 2))
    expected = str(densiscope.cluster(points, eps=0.05, min_samples=10).labels.sum())
    assert run_example() == [expected, "llvmlite"]
    assert run_example(NUMBA_CACHE_DIR=str(tmp_path)) == [expected]


@pytest.fixture
def built(tmp_path, monkeypatch):
    """As on first use. It lists the real indexes that are built."""
    monkeypatch.setattr(precompiling, "cache_folder", lambda _: tmp_path)
    monkeypatch.setattr(precompiling, "_processes", {})
    monkeypatch.setattr(precompiling, "_is_in_use", False)
    indexes, real = [], dataset.build_index
    monkeypatch.setattr(dataset, "build_index", lambda *given: indexes.append(1) or real(*given))
    return indexes


# On a lattice, very many pairs are exactly eps apart.
LATTICE = np.random.default_rng(0).integers(90, size=(4000, 2)) / 10


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("weights", [None, np.arange(4000) % 3])
def test_the_stand_in_gives_the_exact_labels(built, metric, weights):
    found = densiscope.cluster(LATTICE, metric=metric, eps=0.2, min_samples=9, weights=weights)
    peer = DBSCAN(0.2 + 1e-9, min_samples=9, metric=metric).fit(LATTICE, sample_weight=weights)
    assert not built
    assert np.array_equal(found.labels, peer.labels_)
    assert np.array_equal(np.flatnonzero(found.core), peer.core_sample_indices_)


@pytest.mark.parametrize(
    "options",
    [{"eps": 20}, {"eps": 0.2, "border": "nearest"}, {"eps": 0.2, "algorithm": "java-dbscan"}],
)
def test_a_run_beyond_the_stand_in_begins_again(built, options):
    points = np.vstack([LATTICE, LATTICE[:500] + 0.03])
    first = densiscope.cluster(points, min_samples=9, **options)
    assert built and not precompiling.can_be_put_off()
    second = densiscope.cluster(points, min_samples=9, **options)
    assert np.array_equal(first.labels, second.labels)


def test_compiling_is_put_off_for_only_a_few_runs(built):
    results = [densiscope.cluster(LATTICE, eps=0.2, min_samples=9) for _ in range(10)]
    assert len(built) == 2
    assert np.array_equal(results[0].predict(LATTICE), results[-1].predict(LATTICE))
