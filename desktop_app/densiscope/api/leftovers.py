"""Child processes and temporary files that do not outlive this process, even if it is killed.

A killed process runs no code. So a small second process, `_janitor.py`, is told what there is to
clean up. If both end at once, as in a power cut, the next run deletes the files by their names.
"""

import atexit
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_OWNER = rf"{_MACHINE}-(\d{{1,9}})-[0-9a-f]{{32}}"


def _start_python(*arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],  # -P keeps the working folder off the import path.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # On Windows, no console.
        **(silent | options),
    )


class _Janitor:
    """This process's side of `_janitor.py`, which starts when there is first something to track."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.children: list[subprocess.Popen[bytes]] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = RLock()

    def send_lists(self) -> None:
        with self._lock, suppress(OSError):  # The work can go on without a janitor.
            if not self._process:
                program = str(Path(__file__).with_name("_janitor.py"))
                # In its own session, it survives a signal to this process's whole group.
                self._process = _start_python(
                    program, stdin=subprocess.PIPE, start_new_session=True
                )
            assert self._process.stdin
            line = json.dumps([list(self.paths), self._running_children()])
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def finish(self) -> None:
        """At a normal exit, wait for the clean-up only if anything is left to clean."""
        if process := self._process:
            if not (self.paths or self._running_children()):
                process.kill()
            process.communicate()

    def disown(self) -> None:
        """In a forked child, forget the parent's janitor and close the copy of its pipe."""
        if self._process and self._process.stdin:
            self._process.stdin.raw.close()  # type: ignore[attr-defined]
            self._process.poll()  # It is not this process's child, so polling marks it as ended.
        self.paths, self.children, self._process, self._lock = set(), [], None, RLock()

    def _running_children(self) -> list[int]:
        return [child.pid for child in self.children if child.poll() is None]


_janitor = _Janitor()
atexit.register(_janitor.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_janitor.disown)


def start_python(*arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Start Python with command-line `arguments`, in a process that ends when this one does.

    `options` are those of `subprocess.Popen`. The standard streams default to the null device.
    """
    child = _start_python(*arguments, **options)
    _janitor.children.append(child)
    _janitor.send_lists()
    return child


@contextmanager
def temporary_path(folder: Path, prefix: str, suffix: str = "") -> Iterator[Path]:
    """Yield an unused path. A file or folder made there is deleted when the block ends."""
    _delete_orphans(folder, prefix, suffix)
    path = folder.absolute() / f"{prefix}{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex}{suffix}"
    _janitor.paths.add(str(path))
    _janitor.send_lists()
    try:
        yield path
    finally:
        _delete(path)
        if not os.path.lexists(path):  # Otherwise the janitor tries again at the end.
            _janitor.paths.discard(str(path))
            _janitor.send_lists()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a private folder that is deleted when the block ends or the process is killed."""
    with temporary_path(Path(tempfile.gettempdir()), "densiscope-") as folder:
        folder.mkdir(0o700)
        yield folder


def _delete(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _delete_orphans(folder: Path, prefix: str, suffix: str) -> None:
    """Delete the temporary paths of this machine's processes that have ended."""
    pattern = re.compile(re.escape(prefix) + _OWNER + re.escape(suffix))
    with suppress(OSError):
        for name in filter(None, map(pattern.fullmatch, os.listdir(folder))):  # noqa: PTH208
            import psutil

            if not psutil.pid_exists(int(name[1])):
                _delete(folder / name[0])
