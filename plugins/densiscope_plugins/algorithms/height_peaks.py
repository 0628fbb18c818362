"""Height peaks: the things in a scan, parted where their top surface dips between two peaks.

It is a watershed of the scan seen from above. A flat surface, such as a roof, is never parted.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from densiscope.api import (
    EPS,
    NOISE,
    Algorithm,
    Flags,
    Floats,
    Index,
    InputError,
    Ints,
    Parameter,
    Question,
    Result,
    compiled_in_place,
    hookimpl,
    stage,
)

DIP = Parameter(
    "dip",
    float,
    0.75,
    label="Minimum dip",
    help="Two peaks count as separate objects if the surface between them dips at least this far "
    "below the lower peak.",
    minimum=0,
    is_distance=True,
)
FLATNESS = Parameter(
    "flatness",
    float,
    0.25,
    label="Roof flatness",
    help="A surface that is flat to within this distance counts as a roof, and is not split. Use "
    "0 to look for no roofs.",
    minimum=0,
    is_distance=True,
)

_CELLS_IN_EPS, _NEIGHBOURS_A_CELL = 2, 12
_STRAY_RADII = 2  # A point with no other in that reach is a stray, such as a bird.
_FEWEST_FOR_A_PLANE, _FEWEST_CELLS_A_ROOF = 6, 12
_OWN_WEIGHT = 8  # In smoothing a cell's height, against 1 for each neighbour.
_THIN_SHARE_OF_A_ROOF = 0.8
_BORDER_ON_A_ROOF, _CELLS_BY_A_ROOF = 0.25, 0.5


@dataclass(frozen=True)
class _Surface:
    """The highest point of each cell of a grid, and the pairs of those that are neighbours.

    Each pair is listed both ways round. `is_thin` flags the cells with no point far below the top.
    """

    tops: Floats
    is_thin: Flags
    sources: Ints
    targets: Ints

    def sum_around(self, values: Floats | Flags | None = None) -> Floats:
        """Return, for each top, the sum over its pairs of a value for each pair."""
        return np.bincount(self.sources, values, len(self.tops)).astype(float, copy=False)

    def components(self, is_linked: Flags) -> Ints:
        """Number the sets of tops that the flagged pairs connect."""
        return _components(len(self.tops), self.sources[is_linked], self.targets[is_linked])


def run(index: Index, eps: float, dip: float, flatness: float) -> Result:
    space = index.coordinates()
    if space is None or not isinstance(space.points, np.ndarray) or space.points.shape[1] != 3:
        raise InputError("Height peaks need three columns of numbers: x, y and then the height.")
    if space.to_norm(eps) != eps:  # Such a space has its points on a sphere, which has no top.
        raise InputError(
            "Height peaks need x, y and the height in one unit. Set `metric` to `euclidean`."
        )
    if index.times is not None:
        raise InputError(
            "Height peaks cannot use a Time column. To cluster several scans separately, use "
            "Group by."
        )
    stage("Finding the top surface")
    labels = np.full(len(index), NOISE, np.int32)
    is_kept = index.count_within(_STRAY_RADII * eps, 2) > 1
    if is_kept.any() and eps > 0:
        groups = np.zeros(len(index)) if index.groups is None else index.groups
        surface, cells = _top_surface(space.points[is_kept], groups[is_kept], eps)
        stage("Separating the peaks")
        is_roof = _roofs(surface, flatness)
        objects = _objects(surface, is_roof, dip)
        labels[is_kept] = _with_roof_fittings(surface, objects, is_roof)[cells]
    return Result(labels, labels != NOISE)


def _top_surface(points: Floats, groups: Floats | Ints, radius: float) -> tuple[_Surface, Ints]:
    """Return the surface that the points show from above, and each point's cell in it."""
    import polars as pl
    from scipy.spatial import KDTree

    # Groups lie on a third axis, too far apart to be neighbours.
    places = np.column_stack(
        [np.floor(points[:, :2] * (_CELLS_IN_EPS / radius)), groups * (2.0 * _CELLS_IN_EPS)]
    )
    frame = pl.DataFrame(places, orient="row")
    cells = frame.select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy()
    count, heights = int(cells.max()) + 1, points[:, 2].copy()
    highest, lowest = np.full(count, -np.inf), np.full(count, np.inf)
    np.maximum.at(highest, cells, heights)
    np.minimum.at(lowest, cells, heights)
    at_top = np.flatnonzero(heights == highest[cells])
    at_top = at_top[np.lexsort((points[at_top, 0], points[at_top, 1], cells[at_top]))]
    tops = at_top[np.searchsorted(cells[at_top], np.arange(count))]
    tree = KDTree(places[tops], balanced_tree=False, compact_nodes=False)
    first, second = tree.query_pairs(_CELLS_IN_EPS, output_type="ndarray").T
    sources, targets = np.append(first, second), np.append(second, first)
    return _Surface(points[tops], highest - lowest <= radius, sources, targets), cells


def _components(count: int, sources: Ints, targets: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(sources), bool), (sources, targets)), (count, count))
    labels: Ints = connected_components(links, directed=False)[1]
    return labels


def _roofs(surface: _Surface, flatness: float) -> Flags:
    """Flag the tops in large patches that lie close to a plane, and those round such patches."""
    sources, targets = surface.sources, surface.targets
    counts = surface.sum_around() + 1
    offsets = [axis[targets] - axis[sources] for axis in surface.tops.T.copy()]
    means = [surface.sum_around(offset) / counts for offset in offsets]
    xx, xy, xz, yy, yz, zz = (
        surface.sum_around(offsets[a] * offsets[b]) / counts - means[a] * means[b]
        for a in range(3)
        for b in range(a, 3)
    )
    # Least squares leave a variance of `zz - explained / spread` about the best plane.
    spread, explained = xx * yy - xy**2, yy * xz**2 - 2 * xy * xz * yz + xx * yz**2
    is_flat = (zz * spread - explained < flatness**2 * spread) & (counts >= _FEWEST_FOR_A_PLANE)
    patches = surface.components(is_flat[sources] & is_flat[targets])
    sizes, thin = np.bincount(patches), np.bincount(patches, surface.is_thin)
    # A scan reaches into even the smoothest crown, but not through a roof.
    is_solid = (sizes >= _FEWEST_CELLS_A_ROOF) & (thin >= _THIN_SHARE_OF_A_ROOF * sizes)
    is_inner = is_solid[patches] & (flatness > 0)
    is_roof: Flags = is_inner | (surface.sum_around(is_inner[targets]) > 0)
    return is_roof


def _objects(surface: _Surface, is_roof: Flags, dip: float) -> Ints:
    """Number each set of touching roofs, and each peak with the slopes that lead up to it."""
    is_rough = ~is_roof[surface.sources] & ~is_roof[surface.targets]
    tops = surface.tops[:, 2]
    # Smoothing keeps a gap between two branches from counting as a dip.
    around = surface.sum_around(is_rough * tops[surface.targets])
    heights = (_OWN_WEIGHT * tops + around) / (_OWN_WEIGHT + surface.sum_around(is_rough))
    by_height = np.argsort(-heights, kind="stable")
    ranks, count = np.argsort(by_height), len(tops)
    lower, higher = ranks[surface.sources], ranks[surface.targets]
    is_uphill = is_rough & (higher < lower)
    lower, higher = np.divmod(np.sort(lower[is_uphill] * count + higher[is_uphill]), count)
    peaks = np.arange(count)
    _flood(lower, higher, heights[by_height], float(dip), peaks)
    roofs = surface.components(is_roof[surface.sources] & is_roof[surface.targets])
    return np.where(is_roof, count + roofs, peaks[ranks])


@compiled_in_place
def _flood(lower: Ints, higher: Ints, heights: Floats, dip: float, peaks: Ints) -> None:
    """Fill in each top's peak. Tops are numbered from the highest, and the pairs are sorted.

    So a top first follows its highest neighbour, and each further pair is a saddle between peaks.
    """
    for pair in range(len(lower)):
        first, second = lower[pair], higher[pair]
        while peaks[first] != first:
            peaks[first] = peaks[peaks[first]]
            first = peaks[first]
        while peaks[second] != second:
            peaks[second] = peaks[peaks[second]]
            second = peaks[second]
        if heights[max(first, second)] - heights[lower[pair]] <= dip:
            peaks[max(first, second)] = min(first, second)
    for top in range(len(peaks)):
        peaks[top] = peaks[peaks[top]]


def _with_roof_fittings(surface: _Surface, objects: Ints, is_roof: Flags) -> Ints:
    """Renumber the objects, after joining to each roof what it partly surrounds, or fringes it."""
    ours, theirs = objects[surface.sources], objects[surface.targets]
    sizes = np.bincount(objects)
    is_to_roof = ~is_roof[surface.sources] & is_roof[surface.targets]
    inner, on_roof = (np.bincount(ours, each, len(sizes)) for each in (ours == theirs, is_to_roof))
    is_fitting = on_roof > _BORDER_ON_A_ROOF * (_NEIGHBOURS_A_CELL * sizes - inner)
    cells_by_roof = np.bincount(objects, surface.sum_around(is_to_roof) > 0)
    is_fitting |= cells_by_roof > _CELLS_BY_A_ROOF * sizes
    is_joined = is_to_roof & is_fitting[ours]
    joined = _components(len(sizes), ours[is_joined], theirs[is_joined])[objects]
    return np.unique(joined, return_inverse=True)[1]


def explain(question: Question) -> Iterator[str]:
    if question.result.labels[question.row] == NOISE:
        yield "It is isolated: no other point lies within twice eps of it."
    else:
        yield "Seen from above, it lies under this object's roof, or under a slope up to its peak."


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "height-peaks",
            run,
            label="Height peaks",
            description="Finds trees and buildings in a 3-D scan, from their peaks and roofs as "
            "seen from above.",
            parameters=(EPS, DIP, FLATNESS),
            explain=explain,
            needs_coordinates=True,
            needs_heights=True,
        )
    ]
