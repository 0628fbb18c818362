"""Street tiles: which ones a view needs, and drawing them under any projection."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from densiscope.api import Array, Floats, InputError
from densiscope.picture.drawing.shapes import Bitmap, Box, Layer, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import axis_colour, paper
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.maps.map_projections import Projection

SIDE = 256
_DEEPEST, _MOST_TILES, _CELL, _OPACITY = 19, 64, 32, 170
_CREDIT_SIZE, _CREDIT_LINE = 11, 17
_OPENSTREETMAP_LICENCE = "openstreetmap.org/copyright"
OPENSTREETMAP_CREDIT = f"© OpenStreetMap contributors, ODbL, {_OPENSTREETMAP_LICENCE}"


class Tile(NamedTuple):
    z: int
    x: int
    y: int


class Provider(NamedTuple):
    """A tile server: an address with {z}, {x} and {y} in it, and the credit that it requires."""

    address: str
    credit: str

    @property
    def host(self) -> str:
        """The server's name. Raises `InputError` if the address cannot give tiles."""
        try:
            parts = urlsplit(self.address)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or "{" in parts.netloc:
            raise InputError("The address must start with https:// or http:// and a server's name.")
        if not all(f"{{{name}}}" in self.address for name in Tile._fields):
            raise InputError("The address must have {z}, {x} and {y} in it.")
        return parts.hostname

    @property
    def full_credit(self) -> str:
        """The credit to show.

        For OpenStreetMap it also names the licence, as the licence requires.
        """
        credit = self.credit
        if _OPENSTREETMAP_LICENCE in credit.lower():
            return credit
        if "openstreetmap" in credit.lower():
            return f"{credit}, ODbL, {_OPENSTREETMAP_LICENCE}"
        if {"openstreetmap", "osm"} & set(self.host.split(".")):
            return f"{credit} {OPENSTREETMAP_CREDIT}".strip()
        return credit

    def address_of(self, tile: Tile) -> str:
        address = self.address
        for name, number in tile._asdict().items():
            address = address.replace(f"{{{name}}}", str(number))
        return address


class _Mesh(NamedTuple):
    """The canvas divided into square cells, for warping tiles onto it.

    `boxes` has each cell's box in pixels, and `corners` its corners in tile coordinates at `zoom`.
    """

    zoom: int
    boxes: list[list[int]]
    corners: Floats


@lru_cache(maxsize=4)
def _mesh(projection: Projection, canvas: Canvas) -> _Mesh | None:
    left, right, bottom, top = canvas.bounds
    xs, ys = np.meshgrid(*(np.arange(0, n + _CELL, _CELL) for n in (canvas.width, canvas.height)))
    plane = left + xs * (right - left) / canvas.width, top + ys * (bottom - top) / canvas.height
    degrees = projection.inverse(np.stack(plane, axis=-1))
    down = 0.5 - np.arcsinh(np.tan(np.radians(degrees[..., 1]))) / (2 * np.pi)
    world = np.stack([degrees[..., 0] / 360 + 0.5, down], axis=-1)
    corners = np.stack([world[:-1, :-1], world[1:, :-1], world[1:, 1:], world[:-1, 1:]], axis=2)
    sizes = np.ptp(corners, axis=2).max(axis=-1)
    whole = (sizes < 0.25) & (np.abs(corners[..., 1] - 0.5) < 0.5).all(axis=-1)
    if not whole.any():
        return None
    corners, x, y = corners[whole], xs[:-1, :-1][whole], ys[:-1, :-1][whole]
    zoom = int(
        np.clip(np.log2(_CELL / SIDE / (np.median(sizes[whole]) or 1e-12)) + 0.5, 0, _DEEPEST)
    )
    while zoom and (np.ptp(corners.reshape(-1, 2), axis=0) * 2**zoom + 1).prod() > _MOST_TILES:
        zoom -= 1
    return _Mesh(zoom, np.column_stack([x, y, x + _CELL, y + _CELL]).tolist(), corners * 2**zoom)


def tiles_in_view(projection: Projection, canvas: Canvas) -> list[Tile]:
    """Return the tiles that the canvas shows, from its centre outward."""
    if not (mesh := _mesh(projection, canvas)):
        return []
    places = np.unique(np.floor(mesh.corners.reshape(-1, 2)).astype(int), axis=0)
    places = places[np.argsort(np.abs(places - places.mean(axis=0)).sum(axis=1), stable=True)]
    return list(dict.fromkeys(Tile(mesh.zoom, x % 2**mesh.zoom, y) for x, y in places.tolist()))


@dataclass(frozen=True, eq=False)
class Streets:
    """The layer that draws the loaded tiles, which are images of 0xAARRGGBB pixels."""

    projection: Projection
    tiles: Mapping[Tile, Array]

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        pixels = _warped(self, canvas)
        return [] if pixels is None else [Bitmap(pixels, 0, 0, canvas.width, canvas.height)]

    def best(self, tile: Tile) -> Array | None:
        """Return the tile's pixels, or else part of a coarser tile enlarged, or else None."""
        for up in range(min(tile.z, 5) + 1):
            if (
                pixels := self.tiles.get(Tile(tile.z - up, tile.x >> up, tile.y >> up))
            ) is not None:
                side, scale = SIDE >> up, 1 << up
                x, y = tile.x % scale * side, tile.y % scale * side
                part = pixels[y : y + side, x : x + side]
                return part.repeat(scale, axis=0).repeat(scale, axis=1) if up else part
        return None


@dataclass(frozen=True)
class Credit:
    """The tile provider's credit, at the lower right. It wraps, so that none of it is cut off.

    It moves up if the `scale_bar` would cover it.
    """

    text: str
    scale_bar: tuple[Layer, ...] = ()

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        lines: list[str] = []
        for word in one_line(self.text).split():
            if lines and text_width(f"{lines[-1]} {word}", _CREDIT_SIZE) <= canvas.width - 8:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        if not lines:
            return []
        width = max(text_width(line, _CREDIT_SIZE) for line in lines) + 8
        height = _CREDIT_LINE * len(lines)
        left, top, ink = canvas.width - width, canvas.height - height, axis_colour(canvas.dark)
        for layer in self.scale_bar:
            for box in layer.shapes(canvas, marker_size):
                if isinstance(box, Box) and box.left + box.width > left:
                    top = min(top, int(box.top) - height)
        return [
            Box(left, top, width, height, paper(canvas.dark, 220)),
            *(
                Text(
                    canvas.width - 4, top + _CREDIT_LINE * (n + 0.5), line, ink, "end", _CREDIT_SIZE
                )
                for n, line in enumerate(lines)
            ),
        ]


@lru_cache(maxsize=2)
def _warped(streets: Streets, canvas: Canvas) -> Array | None:
    """Return the tiles joined and warped to the canvas's projection, or None if there are none."""
    from PIL import Image

    if not streets.tiles or not (mesh := _mesh(streets.projection, canvas)):
        return None
    first, last = (np.floor(f(mesh.corners, axis=(0, 1))).astype(int) for f in (np.min, np.max))
    columns, lines = last - first + 1
    mosaic = np.zeros((lines * SIDE, columns * SIDE), np.uint32)
    for x, y in product(range(columns), range(lines)):
        tile = Tile(mesh.zoom, int(first[0] + x) % 2**mesh.zoom, int(first[1] + y))
        if (pixels := streets.best(tile)) is not None:
            mosaic[y * SIDE : (y + 1) * SIDE, x * SIDE : (x + 1) * SIDE] = pixels
    quads = ((mesh.corners - first) * SIDE).reshape(-1, 8).tolist()
    # CMYK is only a name for four bytes that Pillow blends alike, whatever their order.
    source = Image.frombuffer("CMYK", mosaic.shape[::-1], mosaic.tobytes(), "raw", "CMYK", 0, 1)
    cells = list(zip(mesh.boxes, quads, strict=True))
    size = canvas.width, canvas.height
    warped = source.transform(size, Image.Transform.MESH, cells, Image.Resampling.BILINEAR)
    return _muted(np.asarray(warped).view(np.uint32)[..., 0], canvas.dark)


def _muted(pixels: Array, dark: bool) -> Array:
    """Return the pixels made paler, so that points stand out. A dark theme gets a grey negative."""
    colours = (255 - (pixels >> 8 & 0xFF)) * 0x010101 if dark else pixels & 0xFFFFFF
    muted: Array = colours | (pixels >> 24) * _OPACITY // 255 << 24
    return muted
