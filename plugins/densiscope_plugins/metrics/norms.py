"""The Lp distances."""

from functools import partial

import numpy as np

from densiscope.api import Floats, Metric, NormSpace, Parameter, hookimpl, unit_ball


def space(points: Floats, p: float) -> NormSpace:
    return NormSpace(
        points, p, outline=lambda centre, eps: centre + eps * unit_ball(p), place=lambda new: new
    )


@hookimpl
def densiscope_metrics() -> list[Metric]:
    power = Parameter(
        "p", float, 3.0, label="Power (p)", help="1 is city block, and 2 is Euclidean.", minimum=1
    )
    return [
        Metric(
            "euclidean",
            partial(space, p=2),
            label="Euclidean",
            description="The length of the straight line between two points.",
            takes_sparse=True,
        ),
        Metric(
            "cityblock",
            partial(space, p=1),
            label="City block",
            description="The sum of the differences in each column.",
        ),
        Metric(
            "chebyshev",
            partial(space, p=np.inf),
            label="Chebyshev",
            description="The largest difference in any column.",
        ),
        Metric(
            "minkowski",
            space,
            label="Minkowski",
            description="A general form of the Euclidean and city block distances: the p-th root "
            "of the sum of the differences, each raised to the power p.",
            parameters=(power,),
        ),
    ]
