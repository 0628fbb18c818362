"""The three forms of metric give what the built-in gives, everywhere."""

import math
from functools import partial

import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import densiscope
from densiscope.api import RowSpace
from densiscope.index.choosing import build_index
from densiscope.landscape.k_distances import curve

SOURCE = """
def norm(points, stretch):
    return NormSpace(points * stretch / points.std())

def block(points, stretch):
    factor = stretch / points.std()
    return BlockSpace(points, lambda a, b: factor * np.linalg.norm(a[:, None] - b, axis=2))

def row(points, stretch, **promises):
    factor = stretch / points.std()
    return RowSpace(points, lambda a, b: factor * math.hypot(a[0] - b[0], a[1] - b[1]), **promises)

def triangle(points, stretch):
    return row(points, stretch, triangle_inequality=True)
"""


@pytest.fixture(params=["norm", "block", "row", "triangle"])
def form(request, install):
    install(SOURCE, metric=f"{request.param}, parameters=[Parameter('stretch', float, 1.0)]")


@pytest.mark.parametrize("algorithm", ["dbscan", "java-dbscan", "gauss-dbscan"])
def test_every_algorithm_with_its_steps_and_suggestion(form, blobs, algorithm):
    scaled = blobs * 5 / blobs.std()
    settings = densiscope.suggest(scaled, algorithm)
    suggested = densiscope.suggest(blobs, algorithm, "odd", stretch=5)
    assert suggested == pytest.approx(settings | {"stretch": 5})
    expected = densiscope.cluster(scaled, algorithm, **settings)
    trace = densiscope.trace(blobs, algorithm, "odd", **suggested)
    assert expected.cluster_count > 1
    assert (trace.labels_at(len(trace)) == expected.labels).all()


def test_the_aids_for_choosing_eps(form, blobs):
    ours = densiscope.trace(blobs, metric="odd", stretch=blobs.std(), eps=1).dataset
    built_in = densiscope.trace(blobs, eps=1).dataset
    np.testing.assert_allclose(curve(ours, 5), curve(built_in, 5))


def test_a_parameter_is_set_from_the_command_line(form, command, blobs_file):
    def cluster(*words):
        status, text = command("cluster", blobs_file, "--metric", "odd", "--eps", 0.4, *words)
        return status, text.count(",noise\n")

    assert cluster() == (0, 0)
    assert cluster("--set", "stretch=1000") == (0, 400)
    assert cluster("--set", "stretch=far")[0] == 2


WEIGHTS = np.array([1.0, 1.0])


def gap(a, b, i):
    return abs(a[i] - b[i])


def with_helper(a, b):
    return sum([gap(a, b, i) for i in range(len(a))])


def with_keywords(a, b, *, p, weights=WEIGHTS):
    return np.sum(weights * abs(a - b) ** p) ** (1 / p)


def with_closure(weights):
    def term(a, b, i):
        return weights[i] * gap(a, b, i)

    return lambda a, b: term(a, b, 0) + term(a, b, 1)


def recursive(a, b, i=0):
    if i == len(a):
        return 0.0
    return gap(a, b, i) + recursive(a, b, i + 1)


def mutating(a, b):
    a -= b
    b[:] = 0
    return np.abs(a).sum()


CITY_BLOCKS = {
    "helper": with_helper,
    "keywords": partial(with_keywords, p=1),
    "leading argument": partial(lambda w, a, b: np.abs(w * (a - b)).sum(), WEIGHTS),
    "closure": with_closure([1.0, 1.0]),
    "recursive": recursive,
    "mutating": mutating,
    "jitted": numba.njit(lambda a, b: abs(a[0] - b[0]) + abs(a[1] - b[1])),
}


@pytest.mark.parametrize("count", [50, 400])
@pytest.mark.parametrize("style", CITY_BLOCKS)
def test_row_functions_as_people_write_them(blobs, style, count):
    points, some = blobs[:count].copy(), np.arange(count)
    index = build_index(RowSpace(points, CITY_BLOCKS[style]))
    assert not index.remark
    np.testing.assert_allclose(index.distances(some, some), cdist(points, points, "cityblock"))
    assert (points == blobs[:count]).all()


@pytest.mark.parametrize("kind", [np.float32, np.int64])
def test_other_kinds_of_number_compile(blobs, kind):
    points, some = blobs.astype(kind), np.arange(len(blobs))
    index = build_index(RowSpace(points, mutating))
    assert not index.remark
    expected = cdist(points[index.rows], points[index.rows], "cityblock")
    np.testing.assert_allclose(index.distances(some, some), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "why"),
    [
        (lambda a, b: sum(abs(x - y) for x, y in zip(a, b, strict=True)), "yield in a closure"),
        (lambda a, b: math.dist(a, b), "'dist'"),
        (math.dist, "not a plain Python function"),
    ],
)
def test_a_function_that_cannot_be_compiled_says_why(blobs, function, why):
    index = build_index(RowSpace(blobs, function), "The metric 'odd'")
    assert "'odd' runs slowly" in index.remark
    assert why in index.remark
    assert "\x1b" not in index.remark
    assert index.distances(np.array([3]), np.array([7])) == function(blobs[3], blobs[7])


def test_the_triangle_inequality_spares_most_pairs(install):
    source = """
        calls = []
        def distance(a, b):
            calls.append(1)
            return math.dist(a, b)
    """
    install(source, metric="lambda x: RowSpace(x, distance, triangle_inequality=True)")
    points = np.random.default_rng(0).random((3000, 2))
    found = densiscope.cluster(points, metric="odd", eps=0.02)
    assert (found.labels == densiscope.cluster(points, eps=0.02).labels).all()
    assert len(__import__("densiscope_user_plugin_mine").calls) < 20 * len(points)


def test_rounding_in_an_arc_cosine_is_no_broken_promise(install):
    source = """
        def distance(a, b):
            level = math.sin(a[0]) * math.sin(b[0])
            level += math.cos(a[0]) * math.cos(b[0]) * math.cos(a[1] - b[1])
            return 6_371_008.8 * math.acos(min(1.0, level))
    """
    space = "lambda x: RowSpace(np.radians(x), distance, triangle_inequality=True)"
    install(source, metric=space)
    random = np.random.default_rng(0)
    places = (48 + random.random((300, 2)) / 2).repeat(9, 0) + random.normal(0, 1e-6, (2700, 2))
    found = densiscope.cluster(places, metric="odd", eps=500)
    assert (found.labels == densiscope.cluster(places, metric="haversine", eps=500).labels).all()
