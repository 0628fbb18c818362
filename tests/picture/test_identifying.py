from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import KDTree

from densiscope.describe.cluster_colours import colour_clusters
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import default_registry
from densiscope.picture.drawing.axis_ranges import bulk_span
from densiscope.picture.drawing.shapes import Box, Text
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, FIRST_SHADE, GREY
from densiscope.picture.drawing.view import View
from densiscope.picture.render.figure import first_canvas
from densiscope.picture.render.raster import render
from densiscope.picture.scenes.run_scenes import result_scene
from densiscope.suggest.suggester import Suggester


def blobs(centres, each=5, spread=0.02):
    points = np.random.default_rng(0).normal(np.repeat(centres, each, axis=0), spread)
    return {"x": points[:, 0], "y": points[:, 1]}


def lattice(side):
    spots = np.argwhere(np.ones((side, side))).astype(float)
    return spots + np.random.default_rng(1).uniform(-0.1, 0.1, spots.shape)


def shapes_of(scene, kind):
    (labels,) = scene.notes
    return [s for s in labels.shapes(first_canvas(scene, 700, 500), 5) if isinstance(s, kind)]


@pytest.mark.parametrize("side", [4, 10, 45])
def test_neighbours_differ_in_colour_and_keep_it_in_the_next_run(drawn, side):
    centres = lattice(side)
    first = drawn(blobs(centres), 0.2)
    colours = first.record.colours[first.labels[::5]]
    near = KDTree(centres).query(centres, 4)[1][:, 1:]
    assert (colours[near] != colours[:, None]).all()
    again = drawn(blobs(centres), 0.25, before=first.record.colouring)
    assert again.record.colours.tolist() == first.record.colours.tolist()


def test_neighbours_differ_in_colour_in_a_drag_too():
    centres = lattice(30)
    source = Matrix(centres.repeat(5, axis=0), default_registry())
    run = Suggester(source, Settings(parameters={"eps": 0.2, "min_samples": 3})).run()
    colours = colour_clusters(run.result, source.dataset(run.settings), None, roughly=True).colours
    near = KDTree(centres).query(centres, 4)[1][:, 1:]
    assert (colours[near] != colours[:, None]).all()


def test_of_two_that_inherit_one_colour_only_the_smaller_changes(drawn):
    columns = blobs([(0, 0), (1, 0), (1, 0), (2, 0)])
    before = drawn(columns, 0.2).record.colouring._replace(colours=np.array([4, 4, 5]))
    assert drawn(columns, 0.2, before=before).record.colours.tolist() == [6, 4, 5]


def test_clusters_of_text_and_of_one_column_get_colours(drawn):
    words = drawn({"word": [letter * 4 for letter in "abcdefghijkl"] * 3}, 1, metric="edit")
    assert len(set(words.record.colours)) == 10
    line = drawn({"v": np.arange(40.0).repeat(3)}, 0.1)
    assert (np.diff(line.record.colours) != 0).all()


def test_labels_never_overlap_and_a_name_goes_first(drawn):
    case = drawn(blobs(lattice(30)), 0.2)
    case.record.names = {700: "<b>Night\nowls"}
    scene = result_scene(case.pipeline, case.record)
    texts, boxes = shapes_of(scene, Text), shapes_of(scene, Box)
    assert texts[0].text == "<b>Night owls"
    assert 8 < len(boxes) < 40
    for a, b in combinations(boxes, 2):
        is_beside = a.left > b.left + b.width or b.left > a.left + a.width
        assert is_beside or abs(a.top - b.top) > a.height
    assert not result_scene(case.pipeline, case.record, View(labels=False)).notes


def test_the_first_view_is_of_the_columns_that_hold_the_clusters(drawn):
    planted = blobs([(0, 0), (0, 9), (9, 0), (9, 9), (4.5, 4.5)], 40, 0.5)
    age = np.random.default_rng(2).uniform(0, 3, 200)
    case = drawn({"age": age, "income": planted["x"], "spend": planted["y"]}, 1.2)
    assert case.layout.titles == ("income", "spend")


def test_the_frame_leaves_out_far_strays_and_counts_them(drawn):
    x, y = np.random.default_rng(0).random((2, 1000))
    x[:3], y[3:5], x[5] = 500, -80, np.nan
    scene = drawn({"x": x, "y": y}, 0.1).scene
    assert scene.layout.bounds == pytest.approx((0, 1, 0, 1), abs=0.06)
    assert render(scene, first_canvas(scene, 300, 300)).outside == 5


@pytest.mark.parametrize(
    "values", [np.r_[np.zeros(999), 5], np.r_[np.arange(50), 1e6], np.arange(5000.0) ** 2]
)
def test_few_values_one_pile_or_an_even_spread_are_framed_whole(values):
    assert bulk_span(values) == (values.min(), values.max())


def test_filtered_rows_decide_neither_the_frame_nor_the_markers(drawn):
    x, y = np.random.default_rng(0).random((2, 60_000))
    x[:50] /= 2
    case = drawn({"x": x, "y": y, "n": range(60_000)}, 0.1, columns=("x", "y"), where="n < 50")
    assert case.layout.bounds[1] < 0.55
    picture = render(case.scene, first_canvas(case.scene, 300, 600))
    assert (picture.marker_size > 8, picture.faint_size, picture.outside) == (True, 1, 0)


def test_colouring_by_a_column(drawn):
    columns = blobs([(0, 0), (5, 5)], 2) | {"kind": ["b", "a", "b", None], "v": [0, 1, 2, None]}
    colour = lambda name: drawn(columns, 1, 2, View(colour_by=name), columns=("x", "y")).scene  # noqa: E731
    by_kind, by_value = colour("column:kind"), colour("column:v")
    first = FIRST_CLUSTER_COLOUR
    assert (by_kind.codes & 0xFF).tolist() == [first, first + 1, first, GREY]
    assert [text for _, text in by_kind.legend[1:]] == ["b", "a", "No value"]
    assert (by_value.codes & 0xFF).tolist() == [FIRST_SHADE, 159, 255, GREY]
    assert by_value.legend[1][1] == "v, 0 to 2"
    assert (colour("column:gone").codes & 0xFF).tolist() == [first, first, first + 1, first + 1]


@pytest.mark.parametrize("filler", [0, 60_000])
def test_in_three_dimensions_the_nearer_point_shows(drawn, filler):
    corners = np.random.default_rng(0).uniform(-1, 1, (filler, 3))
    corners = corners[np.abs(corners[:, 0]) > 0.2]
    x, y, z = np.vstack([[(0, -1, 0), (0, 1, 0)] * 3, [(-1, 0, -1), (1, 0, 1)], corners]).T
    case = drawn({"x": x, "y": y, "z": z}, 1e-6)
    assert case.layout.view.is_3d
    seen = []
    for azimuth in (0, 180):
        camera = replace(case.layout.camera(None), azimuth=azimuth, elevation=0)
        canvas = first_canvas(case.scene, 301, 301, camera=camera)
        across, down = canvas.pixels(case.layout.position([0]))[0].astype(int)
        pixel = int(render(case.scene, canvas).pixels[down, across])
        seen.append("blue" if pixel & 0xFF > pixel >> 16 & 0xFF else "amber")
    assert seen == ["blue", "amber"]
