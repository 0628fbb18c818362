"""A digest of all the source that a kernel's code follows from.

It holds no path, time or version of Python, so code that was compiled elsewhere is found by it.
"""

import hashlib
import marshal
import re
from collections.abc import Callable, Iterator
from functools import cache, update_wrapper
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba", "typing")
"""Modules whose functions numba compiles from its own definitions, and not from their source."""


class Sourced:
    """A function, with the digest of its file as that was when the function was defined."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)  # type: ignore[arg-type]
        self.function = function
        try:
            self.source = file_digest(function.__code__.co_filename)
        except OSError:  # It was typed in, for example in a notebook.
            self.source = digest(marshal.dumps(function.__code__))


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    """The digest of a source file, whatever its line endings."""
    return _content_digest(path, Path(path).stat().st_mtime_ns)


@cache
def _content_digest(path: str | Path, _modified: int) -> str:
    return hashlib.sha256(Path(path).read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def fingerprint(start: Sourced) -> str:
    """Digest a function's file, the files of all that it calls, and the values that they use."""
    return digest(_facts(start, [], {}))


def _facts(value: Any, names: list[str], seen: dict[object, int]) -> object:
    """Describe a value as far as compiled code depends on it.

    `names` are those that its user mentions, and `seen` numbers the functions described so far.
    """
    value = getattr(value, "py_func", value)  # A function under one of numba's decorators.
    if hasattr(value, "__globals__") and not _is_library(value.__module__):
        value = Sourced(value)
    if isinstance(value, Sourced):
        return _function_facts(value, seen)
    if isinstance(value, ModuleType):
        if _is_library(value.__name__):
            return value.__name__
        used = [name for name in names if name in vars(value)]
        # Each name is followed only once, since modules may hold each other.
        return [_facts(vars(value)[name], sorted({*names} - {name}), seen) for name in used]
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, digest(value.tobytes())
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_facts(each, names, seen) for each in value]
    if isinstance(value, type):
        members = {name: each.value for name, each in getattr(value, "__members__", {}).items()}
        return value.__name__, getattr(value, "_fields", ()), members
    return re.sub(r" at 0x\w+", "", repr(value))


def _function_facts(sourced: Sourced, seen: dict[object, int]) -> object:
    function = sourced.function
    if function in seen:
        return seen[function]
    seen[function] = len(seen)
    code, names = function.__code__, sorted(set(_names(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += function.__defaults__ or ()
    place = sourced.source, code.co_qualname, code.co_firstlineno
    return place, [_facts(each, names, seen) for each in values]


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    """The names of the globals and attributes that some code uses."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
