"""Laying a scene out as a figure with a title, axes and legend, or as a bare thumbnail."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import Array
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.shapes import (
    Box,
    Group,
    Lines,
    Shape,
    Text,
    as_rgba,
    one_line,
    text_width,
)
from densiscope.picture.drawing.style import INK, Mark, axis_colour, colour_of, paper
from densiscope.picture.drawing.view import Bounds, Canvas, widened
from densiscope.picture.layout.axis_ticks import axis_ticks
from densiscope.picture.render.legend import legend_shapes
from densiscope.picture.render.raster import render
from densiscope.picture.render.scene_shapes import scene_shapes
from densiscope.picture.scenes.scene import Scene

PIXELS_AN_INCH = 96
_LEFT, _RIGHT, _AXIS_HEIGHT, _TITLE_LINE, _TITLE_SIZE = 84, 24, 48, 18, 14
_LEAST_SIDE = 40


@dataclass(frozen=True)
class Page:
    """A saved figure's title, its size in logical pixels, and its resolution in dots per inch.

    With `marks_roles`, core points and border points have different marks, as on screen.
    """

    title: str = ""
    width: int = 680
    height: int = 510
    dpi: int = 300
    marks_roles: bool = False


@dataclass(frozen=True)
class Figure:
    """A scene with its title, axes and legend around it. `canvas` is the area within the axes."""

    scene: Scene
    canvas: Canvas

    @property
    def size(self) -> tuple[int, int]:
        canvas = self.canvas
        legend = legend_shapes(self.scene.legend, canvas.width, canvas.dark)[1]
        height = self._top + canvas.height + self._bottom + legend + 8
        return self._left + canvas.width + _RIGHT, height

    def shapes(self, most_marks: int = 0) -> list[Shape]:
        """Return the figure's shapes. If over `most_marks` points show, they are one bitmap."""
        scene, canvas = self.scene, self.canvas
        inner = scene_shapes(scene, canvas, render(scene, canvas, sharp=True), most_marks)
        width, height = self.size
        ink, middle = colour_of(INK, canvas.dark), canvas.width / 2
        legend = legend_shapes(scene.legend, canvas.width, canvas.dark)[0]
        parts: list[Shape] = [
            *([] if canvas.camera else self._axes()),
            *(
                Text(middle, 18 + _TITLE_LINE * number - self._top, line, ink, size=_TITLE_SIZE)
                for number, line in enumerate(self._title_lines)
            ),
            Group(legend, 0, canvas.height + self._bottom),
        ]
        left, top, blank = self._left, self._top, paper(canvas.dark)
        # The margins are painted over too, for the SVG viewers that do not clip.
        whole = _rectangle(0, 0, width, height), _rectangle(left, top, canvas.width, canvas.height)
        return [
            Box(0, 0, width, height, blank),
            Group(inner, left, top, clip=(canvas.width, canvas.height)),
            Lines(whole, fill=blank, closed=True),
            Group(parts, left, top),
        ]

    @property
    def _title_lines(self) -> list[str]:
        lines = [one_line(line) for line in self.scene.title.splitlines() if line]
        room = self.canvas.width + _RIGHT
        return [
            part
            for line in lines
            for part in textwrap.wrap(
                line, 1 + int(len(line) * room / text_width(line, _TITLE_SIZE))
            )
        ]

    @property
    def _top(self) -> int:
        # Two lines at least, so that the frames of an animation are all of one size.
        return 12 + _TITLE_LINE * max(2, len(self._title_lines)) if self.scene.title else 16

    @property
    def _left(self) -> int:
        return _RIGHT if self.canvas.camera else _LEFT

    @property
    def _bottom(self) -> int:
        return 4 if self.canvas.camera else _AXIS_HEIGHT

    def _axes(self) -> list[Shape]:
        canvas, (left, _, bottom, _) = self.canvas, self.canvas.bounds
        colour, foot = axis_colour(canvas.dark), canvas.height
        across, up = (one_line(title) for title in self.scene.layout.titles[:2])
        shapes: list[Shape] = [
            Box(0, 0, canvas.width, foot, stroke=colour),
            Text(canvas.width / 2, foot + 34, across, colour, size=13),
            Text(12 - _LEFT, foot / 2, up, colour, size=13, angle=-90),
        ]
        ticks_across, ticks_up = axis_ticks(self.scene.layout, canvas)
        for tick, text in ticks_across:
            x = canvas.pixels(np.array([tick, bottom]))[0]
            shapes += [Lines(np.array([[(x, foot), (x, foot + 4)]]), colour)]
            shapes += [Text(x, foot + 14, text, colour)]
        for tick, text in ticks_up:
            y, words = canvas.pixels(np.array([left, tick]))[1], text.split(" ")
            shapes += [Lines(np.array([[(-4, y), (0, y)]]), colour)]
            shapes += [
                Text(-7, y + 14 * number - 7 * (len(words) - 1), word, colour, "end")
                for number, word in enumerate(words)
            ]
        return shapes


def _rectangle(left: int, top: int, width: int, height: int) -> Array:
    right, bottom = left + width, top + height
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def first_canvas(
    scene: Scene,
    width: int,
    height: int,
    bounds: Bounds | None = None,
    camera: Camera | None = None,
    equal_aspect: bool | None = None,
) -> Canvas:
    """Return a canvas that shows at least `bounds`.

    Any argument that is not given takes the value that the window would start with.
    """
    layout = scene.layout
    camera = camera or layout.camera(equal_aspect)
    bounds = bounds or layout.frame(camera)
    if camera or layout.keeps_aspect(equal_aspect):
        bounds = widened(bounds, width / height)
    return Canvas(bounds, width, height, camera=camera)


def sized_figure(
    scene: Scene,
    width: int,
    height: int,
    shown: Canvas | None = None,
    equal_aspect: bool | None = None,
) -> Figure:
    """Return a figure whose total size, with its margins, is `width` by `height`.

    It has the bounds and the camera of the canvas `shown`, if that is given. It is made taller if
    its legend needs more room.
    """
    bounds, camera = (shown.bounds, shown.camera) if shown else (None, None)
    figure = Figure(scene, first_canvas(scene, width, height, bounds, camera, equal_aspect))
    inner_width = max(_LEAST_SIDE, 2 * width - figure.size[0])
    figure = Figure(scene, replace(figure.canvas, width=inner_width))
    inner_height = max(_LEAST_SIDE, 2 * height - figure.size[1])
    canvas = first_canvas(scene, inner_width, inner_height, bounds, camera, equal_aspect)
    return Figure(scene, canvas)


def side_by_side(figures: list[Figure], most_marks: int = 0) -> tuple[list[Shape], int, int]:
    """Return the shapes of the figures in a row, with the row's width and height."""
    lefts = np.cumsum([0, *(figure.size[0] for figure in figures)]).tolist()
    height = max(figure.size[1] for figure in figures)
    shapes: list[Shape] = [Box(0, 0, lefts[-1], height, paper(figures[0].canvas.dark))]
    shapes += [Group(f.shapes(most_marks), left) for f, left in zip(figures, lefts, strict=False)]
    return shapes, lefts[-1], height


def thumbnail(scene: Scene, width: int, height: int, *, dark: bool = False) -> Array:
    """Return only the points, on a clear background, as RGBA bytes of shape (height, width, 4)."""
    # Drawn larger and then averaged, since markers of a pixel or two have no shape.
    canvas = replace(first_canvas(scene, 2 * width, 2 * height), dark=dark)
    pixels, is_clustered = render(scene, canvas).pixels, scene.codes >> 8 > Mark.NOISE
    # Drawn on their own, a few clustered points get markers and stand out from the noise.
    if is_clustered.mean() < 0.4:
        alone = replace(scene, codes=np.where(is_clustered, scene.codes, 0))
        markers = render(alone, canvas).pixels
        pixels = np.where(markers >> 24 > 127, markers, pixels)
    large = as_rgba(pixels).reshape(height, 2, width, 2, 4).astype(np.float32)
    opacity = large[..., 3:].sum(axis=(1, 3))
    colours = (large[..., :3] * large[..., 3:]).sum(axis=(1, 3)) / np.maximum(opacity, 1)
    return np.concatenate([colours, np.minimum(opacity / 3, 255)], axis=-1).round().astype(np.uint8)
