"""Writing a file so that a failure leaves the old one whole."""

import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from densiscope.api import InputError, PluginError, checkpoint
from densiscope.api.leftovers import temporary_path

_DRAFT = re.compile(r"\.(?:[0-9a-f]{8}-\d{1,9}-)?[0-9a-f]{32}\.part")
_OPEN_STREAM = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/self)/fd/\d+")
_STALE_SECONDS = 3600


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device, or a name such as /dev/stdout for an open file."""
    if _OPEN_STREAM.fullmatch(str(path)):
        return True
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once it is complete.

    If `path` is a stream, the complete content is sent to it.
    """
    try:
        with (_spooled if is_stream(path) else _drafted)(path) as file:
            try:
                yield file
            except PluginError:
                _require_room(file)
                raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _require_room(file: BinaryIO) -> None:
    """Raise the disk's own error if the file cannot grow, which some libraries hide."""
    if not file.closed:
        file.seek(0, os.SEEK_END)
        file.write(bytes(1 << 16))
        file.flush()


@contextmanager
def _spooled(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, and copy it to the stream at `path` when it is complete.

    Many writers seek back to fill in a header, which a stream does not allow.
    """
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        with path.open("ab") as stream:  # Appending keeps the meaning of the shell's >>.
            shutil.copyfileobj(file, stream)


@contextmanager
def _drafted(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft file beside `path`, and rename it to `path` when it is complete."""
    target = path.resolve()  # Keeps a symbolic link a link.
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    _clear_stale_drafts(target.parent)
    with temporary_path(target.parent, ".", ".part") as draft:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        checkpoint()
        try:
            draft.replace(target)
        # The draft could be written, so the old file is the obstacle.
        except PermissionError as error:
            raise InputError(
                f"Cannot replace {path}: it may be open in another program, such as Excel. "
                "Close it there and try again, or choose another name."
            ) from error


def _clear_stale_drafts(folder: Path) -> None:
    """Delete drafts untouched for an hour, such as those another machine left on a share."""
    with suppress(OSError):
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208
            if time.time() - (folder / name).stat().st_mtime > _STALE_SECONDS:
                (folder / name).unlink()
