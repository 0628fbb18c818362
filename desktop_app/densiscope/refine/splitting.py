"""Finding the most natural parts of one cluster, from distances alone.

Many rows are cut where their graph of near neighbours is thinnest: the normalised cut of Shi and
Malik (2000), with the local scales of Zelnik-Manor and Perona (2004). That finds a gap or a narrow
bridge whatever the shapes. A few rows, such as the spellings of two firms' names, make no such
graph, so they are parted by the linkage that gives the best silhouette.
"""

import numpy as np

from densiscope.api import Flags, Floats, InputError, Ints, checkpoint, ranked, stage
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import affordable_side
from densiscope.host.guards import guarding
from densiscope.refine.noise_assignment import spread_labels

_MOST_SAMPLED = 900
_FEWEST_FOR_A_GRAPH = 30
_NEIGHBOURS = 10
_MOST_NATURAL_PARTS = 6
_CLEAR_EIGENVALUE_RATIO = 6  # A shape with no parts gives up to 4, for a long strip.
_CLEARLY_BETTER_SILHOUETTE = 0.1
_LEAST_CUT = 0.5  # Added to each cut, so that of two clean cuts the more even one wins.


def natural_parts(dataset: Dataset, rows: Flags, deciding: Flags, count: int | None) -> Ints:
    """Return the part of each flagged row, numbered from 0 with the largest first.

    The rows flagged in `deciding` make the parts, if enough of them differ, and the others join the
    nearest. Without a `count`, there are two parts unless more stand out clearly.
    """
    stage("Splitting the cluster")
    for basis in (deciding, rows):
        sample, distances = _distinct_sample(dataset, np.flatnonzero(basis))
        if len(sample) >= (count or 2):
            break
    else:
        if len(sample) < 2:
            raise InputError("Its rows are all alike under this metric, so it cannot be split.")
        raise InputError(f"It has only {len(sample)} different rows, too few for {count} parts.")
    is_many = len(sample) >= max(_FEWEST_FOR_A_GRAPH, 5 * (count or 2))
    parts, is_sampled = np.zeros(len(rows), np.int32), np.zeros(len(rows), bool)
    parts[sample] = (_by_thinnest_cuts if is_many else _by_linkage)(distances, count)
    is_sampled[sample] = True
    parts = spread_labels(dataset, parts, basis & ~is_sampled, is_sampled)
    parts = spread_labels(dataset, parts, rows & ~basis, basis)
    firsts = np.unique(parts[sample], return_index=True)[1]
    sizes = np.bincount(parts[basis], minlength=len(firsts))
    numbers: Ints = np.argsort(np.lexsort((firsts, -sizes)))
    return numbers[parts[rows]]


def _distinct_sample(dataset: Dataset, rows: Ints) -> tuple[Ints, Floats]:
    """Return a seeded sample of the rows with no two alike, and the distances between them."""
    if not len(rows):
        return rows, np.empty((0, 0))
    most, sample = min(_MOST_SAMPLED, affordable_side(dataset)), rows
    with guarding(dataset.culprit):
        if len(rows) > most:
            sample = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        points = dataset.points_of(sample)
        distances = dataset.index.distances(points, points)
        if len(rows) > most and not distances.any():  # The sample missed any rows that differ.
            apart = dataset.index.distances(points[:1], dataset.points_of(rows))[0]
            sample = np.append(sample[:1], rows[apart > 0][:most])
            points = dataset.points_of(sample)
            distances = dataset.index.distances(points, points)
    distances = ranked(np.minimum(distances, distances.T))
    np.fill_diagonal(distances, 0)
    firsts = np.unique((distances == 0).argmax(axis=1))
    return sample[firsts], distances[np.ix_(firsts, firsts)]


def _by_linkage(distances: Floats, count: int | None) -> Ints:
    from scipy.cluster.hierarchy import cut_tree, linkage
    from scipy.spatial.distance import squareform

    is_finite = np.isfinite(distances)
    distances = np.where(is_finite, distances, 4 * distances[is_finite].max() or 1)
    condensed = squareform(distances, checks=False)
    trees = [linkage(condensed, method) for method in ("average", "ward", "single")]
    most = max(2, min(_MOST_NATURAL_PARTS, len(distances) // 2))
    cuts: list[Ints] = [
        cut_tree(tree, parts)[:, 0] if parts < len(distances) else np.arange(parts)
        for parts in ([count] if count else range(2, most + 1))
        for tree in trees
    ]
    return max(
        cuts, key=lambda cut: _silhouette(distances, cut) - _CLEARLY_BETTER_SILHOUETTE * cut.max()
    )


def _silhouette(distances: Floats, parts: Ints) -> float:
    """The mean silhouette. A row that is alone in its part counts as a half."""
    sizes, rows = np.bincount(parts), np.arange(len(parts))
    totals = distances @ np.eye(len(sizes))[parts]
    within, between = totals[rows, parts] / np.maximum(sizes[parts] - 1, 1), totals / sizes
    between[rows, parts] = np.inf
    nearest = between.min(axis=1)
    widths = (nearest - within) / np.maximum(np.maximum(nearest, within), np.finfo(float).tiny)
    return float(np.where(sizes[parts] > 1, widths, 0.5).mean())


def _by_thinnest_cuts(distances: Floats, count: int | None) -> Ints:
    """Cut the graph in two, then whichever part has the thinnest cut, until there are enough."""
    affinities = _affinities(distances)
    values, vectors = _spectrum(affinities)
    count = count or _natural_count(values + _LEAST_CUT / affinities.sum())
    parts = np.zeros(len(distances), np.int32)
    cuts = {0: _thinnest_cut(affinities, vectors)}
    for new in range(1, count):
        checkpoint()
        old = min(cuts, key=lambda part: cuts[part][0])
        parts[np.flatnonzero(parts == old)[cuts.pop(old)[1]]] = new
        for part in (old, new) if new + 1 < count else ():
            if len(own := np.flatnonzero(parts == part)) > 1:
                within = affinities[np.ix_(own, own)]
                cuts[part] = _thinnest_cut(within, _spectrum(within)[1])
    return parts


def _affinities(distances: Floats) -> Floats:
    """Weigh the link between near neighbours by their distance, at the scale of both."""
    neighbours = min(_NEIGHBOURS, len(distances) // 12)
    near = np.sort(distances, axis=1)[:, : 2 * neighbours + 1]
    near[np.isinf(near)] = 0
    scales = near[:, : neighbours + 1].max(axis=1) + np.finfo(np.float32).tiny
    is_near = distances <= near.max(axis=1)[:, None]
    first, second = np.nonzero(is_near | is_near.T)
    lengths, affinities = distances[first, second], np.zeros_like(distances)
    affinities[first, second] = np.exp(-(lengths / scales[first]) * (lengths / scales[second]))
    return affinities


def _spectrum(affinities: Floats) -> tuple[Floats, Floats]:
    """The normalised Laplacian's lowest eigenvalues after the first, and their vectors."""
    from scipy.linalg import eigh

    # A faint link between all rows gives a graph that is in pieces one definite first vector.
    linked = affinities + 1e-4 / len(affinities)
    roots = np.sqrt(linked.sum(axis=1))
    laplacian = np.eye(len(roots)) - linked / np.outer(roots, roots)
    last = min(_MOST_NATURAL_PARTS, len(roots) - 1)
    values, vectors = eigh(laplacian, subset_by_index=(1, last))
    return values, vectors / roots[:, None]


def _natural_count(eigenvalues: Floats) -> int:
    """The number of parts after which the eigenvalues jump most, or 2 if no jump is clear."""
    ratios = eigenvalues[1:] / eigenvalues[:-1]
    is_clear = ratios >= _CLEAR_EIGENVALUE_RATIO
    return 2 + int(ratios.argmax()) if is_clear.any() else 2


def _thinnest_cut(affinities: Floats, vectors: Floats) -> tuple[float, Ints]:
    """Return the least normalised cut along the first few vectors, and the rows on one side."""
    degrees, found = affinities.sum(axis=1), []
    for vector in vectors.T[:3]:
        order = np.argsort(vector, kind="stable")
        to_earlier = np.tril(affinities[np.ix_(order, order)], -1).sum(axis=1)
        volumes = np.cumsum(degrees[order])[:-1]
        cuts = volumes - np.cumsum(2 * to_earlier + affinities.diagonal()[order])[:-1]
        costs = (cuts + _LEAST_CUT) * (1 / volumes + 1 / (degrees.sum() - volumes))
        found.append((float(costs.min()), order[: costs.argmin() + 1]))
    return min(found, key=lambda each: each[0])
