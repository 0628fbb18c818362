"""The metrics for mixed rows and for names, against their definitions."""

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

import densiscope
from densiscope.api import BlockSpace, InputError, NormSpace
from densiscope.host.registry import default_registry
from densiscope.testing import check_metric
from densiscope_plugins.metrics import edit, gower, names


def mixed_rows(count, kinds):
    random = np.random.default_rng(0)
    rows = np.empty((count, 4), object)
    rows[:, 0], rows[:, 1] = random.normal(size=count).tolist(), 7.0
    rows[:, 2] = [f"kind {code}" for code in random.integers(kinds, size=count)]
    rows[:, 3] = (random.random(count) < 0.5).tolist()
    return rows


def gower_by_definition(first, second):
    sizes = abs(first[:, :1] - second[:, 0]) / np.ptp(second[:, 0])
    return (sizes + (first[:, None, 1:] != second[:, 1:]).sum(axis=2)).astype(float) / 4


def between(first, second):
    if isinstance(first, BlockSpace):
        return first.distances(first.points, second.points)
    return first.from_norm(cdist(first.points, second.points, "cityblock"))


@pytest.mark.parametrize(("kinds", "form"), [(2, NormSpace), (7, NormSpace), (150, BlockSpace)])
def test_gower_measures_new_rows_with_the_same_fit(kinds, form):
    rows = mixed_rows(400, kinds)
    new = np.array([[99.0, 7.0, "kind 0", True], [0.0, 8.0, "unseen", False], *rows[:50]], object)
    fit = gower.fit(rows)
    ours, theirs, expected = fit.space(new), fit.space(rows), gower_by_definition(new, rows)
    assert isinstance(theirs, form)
    assert between(ours, theirs) == pytest.approx(expected)
    if form is BlockSpace:
        assert (between(ours.lower_bound, theirs.lower_bound) <= expected + 1e-12).all()
    with pytest.raises(InputError, match="'tall'"):
        fit.space(np.array([["tall", 7.0, "kind 0", True]], object))


@pytest.mark.parametrize("kinds", [5, 150])
def test_gower_clusters_as_scikit_learn(kinds):
    rows = mixed_rows(1200, kinds)
    eps = 0.002 if kinds == 5 else 0.02
    expected = DBSCAN(eps, min_samples=2, metric="precomputed").fit(gower_by_definition(rows, rows))
    found = densiscope.cluster(rows, metric="gower", eps=eps, min_samples=2)
    assert expected.labels_.max() > 5
    assert (found.labels == expected.labels_).all()


@pytest.mark.parametrize("name", ["gower", "names"])
def test_it_passes_the_plugin_checks(name):
    check_metric(default_registry().metrics[name])


@pytest.mark.parametrize(
    ("first", "second", "distance"),
    [
        ("ACME INC", "Acme Inc.", 0),
        ("I.B.M.", "ibm", 0),
        ("Rolls–Royce", " rolls \t royce", 0),
        ("STRASSE", "Straße", 0),
        ("Ｏ’Ｎｅｉｌ", "o´neil", 0),
        ("Cafe\u0301", "«CAFÉ»", 0),
        ("1.5", "15", 1 / 3),
        ("IBM", "BMW", 2 / 3),
        ("HP", "3M", 1),
        ("???", "-", 1),
        ("???", "???", 0),
        ("", "-", 1),
    ],
)
def test_names(first, second, distance):
    space = names.space(np.array([first, second], object), True, True)
    assert between(space, space)[0, 1] == pytest.approx(distance)


def test_names_can_keep_case_or_punctuation():
    texts = ["Acme", "ACME", "Acme!"]
    for kept, labels in ("ignore_case", [0, -1, 0]), ("ignore_punctuation", [0, 0, -1]):
        found = densiscope.cluster(texts, metric="names", eps=0.1, min_samples=2, **{kept: False})
        assert found.labels.tolist() == labels


def test_the_bound_on_names_never_exceeds_their_distance():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abc"), size)) for size in random.integers(12, size=400)]
    space = names.space(np.array(texts, object), True, True)
    assert (between(space.lower_bound, space.lower_bound) <= between(space, space) + 1e-12).all()


def test_long_texts():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("acgt"), size)) for size in range(250, 440, 10)]
    expected = np.array([[Levenshtein.distance(a, b) for b in texts] for a in texts])
    space = edit.space(np.array(texts, object)[:, None])
    for _ in "measured", "remembered":
        assert (space.distances(space.points[2:5], space.points) == expected[2:5]).all()
        assert (between(space, space) == expected).all()
    new = edit.space(np.array([[texts[0] + "x"]], object))
    assert between(space, new)[0, 0] == 1
