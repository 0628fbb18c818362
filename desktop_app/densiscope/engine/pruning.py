"""Making noise of the clusters that are smaller than the setting `least_size`."""

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Ints, Result


def renumbering(result: Result, least_size: int) -> Ints:
    """The new label for each old one. Its last two entries serve `EXCLUDED` and `NOISE`."""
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
