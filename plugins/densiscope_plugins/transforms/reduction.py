"""Bringing many columns down to a few: principal components, and UMAP."""

import numpy as np

from densiscope.api import (
    DataSummary,
    FittedTransform,
    Floats,
    Index,
    InputError,
    Neighbours,
    Parameter,
    Transform,
    UseCase,
    hookimpl,
)
from densiscope_plugins.transforms._fuzzy_graph import fuzzy_graph
from densiscope_plugins.transforms._layout import lay_out

_MOST_COMPONENTS = 30
_MOST_FITTED_VALUES = 8_000_000
_FEWEST_FOR_UMAP = 6
_FEWEST_SUITED_COLUMNS = 4  # In fewer, the rows are dense enough to show their groups as they are.
_FEWEST_SUITED_ROWS = 50  # Fewer are all each other's neighbours.
_MOST_NARROW = 8  # In more columns of numbers, the index finds approximate neighbours quickly.
_MOST_SEARCHED_EXACTLY = 100_000  # For more, exact neighbours cost far more than the clustering.


_VARIANCE = Parameter(
    "variance",
    float,
    0.9,
    label="Variance kept",
    help="How much of the variation between rows the new columns must keep, from 0 to 1. Between "
    "2 and 30 new columns are made.",
    above=0,
    maximum=1,
)
_NEIGHBOURS = Parameter(
    "n_neighbors",
    int,
    25,  # With the usual 15, a group falls apart into islands.
    label="Neighbours",
    help="How many of each row's nearest neighbours UMAP keeps close to it. A lower value gives "
    "smaller, finer groups.",
    minimum=4,
    maximum=500,
)
_LEAST_DISTANCE = Parameter(
    "min_dist",
    float,
    0.0,  # Tight groups are the easiest to cluster.
    label="Spacing",
    help="How far apart UMAP places similar rows, from 0 to 1. A lower value packs each group "
    "more tightly.",
    minimum=0,
    maximum=1,
)
_AXES = Parameter(
    "n_components",
    int,
    2,
    label="Axes",
    help="How many new columns UMAP makes. More columns give crowded groups room to separate.",
    minimum=2,
    maximum=_MOST_COMPONENTS,
)


def fit_components(points: Floats, variance: float) -> FittedTransform:
    """Keep the components that hold that share of the variance: at least 2, and at most 30."""
    from sklearn.decomposition import PCA

    # Sorted, so that the order of the rows does not choose the sample.
    sample = points[np.argsort(points.mean(axis=1))[:: 1 + points.size // _MOST_FITTED_VALUES]]
    centre, axes = sample.mean(axis=0), np.eye(points.shape[1], 2)
    if size := np.ptp(sample, axis=0).max():
        fitted = PCA(min(_MOST_COMPONENTS, *sample.shape), random_state=0)
        shares = fitted.fit((sample - centre) / size).explained_variance_ratio_.cumsum()
        axes = fitted.components_[: max(2, int(np.searchsorted(shares, variance)) + 1)].T
    return FittedTransform(lambda values: (values - centre) @ axes)


def embed(index: Index, n_neighbors: int, min_dist: float, n_components: int) -> Floats:
    """Place the points by UMAP. Copies of a point are laid out once, and share its place."""
    nodes, near = index.neighbour_graph(n_neighbors)
    if (count := len(near.points)) < _FEWEST_FOR_UMAP:
        raise InputError(f"UMAP needs {_FEWEST_FOR_UMAP} different rows, and there are {count}.")
    width = min(n_neighbors, max(4, count // 3))
    near = Neighbours(near.points[:, :width], near.distances[:, :width])
    if np.isinf(near.distances).any():
        raise InputError(f"UMAP needs the distances from each row to its {width - 1} nearest.")
    if not 0 < near.distances.mean() < np.inf:
        raise InputError("UMAP needs distances that are finite and not all zero.")
    return lay_out(fuzzy_graph(near), min_dist, n_components)[nodes]


def _umap_strength(data: DataSummary) -> float:
    columns = max(data.columns, data.sample.shape[1])
    if columns < _FEWEST_SUITED_COLUMNS or data.rows < _FEWEST_SUITED_ROWS:
        return 0
    is_approximated = columns > _MOST_NARROW and not (data.is_sparse or data.has_categories)
    return 0.6 if is_approximated or data.rows <= _MOST_SEARCHED_EXACTLY else 0


@hookimpl
def densiscope_transforms() -> list[Transform]:
    return [
        Transform(
            "pca",
            fit_components,
            label="Principal components",
            description="Combines the columns into 2 to 30 new columns that keep most of the "
            "variation between rows.",
            parameters=(_VARIANCE,),
            reduces=True,
        ),
        Transform(
            "umap",
            label="UMAP",
            description="Rearranges the rows so that similar rows are close together. The sizes of "
            "groups and the spaces between them are not preserved.",
            reduces=True,
            embed=embed,
            parameters=(_NEIGHBOURS, _LEAST_DISTANCE, _AXES),
            citation="McInnes, Healy and Melville 2018",
            suits=(
                UseCase(
                    "many_columns",
                    _umap_strength,
                    "The groups overlap in {columns:,} columns",
                    "the rows were first rearranged with UMAP, which puts similar rows close "
                    "together",
                ),
            ),
        ),
    ]
