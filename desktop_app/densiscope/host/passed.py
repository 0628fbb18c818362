"""A metric that a caller passes in place of a name."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from densiscope.api import InputError, Metric, RowSpace

PassedMetric: TypeAlias = Metric | Callable[[Any, Any], float]


def as_metric(passed: PassedMetric, points: Any) -> Metric:
    """Return a `Metric` for what the caller passed, which may be a function of two rows.

    The function gets two arrays of numbers, or two strings if `points` is a flat list of text.
    """
    if isinstance(passed, Metric):
        return passed
    if not callable(passed):
        raise InputError(
            f"metric must be a name, a Metric or a function of two rows, not {passed!r}."
        )
    return Metric(
        getattr(passed, "__name__", "function").strip("<>"),
        lambda rows: RowSpace(rows, passed, place=np.asarray),
        takes="text" if _holds_texts(points) else "numbers",
        unit="",
    )


def _holds_texts(points: Any) -> bool:
    is_flat = isinstance(points, list | tuple) or len(getattr(points, "shape", ())) == 1
    return is_flat and any(isinstance(each, str) for each in points)
