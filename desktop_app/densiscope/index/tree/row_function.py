"""Compiling a plugin's function of two rows."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types

from densiscope.api import Floats, Ints, in_parallel
from densiscope.api.compiling import jit

_ROW = types.Array(types.float64, 1, "C", readonly=True)
_DISTANCE = types.float64(_ROW, _ROW)


def _measure(
    function: Any, points: Floats, sources: Ints, targets: Ints, distances: Floats
) -> None:
    for pair in range(len(distances)):
        distances[pair] = function(points[sources[pair]], points[targets[pair]])


@cache
def _measuring_loop() -> Any:
    """Typed by the function's signature alone, so one cached loop serves every plugin."""
    loop: Any = jit(_measure)
    rows, matrix = types.int32[::1], _ROW.copy(ndim=2)
    loop.compile((types.FunctionType(_DISTANCE), matrix, rows, rows, types.float64[::1]))
    loop.disable_compile()
    return loop


def compile_row_function(function: Any, points: Floats) -> Callable[[Ints, Ints], Floats]:
    """Raises whatever numba does if it cannot compile `function`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Bounds checks turn a plugin's slip into an error, where it would be a wrong answer.
        options = {"nogil": True, "boundscheck": True, "error_model": "numpy"}
        fast = numba.njit(_DISTANCE, **options)(getattr(function, "py_func", function))
    loop, points = _measuring_loop(), np.ascontiguousarray(points)

    def paired(sources: Ints, targets: Ints) -> Floats:
        arrays = sources.astype(np.int32), targets.astype(np.int32), np.empty(len(sources))

        def measure(first: int, last: int) -> None:
            loop(fast, points, *(array[first:last] for array in arrays))

        in_parallel(measure, len(sources), grain=8192, report=False)
        return arrays[-1]

    return paired
