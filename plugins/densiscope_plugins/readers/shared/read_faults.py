"""Turning a library's error into a message about the user's file."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from densiscope.api import InputError

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@contextmanager
def unreadable_on(path: Path, kind: str, *faults: type[BaseException]) -> Iterator[None]:
    """Raise `InputError` in place of these errors, without their advice to programmers."""
    try:
        yield
    except InputError:
        raise
    except faults as error:
        reason = re.split("\n|; ", str(error))[0].rstrip(".")
        raise InputError(f"{path.name} is not a {kind} that can be read: {reason}.") from None
