"""The angle between two positions on the sky."""

import math

from densiscope.api import Floats, Metric, NormSpace, hookimpl
from densiscope_plugins.metrics._sphere import sphere_space


def space(points: Floats) -> NormSpace:
    return sphere_space(points, math.degrees(1), ("right ascension", "declination"), up=1)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "sky",
            space,
            label="Angle on the sky",
            description="Degrees across the sky, from right ascension and declination in degrees.",
            unit="deg",
            columns=(("ra", "right ascension"), ("dec", "declination")),
        )
    ]
