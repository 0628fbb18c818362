"""Communities: groups of embedding vectors that are mostly each other's nearest neighbours."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densiscope.api import (
    NOISE,
    Algorithm,
    Array,
    Floats,
    Index,
    InputError,
    Ints,
    NewRows,
    Parameter,
    Question,
    Result,
    Value,
    hookimpl,
    stage,
)
from densiscope_plugins.algorithms._community_search import CommunitySearch, search_among

N_COMMUNITIES = Parameter(
    "n_communities",
    int,
    label="Communities",
    help="The number of clusters to make. With Group by, each cluster is then divided among the "
    "groups.",
    minimum=1,
    maximum=1000,
)

FEWEST_DIMENSIONS = 8  # In fewer, comparing directions would cut a cloud into wedges.
_MOST_SEARCHED = 5000  # Among more, a few close neighbours would hide the broad communities.


class Searched(NamedTuple):
    """The search among an index's points. `places` maps a point's bytes to its place there."""

    search: CommunitySearch
    places: dict[bytes, int]

    def communities_of(self, points: Floats, count: int) -> Ints:
        """A point that was searched keeps its community, and the others are placed."""
        labels = self.search.labels(count)
        places = np.array([self.places.get(point.tobytes(), -1) for point in points], np.intp)
        found = labels[places]
        if count > 1:
            found[places < 0] = self.search.placed(points[places < 0], labels)
        return found


_searches: WeakKeyDictionary[Index, Searched] = WeakKeyDictionary()


def _points_of(owner: Index | NewRows) -> Array:
    space = owner.coordinates()
    points = space.points if space and space.p == 2 else None
    if not isinstance(points, np.ndarray) or points.shape[1] < FEWEST_DIMENSIONS:
        raise InputError(
            "Communities needs texts that are compared by meaning, or at least "
            f"{FEWEST_DIMENSIONS} columns of numbers that are not sparse, under a distance such "
            "as cosine and with no reduction. For other data, choose another algorithm."
        )
    return points


def _searched(index: Index) -> Searched:
    """Search a sample of the distinct points, which does not depend on the order of the rows."""
    if index not in _searches:
        points, in_order = _points_of(index), index.points_by_row[index.rows_by_value]
        stage("Finding communities")
        distinct = list({hash(points[point].tobytes()): point for point in in_order}.values())
        chosen = points[np.random.default_rng(0).permutation(distinct)[:_MOST_SEARCHED]]
        places = {point.tobytes(): place for place, point in enumerate(chosen)}
        _searches[index] = Searched(search_among(chosen), places)
    return _searches[index]


def _cells(index: Index, owner: Index | NewRows, count: int) -> Ints:
    """Number each of the owner's points by its group and its community."""
    communities = _searched(index).communities_of(_points_of(owner), count)
    return communities if owner.groups is None else owner.groups.astype(int) * count + communities


def run(index: Index, n_communities: int) -> Result:
    labels = np.unique(_cells(index, index, n_communities), return_inverse=True)[1]
    return Result(labels.astype(np.int32), np.zeros(len(index), bool))


def predict(new_rows: NewRows, result: Result, n_communities: int) -> Ints:
    """A new row is noise only if its group has no rows in the community that it joins."""
    index = new_rows.index
    cells = _cells(index, new_rows, n_communities)
    if index.groups is None:
        return cells
    known = np.unique(_cells(index, index, n_communities))
    return np.where(np.isin(cells, known), np.searchsorted(known, cells), NOISE)


def has_groups(index: Index) -> bool:
    return _searched(index).search.has_groups


def suggest(index: Index, **_: Value) -> dict[str, Value]:
    return {N_COMMUNITIES.name: _searched(index).search.best_count}


def for_count(index: Index, count: int, **_: Any) -> Iterator[tuple[dict[str, Value], str]]:
    groups = 1 if index.groups is None else len(np.unique(index.groups))
    yield {N_COMMUNITIES.name: max(1, count // groups)}, N_COMMUNITIES.name


def explain(_: Question) -> Iterator[str]:
    yield "Its cluster is decided by the nearest centres, and by the clusters of its neighbours."
    yield "No row is left as noise, however unlike every cluster it is."


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "communities",
            run,
            label="Communities",
            description="Groups rows that are mostly each other's nearest neighbours. It suits "
            "texts that are compared by meaning, and leaves no noise.",
            citation="The Louvain method of Blondel, Guillaume, Lambiotte and Lefebvre 2008",
            parameters=(N_COMMUNITIES,),
            needs_coordinates=True,
            has_groups=has_groups,
            suggest=suggest,
            undivided=lambda *_: {N_COMMUNITIES.name: 1},
            for_count=for_count,
            explain=explain,
            predict=predict,
        )
    ]
