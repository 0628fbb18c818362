"""What the estimators share: a run on the pipeline that survives pickling, and `predict`."""

from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted, validate_data

from densiscope.api import NOISE, Hierarchy, InputError, Ints, Metric, Result
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, find_hierarchy, run_settings
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.estimators.sklearn_metrics import resolved
from densiscope.predict.prediction import predict
from densiscope.prepare.row_arrays import RowArrays

PRECOMPUTED = "precomputed"


class Fitted:
    """A finished run with its input rows. A pickle omits the index, which is rebuilt on demand."""

    def __init__(
        self, rows: Any, weights: Any, metric: tuple[Any, ...], algorithm: str, **parameters: Any
    ) -> None:
        """Run the algorithm on the rows. `metric` holds the arguments for `resolved`."""
        self.rows, self.weights, self._metric = rows, weights, metric
        self._algorithm, self._parameters = algorithm, parameters
        source, settings = self._prepared
        self.result: Result = run_settings(self.dataset, settings, {}, source.registry).result

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    @cached_property
    def _prepared(self) -> tuple[Matrix, Settings]:
        registry, metric, parameters = resolved(*self._metric)
        algorithm = registry.algorithms.built_in_name(self._algorithm)
        for each in registry.algorithms[algorithm].parameters:
            if each.name in parameters:
                raise InputError(f"metric_params cannot set {each.name}.")
        source = Matrix(self.rows, registry, RowArrays(self.weights))
        settings = Settings(algorithm, metric, parameters=parameters | self._parameters)
        return source, source.settle(settings)

    @property
    def dataset(self) -> Dataset:
        source, settings = self._prepared
        return source.dataset(settings)

    @property
    def _run(self) -> Run:
        return Run(self._prepared[1], self.result, self.dataset.points.exclusions, (), 0)

    def predict(self, rows: Any) -> Ints:
        return predict(self._prepared[0], self._run, rows).run.result.labels

    def hierarchy(self) -> Hierarchy | None:
        return find_hierarchy(self.dataset, self._run, self._prepared[0].registry)


class Estimator:
    """A mixin that makes a scikit-learn estimator run on our engine. List it first in the bases."""

    metric: Any
    metric_params: dict[str, Any] | None
    _takes_gaps = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        inherited = getattr(cls, "_parameter_constraints", {})
        cls._parameter_constraints = inherited | {"metric": [str, callable, Metric]}

    _parameter_constraints: dict[str, Any]

    def predict(self, X: Any) -> Ints:
        """The label that each new row would have as a border point of a cluster, or -1.

        Under `metric="precomputed"`, a row has the distances to all the rows that were fitted.
        """
        check_is_fitted(self, "labels_")
        rows = self._validated(X, reset=False)
        return self._labels(self._fitted.predict(rows), rows)

    def _rows_to_fit(self, X: Any) -> Any:
        """Check the arguments and X. The rows are a copy, so `predict` outlives a change to X."""
        self._validate_params()  # type: ignore[attr-defined]
        return self._validated(X, copy=self.metric != PRECOMPUTED)

    def _validated(self, X: Any, **options: bool) -> Any:
        is_finite = not self._takes_gaps
        return validate_data(
            self, X, accept_sparse="csr", ensure_all_finite=is_finite, order="C", **options
        )

    def _run(self, rows: Any, algorithm: str, weights: Any = None, **parameters: Any) -> Result:
        metric = self.metric, getattr(self, "p", None), deepcopy(self.metric_params or {})
        self._fitted = Fitted(rows, weights, metric, algorithm, **parameters)
        self.labels_ = self._labels(self._fitted.result.labels, rows)
        return self._fitted.result

    def _labels(self, labels: Ints, rows: Any) -> Ints:
        """Return scikit-learn's labels: rows for which the metric is undefined become noise."""
        return np.maximum(labels, NOISE, dtype=np.intp)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == PRECOMPUTED
        return tags


def rows_at(rows: Any, places: Ints) -> Any:
    return rows[places] if issparse(rows) else rows.take(places, axis=0)
