"""The distance over the Earth's surface, which is taken to be a sphere."""

from densiscope.api import Floats, Metric, NormSpace, hookimpl
from densiscope_plugins.metrics._sphere import sphere_space

EARTH_RADIUS = 6_371_008.8


def space(points: Floats) -> NormSpace:
    return sphere_space(points, EARTH_RADIUS, ("latitude", "longitude"), up=0)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "haversine",
            space,
            label="Haversine (map)",
            description="Metres over the Earth's surface, from latitude and longitude in degrees.",
            unit="m",
            columns=(("latitude", "lat", "纬度"), ("longitude", "lon", "long", "lng", "经度")),
            plot_axes=(1, 0),
        )
    ]
