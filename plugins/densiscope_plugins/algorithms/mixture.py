"""A Gaussian mixture: each point belongs to the likeliest of a given number of oval clusters."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from densiscope.api import (
    Algorithm,
    Floats,
    Index,
    InputError,
    Ints,
    NewRows,
    Question,
    Result,
    hookimpl,
    stage,
)
from densiscope_plugins.algorithms import kmeans
from densiscope_plugins.algorithms._gaussians import Gaussians, fit_gaussians
from densiscope_plugins.algorithms._parts import (
    N_CLUSTERS,
    SEED,
    Part,
    assigned,
    fitted_parts,
    for_count,
    space_of,
)

_MOST_CLUSTERS = 100  # Each has a shape to fit, from a sample of a few thousand points.


def _points_of(owner: Index | NewRows) -> Floats:
    points = space_of(owner, "A Gaussian mixture").points
    if not isinstance(points, np.ndarray):
        raise InputError(
            "A Gaussian mixture cannot use a sparse matrix. Set `reduce` to `umap`, or choose "
            "another algorithm."
        )
    return np.asarray(points, np.float64)


def _parts(
    index: Index, n_clusters: int, seed: int, weights: Floats | None
) -> dict[int, Part[Gaussians]]:
    return fitted_parts(fit_gaussians, index, _points_of(index), n_clusters, seed, weights)


def run(index: Index, n_clusters: int, seed: int, weights: Floats | None) -> Result:
    stage("Fitting the mixture")
    parts = _parts(index, n_clusters, seed, weights)
    labels, chances = assigned(parts, _points_of(index), index.groups)
    return Result(labels, np.zeros(len(index), bool), {"probability": chances})


def predict(
    new_rows: NewRows, result: Result, n_clusters: int, seed: int, weights: Floats | None
) -> Ints:
    """A new row joins the likeliest cluster of its group. In a group that is new, it is noise."""
    parts = _parts(new_rows.index, n_clusters, seed, weights)
    return assigned(parts, _points_of(new_rows), new_rows.groups)[0]


def explain(question: Question) -> Iterator[str]:
    subject, given = question.subject, question.parameters
    index, point = subject.index, [subject.point]
    parts = _parts(index, int(given["n_clusters"] or 1), int(given["seed"] or 0), subject.weights)
    groups = None if index.groups is None else index.groups[point]
    chance = assigned(parts, _points_of(index)[point], groups)[1][0]
    yield (
        f"It joins the cluster that it most likely belongs to, with a probability of {chance:.0%}."
    )
    yield "A mixture leaves no point as noise, however far it is from every cluster."


@hookimpl
def densiscope_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "mixture",
            run,
            label="Gaussian mixture",
            description="Divides the points into a given number of oval clusters, each with its "
            "own size and shape. They may overlap, and there is no noise.",
            citation="Dempster, Laird and Rubin 1977",
            parameters=(replace(N_CLUSTERS, maximum=_MOST_CLUSTERS), SEED),
            weighted=True,
            needs_coordinates=True,
            suggest=kmeans.suggest,
            undivided=lambda *_: {N_CLUSTERS.name: 1},
            for_count=for_count,
            explain=explain,
            predict=predict,
        )
    ]
