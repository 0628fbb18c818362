"""Writing a file so that a failure leaves the old one whole."""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from densiscope.api import InputError, checkpoint

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_DRAFT = re.compile(r"\.(?:(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]{32}\.part")
_STALE_SECONDS = 3600


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once it is complete."""
    try:
        if path.exists() and not path.is_file():  # A pipe or device has no content to protect.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()  # Keeps a symbolic link a link.
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        _clear_stale_drafts(target.parent)
        draft = target.with_name(f".{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            checkpoint()
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _clear_stale_drafts(folder: Path) -> None:
    """Delete the drafts whose process has ended, and those that nothing has written for long."""
    with suppress(OSError):
        for draft in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):  # noqa: PTH208
            import psutil

            path = folder / draft[0]
            has_ended = draft["machine"] == _MACHINE and not psutil.pid_exists(
                int(draft["process"])
            )
            if has_ended or time.time() - path.stat().st_mtime > _STALE_SECONDS:
                path.unlink()
