"""The Hamming distance: the Gower distance with every column treated as categories."""

from densiscope.api import Metric, hookimpl
from densiscope_plugins.metrics.gower import fit_categories


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "hamming",
            lambda points: fit_categories(points).space(points),
            label="Hamming",
            description="The share of the columns in which two rows differ, from 0 to 1.",
            takes="mixed",
            unit="",
        )
    ]
