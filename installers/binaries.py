"""Checks on programs and libraries that cannot be run on this machine."""

import hashlib
import struct
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from installers.contents import OLDEST_MACOS

_MACH_O, _UNIVERSAL = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_ARM64 = 0x0100000C
_CODE_DIRECTORY = 0xFADE0C02
_DIGESTS = {1: hashlib.sha1, 2: hashlib.sha256}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def _starting_with(folder: Path, *marks: bytes) -> Iterator[Path]:
    for path in files_in(folder):
        if not path.is_symlink():
            with path.open("rb") as file:
                start = file.read(4)
            if start.startswith(marks):
                yield path


def check_libraries(folder: Path, left_out: list[Path]) -> None:
    """Stop the build if a program or library needs one that was left out."""
    import lief

    lief.logging.disable()
    gone = {path.name.lower() for path in left_out}
    gone -= {path.name.lower() for path in files_in(folder)}
    for path in _starting_with(folder, b"MZ", b"\x7fELF", _MACH_O, _UNIVERSAL):
        binary: Any = lief.parse(path)  # It must outlive the loop, which reads its memory.
        for library in binary.libraries:
            name = getattr(library, "name", library)
            if not name.startswith(("/usr/lib/", "/System/")) and (
                PurePosixPath(name).name.lower() in gone
            ):
                raise SystemExit(f"{path} needs {name}, which installers/contents.py leaves out.")


def keep_only_arm64(folder: Path) -> None:
    """Drop the Intel half of each universal binary. Each half has a signature of its own."""
    for path in _starting_with(folder, _UNIVERSAL):
        content = path.read_bytes()
        (count,) = struct.unpack_from(">I", content, 4)
        for processor, _, start, size, _ in struct.iter_unpack(">5I", content[8 : 8 + 20 * count]):
            if processor == _ARM64:
                path.write_bytes(content[start : start + size])


def check_for_macos(folder: Path) -> int:
    """Stop the build unless every binary is signed and for Apple silicon. Returns their count.

    One that was built for a later macOS is only named, as PySide6's own wheel for 14 has such.
    """
    import lief

    oldest = [int(part) for part in OLDEST_MACOS.split(".")]
    paths = list(_starting_with(folder, _MACH_O, _UNIVERSAL, b"\x7fELF"))
    for path in paths:
        content = path.read_bytes()
        if not content.startswith(_MACH_O + _ARM64.to_bytes(4, "little")):
            raise SystemExit(f"{path} is not for Apple silicon.")
        parsed: Any = lief.MachO.parse(str(path), lief.MachO.ParserConfig.quick)
        binary = parsed.at(0)
        if list(binary.build_version.minos)[:2] > oldest:
            print(f"{path.name} was built for macOS {binary.build_version.minos[0]}.")
        signature = binary.code_signature
        if not (signature and is_signed(content, signature.data_offset)):
            raise SystemExit(f"{path} has no valid signature, so macOS would kill the app.")
    return len(paths)


def is_signed(content: bytes, start: int) -> bool:
    """Whether the signature at `start` holds the right hash for each page before it."""
    (count,) = struct.unpack_from(">I", content, start + 8)
    index = content[start + 12 : start + 12 + 8 * count]
    verdicts = []
    for _, offset in struct.iter_unpack(">2I", index):
        directory = content[start + offset :]
        if int.from_bytes(directory[:4]) == _CODE_DIRECTORY:
            first, pages, end, size, kind, power = struct.unpack_from(">16xI8x2I2BxB", directory)
            hashes = b"".join(
                _DIGESTS[kind](content[page : min(page + 2**power, end)]).digest()
                for page in range(0, end, 2**power)
            )
            verdicts.append(end == start and hashes == directory[first : first + pages * size])
    return bool(verdicts) and all(verdicts)
