"""Bringing the columns to one size."""

from functools import partial

import numpy as np

from densiscope.api import FittedTransform, Floats, Transform, checkpoint, hookimpl


def fit(points: Floats, *, standardise: bool) -> FittedTransform:
    """Map each column to the range 0 to 1, and then perhaps to mean 0 and deviation 1."""
    low, span, centre, spread = np.empty((4, points.shape[1]))
    for place, column in enumerate(points.T):
        checkpoint()
        # Halves, so that no span overflows.
        low[place] = column.min() / 2
        span[place] = column.max() / 2 - low[place] or 1
        centre[place], spread[place] = 0, 1
        if standardise:
            unit = (column / 2 - low[place]) / span[place]
            centre[place], spread[place] = unit.mean(), unit.std() or 1

    def apply(values: Floats) -> Floats:
        scaled = np.empty_like(values)
        for place, column in enumerate(values.T):
            checkpoint()
            unit = (column / 2 - low[place]) / span[place]
            scaled[:, place] = (unit - centre[place]) / spread[place]
        return scaled

    return FittedTransform(apply, lambda scaled: ((scaled * spread + centre) * span + low) * 2)


@hookimpl
def densiscope_transforms() -> list[Transform]:
    return [
        Transform(
            "standard",
            partial(fit, standardise=True),
            label="Standard",
            description="Each column gets mean 0 and standard deviation 1.",
        ),
        Transform(
            "minmax",
            partial(fit, standardise=False),
            label="Min-max",
            description="Each column runs from 0 to 1.",
        ),
    ]
