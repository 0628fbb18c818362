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
    stage,
)
from densiscope_plugins.transforms._umap_process import lay_out

_MOST_COMPONENTS = 30
_MOST_FITTED_VALUES = 8_000_000
_FEWEST_FOR_UMAP = 6
_FEWEST_SUITED_COLUMNS = 4  # In fewer, the rows are dense enough to show their groups as they are.
_SUITED_ROWS = range(50, 50_001)  # Fewer are all each other's neighbours, and more take minutes.


_VARIANCE = Parameter(
    "variance",
    float,
    0.9,
    label="Variance kept",
    help="The share of the variance that the components must hold. From 2 to 30 are kept.",
    above=0,
    maximum=1,
)
_NEIGHBOURS = Parameter(
    "n_neighbors",
    int,
    40,  # With the usual 15, a group falls apart into islands.
    label="Neighbours",
    help="How many of each row's nearest rows UMAP keeps near. Fewer give smaller, finer groups.",
    minimum=4,
    maximum=500,
)
_LEAST_DISTANCE = Parameter(
    "min_dist",
    float,
    0.0,  # Tight groups are the easiest to cluster.
    label="Spacing",
    help="How far apart UMAP holds near rows, from 0 to 1.",
    minimum=0,
    maximum=1,
)


def fit_components(points: Floats, variance: float) -> FittedTransform:
    """Keep the components that hold that share of the variance: at least 2, and at most 30."""
    from sklearn.decomposition import PCA

    sample = points[:: 1 + points.size // _MOST_FITTED_VALUES]
    centre, axes = sample.mean(axis=0), np.eye(points.shape[1], 2)
    if size := np.ptp(sample, axis=0).max():
        fitted = PCA(min(_MOST_COMPONENTS, *sample.shape), random_state=0)
        shares = fitted.fit((sample - centre) / size).explained_variance_ratio_.cumsum()
        axes = fitted.components_[: max(2, int(np.searchsorted(shares, variance)) + 1)].T
    return FittedTransform(lambda values: (values - centre) @ axes)


def embed(index: Index, n_neighbors: int, min_dist: float) -> Floats:
    """Place the points in a plane. Copies of a point are laid out once, and share its place."""
    stage("Finding neighbours for UMAP")
    listed = index.nearest(min(n_neighbors, len(index)))
    originals = listed.points[:, 0]
    is_original = originals == np.arange(len(index))
    if (count := int(is_original.sum())) < _FEWEST_FOR_UMAP:
        raise InputError(f"UMAP needs {_FEWEST_FOR_UMAP} different rows, and there are {count}.")
    width = min(n_neighbors, max(4, count // 3))
    near = Neighbours(listed.points[is_original, :width], listed.distances[is_original, :width])
    # Each search may scan every pair, so only the lists that hold a copy are made again.
    asking = is_original & ~is_original[listed.points[:, :width]].all(axis=1)
    if asking.any():
        again = index.nearest(width, asking=asking, among=is_original)
        near.points[asking[is_original]], near.distances[asking[is_original]] = again
    if np.isinf(near.distances).any():
        raise InputError(f"UMAP needs the distances from each row to its {width - 1} nearest.")
    # In row order and with no unit, so that neither the index nor the unit changes the layout.
    order = np.argsort(index.rows[is_original])
    numbers = np.empty(len(index), np.int32)
    numbers[np.flatnonzero(is_original)[order]] = np.arange(count)
    if not 0 < (unit := near.distances.mean()) < np.inf:
        raise InputError("UMAP needs distances that are finite and not all zero.")
    distances = (near.distances[order] / unit).astype(np.float32)
    return lay_out(numbers[near.points[order]], distances, min_dist)[numbers[originals]]


def _umap_strength(data: DataSummary) -> float:
    is_wide = max(data.columns, data.sample.shape[1]) >= _FEWEST_SUITED_COLUMNS
    return 0.6 if is_wide and data.rows in _SUITED_ROWS else 0


@hookimpl
def densiscope_transforms() -> list[Transform]:
    return [
        Transform(
            "pca",
            fit_components,
            label="Principal components",
            description="The directions that hold most of the variance, from 2 to 30 of them.",
            parameters=(_VARIANCE,),
            reduces=True,
        ),
        Transform(
            "umap",
            label="UMAP",
            description="A plane in which near rows stay near. It keeps neither sizes nor gaps.",
            reduces=True,
            embed=embed,
            parameters=(_NEIGHBOURS, _LEAST_DISTANCE),
            citation="McInnes, Healy and Melville 2018",
            suits=(
                UseCase(
                    "many_columns",
                    _umap_strength,
                    "The groups overlap in {columns:,} columns",
                    "they were found on a UMAP embedding",
                ),
            ),
        ),
    ]
