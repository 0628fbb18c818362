"""Writing shapes as a self-contained SVG, without needing a display."""

import io
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

import numpy as np

from densiscope.picture.drawing.shapes import (
    Bitmap,
    Box,
    Discs,
    Group,
    Lines,
    Shape,
    Text,
    as_rgba,
    one_line,
)
from densiscope.picture.render.figure import sized_figure
from densiscope.picture.scenes.scene import Scene


def scene_svg(scene: Scene, width: int = 720, height: int = 520) -> str:
    """Return the scene with its axes and legend, as one `<svg>` element for a file or a page.

    If over 5,000 points are in view, they are embedded as a PNG.
    """
    figure = sized_figure(scene, width, height)
    figure = replace(figure, canvas=replace(figure.canvas, pixel_ratio=2))
    return shapes_svg(figure.shapes(most_marks=5000), *figure.size, scene.title or "Clusters")


def shapes_svg(shapes: Sequence[Shape], width: int, height: int, title: str) -> str:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" '
        'font-family="sans-serif" stroke-linejoin="round" stroke-linecap="round">'
        f"<title>{escape(one_line(title))}</title>\n{''.join(_elements(shapes))}</svg>\n"
    )


def _elements(shapes: Sequence[Shape]) -> Iterator[str]:
    for shape in shapes:
        match shape:
            case Lines(runs, stroke, width, fill, closed):
                path = "".join(
                    "M"
                    + " ".join(f"{x:g},{y:g}" for x, y in np.round(run, 1).tolist())
                    + ("Z" if closed else "")
                    for run in runs
                    if len(run)
                )
                # The runs of an array are marks, which may overlap and have no holes.
                rule = "nonzero" if isinstance(runs, np.ndarray) else "evenodd"
                yield f'<path d="{path}" fill-rule="{rule}"{_paint(fill, stroke, width)}/>\n'
            case Discs(centres, radius, stroke, width, fill):
                yield f"<g{_paint(fill, stroke, width)}>"
                for x, y in centres.tolist():
                    yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.3g}"/>'
                yield "</g>\n"
            case Box(left, top, width, height, fill, stroke, rounding):
                place = _place(left, top, width, height)
                yield f'<rect {place} rx="{rounding:g}"{_paint(fill, stroke)}/>\n'
            case Text(x, y, text, colour, anchor, size, bold, angle):
                extras = ' font-weight="bold"' if bold else ""
                if angle:
                    extras += f' transform="rotate({angle:.1f} {x:.1f} {y:.1f})"'
                yield (
                    f'<text x="{x:.1f}" y="{y + 0.36 * size:.1f}" font-size="{size}" '
                    f'text-anchor="{anchor}"{extras}{_paint(colour)}>{escape(text)}</text>\n'
                )
            case Bitmap(_, left, top, width, height):
                yield (
                    f'<image {_place(left, top, width, height)} preserveAspectRatio="none" '
                    f'xlink:href="data:image/png;base64,{_png(shape)}"/>\n'
                )
            case Group(members, left, top, clip):
                yield f'<g transform="translate({left:g} {top:g})">'
                if clip:
                    # The id holds the size, so figures on one page never share a wrong clip.
                    name = f"densiscope-{clip[0]:.0f}-{clip[1]:.0f}"
                    yield f'<clipPath id="{name}"><rect {_place(0, 0, *clip)}/></clipPath>'
                    yield f'<g clip-path="url(#{name})">'
                yield from _elements(members)
                yield "</g></g>" if clip else "</g>"


def _place(left: float, top: float, width: float, height: float) -> str:
    return f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'


def _paint(fill: int, stroke: int = 0, width: float = 1) -> str:
    attributes = f' stroke-width="{width:.3g}"' if stroke else ""
    if not fill:
        attributes += ' fill="none"'
    for name, colour in (("fill", fill), ("stroke", stroke)):
        if colour:
            attributes += f' {name}="#{colour & 0xFFFFFF:06x}"'
            if colour >> 24 < 255:
                attributes += f' {name}-opacity="{(colour >> 24) / 255:.2f}"'
    return attributes


def _png(bitmap: Bitmap) -> str:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(as_rgba(bitmap.pixels)).save(buffer, "PNG")
    return b64encode(buffer.getbuffer()).decode()
