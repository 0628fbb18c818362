"""The second process that compiles the kernels ahead of their use, and waiting for it.

Compiling holds the GIL and cannot be interrupted, so the window never does it itself. Python
callers start no such process, and just compile what they use. This module loads no numba.
"""

import atexit
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from densiscope.api import checkpoint, stage
from densiscope.api.compiling import cache_folder

Level: TypeAlias = Literal["basic", "all", "separated"]
"""The kernels that a first run with default settings needs, all for rows with no groups or times,
or every one."""

_process: subprocess.Popen[bytes] | None = None


def _marker(level: Level) -> Path:
    return cache_folder(Path(__file__).parent) / f"{level}.ready"


def mark_ready(level: Level) -> None:
    _marker(level).touch()


def is_ready(level: Level = "basic") -> bool:
    return _marker(level).exists()


def start(module: str) -> None:
    """Run `module`, which fills the cache on disk, unless everything is compiled already."""
    global _process
    if _process is None and not is_ready("separated"):
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", module]
        _process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # On Windows, no console.
        )
        atexit.register(stop)


def stop() -> None:
    """End the process. What it has compiled so far is kept for the next start."""
    if _process:
        _process.terminate()
        _process.wait()


def is_compiling(level: Level = "basic") -> bool:
    return _process is not None and _process.poll() is None and not is_ready(level)


def wait(level: Level = "basic") -> None:
    """Wait until the process, if there is one, has compiled that much."""
    if is_compiling(level):
        stage("Preparing the fast engine (first use only)")
    while _process and is_compiling(level):
        checkpoint()
        with suppress(subprocess.TimeoutExpired):
            _process.wait(0.03)


def wait_for_all() -> None:
    wait("all")
