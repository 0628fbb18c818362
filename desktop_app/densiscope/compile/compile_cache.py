"""Plugins' `compiled` loops, which run under numba, and a cache for them that cannot go stale."""

import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import platformdirs

from densiscope.compile.fingerprints import digest

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_UNCOMPILED = 3000
"""Up to this many points, a `compiled` loop runs as plain Python."""

KEPT_SECONDS = 30 * 86400
_configuring = Lock()


@cache
def cache_folder(source_folder: Path) -> Path:
    """Where compiled code is kept for the functions of one source folder.

    numba's own check misses an edit to a callee in another file. So the folder's name stands for
    the state of every file that a function can call into: those beside it, this package
    and the plugin API.
    """
    numba = find_spec("numba")
    assert numba and numba.origin
    folders = source_folder, Path(__file__).parent, Path(__file__).parents[1] / "api"
    sources = [*(path for folder in folders for path in folder.glob("*.py")), Path(numba.origin)]
    state = sorted((str(path), path.stat().st_mtime) for path in sources if path.is_file())
    owner = digest(source_folder.absolute(), sys.prefix)[:8]
    folder = cache_root() / (owner + digest(state, sys.version)[:8])
    with suppress(OSError):
        if folder.is_dir():
            os.utime(folder)  # Marks it as still in use.
        _prune(folder, owner)
    return folder


def cache_root() -> Path:
    """Return a cache folder of our own. Other programs share `NUMBA_CACHE_DIR` itself."""
    if shared := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(shared, "densiscope-kernels")
    return platformdirs.user_cache_path("densiscope", appauthor=False)


def _prune(current: Path, owner: str) -> None:
    """Delete the caches for older states of the same sources, and any that are long unused."""
    for folder in current.parent.glob("[0-9a-f]" * 16):
        is_unused = time.time() - folder.stat().st_mtime > KEPT_SECONDS
        if folder != current and (folder.name.startswith(owner) or is_unused):
            shutil.rmtree(folder, ignore_errors=True)


def jit(function: Function) -> Function:
    """Compile with numba's `njit`, free of the GIL and cached in `cache_folder`."""
    import numba

    folder = cache_folder(Path(function.__code__.co_filename).parent)
    with _configuring:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            fast = numba.njit(function, nogil=True, error_model="numpy")
            with suppress(RuntimeError):  # No folder can be written, so it compiles each time.
                fast._cache = _forgiving_cache()(function)
            return cast(Function, fast)
        finally:
            numba.config.CACHE_DIR = users_folder


@cache
def _forgiving_cache() -> Any:
    """numba's cache class, changed so that a damaged file or a full disk only costs a compile."""
    from numba.core.caching import FunctionCache

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, *arguments: Any) -> Any:
            try:
                return super().load_overload(*arguments)
            except Exception:  # Unpickling a damaged file can raise anything.
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, *arguments: Any) -> None:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                super().save_overload(*arguments)

    return ForgivingCache


def compiled(function: Function) -> Function:
    """Decorate a loop that numba can compile, and whose last argument has one entry a point.

    For few points it runs as it is, because compiling would take longer than it saves.
    """
    fast = cache(lambda: jit(function))

    @wraps(function)
    def run(*arguments: Any) -> Any:
        return (function if is_small(arguments) else fast())(*arguments)

    return cast(Function, run)


def is_small(arguments: tuple[Any, ...]) -> bool:
    """Whether a loop's last argument is so short that the loop should run as plain Python."""
    return len(arguments[-1]) <= MOST_UNCOMPILED
