"""Kernels' object code on disk: built ahead inside a package, or in the user's cache."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from densiscope.compile.compile_cache import KEPT_SECONDS, cache_root
from densiscope.compile.targets import Target

BUILT_FOLDER = "_kernels"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def built_path(package_folder: Path, target: Target, name: str) -> Path:
    return package_folder / BUILT_FOLDER / f"{target.system}-{target.processor}" / f"{name}.kernel"


def read(path: Path) -> bytes | None:
    """The code in a file, unless it is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return code if hashlib.sha256(code).digest() == checksum else None
    return None


def write(path: Path, code: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(hashlib.sha256(code).digest() + code)


def read_cached(name: str) -> bytes | None:
    with suppress(OSError):
        os.utime(_cached_path(name))  # Marks it as still in use.
    return read(_cached_path(name))


def write_cached(name: str, code: bytes) -> None:
    """Keep code in the user's cache, and delete what has long been unused there."""
    with suppress(OSError):  # It is then compiled again next time.
        write(_cached_path(name), code)
        for path in _cached_path(name).parent.glob("*.kernel"):
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()


def _cached_path(name: str) -> Path:
    """A name stands for the kernel's source, so every copy of Densiscope shares this folder."""
    return cache_root() / "kernels" / f"{name}.kernel"
