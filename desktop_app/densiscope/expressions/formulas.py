"""Named expressions, such as derived columns, and the error that says which of them is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from densiscope.api import InputError

NamedFormulas: TypeAlias = tuple[tuple[str, str], ...]
"""The name and the text of each expression, in order."""


class FormulaError(InputError):
    """A fault in the formula called `name`, in the characters from `start` up to `end`."""

    def __init__(self, reason: str, name: str = "", start: int = 0, end: int = 0) -> None:
        super().__init__(reason)
        self.name, self.start, self.end = name, start, end


@contextmanager
def blaming(noun: str, name: str) -> Iterator[None]:
    """Turn any `InputError` into a `FormulaError` about, say, the "derived column" `name`."""
    try:
        yield
    except InputError as error:
        start, end = getattr(error, "start", 0), getattr(error, "end", 0)
        reason = f"The {noun} {name!r} cannot be used. {error}"
        raise FormulaError(reason, name, start, end) from None
