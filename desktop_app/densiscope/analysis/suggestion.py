"""Settings that give a good first result."""

from collections.abc import Mapping

import numpy as np

from densiscope.api import Algorithm, Value
from densiscope.pipeline import Dataset


def suggest_parameters(
    dataset: Dataset, algorithm: Algorithm, given: Mapping[str, Value]
) -> dict[str, Value]:
    min_samples = int(given.get("min_samples") or 5)
    reaches = dataset.index.nearest(min(min_samples, len(dataset))).distances[:, -1]
    return {"eps": float(np.quantile(reaches, 0.9)) or 1.0, "min_samples": min_samples}
