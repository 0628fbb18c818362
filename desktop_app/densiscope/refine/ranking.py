"""Numbering the clusters in order of rank, so that a cluster's number also says how it ranks."""

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Ints
from densiscope.describe.findings import Findings
from densiscope.engine.run import Run
from densiscope.engine.sources import Source


def numbers_by_rank(source: Source, run: Run) -> Ints:
    """Return an array that maps each label to its number under `rank_by`, highest first from 0.

    The last two entries are for `EXCLUDED` and `NOISE`, which index from the end.
    """
    numbers = np.argsort(Findings(source, run).measures.order)
    return np.append(numbers, [EXCLUDED, NOISE]).astype(np.int32)
