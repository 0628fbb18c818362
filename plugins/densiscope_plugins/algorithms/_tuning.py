"""Suggested settings for HDBSCAN and OPTICS. docs/algorithms.md describes the method."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from densiscope.api import (
    NOISE,
    NONE,
    DensityTree,
    Floats,
    Hierarchy,
    Index,
    Ints,
    Value,
    checkpoint,
)
from densiscope_plugins.algorithms._condensing import (
    bounded,
    condense,
    point_labels,
    selected,
    with_kept,
)
from densiscope_plugins.algorithms._valleys import Plot


class Traits(NamedTuple):
    """What tells a good choice of branches from a bad one without knowing the classes."""

    spread: float  # Log of the share of points in clusters other than the largest.
    noise: float  # Share of the points that are noise.
    depth: float  # Log of how far below its cluster's first eps a point stays, on average.
    fragments: float  # Log of the number of clusters over their effective number.
    support: float  # Mean likeness to all the trials.


WEIGHTS = Traits(spread=9.9, noise=-25.8, depth=2.0, fragments=-2.8, support=20.6)
"""Fitted by `python -m benchmarks.suggestion fit_hdbscan`."""

_FEW = 5000  # Up to this many points, several spanning trees take well under a second.
_COUNTS = (2, 5, 12)  # The values of MinPts to try on few points: fine, usual and smooth.
_USUAL_MIN_SAMPLES = 5  # For few points, where only one value can be afforded.
_MANY_MIN_SAMPLES = 16  # For many points, where a lower value gives specks by chance.
_MOST_PROBES = 4000  # Enough points to compare two trials, of which there are hundreds of pairs.
_MOST_SIZES, _LOG_SIZE_STEP = 9, 0.6  # Sizes closer than a factor of 1.8 give the same tree.
_LEAST_CLUSTERS = 8  # A size or a MinPts is tried only if the points could fill this many.
_STEEPNESSES = (0.05, 0.015, 0.2, 0.004, 0.8)  # Values of xi, from the default outwards.
_SIZE_SHARES = (0.9, 0.4)  # A valley is somewhat or much smaller than its cluster in the tree.
_MOST_PILE_CLUSTERS = 0.1  # With a larger share of such clusters, a trial only finds the copies.


class Trial(NamedTuple):
    min_cluster_size: int
    min_samples: int
    tree: Hierarchy  # With only the probes for points.
    labels: Ints  # Of the probes.


def probes_of(index: Index) -> Ints:
    """The points on which trials are judged, whatever the order of the rows."""
    rows = index.rows_by_value
    if len(rows) > _MOST_PROBES:
        rows = rows[np.random.default_rng(0).choice(len(rows), _MOST_PROBES, False)]
    return index.points_by_row[rows]


def hdbscan_trials(
    index: Index, weights: Floats | None, min_samples: int | None, selection: str
) -> list[Trial]:
    """The results that have clusters, on a grid of MinPts and smallest cluster."""
    counts, sizes = _grid(index, weights, min_samples)
    probes, trials, of_piles = probes_of(index), list[Trial](), list[Trial]()
    for count in counts:
        density = index.density_tree(count, weights)
        for size in sizes:
            condensed = condense(density, index.rows, size, weights)
            tree = with_kept(condensed, selected(condensed.tree, selection))
            if tree.is_root.all():
                break
            kept = of_piles if _is_piles(tree, density) else trials
            tree = replace(
                tree, last_branches=tree.last_branches[probes], falls_out=tree.falls_out[probes]
            )
            kept.append(Trial(size, count, tree, point_labels(tree)))
    return trials or of_piles


def _is_piles(tree: Hierarchy, density: DensityTree) -> bool:
    """Whether many clusters are mostly one *pile*: the copies of a single point."""
    if not (density.cores == 0).any():
        return False
    piles, labels = np.cumsum(density.gaps > 0), point_labels(tree)[density.line] - NOISE
    largest = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(largest, labels, np.bincount(piles)[piles])
    return bool(np.mean((2 * largest > np.bincount(labels))[1:]) > _MOST_PILE_CLUSTERS)


def _grid(
    index: Index, weights: Floats | None, min_samples: int | None
) -> tuple[list[int], list[int]]:
    """The values of MinPts and of the smallest cluster to try, in units of the mean weight."""
    unit = 1.0 if weights is None else float(weights.mean())
    counts = [min_samples] if min_samples else {_whole(k * unit, 1) for k in _counts(index)}
    return sorted(counts), sorted({_whole(size * unit, 2) for size in _sizes(len(index))})


def _is_cheap(index: Index) -> bool:
    """Whether several spanning trees, or several walks, can be afforded."""
    return len(index) <= _FEW and not index.is_slow


def _counts(index: Index) -> list[int]:
    if not _is_cheap(index):
        return [_MANY_MIN_SAMPLES if len(index) > _FEW else _USUAL_MIN_SAMPLES]
    return [k for k in _COUNTS if k <= max(2, len(index) / _LEAST_CLUSTERS)]


def _sizes(points: int) -> Floats:
    """The values of the smallest cluster to try. Among many points, a handful is only a speck."""
    least = np.clip(points / 20, 2, 5 if points <= _FEW else 10)
    most = max(least, points / _LEAST_CLUSTERS)
    return np.geomspace(
        least, most, min(_MOST_SIZES, 1 + int(np.log(most / least) / _LOG_SIZE_STEP))
    )


def _whole(count: float, least: int) -> int:
    """Round a count to two significant digits, which are easier to read and to change."""
    return max(round(min(float(f"{count:.2g}"), 2**31 - 1)), least)


def likeness(labels: Ints, others: Ints) -> float:
    """The pairwise F1 score between two labellings, with noise as one group."""
    both = (labels.astype(np.int64) << 32) + others
    pairs = [np.square(np.unique_counts(each).counts).sum() for each in (both, labels, others)]
    return float(2 * pairs[0] / (pairs[1] + pairs[2]))


def traits_of(trials: list[Trial]) -> list[Traits]:
    alike = np.eye(len(trials))
    for one, other in combinations(range(len(trials)), 2):
        checkpoint()
        alike[one, other] = alike[other, one] = likeness(trials[one].labels, trials[other].labels)
    return list(map(_traits, trials, alike.mean(axis=1)))


def _traits(trial: Trial, support: float) -> Traits:
    tree, inside = trial.tree, trial.labels != NOISE
    shares = tree.sizes[tree.labels != NONE] / tree.sizes[0]
    appears = tree.appears[tree.holders[tree.last_branches[inside]]]
    depths = 1 - bounded(tree.falls_out[inside]) / bounded(appears)
    return Traits(
        spread=np.log(max(shares.sum() - shares.max(), 1e-9)),
        noise=1 - shares.sum(),
        depth=np.log(max(depths.sum(), 1e-9) / max(len(depths), 1)),
        fragments=np.log(len(shares) * (shares @ shares) / shares.sum() ** 2),
        support=support,
    )


def _best(trials: list[Trial]) -> Trial:
    # Rounded, so that the order in which sums were taken cannot break a tie.
    return trials[int(np.dot(traits_of(trials), WEIGHTS).round(6).argmax())]


def tuned_hdbscan(
    index: Index, weights: Floats | None, min_samples: int | None, selection: str
) -> dict[str, Value]:
    """The settings of the best trial, or of the first if none has clusters."""
    if trials := hdbscan_trials(index, weights, min_samples, selection):
        size, count, *_ = _best(trials)
    else:
        counts, sizes = _grid(index, weights, min_samples)
        size, count = sizes[0], counts[0]
    return {"min_cluster_size": size, "min_samples": count}


def hdbscan_for_count(
    index: Index, count: int, weights: Floats | None, min_samples: int | None = None, **_: Value
) -> Iterator[tuple[dict[str, Value], str]]:
    """Starting values for `count` clusters. A larger smallest cluster leaves fewer branches."""
    total = len(index) if weights is None else float(weights.sum())
    for core_samples in _grid(index, weights, min_samples)[0]:
        for selection, share in (("eom", 0.3), ("eom", 0.1), ("leaf", 0.3)):
            size = _whole(share * total / count, 2)
            values: dict[str, Value] = {"min_samples": core_samples, "selection": selection}
            yield values | {"min_cluster_size": size}, "min_cluster_size"


def optics_for_count(
    index: Index,
    count: int,
    min_samples: int | None = None,
    max_eps: float | None = None,
    cut_eps: float | None = None,
    **_: Value,
) -> Iterator[tuple[dict[str, Value], str]]:
    """Starting values for `count` clusters: cuts of the plot, and then steep valleys."""
    size = _whole(0.3 * len(index) / count, 2)
    for core_samples in [min_samples] if min_samples else _counts(index)[-2:]:
        if cut_eps:
            yield {"min_samples": core_samples}, "min_samples"
            continue
        walk = index.walk(core_samples, max_eps or np.inf)
        heights = np.sort(walk.reachability[walk.cores < walk.reachability])[::-1]
        # Each wall that stands above a cut, and above its own core distance, starts a cluster.
        wall = heights[min(count, len(heights)) - 1 :]
        if len(wall := wall[np.isfinite(wall) & (wall > 0)]):
            yield {"min_samples": core_samples, "cut_eps": float(0.999 * wall[0])}, "cut_eps"
        for steepness in _STEEPNESSES[:4]:
            values: dict[str, Value] = {"min_samples": core_samples, "xi": steepness}
            yield values | {"min_cluster_size": size}, "min_cluster_size"


def undivided(index: Index, weights: Floats | None) -> dict[str, Value]:
    """Settings with a smallest cluster so large that there cannot be two clusters."""
    total = len(index) if weights is None else float(weights.sum())
    size = int(np.clip(np.ceil(0.9 * total), 2, 2**31 - 1))
    return {"min_cluster_size": size, "min_samples": max(2, min(5, len(index)))}


def tuned_optics(
    index: Index, max_eps: float | None, xi: float | None, min_cluster_size: int | None
) -> dict[str, Value]:
    """The settings under which the valleys are most like the clusters of HDBSCAN's best trial."""
    count = min(
        _MANY_MIN_SAMPLES if len(index) > _FEW else _USUAL_MIN_SAMPLES, max(2, len(index) // 6)
    )
    if not (trials := hdbscan_trials(index, None, None, "eom")):
        return {"min_samples": count}
    target, probes = _best(trials), probes_of(index)
    smallest = target.tree.sizes[target.tree.labels != NONE].min()
    sizes = (
        [min_cluster_size] if min_cluster_size else {_whole(smallest * s, 2) for s in _SIZE_SHARES}
    )
    radii = [max_eps] if max_eps else _radii(target.tree)[: 3 if _is_cheap(index) else 1]
    best: tuple[float, dict[str, Value]] = -1, {}
    for radius in radii:
        plot = Plot(index.walk(count, radius))
        for steepness, size in product(_STEEPNESSES if xi is None else [xi], sorted(sizes)[::-1]):
            checkpoint()
            alike = likeness(plot.labels(count, steepness, size)[probes], target.labels)
            if alike > best[0]:
                best = alike, {"max_eps": radius, "xi": steepness, "min_cluster_size": size}
    return {"min_samples": count} | best[1]


def _radii(tree: Hierarchy) -> list[float]:
    """Values of `max_eps`: above the eps at which most clusters appear, and just below some."""
    firsts = tree.appears[tree.labels != NONE]
    radii = np.quantile(firsts, [0.75, 0, 0.5], method="lower") * (1.5, 0.95, 0.95)
    return list(dict.fromkeys(float(f"{max(radius, 1e-140):.3g}") for radius in radii))
