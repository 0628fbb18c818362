"""Making noise of the clusters that are smaller than the setting `least_size`."""

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Ints, Result


def renumbering(result: Result, least_size: int) -> Ints:
    """Return an array that maps each label to its label once small clusters are dropped.

    The last two entries are for `EXCLUDED` and `NOISE`, which index from the end.
    """
    sizes = np.bincount(result.labels - EXCLUDED, minlength=2)[2:]
    kept = sizes >= least_size
    return np.append(np.where(kept, np.cumsum(kept) - 1, NOISE), [EXCLUDED, NOISE]).astype(np.int32)


def pruned(result: Result, least_size: int) -> Result:
    """The result without its small clusters. The others keep their order."""
    if least_size <= 1:
        return result
    labels = renumbering(result, least_size)[result.labels]
    is_dropped = (labels == NOISE) & (result.labels != NOISE)
    return Result(labels, result.core & ~is_dropped, result.extras)
