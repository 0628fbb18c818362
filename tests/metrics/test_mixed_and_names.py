"""The metrics for mixed rows and for names, against their definitions."""

from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

import densiscope
from densiscope.api import BlockSpace, InputError, NormSpace, PluginError
from densiscope.host.registry import default_registry
from densiscope.index import choosing
from densiscope.index.coded_index import CodedIndex
from densiscope.index.separation import Separation
from densiscope.index.sieved_index import SievedIndex
from densiscope.testing import check_metric
from densiscope_plugins.metrics import edit, gower, names
from support import forced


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


def misspelt_names(count):
    """Piles of variants, with names that are empty, repetitive, or longer than a byte counts."""
    random = np.random.default_rng(0)
    letters = list("abcdefghijklmnoöpqrs中")
    sizes = [*random.integers(25, size=count // 8), *range(250, 260)]
    originals = ["".join(random.choice(letters, size)) for size in sizes] + ["a" * 30, "ab" * 140]
    texts = []
    for at in random.integers(len(originals), size=count):
        text = originals[at]
        for place in random.integers(len(text) + 1, size=random.integers(5)):
            text = text[:place] + random.choice(["", *letters]) + text[place + random.integers(2) :]
        texts.append(text)
    return np.array(texts, object)


def test_the_sieve_on_names_keeps_every_pair_in_reach():
    space = names.space(misspelt_names(9000), True, True)
    sieve, sources, window = space.sieve(space.points), np.arange(0, 9000, 20), slice(100, 8500)
    distances = space.distances(space.points[sources], space.points[window])
    for radius in 0, 0.1, 1 / 7, 0.2, 0.25:
        kept = np.zeros((9000, 9000), bool)
        kept[sieve(sources, window, radius)] = True
        assert kept[sources, window][distances <= radius].all()
        assert kept[sources, window].sum() == kept.sum()
    assert sieve(sources, window, 0.5) is None


@pytest.mark.parametrize("options", [{"eps": 0.2}, {"eps": 0.5}, {"eps": 0.2, "by": [0, 1] * 250}])
def test_sieved_names_cluster_as_scanned_ones(options, monkeypatch):
    cluster = partial(densiscope.cluster, metric="names", min_samples=3, **options)
    texts = misspelt_names(500).tolist()
    expected = cluster(texts)
    monkeypatch.setattr(choosing, "_MOST_SCANNED", 100)
    found = cluster(texts)
    assert (found.labels == expected.labels).all()
    assert (found.predict(texts, by=options.get("by")) == expected.labels).mean() > 0.95


def test_a_false_sieve_or_split_is_refused():
    space = names.space(misspelt_names(50), True, True)
    with pytest.raises(PluginError, match="sieve that loses"):
        SievedIndex(replace(space, sieve=lambda _: lambda *_: ([], [])), "It", None)
    rows = mixed_rows(400, 150)
    space = gower.fit(rows).space(rows)
    norm, codes = space.split(space.points)
    with pytest.raises(PluginError, match="split"), forced("tree") as build:
        build(replace(space, split=lambda _: (norm, codes * 0)))


@pytest.mark.parametrize("groups", [None, np.arange(600) % 3])
@pytest.mark.parametrize("wide", [1, 2])
def test_gower_with_many_categories_answers_as_a_scan(wide, groups):
    rows = mixed_rows(600, 150)
    rows[:, 0] = rows[:, 0].astype(float).round(1).tolist()  # Ties.
    if wide == 2:
        rows[:, 1] = [f"shop {code}" for code in np.random.default_rng(1).zipf(1.2, 600)]
    space, separation = gower.fit(rows).space(rows), Separation(groups)
    with forced("tree") as build, mock.patch.object(choosing, "_WORTH_MERGING", 0):
        ours = build(space, separation)
    assert isinstance(ours, CodedIndex)
    assert space.split(space.points)[1].shape[1] == wide

    def answers(index):
        yield index.in_row_order(index.core_distances(7))
        yield index.density_tree(7).links.distance
        for radius in 0.03, 0.25, 0.3:
            core = index.count_within(radius, 3) >= 3
            labels = index.components(radius, core)
            yield index.in_row_order(index.lowest_within(radius, labels, ~core))
            near = index.nearest(5, among=core, radius=radius).points
            yield np.where(near < 0, -1, index.rows[near])[index.points_by_row]

    with forced("blocks") as build:
        for found, expected in zip(answers(ours), answers(build(space, separation)), strict=True):
            np.testing.assert_allclose(found, expected, 1e-12)
