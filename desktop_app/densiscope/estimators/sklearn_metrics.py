"""Translating scikit-learn's `metric`, `p` and `metric_params` into a Densiscope metric."""

from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS

from densiscope.api import BlockSpace, Floats, InputError, Metric, NormSpace
from densiscope.host.passed import PassedMetric
from densiscope.host.registry import Registry, default_registry

# Rows with NaN never reach a metric, so nan_euclidean has nothing to skip.
_SAME = {
    "infinity": "chebyshev",
    "p": "minkowski",
    "nan_euclidean": "euclidean",
    "matching": "hamming",
}
_NORMS = {1: "cityblock", 2: "euclidean", np.inf: "chebyshev"}
_FROM_SCIPY = {"braycurtis", "canberra", *PAIRWISE_BOOLEAN_FUNCTIONS} - {"jaccard"}
_WEIGHTED_IN_SCIPY = {"chebyshev", "correlation", "cosine", "hamming", "jaccard", "sqeuclidean"}


def resolved(
    metric: str | PassedMetric, p: float | None, given: Mapping[str, Any]
) -> tuple[Registry, str, dict[str, Any]]:
    """A registry that has the metric, its name there, and the values of its parameters.

    A name of scikit-learn's keeps its meaning even where a user's plugin has taken it.
    """
    registry, parameters = default_registry(), dict(given)
    if isinstance(metric, str):
        metric, parameters = _named(metric, p, parameters)
    elif parameters and not isinstance(metric, Metric):
        metric, parameters = update_wrapper(partial(metric, **parameters), metric), {}
    if isinstance(metric, str):
        return registry, registry.metrics.built_in_name(metric), parameters
    return *registry.with_metric(metric), parameters


def _named(
    name: str, p: float | None, given: dict[str, Any]
) -> tuple[str | Metric, dict[str, Any]]:
    """Return the metric that a scikit-learn name stands for, and its remaining parameters."""
    given = {key: value for key, value in given.items() if value is not None}
    if name in _FROM_SCIPY or (name in _WEIGHTED_IN_SCIPY and "w" in given):
        return _from_scipy(name, given), {}
    name, power = _SAME.get(name, name), given.pop("p", 2 if p is None else p)
    if name == "haversine":
        return Metric(name, _on_unit_sphere, unit=""), given
    if name == "minkowski" and (power < 1 or ("w" in given and power == np.inf)):
        return _from_scipy(name, given | {"p": power}), {}
    if name in ("minkowski", "euclidean", "cityblock") and "w" in given:
        power = {"euclidean": 2, "cityblock": 1}.get(name, power)
        return _stretched(name, _weights(given.pop("w")) ** (1 / power), power), given
    if name == "minkowski":
        return (_NORMS[power], given) if power in _NORMS else (name, given | {"p": power})
    if name == "seuclidean" and "V" in given:
        variances = np.asarray(given.pop("V"), np.float64)
        if variances.ndim != 1 or not (variances > 0).all():
            raise InputError("V in metric_params needs a variance above 0 for each column.")
        return _stretched(name, variances**-0.5, 2), given
    if name == "mahalanobis" and given.keys() & {"V", "VI"}:
        inverse = given.pop("VI") if "VI" in given else np.linalg.inv(given["V"])
        given.pop("V", None)
        return _whitened(np.asarray(inverse, np.float64)), given
    return name, given


def _weights(values: Any) -> Floats:
    numbers = np.asarray(values, np.float64)
    if numbers.ndim != 1 or not (numbers >= 0).all():
        raise InputError("w in metric_params needs one number a column, and none negative.")
    return numbers


def _from_scipy(name: str, given: dict[str, Any]) -> Metric:
    def place(rows: Floats) -> Any:
        return rows != 0 if name in PAIRWISE_BOOLEAN_FUNCTIONS else rows

    def distances(first: Floats, second: Floats) -> Any:
        # Two rows of zeros give 0 / 0, and are equal.
        return np.nan_to_num(cdist(first, second, _SAME.get(name, name), **given), copy=False)

    return Metric(name, lambda rows: BlockSpace(place(rows), distances, place=place), unit="")


def _mapped(name: str, width: int, function: Callable[[Floats], Floats], p: float) -> Metric:
    """The Lp distance after a linear map of rows that have `width` columns."""

    def space(points: Floats) -> NormSpace:
        if points.shape[1] != width:
            raise InputError(f"metric_params is for {width} columns, and X has {points.shape[1]}.")
        # Subtract a row first, so that a large offset costs no precision.
        origin = points[0].copy()
        return NormSpace(function(points - origin), p, place=lambda new: function(new - origin))

    return Metric(name, space, unit="")


def _stretched(name: str, factors: Floats, p: float) -> Metric:
    return _mapped(name, len(factors), lambda rows: rows * factors, p)


def _whitened(inverse: Floats) -> Metric:
    """Return the Mahalanobis metric for an inverse covariance matrix."""
    spreads, axes = np.linalg.eigh((inverse + inverse.T) / 2)
    if spreads[0] < -1e-9 * spreads[-1]:
        raise InputError("The covariance in metric_params must be positive semi-definite.")
    whitening = axes * np.sqrt(spreads.clip(0))
    # Unlike a BLAS product, einsum gives equal rows exactly equal results.
    return _mapped("mahalanobis", len(axes), lambda rows: np.einsum("ij,jk", rows, whitening), 2)


def _on_unit_sphere(radians: Floats) -> NormSpace:
    """Return the space for scikit-learn's haversine, whose angles and distances are radians."""

    def place(rows: Floats) -> Floats:
        (latitude, longitude), width = rows.T, np.cos(rows[:, 0])
        return np.column_stack(
            [width * np.cos(longitude), width * np.sin(longitude), np.sin(latitude)]
        )

    if radians.shape[1] != 2:
        raise InputError("The metric haversine needs two columns: latitude and longitude.")
    return NormSpace(
        place(radians),
        to_norm=lambda arc: np.where(arc < np.pi, 2 * np.sin(np.minimum(arc, np.pi) / 2), arc),
        from_norm=lambda chord: np.where(
            chord < np.inf, 2 * np.arcsin(np.minimum(chord / 2, 1)), chord
        ),
        place=place,
    )
