import base64
import io
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from densiscope.picture.render.figure import first_canvas, thumbnail
from densiscope.picture.render.raster import render
from densiscope.picture.render.svg import scene_svg

SVG = "{http://www.w3.org/2000/svg}"
PAIRS = {"<b>x</b>": [0, 0, 9, 9, 4], "y & \x07": [0, 1, 9, 8, 4]}


def test_an_svg_has_its_size_its_texts_and_a_shape_for_each_point(drawn):
    scene = replace(drawn(PAIRS, 1, 2).scene, title="</svg><script>")
    drawing = ElementTree.fromstring(scene_svg(scene, 500, 400))
    assert (drawing.get("width"), drawing.get("height")) == ("500", "400")
    texts = {each.text for each in drawing.iter(SVG + "text")}
    assert {"</svg><script>", "<b>x</b>", "y &  ", "Noise", "Cluster 1 (2)", "10"} <= texts
    within_axes = next(each for each in drawing.iter() if each.get("clip-path"))
    assert len(list(within_axes.iter(SVG + "circle"))) == 4


def test_many_points_are_one_embedded_picture(drawn):
    x, y = np.random.default_rng(0).random((2, 6000))
    drawing = ElementTree.fromstring(scene_svg(drawn({"x": x, "y": y}, 0.05).scene))
    (image,) = drawing.iter(SVG + "image")
    data = base64.b64decode(image.get("{http://www.w3.org/1999/xlink}href").split(",")[1])
    colours = {colour for _, colour in Image.open(io.BytesIO(data)).getcolors(1 << 16)}
    assert (0, 0x72, 0xB2, 255) in colours


def test_a_thumbnail_has_each_cluster_in_its_corner(drawn):
    small = thumbnail(drawn(PAIRS, 1, 2).scene, 60, 40)
    assert (small.shape, small.dtype) == ((40, 60, 4), np.uint8)
    assert [0, 0x72, 0xB2, 255] in small[20:, :30].reshape(-1, 4).tolist()
    assert [0xE6, 0x9F, 0, 255] in small[:20, 30:].reshape(-1, 4).tolist()
    assert not small[:10, :20, 3].any()


def test_drawing_needs_no_qt():
    modules = "densiscope.picture.render.svg, densiscope.picture.scenes.run_scenes"
    code = f"import sys, {modules}; print(*sys.modules)"
    assert "PySide6" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_lone_point_keeps_its_size_at_a_high_resolution(drawn):
    x, y = np.random.default_rng(0).random((2, 30_000))
    scene = drawn({"x": np.append(x, 1.2), "y": np.append(y, 0.5)}, 0.01).scene
    picture = render(scene, replace(first_canvas(scene, 200, 200), pixel_ratio=4), sharp=True)
    assert (picture.marker_size, picture.pixels.shape) == (1, (800, 800))
    assert np.count_nonzero(picture.pixels[:, 720:] >> 24) == 16
