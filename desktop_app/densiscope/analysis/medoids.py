"""Finding the medoid of each cluster, which is its most central row, from distances alone."""

import numpy as np

from densiscope.analysis.grouping import Groups
from densiscope.api import NONE, Distances, Flags, Ints, checkpoint

_MOST_CANDIDATES, _MOST_MEASURED = 2000, 300


def medoids(distances: Distances, groups: Groups, core: Flags) -> Ints:
    """Return each cluster's core row with the least total distance to the cluster's rows.

    Large clusters are sampled. In a cluster with no core rows, every row is a candidate.
    """
    found = np.full(len(groups) - 1, NONE)
    for cluster, rows in enumerate(np.split(groups.rows, groups.starts[1:])[:-1]):
        checkpoint(cluster / len(found))
        if len(rows):
            candidates = rows[core[rows]] if core[rows].any() else rows
            candidates = candidates[:: 1 + len(candidates) // _MOST_CANDIDATES]
            apart = distances[candidates].to(distances[rows[:: 1 + len(rows) // _MOST_MEASURED]])
            # The distance assumed for pairs that a graph does not link.
            furthest = 2 * apart.max(where=apart < np.inf, initial=0)
            found[cluster] = candidates[np.minimum(apart, furthest).sum(axis=1).argmin()]
    return found
