"""Drawing every point into an image, at any count.

Points are binned into pixels, where the highest mark wins, or in three dimensions the nearest
point. If few pixels are hit, each then gets a marker. Otherwise the pixels are the picture, shaded
by how many points they hold or by their depth. It is plain NumPy, so it works before anything has
been compiled.
"""

from dataclasses import dataclass

import numpy as np

from densiscope.api import Array, checkpoint
from densiscope.picture.drawing.marks import stamp
from densiscope.picture.drawing.style import Mark, code, palette
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.row_layout import CHUNK
from densiscope.picture.scenes.scene import Scene

_MARGIN = 32
_PIXEL_OPACITY = {Mark.FADED: 0.22, Mark.NOISE: 0.9, Mark.ASSIGNED: 0.45, Mark.BORDER: 0.6}
_PIXEL_OPACITY |= {Mark.HIDDEN: 0, Mark.LEFT_OUT: 0.7}
_CLOUD_OPACITY = {Mark.HIDDEN: 0, Mark.LEFT_OUT: 50, Mark.FADED: 45, Mark.NOISE: 150}
_COUNTED = code(Mark.FADED, 0)
# In 3-D a pixel's bits hold its point's tier, then its nearness, then its code. Faint points are
# in the lowest tier and noise is in the next, so that neither hides a cluster.
_CODE_BITS, _DEPTH_BITS = 12, 16
_TIERS = code(Mark.PLAIN, 0), code(Mark.REACHED, 0)
_DEEPEST = 1.5  # The frame's corners are at most 1 from its centre.
_LIGHTS = 32


@dataclass(frozen=True, eq=False)
class Picture:
    """The rendered points, as an image of 0xAARRGGBB pixels.

    `outside` counts the points out of view. Excluded rows have markers of `faint_size`.
    """

    canvas: Canvas
    pixels: Array
    marker_size: int
    faint_size: int
    outside: int


def render(scene: Scene, canvas: Canvas, step: int = 1, *, sharp: bool = False) -> Picture:
    """Draw the points, or only every `step`th point for a quick draft.

    If there are too many for markers, they are drawn in logical pixels, which is quicker. `sharp`
    draws them in device pixels even then.
    """
    grid, counts, outside = _bin(scene, canvas, 1.0, step, _MARGIN)
    codes = grid & (1 << _CODE_BITS) - 1 if canvas.camera else grid
    hits = int(np.count_nonzero(codes >= _COUNTED))
    size = min(_marker_size(grid.size, hits), scene.largest_marker)
    faint_size = min(_marker_size(grid.size, int(np.count_nonzero(grid))), size)
    ratio = canvas.pixel_ratio if size > 1 or sharp else 1.0
    margin = max(_MARGIN, round(max(size, 7) * ratio) + 6)
    if ratio != 1:
        grid, counts, _ = _bin(scene, canvas, ratio, step, margin)
    if size > 1:
        pixels = _stamped(grid, canvas, *(max(round(n * ratio), 1) for n in (size, faint_size)))
    elif canvas.camera:
        # A point is a small square, so that a surface hides what is behind it.
        side = round(ratio * (3 if hits < codes.size / 7 else 2))
        pixels = _lit(_spread(grid, side), canvas, side)
    else:
        pixels = _shaded(_spread(grid, round(ratio)), _spread(counts, round(ratio)), canvas.dark)
    inner = np.ascontiguousarray(pixels[margin:-margin, margin:-margin])
    return Picture(canvas, inner, size, faint_size, outside if step == 1 else 0)


def drawing_order(codes: Array) -> Array:
    """Return a key for each code. From its highest bits, it has the mark, a turn and the colour.

    Rows take turns to be on top. If the colour decided, a few points could hide a large cluster.
    """
    turns = np.arange(len(codes), dtype=np.uint16) << 8 & 0xF00
    keys: Array = (codes & 0xF00) << 4 | turns | codes & 0xFF
    return keys


def _bin(
    scene: Scene, canvas: Canvas, ratio: float, step: int, margin: int
) -> tuple[Array, Array, int]:
    """Return a grid of each pixel's top point, a grid of point counts, and the count out of view.

    The grids have a margin, for the markers at the edges. In 3-D the grid of counts is empty.
    """
    layout, camera, (left, right, bottom, top) = scene.layout, canvas.camera, canvas.bounds
    inner = max(1, round(canvas.width * ratio)), max(1, round(canvas.height * ratio))
    width, height = inner[0] + 2 * margin, inner[1] + 2 * margin
    across, down = inner[0] / (right - left), inner[1] / (bottom - top)
    grid: Array = np.zeros(width * height, np.uint32 if camera else np.uint16)
    counts: Array = np.zeros(0 if camera else width * height, np.uint32)
    outside, deep = 0, (1 << _DEPTH_BITS) / (2 * _DEEPEST)

    def cells(some: slice, axis: int, origin: float, scale: float, size: int) -> Array:
        if camera:
            first, second, third = (camera.matrix[axis] * scale).astype(np.float32)
            shifted = layout.x[some] * first
            shifted += layout.y[some] * second
            if third:
                shifted += layout.axes[2][some] * third
            shifted -= np.float32(origin * scale)
            shifted = np.fmax(shifted, 0, out=shifted)  # Unlike `clip`, it takes away NaN.
        else:
            shifted = layout.axes[axis][some] - origin
            shifted *= scale
        whole: Array = shifted.clip(0, size - 1, out=shifted).astype(
            np.int32 if camera else np.intp
        )
        return whole

    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(scene.codes), CHUNK * step):
            checkpoint()
            some = slice(start, start + CHUNK * step, step)
            codes = scene.codes[some]
            pixels = cells(some, 1, top - margin / down, down, height)
            columns = cells(some, 0, left - margin / across, across, width)
            counted = codes >= _COUNTED
            if camera:
                beyond = (pixels - margin).view(np.uint32) >= inner[1]
                beyond |= (columns - margin).view(np.uint32) >= inner[0]
                outside += int(np.count_nonzero(beyond & counted))
            pixels *= width
            pixels += columns
            if camera:
                keys = cells(some, 2, -_DEEPEST, deep, 1 << _DEPTH_BITS).view(np.uint32)
                keys <<= _CODE_BITS
                keys |= codes
                tiers = (codes >= _TIERS[0]).view(np.uint8) + (codes >= _TIERS[1]).view(np.uint8)
                keys |= tiers.astype(np.uint32) << _CODE_BITS + _DEPTH_BITS
                if not codes.all():
                    keys *= codes > 0
                np.maximum.at(grid, pixels.astype(np.intp), keys)
            else:
                np.maximum.at(grid, pixels, drawing_order(codes))
                np.add.at(counts, pixels, np.uint32(1) if counted.all() else counted.astype("u4"))
    grid, counts = grid.reshape(height, width), counts.reshape(-1, width)
    if not camera:
        grid = grid >> 4 & 0xF00 | grid & 0xFF
        outside = int(counts.sum()) - int(counts[margin:-margin, margin:-margin].sum())
    for each in (grid, counts):  # All that is out of view was clipped into the margin's outer half.
        edge = margin // 2 + 2
        each[:edge] = each[-edge:] = each[:, :edge] = each[:, -edge:] = 0
    return grid, counts, outside - int(np.count_nonzero(scene.codes[layout.unplaced] >= _COUNTED))


def _marker_size(area: int, hits: int) -> int:
    """Return the largest marker size that leaves room between points that hit `hits` pixels."""
    size = 0.42 * np.sqrt(area / max(1, hits))
    return 1 if size < 1.7 else round(size**0.85 + 1)


def _stamped(grid: Array, canvas: Canvas, size: int, faint_size: int) -> Array:
    """Return an image with a marker drawn at each pixel of the grid that holds a point."""
    hit = np.flatnonzero(grid)
    winners = grid.ravel()[hit].astype(np.uint32)
    marks, colours = winners >> 8 & 0xF, winners & 0xFF
    if canvas.camera:  # From the highest bits: nearness, opacity, colour.
        ranks, opacity_shift = (winners >> _CODE_BITS + 2 & 0x3FFF) << 16, 8
    else:  # Mark, opacity, place, colour. So markers overlap like tiles, whatever their colours.
        places = np.add(*np.divmod(hit, grid.shape[1])).astype(np.uint32) & 0xFFF
        ranks, opacity_shift = marks << 28 | places << 8, 20
    layers: Array = np.zeros(grid.size, np.uint32)  # The highest value wins.
    for mark in np.flatnonzero(np.bincount(marks)).tolist():
        down, across, opacity = stamp(mark, faint_size if mark == Mark.LEFT_OUT else size)
        if mark == Mark.LEFT_OUT and faint_size == 1:
            down, across, opacity = np.zeros(1, int), np.zeros(1, int), np.full(1, 64, np.uint32)
        if canvas.camera and mark > Mark.FADED:
            # A marker's thin rim must not make a hole in a farther one, so its body goes first.
            body = opacity if mark == Mark.NOISE else np.maximum(opacity, 235)
            tier = 2 if mark > Mark.NOISE else 1
            opacity = np.where(opacity > 110, body | tier << 22, opacity)
        ours = marks == mark
        pixels = hit[ours, None] + (down * grid.shape[1] + across)
        values = (colours[ours] | ranks[ours])[:, None] | opacity << opacity_shift
        np.maximum.at(layers, pixels.ravel(), values.ravel())
    layers = layers.reshape(grid.shape)
    if not canvas.camera:
        flat: Array = palette(canvas.dark).take(layers & 0xFF) | layers >> 20 << 24
        return flat
    light = _dimming_levels((layers >> 14 & 0xFFFC).astype(np.int32), canvas, size)
    lit: Array = _dimmed_palettes(canvas.dark).take(light << 8 | layers & 0xFF) | layers >> 8 << 24
    return lit


def _shaded(codes: Array, counts: Array, dark: bool) -> Array:
    """Return an image of one-pixel points, more opaque where a pixel holds more points."""
    levels = 16
    typical = max(1, counts.sum() / max(1, int(np.count_nonzero(counts))))
    step = int(typical // 4) + 1  # How many points make one level darker.
    level = np.minimum(counts // step if step > 1 else counts, levels - 1).astype(np.uint16)
    fill = np.minimum(1, 0.35 + 0.65 * np.sqrt(np.arange(levels) * step / (2 * typical)))
    opacity = np.outer([_PIXEL_OPACITY.get(mark, 1) for mark in Mark], fill)
    table = (255 * opacity).astype(np.uint32)[:, None] << 24 | palette(dark)[:, None]
    pixels: Array = table.take(codes * np.uint16(levels) + level)
    return pixels


def _spread(grid: Array, side: int) -> Array:
    """Grow each pixel of the grid, in place, to a square in which the highest value wins."""
    flat, width = grid.ravel(), grid.shape[1]
    for turn in range(side - 1):
        wide = np.maximum(flat[1:], flat[:-1])
        start = turn % 2 * (width + 1)  # Up and left, then down and right.
        flat[start:][: len(wide) - width] = np.maximum(wide[width:], wide[:-width])
    return grid


def _lit(grid: Array, canvas: Canvas, side: int) -> Array:
    """Return an image of a 3-D point cloud, with each pixel dimmed by its depth."""
    light = _dimming_levels((grid >> _CODE_BITS).astype(np.uint16).astype(np.int32), canvas, side)
    opacity = np.array([_CLOUD_OPACITY.get(m, 255) for m in Mark])
    table = opacity.astype(np.uint32)[:, None] << 24 | _dimmed_palettes(canvas.dark)[:, None]
    light *= table[0].size
    light += grid.view(np.int32) & (1 << _CODE_BITS) - 1
    pixels: Array = table.take(light)
    return pixels


def _dimming_levels(nearness: Array, canvas: Canvas, size: int) -> Array:
    """Return each pixel's dimming level, from 0 to `_LIGHTS` - 1.

    A pixel is dimmer if its point is far away, or is behind the point of a nearby pixel.
    """
    flat, reach = nearness.ravel(), 1 + size // 4
    shift = reach * (nearness.shape[1] + 1)
    pixel = (canvas.bounds[1] - canvas.bounds[0]) / canvas.width * (1 << _DEPTH_BITS) / _DEEPEST / 2
    behind = np.zeros_like(flat)
    np.maximum(flat[: -2 * shift], flat[2 * shift :], out=behind[shift:-shift])
    behind -= flat
    behind //= int(min(max(1, 1.5 * reach * pixel), 1 << _DEPTH_BITS))
    behind.clip(0, _LIGHTS // 2, out=behind)
    behind += ((3 << _DEPTH_BITS - 2) - flat >> _DEPTH_BITS - 5).clip(0, _LIGHTS // 2 - 1)
    return behind.reshape(nearness.shape)


def _dimmed_palettes(dark: bool) -> Array:
    """Return the palette at each dimming level, from slightly brightened to half as bright."""
    colours, strengths = palette(dark), np.linspace(1.15, 0.5, _LIGHTS)[:, None]
    table = np.zeros((_LIGHTS, len(colours)), np.uint32)
    for shift in (0, 8, 16):
        table |= np.minimum((colours >> shift & 0xFF) * strengths, 255).astype(np.uint32) << shift
    return table
