"""Compiling with numba, into a cache on disk that cannot go stale."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_SMALL = 3000
_configuring = Lock()


@cache
def cache_folder(source_folder: Path) -> Path:
    """Where compiled code is kept for the functions of one source folder.

    numba's own check misses an edit to a callee in another file. So the folder's name stands for
    the state of every file that a function can call into: those beside it, and this API.
    """
    numba = find_spec("numba")
    assert numba and numba.origin
    sources = [*source_folder.glob("*.py"), *Path(__file__).parent.glob("*.py"), Path(numba.origin)]
    state = sorted((str(path), path.stat().st_mtime) for path in sources)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("densiscope", False)
    return Path(root, hashlib.sha256(repr((state, sys.version)).encode()).hexdigest()[:16])


def jit(function: Function, **options: object) -> Function:
    """numba's `njit`, free of the GIL and cached in `cache_folder`."""
    import numba

    folder = cache_folder(Path(function.__code__.co_filename).parent)
    with _configuring:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            fast = numba.njit(function, nogil=True, error_model="numpy", **options)
            with suppress(RuntimeError):  # No folder can be written, so it compiles each time.
                fast.enable_caching()
            return cast(Function, fast)
        finally:
            numba.config.CACHE_DIR = users_folder


def compiled(function: Function) -> Function:
    """Decorate a loop that numba can compile, and whose last argument has one entry a point.

    For few points it runs as it is, because compiling would take longer than it saves.
    """
    fast = cache(lambda: jit(function))

    @wraps(function)
    def run(*arguments: Any) -> Any:
        return (function if len(arguments[-1]) <= _SMALL else fast())(*arguments)

    return cast(Function, run)
