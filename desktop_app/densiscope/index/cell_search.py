"""Approximate nearest neighbours, for many points in many dimensions.

k-means cuts the points into cells, and each point is measured against the members of the few cells
that are nearest to it. All the measuring is matrix products, on at most 128 principal axes.
"""

import numpy as np

from densiscope.api import (
    Array,
    Floats,
    Ints,
    NeighbourGraph,
    Neighbours,
    NormSpace,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope.api.progress import with_progress
from densiscope.api.threads import serial_blas
from densiscope.index.distinct_index import first_copies
from densiscope.index.product_index import keep_highest_of_lines

_FEWEST_POINTS = 10_000  # Fewer are searched exactly in about a second.
_FEWEST_DIMENSIONS = 9  # In fewer, the tree is as quick.
_LEAST_CELL = 250  # On average. Smaller products leave the processor idle.
_PROBED_CELLS = 8
_SAMPLED_IN_A_CELL, _FEWEST_IN_A_CELL = 40, 8  # Of the points from which the centres are found.
_ROUNDS = 4  # Of k-means. More move the centres little.
_MOST_AXES, _ROWS_FOR_AXES = 128, 4000  # Further axes add time, and mostly noise.
_POWER_STEPS = 3
# Work is shared out in whole tiles, since the rounding of a product depends on its shape.
_TILE, _SMALL_TILE = 1024, 128


def suits_cells(space: NormSpace) -> bool:
    """Whether the space is Euclidean, and too large to search exactly without a long wait."""
    if not (space.p == 2 and isinstance(space.points, np.ndarray)):
        return False
    return len(space.points) >= _FEWEST_POINTS and space.points.shape[1] >= _FEWEST_DIMENSIONS


def approximate_graph(space: NormSpace, rows: Ints, k: int) -> NeighbourGraph:
    """The graph of a space's shuffled `rows`. `nodes` has an entry for each of them."""
    require_memory(
        space.points.nbytes + 30 * k * len(rows), f"Finding {k:,} neighbours of each row"
    )
    copies = first_copies(space.points, None)[rows]
    _, firsts, kinds = np.unique(copies, return_index=True, return_inverse=True)
    distinct, nodes = np.unique(firsts[kinds], return_inverse=True)
    with serial_blas:
        points, unit = _in_float32(space.points, rows[distinct])
        near = _nearest(points, min(k, len(points)))
    distances = np.asarray(space.from_norm(near.distances * unit))
    return NeighbourGraph(nodes.astype(np.int32), near._replace(distances=distances))


def _in_float32(points: Floats, rows: Ints) -> tuple[Array, float]:
    """Some rows as offsets from the middle, and the unit in which float32 can square them."""
    sample = points[rows[:_ROWS_FOR_AXES]]
    centre = np.median(sample[:_TILE], axis=0)
    unit = float(np.abs(sample - centre).max()) or 1.0
    axes = _leading_axes((sample - centre) / unit) if len(centre) > _MOST_AXES else None
    offsets = np.empty((len(rows), min(len(centre), _MOST_AXES)), np.float32)

    def fill(first_tile: int, last_tile: int) -> None:
        for start in range(first_tile * _SMALL_TILE, last_tile * _SMALL_TILE, _SMALL_TILE):
            some = points[rows[start : start + _SMALL_TILE]]
            some -= centre
            some /= unit
            rounded = some.clip(-1e15, 1e15, out=some).astype(np.float32)
            offsets[start : start + _SMALL_TILE] = rounded if axes is None else rounded @ axes

    in_parallel(fill, -(-len(rows) // _SMALL_TILE), grain=1, report=False)
    return offsets, unit


def _leading_axes(offsets: Floats) -> Array:
    """Orthonormal axes that hold nearly as much variance as the leading principal axes do."""
    axes = offsets[:_MOST_AXES].T
    for _ in range(_POWER_STEPS):
        checkpoint()
        axes = np.linalg.qr(offsets.T @ (offsets @ axes))[0]
    return axes.astype(np.float32)


def _nearest(points: Array, k: int) -> Neighbours:
    centres = _centres(points)
    # However few members the cells have, those that are probed hold k together.
    probes = min(len(centres), max(_PROBED_CELLS, -(-k // _FEWEST_IN_A_CELL)))
    probed = _nearest_centres(points, centres, probes)
    members = _by_cell(probed[:, 0], len(centres))
    firsts, by_place = np.cumsum([0, *map(len, members)]), np.concatenate(members)
    heaps = np.full((len(points), k), -np.inf, np.float32)
    holders = np.zeros(heaps.shape, np.int32)

    def search(first_cell: int, last_cell: int, askers: list[Ints], is_home: bool) -> None:
        for cell in range(first_cell, last_cell):
            for start in range(0, len(members[cell]), _TILE):
                targets = members[cell][start : start + _TILE]
                theirs, their_halves = _around(centres[cell], points[targets])
                for sources in np.array_split(askers[cell], 1 + len(askers[cell]) // _TILE):
                    checkpoint()
                    ours, our_halves = _around(centres[cell], points[sources])
                    closeness = ours @ theirs.T  # It becomes minus half the squared distance.
                    closeness -= their_halves
                    closeness -= our_halves[:, None]
                    if is_home:  # Rounding must not put a near copy ahead of the point itself.
                        closeness[sources[:, None] == targets] = np.inf
                    lists = heaps[sources], holders[sources]
                    keep_highest_of_lines(closeness, int(firsts[cell]) + start, *lists)
                    heaps[sources], holders[sources] = lists

    # In each pass a point asks one cell, so no two threads share a list.
    for number in with_progress(range(probes)):
        askers = _by_cell(probed[:, number], len(centres))
        in_parallel(search, len(centres), askers, number == 0, grain=1)
    order = np.argsort(-heaps, axis=1)
    squares = np.maximum(-2 * np.take_along_axis(heaps, order, axis=1), 0)
    found = by_place[np.take_along_axis(holders, order, axis=1)]
    return Neighbours(found, np.sqrt(squares, dtype=np.float64))


def _around(centre: Array, points: Array) -> tuple[Array, Array]:
    """Make the points offsets from a centre, which round less. Also give their squares' halves."""
    points -= centre
    return points, np.einsum("ij,ij->i", points, points) / 2


def _by_cell(cells: Ints, count: int) -> list[Ints]:
    """The points that have each cell."""
    points = np.argsort(cells, stable=True).astype(np.int32)
    return np.split(points, np.bincount(cells, minlength=count).cumsum()[:-1])


def _centres(points: Array) -> Array:
    """The centres of the cells, from the first of the shuffled points."""
    count = 1 + int(len(points) / max(_LEAST_CELL, 0.75 * len(points) ** 0.5))
    sample = points[: count * _SAMPLED_IN_A_CELL]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        cells = _by_cell(_nearest_centres(sample, centres, 1)[:, 0], len(centres))
        centres = np.array([sample[each].mean(axis=0) for each in cells if len(each)])
    sizes = np.bincount(_nearest_centres(sample, centres, 1)[:, 0], minlength=len(centres))
    kept: Array = centres[sizes >= min(_FEWEST_IN_A_CELL, sizes.max())]
    return kept


def _nearest_centres(points: Array, centres: Array, count: int) -> Ints:
    """For each point, its `count` nearest centres, the nearest first."""
    halves = np.einsum("ij,ij->i", centres, centres) / 2
    nearest = np.empty((len(points), count), np.int32)

    def assign(first_tile: int, last_tile: int) -> None:
        for start in range(first_tile * _TILE, last_tile * _TILE, _TILE):
            closeness = points[start : start + _TILE] @ centres.T
            closeness -= halves
            for cells in nearest[start : start + _TILE].T:
                cells[:] = closeness.argmax(axis=1)
                closeness[np.arange(len(cells)), cells] = -np.inf

    in_parallel(assign, -(-len(points) // _TILE), grain=1, report=False)
    return nearest
