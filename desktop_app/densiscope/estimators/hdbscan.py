"""The HDBSCAN estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn import cluster
from sklearn.utils.validation import check_is_fitted

from densiscope.api import EXCLUDED, NOISE, NONE, Floats, InputError, Ints, ranked
from densiscope.estimators.base import PRECOMPUTED, Estimator, rows_at

INFINITE, MISSING = -2, -3
_TRUNK = 1  # The branch that stands for the root, where that may be kept.
_PAIRS_AT_ONCE = 1 << 22


class HDBSCAN(Estimator, cluster.HDBSCAN):  # type: ignore[misc]
    """scikit-learn's HDBSCAN, with its arguments and attributes, and also `predict`.

    `algorithm`, `leaf_size`, `n_jobs` and `copy` are ignored, and `alpha` must be 1. Tied links
    break at once, and clusters are numbered by their first row. `outlier_scores_` has GLOSH scores.
    """

    _takes_gaps = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X. A row with an infinity is labelled -2, and a row with NaN -3."""
        rows = self._rows_to_fit(X)
        if self.alpha != 1:
            raise InputError(f"alpha must be 1, not {self.alpha}: no other value is supported.")
        if self.store_centers and self.metric == PRECOMPUTED:
            raise InputError("store_centers needs the rows, and not precomputed distances.")
        count, min_samples = rows.shape[0], self.min_samples or self.min_cluster_size
        if count == 1 or min_samples > count:
            raise InputError(
                f"HDBSCAN needs two rows or more, and min_samples ({min_samples}) must be at most "
                f"their number, but n_samples={count}."
            )
        self._min_samples = min_samples
        extras = self._run(
            rows,
            "hdbscan",
            min_cluster_size=self.min_cluster_size,
            min_samples=min_samples,
            selection=self.cluster_selection_method,
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size,
            allow_single_cluster=self.allow_single_cluster,
        ).extras
        if self.allow_single_cluster and self._fitted.result.cluster_count == 1:
            self._trim_single_cluster()
        self.probabilities_ = np.where(self.labels_ > NOISE, extras["probability"], 0)
        self.probabilities_[self.labels_ == MISSING] = np.nan
        self.outlier_scores_ = extras["outlier"]
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = _dense(self._centroids())
        if self.store_centers in ("medoid", "both"):
            self.medoids_ = _dense(rows_at(rows, self._medoid_rows()))
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Ints:
        """The labels of DBSCAN* from the links shorter than `cut_distance`, with no new search."""
        check_is_fitted(self, "labels_")
        dataset = self._fitted.dataset
        tree = dataset.index.density_tree(self._min_samples)
        is_start = ranked(tree.gaps) >= ranked(cut_distance)
        starts = np.flatnonzero(is_start)
        is_large = np.diff(starts, append=len(dataset)) >= min_cluster_size
        first_rows = np.minimum.reduceat(dataset.index.rows[tree.line], starts)
        numbers, labels = np.full(len(starts), NOISE), np.empty(len(dataset), np.intp)
        numbers[is_large] = first_rows[is_large].argsort().argsort()
        labels[tree.line] = numbers[np.cumsum(is_start) - 1]
        return self._labels(dataset.to_rows(labels, EXCLUDED), self._fitted.rows)

    def _trim_single_cluster(self) -> None:
        """Turn points of a lone root cluster into noise where scikit-learn does so.

        scikit-learn drops every point that falls out above epsilon, and all the points of a root
        that is a leaf.
        """
        tree, epsilon = self._fitted.hierarchy(), self.cluster_selection_epsilon
        assert tree
        if tree.labels[_TRUNK] != NONE:
            is_leaf = self.cluster_selection_method == "leaf" and len(tree) == _TRUNK + 1
            dropped = tree.falls_out > (-np.inf if is_leaf else ranked(epsilon or np.inf))
            self._fitted.result.labels[dropped] = self.labels_[dropped] = NOISE

    def _labels(self, labels: Ints, rows: Any) -> Ints:
        labels, excluded = labels.astype(np.intp), np.flatnonzero(labels == EXCLUDED)
        if len(excluded):
            sums = np.asarray(abs(rows_at(rows, excluded)).sum(axis=1), np.float64).ravel()
            labels[excluded] = np.select(
                [np.isnan(sums), np.isinf(sums)], [MISSING, INFINITE], NOISE
            )
        return labels

    def _shares(self) -> Any:
        """A sparse matrix with a line for each cluster: its rows' probabilities, summing to 1."""
        members = np.flatnonzero(self.labels_ > NOISE)
        labels, weights = self.labels_[members], self.probabilities_[members]
        shape = self._fitted.result.cluster_count, len(self.labels_)
        return csr_array((weights / np.bincount(labels, weights)[labels], (labels, members)), shape)

    def _centroids(self) -> Any:
        return self._shares() @ self._fitted.rows

    def _medoid_rows(self) -> Ints:
        """Return each cluster's row with the least sum of distances, weighted by probability."""
        dataset, shares, medoids = self._fitted.dataset, self._shares(), []
        for start, stop in zip(shares.indptr[:-1], shares.indptr[1:], strict=True):
            members, weights = shares.indices[start:stop], shares.data[start:stop]
            points = dataset.points_of(members)
            parts = np.array_split(points, min(len(points), 1 + len(points) ** 2 // _PAIRS_AT_ONCE))
            sums = np.concatenate(
                [dataset.index.distances(part, points) @ weights for part in parts]
            )
            medoids.append(members[ranked(sums).argmin()])
        return np.array(medoids, np.intp)


def _dense(rows: Any) -> Floats:
    return np.asarray(rows.toarray() if issparse(rows) else rows, np.float64)
