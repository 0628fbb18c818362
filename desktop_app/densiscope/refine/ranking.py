"""Numbering the clusters in order of rank, so that a cluster's number also says how it ranks."""

import numpy as np

from densiscope.api import Ints
from densiscope.describe.findings import Findings
from densiscope.engine.refinement import label_map
from densiscope.engine.run import Run
from densiscope.engine.sources import Source


def numbers_by_rank(source: Source, run: Run) -> Ints:
    """Return the `label_map` to the numbers under `rank_by`, highest first from 0."""
    return label_map(np.argsort(Findings(source, run).measures.order))
