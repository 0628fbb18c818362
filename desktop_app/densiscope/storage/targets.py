"""Choosing and checking the names of several outputs, so that none replaces a file in use."""

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from densiscope.api import InputError
from densiscope.host.atomic import is_stream


class Targets:
    """The files that a task reads, and those that it will write.

    Names that differ only in case or in the form of an accent count as one, as on many disks.
    """

    def __init__(self, inputs: Iterable[Path]) -> None:
        paths = list(inputs)
        self._inputs = {key for path in paths for key in _identities(path)}
        self._input_names = set(map(_folded, paths))
        self._outputs: set[object] = set()

    def claim(self, path: Path) -> None:
        """Reserve an output path that the user gave. Raise `InputError` if it is already in use."""
        identities = _identities(path)
        if identities & self._inputs:
            raise InputError(
                f"{path.name} is the file that the data came from. Choose another name."
            )
        if is_stream(path):  # Several outputs may go to /dev/null.
            return
        if (keys := {*identities, _folded(path)}) & self._outputs:
            raise InputError(f"Two outputs would be written to {path.name}. Choose another name.")
        self._outputs |= keys

    def free(self, folder: Path, stem: str, extension: str, *, replacing: bool) -> Path:
        """Reserve and return an unused output path, adding a number to `stem` if needed.

        Unless `replacing` is true, the names of existing files are skipped too.
        """
        stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
        paths = (folder / f"{each}{extension}" for each in stems)
        path = next(
            each
            for each in paths
            if not self._is_taken(each) and (replacing or not os.path.lexists(each))
        )
        self.claim(path)
        return path

    def _is_taken(self, path: Path) -> bool:
        keys = {*_identities(path), _folded(path)}
        return any(keys & each for each in (self._inputs, self._input_names, self._outputs))


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _identities(path: Path) -> set[object]:
    """Return keys that two paths share if they lead to the same file: real path and inode."""
    found: set[object] = {Path(os.path.realpath(path))}
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:  # Some network drives give 0 for every file.
            found.add((status.st_dev, status.st_ino))
    return found
