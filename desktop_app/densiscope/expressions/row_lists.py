"""The lists in rows('1-40,57'), which name rows by their number from 1."""

import numpy as np

from densiscope.api import Flags
from densiscope.expressions.syntax_tree import Node


def listed_rows(node: Node, count: int) -> Flags:
    """Flags the rows that a list names, in a table of `count` rows."""
    flags = np.zeros(count, bool)
    for part in filter(str.strip, node.word.split(",")):
        first, _, last = (text.strip() for text in part.partition("-"))
        last = last or first
        if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last)):
            raise node.error(f"rows takes numbers and ranges such as 1-40,57, not {part}.")
        flags[max(int(first) - 1, 0) : int(last)] = True
    return flags


def condition_for_rows(flags: Flags) -> str:
    """A condition that is true of just the flagged rows, such as rows('1-40,57')."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    spans = (
        f"{start + 1}" if start + 1 == stop else f"{start + 1}-{stop}"
        for start, stop in edges.tolist()
    )
    return f"rows('{','.join(spans)}')"
