"""Loading slow libraries in the background, before the first run needs them."""

import numpy as np

from densiscope.api import NormSpace
from densiscope.gui.jobs import Jobs


def preload(jobs: Jobs) -> None:
    """Load what reading a table, building a tree and colouring the clusters need."""
    jobs.start("preload", _load, lambda _: None, quiet=True)


def _load() -> None:
    import polars  # noqa: F401
    import scipy.spatial  # noqa: F401

    from densiscope.index.choosing import build_index

    build_index(NormSpace(np.arange(1000.0)))
