"""A program that cleans up after the process that started it, however that process ends.

Each line of its input is a JSON pair: the paths to delete, and the ids of the processes to kill.
The input closes when the parent ends, and the last complete line is then carried out.
It imports nothing of Densiscope, so that it starts quickly and stays small.
"""

import json
import signal
import sys
import time
from contextlib import suppress
from typing import Any

_ATTEMPTS, _PAUSE_SECONDS = 20, 0.05


def _process(process_id: int) -> Any:
    """Return a handle that is safe from reuse of the process id, or None if it has ended."""
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(process_id)
    return None


def _kill(process: Any) -> None:
    import psutil

    with suppress(psutil.Error):
        process.kill()


def _delete(name: str) -> None:
    import shutil
    from pathlib import Path

    path = Path(name)
    for _ in range(_ATTEMPTS):  # Windows may close the parent's files a moment after its pipe.
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
            return
        time.sleep(_PAUSE_SECONDS)


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager signals every process.
    paths: list[str] = []
    processes: dict[int, Any] = {}
    for line in sys.stdin:
        if line.endswith("\n"):
            paths, ids = json.loads(line)
            processes = {each: processes.get(each) or _process(each) for each in ids}
    for process in filter(None, processes.values()):
        _kill(process)
    for path in paths:
        _delete(path)


if __name__ == "__main__":
    _serve()
