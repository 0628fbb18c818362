"""What HDBSCAN and OPTICS suggest, say about a row, and show step by step."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given

import densiscope
from algorithms.test_hdbscan import NESTED, SETTINGS
from densiscope.api import SLACK, Action, PluginError, ranked
from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.point_explanations import explain_row
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.run import find_hierarchy
from densiscope.host.registry import default_registry
from densiscope.picture.drawing.style import Mark
from densiscope.picture.scenes.scene import clustered
from densiscope.steps.step_scenes import make_frame
from densiscope.steps.tracing import Trace
from prepared import prepared
from support import clouds, distance_matrix, forced, randoms, some_radius

BOTH = pytest.mark.parametrize("algorithm", ["hdbscan", "optics"])


def uneven_blobs(each):
    """No one eps parts the two tight blobs and also holds the wide one together."""
    rng, classes = np.random.default_rng(0), np.arange(3 * each) % 3
    centres, widths = np.array([(0, 0), (1.2, 0), (30, 0)]), np.array([0.08, 0.08, 3])
    return centres[classes] + rng.normal(size=(3 * each, 2)) * widths[classes, None], classes


@BOTH
@pytest.mark.parametrize("each", [100, 4000])
def test_the_suggestion_finds_clusters_of_different_densities(algorithm, each):
    points, classes = uneven_blobs(each)
    result = densiscope.cluster(points, algorithm)
    assert adjusted_rand(classes, result.labels) > 0.9
    again = densiscope.cluster(points, algorithm, **densiscope.suggest(points, algorithm))
    assert (again.labels == result.labels).all()


@pytest.mark.parametrize(
    ("algorithm", "given"),
    [
        ("hdbscan", {"min_samples": 7, "selection": "leaf"}),
        ("optics", {"max_eps": 2.5, "xi": 0.07, "min_cluster_size": 33}),
    ],
)
def test_the_suggestion_suits_what_is_given(algorithm, given):
    points, classes = uneven_blobs(100)
    found = densiscope.suggest(points, algorithm, **given)
    assert found.items() > given.items()
    assert adjusted_rand(classes, densiscope.cluster(points, algorithm, **found).labels) > 0.7


def test_the_suggestion_counts_in_weight():
    points, _ = uneven_blobs(100)
    plain = densiscope.suggest(points, "hdbscan")
    heavy = densiscope.suggest(points, "hdbscan", weights=np.full(300, 100))
    assert heavy == pytest.approx({name: 100 * value for name, value in plain.items()}, rel=0.1)


@BOTH
@given(points=clouds(70))
def test_any_input_gets_the_same_suggestion_on_the_tree_and_the_scan(algorithm, points):
    found = []
    for kind in ("tree", "scan"):
        with forced(kind):
            found.append(densiscope.suggest(points, algorithm))
    assert found[0] == found[1]
    assert len(densiscope.cluster(points, algorithm, **found[0]).labels) == len(points)


@pytest.mark.parametrize(("weight", "clusters"), [(0, 0), (1e-9, 0), (1e12, 60)])
def test_extreme_weights_get_the_nearest_settings_there_are(weight, clusters):
    points, _ = uneven_blobs(20)
    assert densiscope.cluster(points, "hdbscan", weights=[weight] * 60).cluster_count == clusters


def said(case, run, row):
    algorithm = case.pipeline.registry.algorithms[run.settings.algorithm]
    return " ".join(explain_row(run, algorithm, row, None, "row {}".format, case.dataset))


@pytest.mark.parametrize("kind", ["tree", "scan"])
def test_hdbscan_explains_by_its_tree(kind):
    with forced(kind):
        case = prepared([np.nan, *NESTED])
    run = case.run("hdbscan", min_cluster_size=3, min_samples=2)
    assert "core distance is 190: the smallest eps" in said(case, run, 13)
    assert "Below eps 190 it is in no group of size 3 or more, so it falls out of the root" in (
        said(case, run, 13)
    )
    assert "branch 5, which lasts from eps 7 down to 1. Branch 5 never splits" in said(case, run, 7)
    by_hand = case.run("hdbscan", **SETTINGS, branches="4")
    assert "from eps 89 down to 7, and holds branch 5. Branch 4 is among" in said(case, by_hand, 7)
    assert "out of branch 2. That branch is not part of any cluster." in said(case, by_hand, 1)
    assert "no eps are there two groups" in said(
        case, case.run("hdbscan", min_cluster_size=7, min_samples=1), 1
    )
    assert "No eps is large enough to give it MinPts" in said(
        case, case.run("hdbscan", min_cluster_size=14), 1
    )


def test_copies_are_not_said_to_part():
    case = prepared([0, 0, 0, 8, 8, 8, 10])
    run = case.run("hdbscan", **SETTINGS)
    assert "in branch 2 with its copies, whose distance counts as 1." in said(case, run, 3)
    trace = Trace(case.dataset, run, default_registry())
    assert trace.sentence(4).startswith("Below eps 2, row 6 is in no group")
    assert trace.sentence(5).startswith("No eps separates row 0 from its copies.")


def test_hdbscan_says_why_a_branch_beat_its_children():
    case = prepared([0, 4, 9, 13, 113, 117])
    run = case.run("hdbscan", min_cluster_size=2, min_samples=1)
    assert "its stability is 0.76, and the best branches below it have 0.2 in" in said(case, run, 0)


@pytest.mark.parametrize("kind", ["tree", "scan"])
def test_optics_explains_by_its_order(kind):
    with forced(kind):
        case = prepared([np.nan, 0, 50, 1, 51, 3, 53, 200])
    run = case.run("optics", min_samples=3, max_eps=60)
    assert "No point before it in the order reaches it." in said(case, run, 1)
    assert "row 1 reaches it at the smallest eps, 3, which is that point's core" in said(
        case, run, 3
    )
    assert "row 5 reaches it at the smallest eps, 47, which is the distance" in said(case, run, 2)
    assert "in the order, 3, is in the valley from 3 to 5." in said(case, run, 2)
    assert "fewer than MinPts points within the largest eps" in said(case, run, 7)
    assert "in the order, 6, is in no valley" in said(case, run, 7)


@pytest.mark.parametrize("kind", ["tree", "scan", "piles"])
@given(points=clouds(60), rng=randoms)
def test_the_queue_of_optics_is_by_reachability_and_then_row(kind, points, rng):
    distances, k = distance_matrix(points, "euclidean"), 3
    max_eps = some_radius(distances, rng) if rng.random() < 0.5 else None
    with forced(kind):
        trace = densiscope.trace(points, "optics", min_samples=k, max_eps=max_eps)
    cores = np.sort(distances, axis=1)[:, k - 1 : k] if len(points) >= k else np.inf
    offers = np.maximum(distances, cores)
    offers[offers > (max_eps or np.inf) * SLACK] = np.inf
    visits = [at for at in range(len(trace)) if trace[at].action == Action.QUERY]
    assert [trace[at].row for at in visits] == np.argsort(trace.run.result.extras["order"]).tolist()
    for at in visits:
        state = trace.state_at(at)
        least = ranked(offers[state.visited].min(axis=0, initial=np.inf))
        waiting = np.flatnonzero(~state.visited & np.isfinite(least))
        assert state.queue.tolist() == waiting[np.argsort(least[waiting], kind="stable")].tolist()
        assert ("queue is empty" in trace.sentence(at + 1)) == (not len(waiting))
        assert state.queue[:1].tolist() in ([], [trace[at].row])


@given(points=clouds(130).filter(lambda x: len(np.unique(x, axis=0)) == len(x)), rng=randoms)
def test_the_sweep_of_hdbscan_shows_dbscans_large_clusters_at_each_eps(points, rng):
    size, k = int(rng.choice([2, 5])), int(rng.choice([1, 4]))
    trace = densiscope.trace(points, "hdbscan", min_cluster_size=size, min_samples=k)
    sweep = [trace[at] for at in range(1, len(trace))]
    levels = [step.value for step in sweep if step.action in (Action.NOISE, Action.PART)]
    assert levels == sorted(levels, reverse=True)
    gaps = np.flatnonzero(np.array(levels[:-1]) > np.array(levels[1:]) * 1.001)
    for at in rng.permutation(gaps)[:4]:
        state, eps = trace.state_at(at + 2), levels[at] / 1.0001
        labels = densiscope.cluster(points, eps=eps, min_samples=k, border="noise").labels
        large = (labels >= 0) & (np.bincount(labels + 1)[labels + 1] >= size)
        assert (state.noise == ~large).all()
        pairs = np.unique(np.c_[labels, state.branches][large], axis=0)
        assert len(pairs) == len(set(pairs[:, 0])) == len(set(pairs[:, 1]))


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        (
            {},
            "branch 4 have more stability in total than its 0.7897.*Branch 6 is kept as cluster 3",
        ),
        (
            {"selection": "leaf"},
            "out of branch 6. Branch 2 never splits, so it is kept as cluster 0",
        ),
        ({"branches": "4"}, "out of branch 6. Branch 4 was chosen by hand.* 7 in all"),
    ],
)
def test_the_sentences_of_hdbscan(settings, ending):
    trace = densiscope.trace(NESTED, "hdbscan", **SETTINGS, **settings)
    story = " ".join(trace.sentence(at + 1) for at in range(len(trace)))
    assert "Below eps 190, row 12 is in no group of size 3 or more" in story
    assert re.search(ending, story)
    assert trace.labels_at(trace.decided_at(7))[7] > trace.labels_at(trace.decided_at(7) - 1)[7]


@pytest.mark.parametrize(
    ("algorithm", "settings"), [("hdbscan", SETTINGS), ("optics", {"min_samples": 3, "max_eps": 8})]
)
def test_the_last_frame_is_the_result(algorithm, settings):
    points = np.array([np.nan, *NESTED])
    trace, layout = densiscope.trace(points, algorithm, **settings), flat_layout(points)
    result = trace.run.result
    colours = np.arange(result.cluster_count)
    frames = [make_frame(trace, colours, layout, str, at) for at in range(len(trace) + 1)]
    codes, expected = frames[-1].scene.codes, clustered(layout, Colouring(result, colours)).codes
    assert (codes >> 8 == expected >> 8).all()
    assert (codes == expected)[result.labels >= 0].all()
    assert result.cluster_count > 1
    if algorithm == "optics":
        for frame in frames:
            if frame.visited < 13:
                shown = np.flatnonzero(frame.scene.codes[1:] >> 8 == Mark.REACHED)
                assert sorted(result.extras["order"][1:][shown]) == list(range(frame.visited))
    else:
        groups = [len({*f.scene.codes[f.scene.codes >> 8 == Mark.REACHED]}) for f in frames]
        assert groups[:9] == [0, 1, 1, 2, 2, 3, 3, 4, 4]


def flat_layout(points):
    return SimpleNamespace(
        x=points,
        position=lambda rows: np.c_[points[rows], points[rows]],
        has_outlines=lambda *_: False,
    )


def with_hdbscan(**changes):
    algorithms = default_registry().algorithms

    class Changed(dict):
        culprit = algorithms.culprit

    return SimpleNamespace(algorithms=Changed(hdbscan=replace(algorithms["hdbscan"], **changes)))


def test_a_broken_hierarchy_or_step_names_its_plugin():
    case = prepared(NESTED)
    run = case.run("hdbscan", **SETTINGS)
    tree = find_hierarchy(case.dataset, run, default_registry())
    for broken in (
        None,
        replace(tree, parents=tree.parents[::-1]),
        replace(tree, ends=tree.ends[1:]),
        replace(tree, last_branches=tree.last_branches + 1),
    ):
        with pytest.raises(PluginError, match="must return a Hierarchy"):
            find_hierarchy(case.dataset, run, with_hdbscan(hierarchy=lambda _, b=broken, **__: b))
    with pytest.raises(PluginError, match="no such branch"):
        Trace(case.dataset, run, with_hdbscan(steps=lambda _, **__: [(Action.KEEP, 0, 7, 0, 0)]))
    assert find_hierarchy(case.dataset, case.run(eps=1), default_registry()) is None
