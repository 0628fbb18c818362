"""What a clustering algorithm returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from densiscope.api.arrays import Array, Flags, Ints

NOISE = -1
EXCLUDED = -2


@dataclass(frozen=True, eq=False)
class Result:
    """A clustering, with one entry a point in each array.

    Labels are 0, 1, ... for clusters, `NOISE`, and `EXCLUDED` for rows that could not be used.
    An algorithm returns them in its index's order, and users get them in row order.
    """

    labels: Ints
    core: Flags
    extras: Mapping[str, Array] = field(default_factory=dict)

    @property
    def cluster_count(self) -> int:
        return int(self.labels.max(initial=NOISE)) + 1
