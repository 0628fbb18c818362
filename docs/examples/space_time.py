"""Distance in space and time, as a transform of the points plus a norm."""

from densiscope.api import Metric, NormSpace, Parameter, hookimpl

SPEED = Parameter("speed", float, 1.0, help="The distance that one unit of time is worth.", above=0)


def space(points, speed):
    return NormSpace(points * [1, 1, speed])


@hookimpl
def densiscope_metrics():
    columns = (("x", "easting"), ("y", "northing"), ("time", "t"))
    return [Metric("space-time", space, parameters=(SPEED,), columns=columns)]
