"""The role of each row in a result."""

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Array, Ints, Result

ROLES = ("border", "core", "noise", "excluded", "assigned", "member")


def has_only_members(result: Result) -> bool:
    """Whether there are clusters but no core points, as under k-means. No row is then a border."""
    return not result.core.any() and result.cluster_count > 0


def role_codes(result: Result, rows: Ints | None = None) -> Array:
    """Return the position in `ROLES` of the role of some rows, or else of every row."""
    chosen = slice(None) if rows is None else rows
    labels, codes = result.labels[chosen], result.core[chosen].astype(np.uint8)
    if has_only_members(result):
        codes[:] = ROLES.index("member")
    codes[labels == NOISE], codes[labels == EXCLUDED] = map(ROLES.index, ("noise", "excluded"))
    if result.assigned is not None:
        codes[result.assigned[chosen]] = ROLES.index("assigned")
    return codes
