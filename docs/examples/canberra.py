"""The Canberra distance, as a function of two rows."""

from densiscope.api import Metric, RowSpace, hookimpl


def distance(a, b):
    total = 0.0
    for i in range(len(a)):
        size = abs(a[i]) + abs(b[i])
        if size > 0:
            total += abs(a[i] - b[i]) / size
    return total


@hookimpl
def densiscope_metrics():
    return [Metric("canberra", lambda points: RowSpace(points, distance, triangle_inequality=True))]
