"""A digest of all the source that a kernel's code follows from.

It holds no path, time or version of Python, so code that was compiled elsewhere is found by it.
"""

import hashlib
import marshal
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba", "typing")
"""Modules whose functions numba compiles from its own definitions, and not from their source."""


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    """The digest of a source file, whatever its line endings."""
    return _content_digest(path, Path(path).stat().st_mtime_ns)


@cache
def _content_digest(path: str | Path, _modified: int) -> str:
    return hashlib.sha256(Path(path).read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def source_digest(function: Callable[..., Any]) -> str:
    """The digest of the file that defines a function, or of its bytecode if it has no file."""
    try:
        return file_digest(function.__code__.co_filename)
    except OSError:
        return digest(marshal.dumps(function.__code__))


def function_facts(function: Callable[..., Any], callers: tuple[object, ...] = ()) -> object:
    """Describe a function by its place in its file, and by every value that it refers to."""
    code, callers = function.__code__, (*callers, function)
    names = sorted(set(_names(code)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += function.__defaults__ or ()
    return code.co_qualname, code.co_firstlineno, [_facts(each, names, callers) for each in values]


def _names(code: CodeType) -> Iterator[str]:
    """The names of the globals and attributes that some code uses."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _facts(value: Any, names: list[str], callers: tuple[object, ...]) -> object:
    """Describe a value as far as compiled code depends on it. `names` may be its attributes."""
    value = getattr(value, "py_func", value)  # A function under one of numba's decorators.
    if any(caller is value or caller is getattr(value, "function", ...) for caller in callers):
        return "recursion"
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] in _LIBRARIES:
            return value.__name__
        found = (getattr(value, name) for name in names if name in vars(value))
        return [_facts(each, names, (*callers, value)) for each in found]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, digest(value.tobytes())
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_facts(each, names, callers) for each in value]
    if isinstance(value, type):
        members = {name: each.value for name, each in getattr(value, "__members__", {}).items()}
        return value.__name__, getattr(value, "_fields", ()), members
    if hasattr(type(value), "fingerprint"):
        return value.fingerprint(callers)
    if hasattr(value, "__globals__") and value.__module__.partition(".")[0] not in _LIBRARIES:
        return source_digest(value), function_facts(value, callers)
    return re.sub(r" at 0x\w+", "", repr(value))
