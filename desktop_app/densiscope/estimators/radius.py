"""The estimators that have an eps: DBSCAN and its two variants."""

from typing import Any, Self

import numpy as np
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin

from densiscope.api import InputError, Result
from densiscope.estimators.base import Estimator, rows_at


class _WithCores(Estimator):
    """The base of the estimators that report `core_sample_indices_` and `components_`."""

    eps: float
    min_samples: int

    def _fit(self, rows: Any, algorithm: str, **others: Any) -> Result:
        if self.eps is None:  # The engine would take None as a request to suggest eps.
            raise InputError("eps must be a number, not None.")
        result = self._run(rows, algorithm, eps=self.eps, min_samples=self.min_samples, **others)
        self.core_sample_indices_ = np.flatnonzero(result.core)
        self.components_ = rows_at(rows, self.core_sample_indices_)
        return result


class DBSCAN(_WithCores, cluster.DBSCAN):  # type: ignore[misc]
    """scikit-learn's DBSCAN, with its arguments, labels and attributes, and also `predict`.

    `algorithm`, `leaf_size` and `n_jobs` are ignored. Memory is linear in the rows at any eps.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A row counts toward `min_samples` by its `sample_weight`."""
        rows = self._rows_to_fit(X)
        self._fit(rows, "dbscan", weights=_weights(sample_weight, rows.shape[0]))
        return self


def _weights(given: Any, count: int) -> Any:
    if given is None:
        return None
    weights = np.array(given, np.float64)
    if not np.isfinite(weights).all():
        raise InputError("sample_weight must not hold NaN or infinity.")
    if not weights.any():
        raise InputError("sample_weight must have a weight that is not zero.")
    return weights if weights.ndim else np.full(count, weights)


class JavaDBSCAN(_WithCores, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The algorithm `java-dbscan`, whose result depends on the order of the rows.

    Its arguments and attributes mean what those of `DBSCAN` do.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        p: float | None = None,
    ) -> None:
        self.eps, self.min_samples = eps, min_samples
        self.metric, self.metric_params, self.p = metric, metric_params, p

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X."""
        self._fit(self._rows_to_fit(X), "java-dbscan")
        return self


class GaussDBSCAN(_WithCores, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The algorithm `gauss-dbscan`, with its parameters `k`, `sigma`, `ratio` and `border`.

    The other arguments and attributes are as for `DBSCAN`. `density_` has each row's density, and
    `peak_indices_` lists the peaks.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        k: int = 8,
        sigma: float | None = None,
        ratio: float = 0.7,
        border: str = "nearest",
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        p: float | None = None,
    ) -> None:
        self.eps, self.min_samples = eps, min_samples
        self.k, self.sigma, self.ratio, self.border = k, sigma, ratio, border
        self.metric, self.metric_params, self.p = metric, metric_params, p

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X."""
        own = {"k": self.k, "sigma": self.sigma, "ratio": self.ratio, "border": self.border}
        extras = self._fit(self._rows_to_fit(X), "gauss-dbscan", **own).extras
        self.density_, self.peak_indices_ = extras["density"].copy(), np.flatnonzero(extras["peak"])
        return self
