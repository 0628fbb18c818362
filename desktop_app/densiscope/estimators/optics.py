"""The OPTICS estimator."""

import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import cluster

from densiscope.api import EPS, EXCLUDED, NONE, InputError, Ints, ranked
from densiscope.estimators.base import Estimator

_MOST_EPS = 1e300


class _Valleys:
    """The full hierarchy of xi clusters, computed by scikit-learn when it is first asked for.

    The labels need only the innermost valleys, so `fit` does not list them all.
    """

    def __init__(self, **arguments: Any) -> None:
        self._arguments = arguments

    @cached_property
    def spans(self) -> Ints:
        with np.errstate(divide="ignore"):
            return np.asarray(cluster.cluster_optics_xi(**self._arguments)[1])


class OPTICS(Estimator, cluster.OPTICS):  # type: ignore[misc]
    """scikit-learn's OPTICS, with its arguments and attributes, and also `predict`.

    `algorithm`, `leaf_size`, `memory` and `n_jobs` are ignored.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Order the rows of X, and find the clusters in that order."""
        rows = self._rows_to_fit(X)
        min_samples = _as_count(self.min_samples, rows.shape[0], "min_samples")
        max_eps = None if self.max_eps == np.inf else _in_range(self.max_eps)
        extraction: dict[str, Any]
        if self.cluster_method == "dbscan":
            eps = self.max_eps if self.eps is None else self.eps
            if eps > self.max_eps:
                raise InputError(f"eps must be at most max_eps, {self.max_eps}, and not {eps}.")
            extraction = {"cut_eps": _in_range(eps)}
        else:
            least = self.min_cluster_size or min_samples
            extraction = {
                "xi": self.xi,
                "min_cluster_size": _as_count(least, rows.shape[0], "min_cluster_size"),
                "predecessor_correction": self.predecessor_correction,
            }
        self._run(rows, "optics", min_samples=min_samples, max_eps=max_eps, **extraction)
        self._read_walk(min_samples, max_eps or np.inf)
        self._valleys = None
        if self.cluster_method == "xi":
            self._valleys = _Valleys(
                reachability=ranked(self.reachability_),
                predecessor=self.predecessor_,
                ordering=self.ordering_,
                min_samples=min_samples,
                **extraction,
            )
        if np.isinf(self.reachability_).all():
            warnings.warn(
                "All reachability values are inf, so every row is noise. Raise max_eps.",
                stacklevel=2,
            )
        return self

    def _read_walk(self, min_samples: int, radius: float) -> None:
        """Set `ordering_`, `reachability_`, `core_distances_` and `predecessor_`.

        Rows for which the metric is undefined come last in the order, and are unreachable.
        """
        dataset = self._fitted.dataset
        walk = dataset.index.walk(min_samples, radius)
        left_out = np.flatnonzero(self._fitted.result.labels == EXCLUDED)
        self.ordering_ = np.append(dataset.rows_of(walk.order), left_out)
        self.reachability_ = dataset.to_rows(walk.reachability, np.inf)
        self.core_distances_ = dataset.to_rows(walk.cores, np.inf)
        predecessors = np.where(walk.predecessor == NONE, NONE, dataset.rows_of(walk.predecessor))
        self.predecessor_ = dataset.to_rows(predecessors.astype(np.intp), NONE)

    @property
    def cluster_hierarchy_(self) -> Ints:
        """Each xi cluster's first and last index in `ordering_`, with inner clusters first."""
        valleys: _Valleys | None = getattr(self, "_valleys", None)
        if valleys is None:
            raise AttributeError("cluster_hierarchy_ needs a fit with cluster_method='xi'.")
        return valleys.spans


def _as_count(size: float, count: int, name: str) -> int:
    """Return a size as a number of rows. A size of at most 1 is a share of the rows."""
    if size > count:
        raise InputError(f"{name} must be no greater than n_samples={count}, and is {size}.")
    return int(size) if size > 1 else max(2, int(size * count))


def _in_range(eps: float) -> float:
    """Clamp eps to the range that our algorithms accept. scikit-learn allows 0 and infinity."""
    return min(max(eps, EPS.minimum or 0), _MOST_EPS)
