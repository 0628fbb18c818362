"""Distances that were measured elsewhere."""

from densiscope.api import BlockSpace, Distances, Metric, hookimpl


def space(points: Distances) -> BlockSpace:
    return BlockSpace(points, Distances.to, place=lambda new: new)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "precomputed",
            space,
            label="Distance matrix",
            description="The table holds the distances themselves, with a column for each row.",
            takes="distances",
        )
    ]
