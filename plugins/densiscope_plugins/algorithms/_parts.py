"""Fitting a model with a given number of clusters to each group of rows, and labelling by it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from densiscope.api import (
    NOISE,
    Floats,
    Index,
    InputError,
    Ints,
    NewRows,
    NormSpace,
    Parameter,
    Value,
)

N_CLUSTERS = Parameter(
    "n_clusters",
    int,
    label="Centres",
    help="The number of clusters to make. Each has one centre. With Group by, each group gets "
    "this many.",
    minimum=1,
    maximum=10_000,
)
SEED = Parameter(
    "seed",
    int,
    0,
    label="Random seed",
    help="Chooses the random starting centres. The same seed always gives the same result.",
    minimum=0,
    maximum=2**32 - 1,
)


class Model(Protocol):
    @property
    def centres(self) -> Floats: ...

    def assign(self, points: Any) -> tuple[Ints, Floats]:
        """Return each point's cluster, and a figure for how well the point fits it."""


ModelT = TypeVar("ModelT", bound=Model)


class Part(NamedTuple, Generic[ModelT]):
    """The fit of one group of rows. Its clusters are numbered from `first_label`."""

    members: Ints
    fit: ModelT
    first_label: int


# The latest fit on each index, so that explaining a point or labelling a row does not fit again.
_latest: WeakKeyDictionary[Index, tuple[object, Floats | None, dict[int, Part[Any]]]] = (
    WeakKeyDictionary()
)


def space_of(owner: Index | NewRows, method: str) -> NormSpace:
    space = owner.coordinates()
    if space is None or space.p != 2:
        raise InputError(
            f"{method} averages coordinates, so it needs a distance such as Euclidean, cosine or "
            "haversine. Choose one of those distances, set `reduce` to `umap`, or choose another "
            "algorithm."
        )
    return space


def members_by_group(groups: Ints | None, count: int) -> dict[int, Ints]:
    if groups is None:
        return {0: np.arange(count)}
    order = np.argsort(groups, kind="stable")
    numbers, firsts = np.unique(groups[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True))


def rows_of(points: Any, members: Ints) -> Any:
    return points if len(members) == points.shape[0] else points[members]


def fitted_parts(
    fit: Callable[[Any, Floats | None, int, int], ModelT],
    index: Index,
    points: Any,
    n_clusters: int,
    seed: int,
    weights: Floats | None,
) -> dict[int, Part[ModelT]]:
    """Call `fit(points, weights, n_clusters, seed)` for each group of the index's points."""
    known, asked = _latest.get(index), (fit, n_clusters, seed)
    if known and known[0] == asked and np.array_equal(known[1], weights):  # type: ignore[arg-type]
        return known[2]
    parts, first_label = {}, 0
    for group, members in members_by_group(index.groups, len(index)).items():
        own_weights = None if weights is None else weights[members]
        model = fit(rows_of(points, members), own_weights, n_clusters, seed)
        parts[group] = Part(members, model, first_label)
        first_label += len(model.centres)
    _latest[index] = asked, None if weights is None else weights.copy(), parts
    return parts


def assigned(
    parts: dict[int, Part[ModelT]], points: Any, groups: Ints | None
) -> tuple[Ints, Floats]:
    """Return what the model of each point's group assigns. A point of a new group is noise."""
    count = points.shape[0]
    labels, figures = np.full(count, NOISE, np.int32), np.full(count, np.nan)
    for group, members in members_by_group(groups, count).items():
        if part := parts.get(group):
            own, figures[members] = part.fit.assign(rows_of(points, members))
            labels[members] = own + part.first_label
    return labels, figures


def for_count(index: Index, count: int, **_: Any) -> Iterator[tuple[dict[str, Value], str]]:
    groups = 1 if index.groups is None else len(np.unique(index.groups))
    yield {N_CLUSTERS.name: max(1, count // groups)}, N_CLUSTERS.name
