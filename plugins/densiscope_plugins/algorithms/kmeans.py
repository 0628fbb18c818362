"""k-means: each point belongs to the nearest of a given number of centres."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from densiscope.api import (
    NOISE,
    Action,
    Algorithm,
    Floats,
    Index,
    Ints,
    Line,
    NewRows,
    NormSpace,
    Question,
    Result,
    SparseRows,
    Step,
    Value,
    hookimpl,
    stage,
)
from densiscope_plugins.algorithms._centres import (
    Fit,
    fit_centres,
    in_fixed_order,
    lloyd,
    nearest_centres,
    sampled,
    squared_distances,
)
from densiscope_plugins.algorithms._parts import (
    N_CLUSTERS,
    SEED,
    Part,
    assigned,
    fitted_parts,
    for_count,
    members_by_group,
    rows_of,
    space_of,
)

_MOST_SUGGESTED = 12
_MOST_JUDGED = 1500  # A silhouette measures every pair of them.
_STARTS_TO_JUDGE = 3


def _space_of(owner: Index | NewRows) -> NormSpace:
    return space_of(owner, "k-means")


def _matrix_of(space: NormSpace) -> Any:
    """The space's points in a form that scikit-learn takes. Empty sparse columns are left out."""
    return space.points.in_use()[0] if isinstance(space.points, SparseRows) else space.points


def _matrices_of(own: NormSpace, new: NormSpace) -> tuple[Any, Any]:
    """The points of a run and of new rows. A column that only new rows use favours no centre."""
    if not isinstance(own.points, SparseRows):
        return own.points, new.points
    matrix, columns = own.points.in_use()
    both, all_columns = own.points.followed_by(new.points).in_use()
    return matrix, both[len(own.points) :][:, np.searchsorted(all_columns, columns)]


def _parts(
    index: Index, points: Any, n_clusters: int, seed: int, weights: Floats | None
) -> dict[int, Part[Fit]]:
    return fitted_parts(fit_centres, index, points, n_clusters, seed, weights)


def run(index: Index, n_clusters: int, seed: int, weights: Floats | None) -> Result:
    space = _space_of(index)
    points = _matrix_of(space)
    stage("Moving the centres")
    labels, norms = assigned(_parts(index, points, n_clusters, seed, weights), points, index.groups)
    return Result(labels, np.zeros(len(index), bool), {"centre_distance": space.from_norm(norms)})


def predict(
    new_rows: NewRows, result: Result, n_clusters: int, seed: int, weights: Floats | None
) -> Ints:
    """A new row joins the nearest centre of its group. In a group that is new, it is noise."""
    own_points, points = _matrices_of(_space_of(new_rows.index), _space_of(new_rows))
    parts = _parts(new_rows.index, own_points, n_clusters, seed, weights)
    return assigned(parts, points, new_rows.groups)[0]


def suggest(index: Index, weights: Floats | None, seed: int = 0, **_: Value) -> dict[str, Value]:
    """Suggest the number of centres with the best silhouette, on a sample of the largest group."""
    from sklearn.metrics import silhouette_score

    points = _matrix_of(_space_of(index))
    members = max(members_by_group(index.groups, len(index)).values(), key=len)
    ordered = in_fixed_order(
        rows_of(points, members), None if weights is None else weights[members]
    )
    points, weights = sampled(*ordered, _MOST_JUDGED)
    if isinstance(points, np.ndarray):
        distances = np.sqrt(squared_distances(points, points))
    else:
        from sklearn.metrics import pairwise_distances

        distances = pairwise_distances(points)
    scores = {1: -np.inf}
    for count in range(2, min(_MOST_SUGGESTED, len(distances) - 1) + 1):
        centres = fit_centres(points, weights, count, seed, _STARTS_TO_JUDGE).centres
        if len(centres) < count:
            break
        labels = nearest_centres(points, centres)[0]
        scores[count] = round(silhouette_score(distances, labels, metric="precomputed"), 6)
    return {N_CLUSTERS.name: max(scores, key=scores.__getitem__)}


PSEUDOCODE = (
    Line("place the starting centres"),
    Line(
        "put each point with its nearest centre",
        "Of the starting centres, that of cluster {cluster} is nearest to {point}, at {distance}.",
    ),
    Line("repeat:"),
    Line(
        "  move each centre to its points' mean",
        "Round {value}: each centre moves to the mean of its points.",
    ),
    Line(
        "  points change to a nearer centre",
        "Now the centre of cluster {cluster} is the nearest to {point}, at {distance}.",
    ),
    Line("until the centres hardly move", "The centres have settled, so the clusters are final."),
)
_, PLACE, _, MOVE, CHANGE, SETTLE = range(len(PSEUDOCODE))


def steps(index: Index, n_clusters: int, seed: int, weights: Floats | None) -> Iterator[Step]:
    """Replay the rounds of Lloyd's algorithm, from the start that gave the best fit."""
    space = _space_of(index)
    everyone = _matrix_of(space)
    for members, fit, first_label in _parts(index, everyone, n_clusters, seed, weights).values():
        members = members[np.argsort(index.rows[members])]
        points = everyone[members]
        ordered = in_fixed_order(points, None if weights is None else weights[members])
        centres, before = fit.start, np.full(len(members), NOISE, np.int32)
        for number in range(fit.rounds + 1):
            if number:
                is_last = number == fit.rounds
                centres = fit.centres if is_last else lloyd(*ordered, centres, 1).cluster_centers_
                yield Action.FINISH, members[0], NOISE, MOVE, number
            labels, norms = nearest_centres(points, centres)
            distances, line = space.from_norm(norms), CHANGE if number else PLACE
            for at in np.flatnonzero(labels != before):
                yield Action.JOIN, members[at], labels[at] + first_label, line, distances[at]
            before = labels
        yield Action.FINISH, members[0], NOISE, SETTLE, 0


def explain(question: Question) -> Iterator[str]:
    index, point, weights = question.subject.index, question.subject.point, question.subject.weights
    space, given = _space_of(index), question.parameters
    points = _matrix_of(space)
    parts = _parts(index, points, int(given["n_clusters"] or 1), int(given["seed"] or 0), weights)
    part = parts[0 if index.groups is None else int(index.groups[point])]
    norms = np.sqrt(squared_distances(points[[point]], part.fit.centres)[0])
    nearest, *others = map(question.distance, space.from_norm(np.sort(norms)[:2]))
    yield f"It joins the nearest centre, which is {nearest} away."
    if others:
        yield f"The next nearest centre is {others[0]} away."
    yield "k-means leaves no point as noise, however far it is from every centre."


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "kmeans",
            run,
            label="K-means",
            description="Divides the points into a given number of round clusters, even where "
            "there is no gap between them. It leaves no noise.",
            citation="Lloyd 1982, with the starting centres of Arthur and Vassilvitskii 2007",
            parameters=(N_CLUSTERS, SEED),
            weighted=True,
            needs_coordinates=True,
            steps=steps,
            pseudocode=PSEUDOCODE,
            suggest=suggest,
            undivided=lambda *_: {N_CLUSTERS.name: 1},
            for_count=for_count,
            explain=explain,
            predict=predict,
        )
    ]
