"""The tree that an expression's text is parsed into, and the error that points into that text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from densiscope.api import InputError, Table


class Form(Enum):
    """What a node is. The comments say what its `word` and its `parts` hold."""

    NAME = auto()  # A column's name, without quotes.
    NUMBER = auto()  # The digits as typed.
    TEXT = auto()  # The text, without quotes.
    UNQUOTED = auto()  # A value typed without quotes, such as 2024-02-15, 5km or $100.
    KEYWORD = auto()  # "true", "false" or "null"; in a call, any of SQL's own words.
    INTERVAL = auto()  # A length of time, such as "2 days".
    ROWS = auto()  # A list of row numbers, such as "1-40,57".
    LOGIC = auto()  # "and", "or" or "xor", and two or more conditions; or "not", and one.
    COMPARISON = auto()  # A sign such as "<=", and its two sides.
    IN = auto()  # A value, and then the list.
    IS = auto()  # "null", "true" or "false", and a value.
    MATCH = auto()  # "like", "ilike", "~" or "~*"; a text and a pattern.
    OPERATOR = auto()  # A sign such as "+" or "||", and its one or two operands.
    CASE = auto()  # A condition and its result for each WHEN, and then the ELSE.
    CAST = auto()  # "cast" or "try_cast"; a value, and the type as a keyword.
    CALL = auto()  # A function's name, and its arguments.


@dataclass(frozen=True)
class Node:
    """A part of an expression, which was typed as `source[start:end]`.

    `clauses` are what follows a call's brackets, such as OVER (…), as keywords and expressions.
    """

    form: Form
    word: str
    parts: tuple[Node, ...]
    source: str
    start: int
    end: int
    clauses: tuple[Node, ...] = ()

    @property
    def text(self) -> str:
        """The node as it was typed, with any brackets round it."""
        return self.source[self.start : self.end]

    @property
    def excerpt(self) -> str:
        """The node's text, cut to a length that suits a message."""
        text = " ".join(self.text.split())
        return text if len(text) <= 50 else f"{text[:47]}..."

    def walk(self) -> Iterator[Node]:
        """This node and all the nodes inside it."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.parts + node.clauses)

    def error(self, reason: str) -> ExpressionError:
        """An error that points at this node."""
        return ExpressionError(reason, self.start, self.end)


class ExpressionError(InputError):
    """A fault in the characters of an expression from `start` up to `end`."""

    def __init__(self, reason: str, start: int = 0, end: int = 0) -> None:
        super().__init__(reason)
        self.start, self.end = start, end


def column_named(table: Table, word: str) -> str | None:
    """The column that a name stands for, in any letter case and either Unicode spelling."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    if word in table.columns:
        return word
    return next((name for name in table.columns if folded(name) == folded(word)), None)


def columns_read(table: Table, node: Node) -> list[str]:
    """The columns that an expression reads, each once."""
    names = (column_named(table, each.word) for each in node.walk() if each.form is Form.NAME)
    return list(dict.fromkeys(filter(None, names)))
