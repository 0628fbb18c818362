"""Reading from DBSCAN's landscape the values of eps that give a number of clusters."""

from typing import NamedTuple

import numpy as np

from densiscope.api import SLACK, DensityTree, Floats, checkpoint

_MOST_MEASURED = 40  # Measuring the clusters at one eps reads every point.
_UP_THE_RANGE = 0.7  # Of a range of eps with one count, the upper part has the least noise.
_BEYOND_LAST = 1.5  # The range above the last merge has no end, so it is cut at this multiple.


class Level(NamedTuple):
    """The clusters of core points at one eps. `size` is the geometric mean of their sizes."""

    eps: float
    clusters: int
    size: float


def levels_near(tree: DensityTree, count: int, least_size: int) -> list[Level]:
    """Return levels with `count` clusters, the largest clusters first, and then the nearest others.

    Border points are not counted toward `least_size`, so a real run must confirm a level.
    """
    cores, gaps = (np.sort(each[np.isfinite(each)]) for each in (tree.cores, tree.gaps))
    changes = np.unique(np.concatenate([cores, gaps]))
    if not len(changes):
        return []
    # Each core point starts a cluster, and each link of the spanning tree joins two.
    counts = np.searchsorted(cores, changes, "right") - np.searchsorted(gaps, changes, "right")
    is_new = np.diff(counts, prepend=-1) != 0
    lows, counts = changes[is_new], counts[is_new]
    highs = np.append(lows[1:], _BEYOND_LAST * changes[-1] or 1)
    is_wide = highs > lows * SLACK**4
    radii, counts = (lows + _UP_THE_RANGE * (highs - lows))[is_wide], counts[is_wide]
    if not len(radii):
        return []
    if least_size > 1:  # Any level with more clusters may have the right number of large ones.
        chosen = _spaced(radii[counts >= min(count, counts.max())], 3 * _MOST_MEASURED)
    else:
        nearest = counts[counts <= count].max(initial=0), counts[counts >= count].min(initial=2**31)
        chosen = _spaced(radii[np.isin(counts, nearest)], _MOST_MEASURED)
    in_line = tree.cores[tree.line]
    levels = [_level(in_line, tree.gaps, float(eps), least_size) for eps in chosen]
    return sorted(levels, key=lambda each: (abs(each.clusters - count), -each.size))


def _spaced(radii: Floats, most: int) -> Floats:
    """Up to `most` of the sorted radii, in even ratios from the first to the last."""
    if len(radii) <= most:
        return radii
    places = np.searchsorted(radii, np.geomspace(radii[0], radii[-1], most))
    spaced: Floats = radii[np.unique(places.clip(max=len(radii) - 1))]
    return spaced


def _level(cores: Floats, gaps: Floats, eps: float, least_size: int) -> Level:
    checkpoint()
    starts = np.flatnonzero(gaps > eps)
    sizes = np.diff(starts, append=len(gaps))[cores[starts] <= eps]
    sizes = sizes[sizes >= least_size]
    return Level(eps, len(sizes), float(np.exp(np.log(sizes).mean())) if len(sizes) else 0.0)
