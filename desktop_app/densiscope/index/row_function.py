"""Compiling a plugin's function of two rows into the loop that calls it."""

import dis
import inspect
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, is_jitted
from numba.np.arrayobj import populate_array

from densiscope.api import Array

_KNOWN_TO_NUMBA = {"numba", "numpy", *sys.stdlib_module_names}
# Bounds checks and Python's error model turn a slip into an error, and not a wrong answer.
_jit = partial(numba.njit, boundscheck=True, error_model="python", no_cfunc_wrapper=True)
_helper = partial(_jit, forceinline=True, no_cpython_wrapper=True)


def _within_domain(function: Any, low: float, high: float) -> Any:
    """Wrap a math function so that it raises outside `low` to `high`, as in plain Python.

    numba would give a NaN, which `max` or `if` could hide.
    """

    def checked(value: float) -> Any:
        if value < low or value > high:
            raise ValueError("math domain error")
        return function(value)

    return _helper(checked)


_STRICT: dict[Any, Any] = {
    math.sqrt: _within_domain(math.sqrt, 0.0, math.inf),
    **{f: _within_domain(f, -1.0, 1.0) for f in (math.acos, math.asin)},
    **{f: _within_domain(f, math.ulp(0), math.inf) for f in (math.log, math.log2, math.log10)},
}
_strict_math = ModuleType("math")
vars(_strict_math).update(vars(math), **{f.__name__: strict for f, strict in _STRICT.items()})
_STRICT[math] = _strict_math


def compile_row_function(function: Any, points: Array) -> Any:
    """Compile a distance function into a loop over pairs of rows, and return the loop.

    The loop takes `(ours, theirs, stride, distances)`. It fills row i of `distances` by measuring
    row i of `ours` against the rows of `theirs` from `i * stride` on. numba's own error is raised
    if `function` cannot be compiled.
    """
    distance, row = _of_two_rows(function), _row_copier(points.shape[1])

    def loop(ours: Array, theirs: Array, stride: int, distances: Array) -> None:
        for line in range(distances.shape[0]):
            for column in range(distances.shape[1]):
                a, b = row(ours, line), row(theirs, line * stride + column)
                distances[line, column] = distance(a, b)

    block = numba.from_dtype(points.dtype)[:, ::1]
    signature = types.void(block, block, types.intp, types.float64[:, ::1])
    with _refusing_unset_variables():
        return _jit(signature, nogil=True)(loop)


@contextmanager
def _refusing_unset_variables() -> Iterator[None]:
    """Make compiling fail if a plugin may use an unset variable, which numba would read as 0."""
    with global_compiler_lock, warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", r"(?s).*uninitialized variable(?!.*numba[/\\])")
        before, numba.config.ALWAYS_WARN_UNINIT_VAR = numba.config.ALWAYS_WARN_UNINIT_VAR, True
        try:
            yield
        finally:
            numba.config.ALWAYS_WARN_UNINIT_VAR = before


def _of_two_rows(function: Any) -> Any:
    """Return `function` as a jitted function of two rows, with other arguments as constants.

    The call is generated as source, because numba does not support `partial`.
    """
    bound = function if isinstance(function, partial) else partial(function)
    if not is_jitted(inner := _for_numba(bound.func, {})):
        raise TypeError(f"it is a {type(inner).__name__}, and not a plain Python function")
    call = inspect.signature(bound.func).bind(*bound.args, None, None, **bound.keywords)
    call.apply_defaults()
    constants = {f"_{name}": _for_numba(value, {}) for name, value in call.arguments.items()}
    arguments = list(constants)
    arguments[len(bound.args) : len(bound.args) + 2] = "a", "b"
    source = f"lambda a, b: inner({', '.join(arguments)})"
    return _jit(inline="always")(eval(source, {"inner": inner, **constants}))


def _for_numba(value: Any, done: dict[Any, Any]) -> Any:
    """Return a value in a form that numba accepts. `done` holds the functions already seen.

    A Python function becomes a jitted copy, whose globals and closure are converted too.
    """
    if isinstance(value, list):
        return tuple(value)
    if inspect.ismodule(value) or inspect.isbuiltin(value):
        return _STRICT.get(value, value)
    value = value.py_func if is_jitted(value) else value
    if not inspect.isfunction(value) or str(value.__module__).split(".")[0] in _KNOWN_TO_NUMBA:
        return value
    if value not in done:
        names = {"abs": np.abs, **value.__globals__}  # numba's own abs takes no array.
        originals = value.__closure__ or ()
        cells = tuple(CellType() for _ in originals)
        copy = FunctionType(value.__code__, names, None, value.__defaults__, cells)
        # A loop must be inlined to be vectorised, but inlining stops array expressions fusing.
        loops = any(step.opname == "FOR_ITER" for step in dis.get_instructions(value))
        done[value] = _helper(copy, inline="always" if loops else "never")
        for name in _names_in(value.__code__) & names.keys():
            names[name] = _for_numba(names[name], done)
        for cell, original in zip(cells, originals, strict=True):
            cell.cell_contents = _for_numba(original.cell_contents, done)
    return done[value]


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*nested)


def _row_copier(width: int) -> Any:
    """Return a numba function that copies one row of a matrix onto the stack.

    The copy makes it harmless for a plugin to change its arguments. As the width is constant and
    there is no reference count, LLVM unrolls the loops and usually drops the copy.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = context.make_array(signature.args[0])(context, builder, values[0])
        item, constant = matrix.data.type.pointee, partial(context.get_constant, types.intp)
        size, length = constant(context.get_abi_sizeof(item)), constant(width)
        copy = cgutils.alloca_once(builder, item, size=width)
        source = builder.gep(matrix.data, [builder.mul(values[1], length)])
        cgutils.raw_memcpy(builder, copy, source, length, size)
        row = context.make_array(signature.return_type)(context, builder)
        return populate_array(row, copy, [length], [size], size, meminfo=None)._getvalue()

    return intrinsic(lambda _, matrix, line: (matrix.copy(ndim=1)(matrix, types.intp), emit))
