"""What the warm-up runs, so that the analyses' loops are compiled before they are needed."""

from densiscope.analysis.landscape import Landscape
from densiscope.pipeline import Dataset


def exercise(dataset: Dataset) -> None:
    Landscape(dataset, 5)
