"""UMAP: its graph and its curve against their definitions, and what its layouts promise."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from densiscope.api import Cancelled, NormSpace, threads
from densiscope.api.progress import Monitor
from densiscope.index.choosing import build_index
from densiscope_plugins.transforms import _layout
from densiscope_plugins.transforms._fuzzy_graph import SLOTS, fuzzy_graph, memberships_of
from densiscope_plugins.transforms.reduction import embed

CLASSES = np.arange(1500) % 30
BLOBS = np.random.default_rng(0).normal(12 * np.eye(30)[CLASSES]).round()


def laid_out(points, min_dist=0.0, axes=2):
    index = build_index(NormSpace(points))
    return embed(index, 25, min_dist, axes)[index.points_by_row]


def test_links_are_drawn_by_the_fuzzy_union_of_their_memberships():
    near = build_index(NormSpace(np.random.default_rng(0).random((200, 6)))).neighbour_graph(15)[1]
    memberships = memberships_of(near.distances[:, 1:])
    assert (memberships[:, 0] == 1).all()
    np.testing.assert_allclose(memberships.sum(axis=1), np.log2(15), rtol=0.01)
    directed = np.zeros((200, 200))
    np.put_along_axis(directed, near.points[:, 1:], memberships, axis=1)
    union = directed + directed.T - directed * directed.T
    drawn = np.array([np.bincount(links, minlength=200) for links in fuzzy_graph(near).T])
    # A link that both ends list is drawn in two halves, each to within one slot.
    assert np.abs(drawn - SLOTS * union / union.sum(axis=1, keepdims=True)).max() < 2


@pytest.mark.parametrize(("min_dist", "curve"), [(0, (1.93, 0.79)), (0.1, (1.577, 0.895))])
def test_the_curve_is_that_of_umap_learn(min_dist, curve):
    assert _layout.fitted_curve(min_dist) == pytest.approx(curve, abs=0.005)


@pytest.mark.parametrize("axes", [2, 5])
def test_unlinked_groups_do_not_overlap(axes):
    places = laid_out(BLOBS, axes=axes)
    assert places.shape == (1500, axes)
    assert (CLASSES[KDTree(places).query(places, 10)[1]] == CLASSES[:, None]).all()


def test_spacing_holds_near_rows_apart():
    tight, loose = (laid_out(BLOBS, min_dist) for min_dist in (0.0, 0.8))
    gaps = [np.median(KDTree(each).query(each, 2)[0][:, 1]) for each in (tight, loose)]
    assert gaps[1] > 2 * gaps[0]


def test_a_large_sheet_is_not_left_tangled():
    sheet = np.random.default_rng(0).random((12_000, 2))
    places = laid_out(sheet)
    assert np.corrcoef(pdist(sheet[:300]), pdist(places[:300]))[0, 1] > 0.8


def test_neither_the_order_of_the_rows_nor_the_threads_change_the_layout(monkeypatch):
    places, order = laid_out(BLOBS), np.random.default_rng(0).permutation(len(BLOBS))
    assert (laid_out(BLOBS[order]) == places[order]).all()

    def backwards_one_by_one(work, total, *arguments, **_):
        for start in reversed(range(0, total, step := 1 + total // 7)):
            work(start, min(start + step, total), *arguments)

    monkeypatch.setattr(_layout, "in_parallel", backwards_one_by_one)
    assert (laid_out(BLOBS) == places).all()


def test_a_layout_shows_progress_and_can_be_cancelled(monkeypatch):
    monitor = Monitor()

    def cancel_halfway(*arguments, **options):
        monitor.cancelled = "Laying out" in monitor.stage and (monitor.fraction or 0) >= 0.5
        threads.in_parallel(*arguments, **options)

    monkeypatch.setattr(_layout, "in_parallel", cancel_halfway)
    with monitor.watching(), pytest.raises(Cancelled):
        laid_out(BLOBS)
    assert monitor.fraction == 0.5
