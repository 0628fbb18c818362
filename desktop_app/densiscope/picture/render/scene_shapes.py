"""Turning a scene into shapes: its lower layers, then the points, then its upper layers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densiscope.api import checkpoint
from densiscope.host.phrases import counted
from densiscope.picture.drawing.marks import mark_shape, size_of
from densiscope.picture.drawing.shapes import Bitmap, Box, Shape, Text, text_width
from densiscope.picture.drawing.style import Mark, axis_colour, colour_of, paper
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layers.cluster_labels import Labels
from densiscope.picture.render.raster import Picture, drawing_order
from densiscope.picture.scenes.scene import Scene


def scene_shapes(
    scene: Scene, canvas: Canvas, picture: Picture, most_marks: int = 0, aids: Sequence[Shape] = ()
) -> list[Shape]:
    """Return the shapes of everything within the axes.

    Up to `most_marks` points are drawn as separate shapes, and more as one bitmap. If the picture
    was rendered for an earlier canvas, it is moved and scaled to fit this canvas. The `aids` are
    drawn last. Cluster labels keep clear of those, and of the other upper layers' boxes.
    """
    size = picture.marker_size
    points = _marks(scene, picture, most_marks) if most_marks and size > 1 else None
    over = [[] if isinstance(each, Labels) else each.shapes(canvas, size) for each in scene.over]
    taken = [shape for shapes in (*over, aids) for shape in shapes if isinstance(shape, Box)]
    for place, layer in enumerate(scene.over):
        if isinstance(layer, Labels):
            over[place] = layer.shapes(canvas, size, taken)
    return [
        *(shape for layer in scene.under for shape in layer.shapes(canvas, size)),
        *(points or [_bitmap(picture, canvas)]),
        *(shape for shapes in over for shape in shapes),
        *aids,
    ]


@dataclass(frozen=True)
class Remark:
    """A layer with a short text in the top left corner."""

    text: str

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        return _boxed(self.text, 4, 13, canvas)


def _boxed(text: str, left: float, size: int, canvas: Canvas) -> list[Shape]:
    width = text_width(text, size) + 10
    return [
        Box(left, 4, width, size + 7, paper(canvas.dark, 220), rounding=4),
        Text(left + width / 2, 7.5 + size / 2, text, axis_colour(canvas.dark), size=size),
    ]


def outside_note(count: int, canvas: Canvas) -> list[Shape]:
    """Return the note in the top right corner that counts the points out of view, if any are."""
    if count <= 0:
        return []
    text = f"{counted(count, 'point')} out of view"
    return _boxed(text, canvas.width - text_width(text, 11) - 14, 11, canvas)


def _bitmap(picture: Picture, canvas: Canvas) -> Bitmap:
    left, right, bottom, top = picture.canvas.bounds
    near, far = canvas.pixels(np.array([(left, top), (right, bottom)]))
    return Bitmap(picture.pixels, *near.tolist(), *(far - near).tolist())


def _marks(scene: Scene, picture: Picture, most: int) -> list[Shape] | None:
    """Return the points in view as shapes, or None if there are over `most` or the plot is 3-D."""
    canvas, (left, right, bottom, top) = picture.canvas, picture.canvas.bounds
    if canvas.camera:
        return None
    in_view = scene.layout.select(
        lambda x, y: (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    )
    rows = np.flatnonzero(in_view & (scene.codes > 0))
    if len(rows) > most:
        return None
    keys, pixels = drawing_order(scene.codes[rows]), canvas.pixels(scene.layout.position(rows))
    shapes: list[Shape] = []
    for key in np.unique(keys).tolist():
        checkpoint()
        mark = key >> 12
        size = picture.faint_size if mark == Mark.LEFT_OUT else size_of(mark, picture.marker_size)
        shapes.append(mark_shape(mark, pixels[keys == key], size, colour_of(key, canvas.dark)))
    return shapes
