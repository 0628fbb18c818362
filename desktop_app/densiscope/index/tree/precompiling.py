"""The processes that compile the kernels ahead of their use, and waiting for them.

Compiling holds the GIL and cannot be interrupted, so the window never does it itself. Python
callers start no such process, and just compile what they use. This module loads no numba.
"""

import atexit
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from densiscope.api import checkpoint, stage, start_python
from densiscope.compile.compile_cache import cache_folder

Level: TypeAlias = Literal["basic", "all", "separated"]
"""How much is compiled: what a first run with default settings needs, every kernel for rows without
groups or times, or also those for rows with them."""

SHARES = 2
"""The kernels of each level are compiled in this many shares, side by side."""

_MOST_RUNS_WITHOUT = 8

_processes: dict[int, subprocess.Popen[bytes]] = {}
_is_in_use = False


def _marker(level: Level, share: int) -> Path:
    return cache_folder(Path(__file__).parent) / f"{level}-{share}.ready"


def mark_ready(level: Level, share: int) -> None:
    _marker(level, share).touch()


def is_ready(level: Level = "basic") -> bool:
    """Whether the cache on disk holds all the kernels of a level."""
    return all(_marker(level, share).exists() for share in range(SHARES))


def can_be_put_off() -> bool:
    """Whether a run should avoid the kernels, so as not to wait while they are compiled.

    Each such run is a little slow. After a few of them, counted across processes, compiling is
    cheaper.
    """
    if _is_in_use or _processes or is_ready():
        return False
    try:
        return _tally().stat().st_size < _MOST_RUNS_WITHOUT
    except OSError:
        return True


def count_run_without(runs: int = 1) -> None:
    """Record on disk that so many runs did without the kernels."""
    with suppress(OSError):
        _tally().parent.mkdir(parents=True, exist_ok=True)
        with _tally().open("ab") as file:
            file.write(b"." * runs)


def stop_putting_off() -> None:
    """Record that the kernels are now in use, so that later runs use them too."""
    global _is_in_use
    if can_be_put_off():
        count_run_without(_MOST_RUNS_WITHOUT)
    _is_in_use = True


def _tally() -> Path:
    """A file with one byte for each run that did without the kernels."""
    return cache_folder(Path(__file__).parent) / "runs-without"


def start(module: str) -> None:
    """Run `module` for each share that is not compiled yet. It fills the cache on disk."""
    for share in range(SHARES):
        if share not in _processes and not _marker("separated", share).exists():
            _processes[share] = start_python("-m", module, str(share))


@atexit.register
def stop() -> None:
    """End the processes. What they have compiled so far is kept for the next start."""
    for process in _processes.values():
        process.terminate()
        process.wait()


def is_compiling(level: Level = "basic") -> bool:
    return any(
        process.poll() is None and not _marker(level, share).exists()
        for share, process in list(_processes.items())
    )


def wait(level: Level = "basic") -> None:
    """Wait until the compiling processes, if there are any, have finished a level."""
    if is_compiling(level):
        stage("Preparing the fast engine (first use only)")
    while is_compiling(level):
        checkpoint()
        time.sleep(0.03)


def wait_for_all() -> None:
    wait("all")
