"""The text of a file, gzipped or not, a block at a time."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, cast

from densiscope.api import InputError, Parameter, Table, checkpoint, require_memory

ENCODING = Parameter(
    "encoding",
    str,
    label="Encoding",
    help="How the file stores text, such as utf-8, utf-16, windows-1252 or gb18030.",
    choice_labels={
        "utf-8": "Unicode (UTF-8)",
        "utf-16": "Unicode (UTF-16)",
        "windows-1252": "Western (Windows)",
        "windows-1250": "Central European",
        "windows-1251": "Cyrillic (Windows)",
        "mac-roman": "Western (Mac)",
        "gb18030": "Simplified Chinese",
        "big5": "Traditional Chinese",
        "cp932": "Japanese (Shift JIS)",
        "cp949": "Korean",
    },
)
BLOCK = 4_000_000
_SURVEYED_BYTES = 500_000  # So many stay in the processor's cache through each test.
_MEMORY_PER_BYTE = 5
_LINES_IN_A_CELL = 10_000


class Text:
    """A text file, checked to fit in memory, with its encoding given or detected."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.notes: list[str] = []
        self.has_quotes = False
        self.size, sample = self._survey()
        self.is_large = self.size > BLOCK
        if encoding is None and sample:
            import chardet

            encoding = chardet.detect(
                sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
            )["encoding"]
            if encoding is None:
                raise InputError(
                    f"{path.name} is not a text file, and is in no format that Densiscope reads. "
                    "Save its data as CSV."
                )
        self.encoding = (encoding or "utf-8").lower().removesuffix("-sig")
        if self.encoding == "ascii":
            self.encoding = "utf-8"
        if not self.encoding.startswith("utf"):
            self.notes.append(f"The text was read as {self.encoding}.")

    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks of whole lines. A block never ends inside a quoted cell."""
        with self._open() as (stream, _):
            try:
                text = io.TextIOWrapper(stream, self.encoding, errors="replace")
                first, damaged, size = True, 0, BLOCK
                while block := text.read(size):
                    block += text.readline()
                    checkpoint(stream.tell() / self.size)
                    if '"' in block and block.count('"') % 2:
                        block += _rest_of_quote(text)
                    if first:
                        block, first = block.removeprefix("\ufeff"), False
                        # Smaller blocks use the same memory again, and fresh memory is slow.
                        size //= 4 if block.count("\n", 0, 100_000) > 1000 else 1
                    damaged += block.count("\ufffd")
                    yield block if block.endswith("\n") else block + "\n"
            except (LookupError, UnicodeError):
                raise InputError(
                    f"Cannot read {self.path.name} with the encoding {self.encoding!r}. "
                    f"Try one of: {', '.join(ENCODING.choice_labels)}."
                ) from None
        if damaged:
            self.notes.append(
                f"Characters that could not be read as {self.encoding}, and show as �: {damaged:,}."
            )

    def described(self, table: Table) -> Table:
        """Return the table with the encoding added to its options, choices and notes."""
        return replace(
            table,
            options={**table.options, "encoding": self.encoding},
            choices={**table.choices, "encoding": tuple(ENCODING.choice_labels)},
            notes=(*self.notes, *table.notes),
        )

    def _survey(self) -> tuple[int, bytes]:
        """The unpacked size, and the bytes from the first line that is not plain ASCII.

        It also settles `has_quotes`.
        """
        size, allowed, sample, stored_size = 0, 0.0, b"", self.path.stat().st_size
        with self._open() as (stream, file):
            while block := stream.read(_SURVEYED_BYTES):
                checkpoint()
                size += len(block)
                expected = stored_size if stream is file else size * stored_size / file.tell()
                if expected > allowed:
                    allowed = expected
                    require_memory(expected * _MEMORY_PER_BYTE, f"Reading {self.path.name}")
                self.has_quotes |= b'"' in block
                if not sample and b"\0" in block:
                    sample = block
                elif not sample and not block.isascii():
                    plain = re.split(rb"[\x80-\xff]", block, maxsplit=1)[0]
                    sample = block[plain.rfind(b"\n") + 1 :] + stream.read(_SURVEYED_BYTES)
                    sample += stream.readline(BLOCK)
                    size = stream.tell()
                    self.has_quotes |= b'"' in sample
        return size, sample

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        with self.path.open("rb") as file:
            packed = file.peek(2)[:2] == b"\x1f\x8b"
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file, file
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{self.path.name} is a damaged gzip file: {error}.") from None


def _rest_of_quote(text: IO[str]) -> str:
    lines = []
    for line in islice(iter(text.readline, ""), _LINES_IN_A_CELL):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)
