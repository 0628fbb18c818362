"""What a clustering algorithm returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from densiscope.api.arrays import Array, Flags, Ints

NOISE = -1
EXCLUDED = -2


@dataclass(frozen=True, eq=False)
class Result:
    """The cluster of each point. An algorithm returns a `Result`, and users get a subclass.

    An algorithm gives the arrays in its index's order, and users get them in the order of the rows.

    Parameters
    ----------
    labels : ndarray of int
        For each point: its cluster from 0, `NOISE` (-1), or `EXCLUDED` (-2) if it was not used.
    core : ndarray of bool
        Whether each point is a core point.
    extras : dict of ndarray, optional
        Further values for each point, by name.
    assigned : ndarray of bool, optional
        Flags the rows that were noise until `noise="assign"` or an edit put them in a cluster. It
        is None if there are none. An algorithm does not give it.

    Examples
    --------
    >>> result = densiscope.Result(np.array([0, 0, 1, -1]), np.array([True, False, True, False]))
    >>> result.cluster_count
    2
    """

    labels: Ints
    core: Flags
    extras: Mapping[str, Array] = field(default_factory=dict)
    assigned: Flags | None = field(default=None, kw_only=True)

    @property
    def cluster_count(self) -> int:
        return int(self.labels.max(initial=NOISE)) + 1
