"""The Gower distance on numbers and categories, as a function of two blocks of rows."""

import numpy as np

from densiscope.api import BlockSpace, Metric, hookimpl


def encoded(column):
    """Numbers are fitted to the range 0 to 1, and each category gets a whole number."""
    if any(isinstance(value, str) for value in column):
        return np.unique(column.astype(str), return_inverse=True)[1]
    numbers = column.astype(float)
    return (numbers - numbers.min()) / (np.ptp(numbers) or 1)


def distances(a, b):
    total = np.zeros((len(a), len(b)))
    for ours, theirs in zip(a.T, b.T, strict=True):
        # Two numbers differ by at most 1, and two categories by at least 1.
        total += np.minimum(abs(ours[:, None] - theirs), 1)
    return total / a.shape[1]


def space(points):
    return BlockSpace(np.column_stack([encoded(column) for column in points.T]), distances)


@hookimpl
def densiscope_metrics():
    description = "The mean difference over columns of numbers and categories, from 0 to 1."
    return [Metric("gower", space, label="Gower", description=description, takes="mixed", unit="")]
