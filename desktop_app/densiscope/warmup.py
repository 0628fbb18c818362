"""Loading slow libraries before the first run needs them."""

import numpy as np

from densiscope.api import NormSpace
from densiscope.index.choosing import build_index


def load() -> None:
    """Load what reading a table, building a tree and colouring the clusters need."""
    import polars  # noqa: F401
    import scipy.spatial  # noqa: F401

    build_index(NormSpace(np.arange(1000.0)))
