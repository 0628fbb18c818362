"""Every mark agrees with its sentence, and two traces go in step."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import densiscope
from densiscope.api import NOISE, Action, InputError, PluginError
from densiscope.describe.cluster_colours import CLUSTER_COLOURS, Colouring
from densiscope.describe.point_explanations import explain_row, find_neighbourhood
from densiscope.host.registry import default_registry
from densiscope.picture.drawing.shapes import Box, Text
from densiscope.picture.drawing.style import FIRST_SHADE, Mark
from densiscope.picture.drawing.view import Canvas, View
from densiscope.picture.layers.overlays import Stroke
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.scenes.scene import clustered
from densiscope.steps.in_step import _longest_increasing
from densiscope.steps.replay import Replay
from densiscope.steps.step_annotations import Halos
from densiscope.steps.step_scenes import make_frame
from densiscope.steps.tracing import Trace
from support import EXAMPLE, randoms

ALGORITHMS = ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan", "optics"]
TEXTBOOK = {"eps": 3, "min_samples": 4}
ONE_POINT = EXAMPLE[[13, *range(13), *range(14, 19)]]
NAME = "<{}>".format
# What a sentence may say of a row, and the mark that the row must then have.
CLAIMS = [
    (r"^<(\d+)>.*(?:so it is|is) a core point\b", Mark.CORE),
    (r"the core point <(\d+)>", Mark.CORE),
    (r"core (?:point to it is|neighbour,) <(\d+)>", Mark.CORE),
    (r"<(\d+)>.*(?:is|becomes|as) a border point", Mark.BORDER),
    (r"<(\d+)>.*it is noise", Mark.NOISE),
    (r"<(\d+)> (?:waits in|enters) the queue", Mark.QUEUED),
]


def layout_of(points):
    x, y = np.where(np.isnan(points).any(axis=1), np.inf, points.T)
    spans = tuple((each.min(), each[each < np.inf].max()) for each in (x, y))
    return Layout(View(), (x, y), ("x", "y"), spans, spans, True, (False, False))


def colours_of(trace):
    return np.arange(trace.run.result.cluster_count)[::-1] % CLUSTER_COLOURS


def frames_of(trace, points):
    layout, colours = layout_of(points), colours_of(trace)
    return [make_frame(trace, colours, layout, NAME, at) for at in range(len(trace) + 1)]


def some_points(rng):
    """Blobs on a coarse grid, which has copies and ties, and sometimes a row with a gap."""
    count = rng.choice([3, 14, 30])
    points = rng.random((3, 2))[rng.integers(3, size=count)] * 9 + rng.normal(0, 1.2, (count, 2))
    points = points.round(rng.choice([0, 1]))
    points[0, 0] = np.nan if rng.random() < 0.3 else points[0, 0]
    return points


def some_trace(algorithm, points, rng):
    def one_of(*values):
        return values[rng.integers(len(values))]

    given = {"min_samples": one_of(2, 4, 5), "least_size": one_of(0, 0, 4, 9, 99)}
    if algorithm.endswith("dbscan") and algorithm != "hdbscan":
        given["eps"] = one_of(1, 1.5, 2)
    if algorithm in ("dbscan", "hdbscan"):
        given["weights"] = one_of(None, rng.choice([0.5, 1, 2], len(points)))
    given |= {
        "dbscan": {"border": one_of("first", "nearest", "noise")},
        "gauss-dbscan": {"border": one_of("nearest", "noise"), "k": one_of(3, 8)},
        "hdbscan": {"min_cluster_size": one_of(2, 4), "selection": one_of("eom", "leaf")}
        | {"allow_single_cluster": one_of(False, True), "by": one_of(None, points[:, 1] > 4)},
        "optics": {"max_eps": one_of(None, 2), "cut_eps": one_of(None, 1.5)},
    }.get(algorithm, {})
    return densiscope.trace(points, algorithm, **given)


def check_frames(trace, points):
    frames, result = frames_of(trace, points), trace.run.result
    own = trace.labels_at(
        trace.decisions.max()
        if trace.run.settings.least_size <= 1
        else next(
            at
            for at, step in enumerate(trace)
            if step.action == Action.DROP or at == len(trace) - 1
        )
    )
    said = defaultdict(set)
    for at, frame in enumerate(frames[1:], 1):
        sentence, marks, labels = frame.scene.title, frame.scene.codes >> 8, trace.labels_at(at)
        assert not sentence[0].islower() and not re.search(r"\b(inf|nan|None)", sentence), sentence
        assert trace.listing.code[frame.line] and frame.line >= 0, sentence
        for pattern, mark in CLAIMS:
            for row in map(int, re.findall(pattern, sentence)):
                assert marks[row] == mark, sentence
                said[mark].add(row)
        assert set(frame.scene.names[0].names) == set(re.findall(r"<\d+>", sentence))
        if found := re.search(
            r"<(\d+)>.*?(?:joins|starts|moves to|stays in|is) cluster (\d+)", sentence
        ):
            row, cluster = map(int, found.groups())
            assert labels[row] == cluster, sentence
        if found := re.search(r"cluster (\d+) is complete", sentence):
            assert ((labels == int(found[1])) == (own == int(found[1]))).all(), sentence
        if found := re.search(r"cluster (\d+) has all its core points", sentence):
            assert (marks[result.core & (own == int(found[1]))] == Mark.CORE).all(), sentence
        if found := re.search(r"<(\d+)>.*it is noise\.", sentence):
            assert result.labels[int(found[1])] == NOISE, sentence
        # A role that has been shown lasts, unless its cluster is dropped.
        kept = result.labels >= 0
        assert result.core[kept & (marks == Mark.CORE)].all(), sentence
        assert not result.core[marks == Mark.BORDER].any(), sentence
    expected = clustered(layout_of(points), Colouring(result, colours_of(trace))).codes
    assert (frames[-1].scene.codes >> 8 == expected >> 8).all()
    assert (frames[-1].scene.codes == expected)[result.labels >= 0].all()
    assert (trace.state_at(len(trace)).noise == (result.labels == NOISE)).all()
    return said


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=settings().max_examples // 2)
@given(rng=randoms)
def test_every_mark_agrees_with_its_sentence(algorithm, rng):
    points = some_points(rng)
    check_frames(some_trace(algorithm, points, rng), points)


def test_a_core_point_that_first_fails_a_test_is_not_drawn_as_a_border_point():
    points = some_points(rng := np.random.default_rng(28))
    trace = some_trace("gauss-dbscan", points, rng)
    assert trace.run.result.core[trace.refusals > 0].any()
    check_frames(trace, points)


@pytest.mark.parametrize("algorithm", ALGORITHMS[:3])
def test_every_role_of_the_19_points_is_said(algorithm):
    trace = densiscope.trace(EXAMPLE, algorithm, **TEXTBOOK)
    said, result = check_frames(trace, EXAMPLE), trace.run.result
    assert said[Mark.CORE] == set(np.flatnonzero(result.core))
    assert said[Mark.BORDER] == set(np.flatnonzero(~result.core & (result.labels >= 0))) != set()
    assert said[Mark.NOISE] >= set(np.flatnonzero(result.labels == NOISE)) != set()


def test_a_core_point_is_drawn_as_one_before_it_joins():
    trace = densiscope.trace(ONE_POINT, "java-dbscan", "cityblock", **TEXTBOOK)
    frames = frames_of(trace, ONE_POINT)
    assert [frame.scene.codes[8] >> 8 for frame in frames[5:11]] == [Mark.PLAIN] + [Mark.CORE] * 5
    # The line and the neighbourhood are those of the seed, which the sentence names.
    assert frames[10].scene.title == "<8> is within 3 of <0>: it joins cluster 0."
    chain = next(each for each in frames[10].scene.overlays if each.stroke is Stroke.CHAIN)
    assert chain.positions.tolist() == [[[12, 8], [9, 8]]]


def test_a_border_point_that_moves_is_no_surprise():
    points = np.c_[[0, 1, 2, 3, 12.4, 21, 22, 23, 24], np.zeros(9)]
    trace = densiscope.trace(points, eps=9.5, min_samples=4, border="nearest")
    check_frames(trace, points)
    assert trace[-1].sentence == (
        "Row 4 moves to cluster 1, since the nearest core point to it is row 5."
    )


def test_closing_steps_drop_the_small_clusters():
    trace = densiscope.trace(ONE_POINT, "java-dbscan", "cityblock", least_size=2, **TEXTBOOK)
    assert [step.sentence for step in (trace[-2], trace[-1])] == [
        "Cluster 2 has a size of 1, and the minimum size is 2, so it is dropped: its points are "
        "noise.",
        "The clusters that are left, 3 in all, keep their order and are numbered from 0.",
    ]
    end = len(trace)
    assert [trace.labels_at(end - n)[[6, 13]].tolist() for n in (2, 1, 0)] == [
        [2, 3],
        [-1, 3],
        [-1, 2],
    ]
    assert trace.decided_at(6) == end - 1
    before, _, after = (frame.scene.codes for frame in frames_of(trace, ONE_POINT)[-3:])
    assert np.flatnonzero(before != after).tolist() == [6]
    assert len({*before[trace.labels_at(end - 2) >= 0] & 0xFF}) == 4


def test_steps_that_name_no_role_still_end_in_the_results():
    def steps(index, **_):
        labels = whole.run.result.labels[index.rows]
        return [(Action.JOIN, at, labels[at], 0, 0) for at in np.flatnonzero(labels >= 0)]

    class Algorithms(dict):
        culprit = default_registry().algorithms.culprit

    def traced(steps):
        terse = replace(whole.algorithm, steps=steps, pseudocode=())
        registry = type("Registry", (), {"algorithms": Algorithms(dbscan=terse)})
        return Trace(whole.dataset, whole.run, registry)

    whole = densiscope.trace(EXAMPLE, **TEXTBOOK)
    ours, theirs = (frames_of(each, EXAMPLE)[-1] for each in (traced(steps), whole))
    assert (ours.scene.codes == theirs.scene.codes).all()
    with pytest.raises(PluginError, match="no such action"):
        traced(lambda *_, **__: [(Action.DROP, 0, 0, 0, 0)])


@pytest.mark.parametrize("algorithm", ["hdbscan", "optics"])
def test_distances_have_their_unit_and_no_exponent(algorithm):
    table = pl.DataFrame({"lat": EXAMPLE[:, 1] * 4, "lon": EXAMPLE[:, 0] * 9})
    given = {"min_cluster_size": 3, "min_samples": 3}
    trace = densiscope.trace(table, algorithm, "haversine", **given)
    told = [step.sentence for step in trace]
    for row in range(19):
        near = find_neighbourhood(trace.dataset, trace.run, trace.algorithm, row)
        told += explain_row(trace.run, trace.algorithm, row, near, "row {}".format, trace.dataset)
    assert all(sentence[0].isupper() and "e+" not in sentence for sentence in told)
    measured = [each for each in told if "stability" not in each]
    units = re.findall(r"(?<![\d.,])\d[\d,]{5,}\d( m)?", " ".join(measured))
    assert len(units) > 40 and all(units)


def test_gauss_shows_densities_and_peaks_from_the_start():
    trace = densiscope.trace(EXAMPLE, "gauss-dbscan", **TEXTBOOK)
    scene, extras = frames_of(trace, EXAMPLE)[0].scene, trace.run.result.extras
    (halos,), (peaks,) = scene.backdrop, scene.notes
    assert isinstance(halos, Halos) and peaks.positions.tolist() == [[10, 7]]
    shapes = halos.shapes(Canvas((0, 16, 0, 16), 800, 800), 13)
    written = sorted(float(each.text) for each in shapes if isinstance(each, Text))
    np.testing.assert_allclose(written, np.sort(extras["density"]), atol=0.005)

    many = np.random.default_rng(0).normal(size=(3001, 2))
    trace = densiscope.trace(many, "gauss-dbscan", eps=0.3)
    codes = make_frame(trace, colours_of(trace), layout_of(many), NAME, 0).scene.codes
    density, peak = (trace.run.result.extras[name] for name in ("density", "peak"))
    assert ((codes >> 8 == Mark.FLAGGED) == peak).all()
    shades = (codes & 0xFF)[~peak][np.argsort(density[~peak])].astype(int)
    assert FIRST_SHADE <= shades[0] < shades[-1] and (np.diff(shades) >= 0).all()


def test_names_hide_neither_each_other_nor_their_points():
    canvas = Canvas((1, 16, 0, 16), 400, 400)
    for frame in frames_of(densiscope.trace(EXAMPLE, **TEXTBOOK), EXAMPLE):
        (names,) = frame.scene.names
        boxes = [each for each in names.shapes(canvas, 13) if isinstance(each, Box)]
        assert len(boxes) == len(names.names)
        assert all(0 <= b.left <= 400 - b.width and 0 <= b.top <= 400 - b.height for b in boxes)
        spots = [Box(x - 6, y - 6, 12, 12) for x, y in canvas.pixels(names.spots)]
        for a, b in [*combinations(boxes, 2), *((box, spot) for box in boxes for spot in spots)]:
            is_beside = a.left + a.width <= b.left or b.left + b.width <= a.left
            assert is_beside or a.top + a.height <= b.top or b.top + b.height <= a.top


def grouping(labels, rows):
    """Which of the rows are noise, and which are together."""
    some = labels[rows]
    return (some == NOISE).tolist(), ((some[:, None] == some) & (some >= 0)).tolist()


@given(rng=randoms)
def test_any_two_traces_go_in_step(rng):
    points = some_points(rng)
    traces = [some_trace(name, points, rng) for name in rng.choice(ALGORITHMS, 2)]
    pair, (ours, theirs) = densiscope.in_step(*traces), (each.run.result for each in traces)
    steps = np.array([pair.steps_at(at) for at in range(len(pair) + 1)])
    assert steps[[0, -1]].tolist() == [[0, 0], list(map(len, traces))]
    assert {*map(tuple, np.diff(steps, axis=0).tolist())} <= {(0, 1), (1, 0), (1, 1)}
    for side, trace in enumerate(traces):
        own = np.arange(len(trace) + 1)
        assert (pair.positions_of(own, side) == np.searchsorted(steps[:, side], own)).all()

    found, rows = pair.difference, np.flatnonzero(ours.labels >= NOISE)
    are_alike = grouping(ours.labels, rows) == grouping(theirs.labels, rows)
    assert (found is None) == (are_alike and (ours.core == theirs.core).all())
    assert ("never differ" in pair.verdict()) == (found is None)
    if found is None:
        return
    assert pair.steps_at(pair.difference_position) == found.steps
    assert (found.kind == "role") == are_alike and f"row {found.row}:" in pair.verdict()
    states = [trace.state_at(at) for trace, at in zip(traces, found.steps, strict=True)]
    if found.kind == "role":
        assert {(s.core[found.row], s.border[found.row]) for s in states} == {(0, 1), (1, 0)}
        return
    shown = [found.row] + [found.other] * (found.kind == "cluster")
    assert grouping(ours.labels, shown) != grouping(theirs.labels, shown)
    # All that both have settled before then is alike.
    before = np.all([t.decisions[rows] < at for t, at in zip(traces, found.steps, strict=True)], 0)
    assert grouping(ours.labels, rows[before]) == grouping(theirs.labels, rows[before])


@pytest.mark.parametrize("order", [1, -1])
def test_the_listing_parts_from_dbscan_at_its_one_point_cluster(order):
    traces = [
        densiscope.trace(ONE_POINT, name, "cityblock", **TEXTBOOK) for name in ALGORITHMS[:2]
    ][::order]
    pair = densiscope.in_step(*traces)
    assert [pair.steps_at(at) for at in range(5)] == [(at, at) for at in range(5)]
    assert pair.verdict() == (
        "They first differ at row 6: DBSCAN puts it in one cluster with row 7, and Java-faithful "
        "DBSCAN keeps the two apart."
    )
    replay = Replay(traces[0], colours_of(traces[0]), traces[1])
    moment = replay.moment(layout_of(ONE_POINT), NAME, replay.difference_position)
    plain, java = moment.frames[::order]
    assert plain.scene.title == "<6> is within 3 of <7>: it joins cluster 0."
    assert java.scene.title == "<6> is in no cluster, so it starts cluster 2."
    assert plain.scene.names[0].names == java.scene.names[0].names == ("<6>", "<7>")
    assert plain.scene.codes[0] == java.scene.codes[0]
    assert plain.scene.codes[6] & 0xFF != java.scene.codes[6] & 0xFF


def test_a_trace_beside_itself_never_waits_and_other_rows_are_refused():
    trace = densiscope.trace(EXAMPLE, **TEXTBOOK)
    pair = densiscope.in_step(trace, trace)
    assert (len(pair), pair.difference, pair.difference_position) == (len(trace), None, None)
    strict = densiscope.trace(EXAMPLE, border="noise", **TEXTBOOK)
    assert densiscope.in_step(strict, trace).verdict() == (
        "They first differ at row 0: the second puts it in a cluster, and the first leaves it as "
        "noise."
    )
    with pytest.raises(InputError, match="same rows"):
        densiscope.in_step(trace, densiscope.trace(EXAMPLE[1:], **TEXTBOOK))
    with pytest.raises(InputError, match="from 0 to"):
        pair.steps_at(len(pair) + 1)


def test_the_longest_rise():
    values = np.array([5, 1, 6, 2, 2, 7, 3, 9, 0, 4, 8])
    places = _longest_increasing(values)
    assert len(places) == 5
    assert all(a < b and values[a] < values[b] for a, b in pairwise(places))
