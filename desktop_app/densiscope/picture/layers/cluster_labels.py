"""The plot layer that writes each cluster's name or number beside it, without overlaps."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, Flags, Floats, Ints, Result
from densiscope.describe.cluster_matching import some_members
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.picture.drawing.shapes import Box, Shape, Text, one_line, text_width
from densiscope.picture.drawing.style import INK, cluster_colour, colour_of, paper
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.row_layout import Layout

_SAMPLE = 40_000
_MOST_TRIED, _HEIGHT, _SIZE = 80, 16, 11
_FEW_CLUSTERS, _MOST_NAMED, _LONGEST_NAME = 12, 40, 50
_SHARE_FOR_NAMES = 0.15  # Of the plot's area. More would bury the points.
_PIXELS_A_LABEL = 15_000
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0)])
_SMALL_PIXELS = 12  # A cluster that spreads less than this would be hidden by a label on it.


def _label_width(text: str) -> float:
    return max(text_width(text, _SIZE) * 1.1 + 7, _HEIGHT)


class Captions(NamedTuple):
    """A value to write on each cluster. Where room is short, high `priorities` get it."""

    text: Callable[[int], str]
    priorities: Floats


@dataclass(frozen=True, eq=False)
class Labels:
    """The clusters' labels. Each array has an entry for each cluster, in order of priority.

    `spots` has the position of a member near each cluster's centre, and `spreads` has the cluster's
    standard deviation along each axis. `names` are the user's own. The `defaults` stand in for
    numbers while they fit, if need be without their last parts.
    """

    clusters: Ints
    spots: Floats
    spreads: Floats
    names: Mapping[int, str]
    colours: Ints | None
    defaults: Mapping[int, str] = field(default_factory=dict)
    captions: Captions | None = None

    def shapes(self, canvas: Canvas, marker_size: int, taken: Sequence[Box] = ()) -> list[Shape]:
        """Return the labels that find room, clear of each other and of the `taken` boxes."""
        pixels, size = canvas.drawable(self.spots), np.array([canvas.width, canvas.height])
        in_view = np.flatnonzero(canvas.holds(pixels))[:_MOST_TRIED]
        spots, spreads = pixels[in_view], self.spreads[in_view]
        if canvas.camera:
            spreads = np.sqrt(np.einsum("nj,ij->ni", spreads**2, canvas.camera.matrix[:2] ** 2))
        spreads = spreads * size / np.ptp(np.reshape(canvas.bounds, (2, 2)), axis=1)
        is_small = spreads.max(axis=1, keepdims=True) < _SMALL_PIXELS + 3 * marker_size
        reaches = is_small * 1.8 * spreads + marker_size / 2
        clusters = self.clusters[in_view].tolist()
        defaults = self._fitting_defaults(clusters, _SHARE_FOR_NAMES * size.prod())
        texts = [one_line(self._text(each, defaults), _LONGEST_NAME) for each in clusters]
        halves = np.full((len(texts), 2), _HEIGHT / 2)
        halves[:, 0] = [_label_width(text) / 2 for text in texts]
        # A label goes on the side of its cluster where it hides the fewest other clusters.
        places = spots[:, None] + _SIDES * (reaches + halves + 1)[:, None]
        places = places.clip(halves[:, None] + 1, size - halves[:, None] - 1)
        (xs, ys), (wide, high) = np.moveaxis(places, 2, 0), halves.T[..., None]
        hides = np.abs(xs[..., None] - spots[:, 0]) < wide[..., None] + reaches[:, 0]
        hides &= np.abs(ys[..., None] - spots[:, 1]) < high[..., None] + reaches[:, 1]
        is_free = np.ones(xs.shape, bool)
        for box in taken:
            is_free &= (np.abs(xs - box.left - box.width / 2) > wide + box.width / 2 + 2) | (
                np.abs(ys - box.top - box.height / 2) > high + box.height / 2 + 2
            )
        is_crowded = len(texts) > 10 and not defaults
        choices = np.argsort(np.where(is_free, hides.sum(axis=2), np.inf), axis=1, stable=True)
        choices = choices[:, : 2 if is_crowded else 4]
        room = len(texts) if defaults else max(8, size.prod() // _PIXELS_A_LABEL)
        shapes: list[Shape] = []
        for at, sides in enumerate(choices.tolist()):
            if room <= 0 and clusters[at] not in self.names:
                break
            if (side := next((each for each in sides if is_free[at, each]), None)) is not None:
                (x, y), half = places[at, side].tolist(), float(halves[at, 0])
                is_free &= (np.abs(xs - x) > wide + half + 4) | (np.abs(ys - y) > _HEIGHT + 4)
                shapes += self._label(clusters[at], texts[at], x, y, half, canvas.dark)
                room -= 1
        return shapes

    def _fitting_defaults(self, clusters: list[int], area: float) -> Mapping[int, str]:
        """Return the longest forms of the default names whose labels fit in `area`.

        A name is shortened at its commas, for as long as the labels stay different. If no form
        fits, a few clusters keep their shortest, and many get no names.
        """
        is_few = len(clusters) <= _FEW_CLUSTERS
        if len(clusters) > _MOST_NAMED or (self.captions and not is_few):
            return {}
        names = {each: self.defaults[each] for each in clusters if each in self.defaults}
        while True:
            texts = {each: one_line(self._text(each, names), _LONGEST_NAME) for each in clusters}
            if _HEIGHT * sum(map(_label_width, texts.values())) <= area:
                return names
            shorter = {each: name.rpartition(", ")[0] or name for each, name in names.items()}
            uses = Counter(self._text(each, shorter) for each in clusters)
            shorter |= {each: names[each] for each in names if uses[self._text(each, shorter)] > 1}
            if shorter == names:
                return names if is_few else {}
            names = shorter

    def _text(self, cluster: int, defaults: Mapping[int, str]) -> str:
        name = self.names.get(cluster) or defaults.get(cluster)
        if not self.captions:
            return name or str(cluster)
        return " · ".join(filter(None, (self.captions.text(cluster) or "–", name)))

    def _label(
        self, cluster: int, text: str, x: float, y: float, half: float, dark: bool
    ) -> list[Shape]:
        ink = colour_of(INK, dark)
        rim = ink if self.colours is None else cluster_colour(self.colours, cluster, dark)
        return [
            Box(x - half, y - _HEIGHT / 2, 2 * half, _HEIGHT, paper(dark, 215), rim, 5),
            Text(x, y, text, ink, size=_SIZE, bold=True),
        ]


def cluster_labels(
    layout: Layout,
    result: Result,
    names: Mapping[int, str],
    colours: Ints | None,
    among: Flags | None = None,
    captions: Captions | None = None,
) -> Labels:
    """Return labels for the clusters, or only for those with a row in the mask `among`.

    Named clusters have priority, then large clusters, unless the captions say otherwise.
    """
    if among is not None:
        result = Result(np.where(among, result.labels, NOISE), result.core)
    labels, sizes = result.labels, cluster_sizes(result)
    step = 1 + int(sizes.sum()) // _SAMPLE
    rows = np.flatnonzero(labels[::step] >= 0) * step
    if step > 1:
        rows = np.append(rows, some_members(result)[sizes > 0])
    rows = rows[np.isfinite(layout.x[rows])]
    clusters, owners, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    positions = layout.position(rows).astype(np.float64).clip(-1e100, 1e100)

    def means(values: Floats) -> Floats:
        return np.column_stack([np.bincount(owners, each) / counts for each in values.T])

    offsets = (positions - means(positions)[owners]) ** 2
    variances = means(offsets)
    gaps = (offsets / np.where(variances > 0, variances, 1)[owners]).sum(axis=1)
    least, central = np.full(len(clusters), np.inf), np.zeros(len(clusters), np.intp)
    np.minimum.at(least, owners, gaps)
    is_central = np.flatnonzero(gaps == least[owners])
    central[owners[is_central]] = is_central
    priorities = captions.priorities if captions else sizes
    order = np.lexsort((-priorities[clusters], ~np.isin(clusters, list(names))))
    spots, spreads = positions[central[order]], np.sqrt(variances[order])
    return Labels(clusters[order], spots, spreads, dict(names), colours, captions=captions)
