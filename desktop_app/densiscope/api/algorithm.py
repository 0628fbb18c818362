"""What a clustering algorithm declares and returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from densiscope.api.arrays import Array, Flags, Ints
from densiscope.api.parameters import EPS, MIN_SAMPLES, Parameter, Value
from densiscope.api.steps import Line, Step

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


@dataclass(frozen=True)
class Algorithm:
    """A named way to cluster.

    `run(index, **parameters)` returns a `Result`. `steps` takes the same arguments and yields
    the same work one `Step` at a time, on the lines of `pseudocode`. With `weighted`, both also
    get `weights`: one a point, or None.

    `candidates(eps, min_samples)` is given settings that suit DBSCAN on the data, and lists
    settings of this algorithm for a suggestion to choose among.
    """

    name: str
    run: Callable[..., Result]
    _: KW_ONLY
    label: str = ""
    description: str = ""
    parameters: tuple[Parameter, ...] = (EPS, MIN_SAMPLES)
    weighted: bool = False
    steps: Callable[..., Iterable[Step]] | None = None
    pseudocode: tuple[Line, ...] = ()
    candidates: Callable[[float, int], Iterable[Mapping[str, Value]]] | None = None
