"""Texts on a plot keep clear of each other, and a plot says only what means something."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.shapes import Box, Lines, Text, text_width
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, Mark, code, palette
from densiscope.picture.drawing.view import Canvas, View
from densiscope.picture.layers.cluster_labels import Labels
from densiscope.picture.layers.eps_circle import Handle
from densiscope.picture.layout.axis_ticks import axis_ticks
from densiscope.picture.render.figure import first_canvas
from densiscope.picture.render.raster import render
from densiscope.picture.render.scene_shapes import scene_shapes
from densiscope.picture.scenes.time_periods import make_calendar

RNG = np.random.default_rng(0)
CLOUD = dict(zip(("x (nm)", "y (nm)", "z (nm)"), RNG.uniform(1e5, 1.2e5, (3, 60)), strict=True))


def box_of(text):
    width = text_width(text.text, text.size)
    left = text.x - width * {"start": 0, "middle": 0.5, "end": 1}[text.anchor]
    return Box(left, text.y - text.size / 2, width, text.size)


def overlap(first, second):
    return all(
        first[axis] < second[axis] + second[axis + 2]
        and second[axis] < first[axis] + first[axis + 2]
        for axis in (0, 1)
    )


def texts_in(shapes):
    return [each for each in shapes if isinstance(each, Text)]


def test_ticks_keep_apart_at_every_corner_of_the_box(drawn):
    scene = drawn(CLOUD, 3000, view=View("columns 3d", "x (nm)", "y (nm)", z="z (nm)")).scene
    for azimuth, elevation in product(range(0, 360, 25), (-40, 5, 30, 80)):
        canvas = first_canvas(scene, 500, 330, camera=Camera(azimuth, elevation))
        written = texts_in(scene.layout.backdrop[0].shapes(canvas, 5))
        ticks = [box_of(each) for each in written if each.text not in CLOUD]
        assert len(ticks) > 3
        assert not any(overlap(*pair) for pair in combinations(ticks, 2)), (azimuth, elevation)


@pytest.mark.parametrize("seconds", [40, 420, 3000, 40_000])
def test_no_mark_crosses_a_label_of_the_time_slider(seconds):
    calendar = make_calendar(1_709_300_011 + np.linspace(0, seconds, 300), np.full(300, 0x803))
    shapes = calendar.shapes(None, 560, 46, False)
    labels = [box_of(each) for each in texts_in(shapes)]
    marks = [Box(*each.runs[0][0], 0, 6) for each in shapes if isinstance(each, Lines)]
    assert not any(overlap(*pair) for pair in combinations(labels + marks, 2))
    assert len(labels) >= 3
    assert sum("2024-03-01" in each.text for each in texts_in(shapes)) == 1


def test_a_label_moves_out_from_under_the_eps_grip(drawn):
    scene = drawn({"x": [0, 0, 0, 9, 9, 9, -9], "y": [0.0, 0.1, 0.2, 9, 9.1, 9.2, -9]}, 1).scene
    canvas = first_canvas(scene, 500, 400)

    def label(aids=()):
        shapes = scene_shapes(scene, canvas, render(scene, canvas), aids=aids)
        return next(box_of(each) for each in texts_in(shapes) if each.text == "0")

    grip = np.array(label()[:2]) + 5
    aids = Handle(grip + (0, 30), np.zeros((3, 2)), grip).shapes("eps 1", canvas, is_lit=False)
    covered = Box(*(grip - 7), 14, 14), box_of(texts_in(aids)[0])
    assert overlap(label(), covered[0])
    assert not any(overlap(label(aids), each) for each in covered)


@pytest.mark.parametrize(
    ("side", "first"),
    [(900, "Topic0, word, another"), (600, "Topic0, word"), (480, "Topic0"), (250, "0")],
)
def test_default_names_are_as_long_as_the_room_allows(side, first):
    spots = np.array(list(product(range(1, 5), range(1, 8))), float)
    names = {at: f"Topic{at}, word, another" for at in range(28)}
    labels = Labels(np.arange(28), spots, np.zeros((28, 2)), {}, None, names)
    written = texts_in(labels.shapes(Canvas((0, 5, 0, 8), side, side), 5))
    assert written[0].text == first
    assert len(written) == 28 or first == "0"


@pytest.mark.parametrize("kind", ["columns", "columns 3d"])
def test_a_plot_of_lengths_has_a_true_scale_bar(drawn, kind):
    view = View(kind, "x (nm)", "y (nm)", z="z (nm)" if kind.endswith("3d") else None)
    scene = drawn(CLOUD, 3000, view=view).scene
    camera = scene.layout.camera(None)
    canvas = first_canvas(scene, 600, 500, camera=camera and replace(camera, azimuth=0))
    _, bar, text = scene.layout.notes[0].shapes(canvas, 5)
    amount, unit = text.text.split()
    pixels = canvas.pixels(scene.layout.position([0, 1]))[:, 0]
    true_length = np.ptp(bar.runs[0][:, 0]) * np.ptp(CLOUD["x (nm)"][:2]) / np.ptp(pixels)
    assert (true_length, unit) == (pytest.approx(float(amount.replace(",", "")), 1e-3), "nm")
    stretched = replace(canvas, width=900)
    assert scene.layout.notes[0].shapes(stretched, 5) == []


def test_plain_numbers_have_no_scale_bar_and_a_layout_from_distances_no_ticks(drawn):
    cells = {"a": CLOUD["x (nm)"], "b": CLOUD["y (nm)"]}
    assert drawn(cells, 3000).layout.notes == ()
    scene = drawn(cells, 3000, view=View("distances")).scene
    assert axis_ticks(scene.layout, first_canvas(scene, 500, 400)) == ([], [])


@pytest.mark.parametrize("rare", [0, 1])
def test_a_few_points_do_not_hide_the_many_under_them(drawn, rare):
    random = np.random.default_rng(0)
    scene = drawn({"x": np.zeros(2000), "y": random.random(2000)}, 0.1).scene
    colours = FIRST_CLUSTER_COLOUR + np.where(random.random(2000) < 0.05, rare, 1 - rare)
    scene = replace(scene, codes=(code(Mark.CORE, 0) + colours).astype(np.uint16))
    pixels = render(scene, first_canvas(scene, 300, 200)).pixels
    seen = pixels[pixels >> 24 == 255] & 0xFFFFFF
    assert np.mean(seen == palette(False)[FIRST_CLUSTER_COLOUR + rare]) < 0.25
