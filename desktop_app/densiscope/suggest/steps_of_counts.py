"""Telling groups from the stripes that the steps of a count, a rating or a rounded column make.

Rows with 1 order and rows with 2 have empty space between them only because no count lies there.
"""

from collections.abc import Callable

import numpy as np

from densiscope.api import NOISE, NONE, Floats, Ints, checkpoint

_FEWEST_AT_A_LEVEL = 5  # On average. With fewer rows for each value, a column shows no stripes.
_WIDEST_STEP = 1.8  # Times the wider step beside it. Logarithms of 1, 2 and 3 give 1.7.
_DENSEST_SHARE = 0.1  # A step makes stripes if it is beyond the neighbours of so many points.
_MOST_CUT = 0.5  # If a larger share of the links over one step is cut, that step is a boundary.
_LEAST_LINKED = 0.05  # With a smaller share of the rows cut off so, the groups only touch there.


class Steps:
    """Links between points that are one step apart in a column, and neighbours in all the others.

    Links start only from the points numbered in `probes`. `find_reaches` says for each of those
    within what distance its neighbours lie, under the norm of the power `p`.
    """

    def __init__(
        self, points: Floats, probes: Ints, find_reaches: Callable[[], Floats], p: float
    ) -> None:
        self._links: list[tuple[Ints, Ints, Ints]] = []  # Points, their partners, and their levels.
        self._probes = probes
        most_levels = len(points) / _FEWEST_AT_A_LEVEL
        stepped = {
            number: levels
            for number, column in enumerate(points.T)
            if 2 < len(levels := np.unique(column)) <= most_levels
        }
        if points.shape[1] < 2 or not stepped:
            return
        reaches = find_reaches()
        # Copies of a point say nothing of what is near it.
        probes, reaches = probes[reaches > 0], reaches[reaches > 0]
        if not len(probes):
            return
        least_step = np.quantile(reaches, _DENSEST_SHARE)
        for number, levels in stepped.items():
            column, gaps = points[:, number], np.diff(levels)
            beside = np.maximum(np.append(0, gaps[:-1]), np.append(gaps[1:], 0))
            steps = np.flatnonzero((gaps <= _WIDEST_STEP * beside) & (gaps > least_step))
            if not len(steps):
                continue
            others, places = np.delete(points, number, axis=1), np.searchsorted(levels, column)
            partners = np.full(len(probes), NONE)
            for step in steps:
                above = np.flatnonzero(places == step + 1)
                for at in np.flatnonzero(places[probes] == step):
                    apart = np.linalg.norm(others[above] - others[probes[at]], p, axis=1)
                    if apart.min() <= reaches[at]:
                        partners[at] = above[apart.argmin()]
                checkpoint()
            linked = probes[partners != NONE]
            self._links.append((linked, partners[partners != NONE], places[linked]))

    def make(self, labels: Ints) -> bool:
        """Whether these clusters of the points are parted, in good part, by single steps alone."""
        clustered = np.sum(labels[self._probes] != NOISE)
        for points, partners, levels in self._links:
            own, other = labels[points], labels[partners]
            are_clustered = (own != NOISE) & (other != NOISE)
            linked = np.bincount(levels, are_clustered)
            cut = np.bincount(levels, are_clustered & (own != other))
            if cut[cut > _MOST_CUT * linked].sum() > _LEAST_LINKED * clustered:
                return True
        return False
