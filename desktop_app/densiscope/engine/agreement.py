"""Measures of agreement between two labellings. Every label, noise too, counts as a group."""

import numpy as np

from densiscope.api import Array, Ints


def adjusted_rand(first: Ints, second: Ints) -> float:
    # Not a dot product: BLAS would start threads, which costs far more than the sum.
    both, in_first, in_second = (float(np.sum(n * (n - 1.0))) for n in _group_sizes(first, second))
    by_chance = in_first * in_second / max(len(first) * (len(first) - 1), 1)
    room = (in_first + in_second) / 2 - by_chance
    return 1.0 if both == in_first == in_second else (both - by_chance) / room


def normalised_mutual_information(first: Ints, second: Ints) -> float:
    """The mutual information of two labellings, divided by the mean of their entropies."""
    shares = (sizes[sizes > 0] / len(first) for sizes in _group_sizes(first, second))
    joint, of_first, of_second = (float(-share @ np.log(share)) for share in shares)
    total = of_first + of_second
    return max(0.0, 2 * (total - joint) / total) if total else 1.0


def _group_sizes(first: Ints, second: Ints) -> tuple[Array, Array, Array]:
    """Return the cells of the contingency table, then the group sizes of each labelling."""
    first, second = first.astype(np.int64) - first.min(), second - second.min()
    cells = first * (int(second.max()) + 1) + second
    few = cells.max() < 8 * len(cells)
    overlaps = np.bincount(cells) if few else np.unique(cells, return_counts=True)[1]
    return overlaps, np.bincount(first), np.bincount(second)
