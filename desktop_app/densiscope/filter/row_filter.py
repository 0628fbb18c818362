"""Choosing rows by a condition, and adapting a condition to another table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from densiscope.api import Flags, Ints, Table
from densiscope.expressions.parser import parse
from densiscope.expressions.row_lists import condition_for_rows, listed_rows
from densiscope.expressions.syntax_tree import ExpressionError, Form, Node, columns_read

FILTERED_OUT = "the filter is not met"
"""The reason that is given for excluding a row."""


def rows_where(table: Table, condition: str) -> Flags:
    """Flags the rows for which the condition is true. Raises `InputError` if it has no meaning."""
    from densiscope.expressions.compiler import Compiler

    with _blaming_the_filter():
        compiler = Compiler(table)
        return compiler.values(compiler.condition(parse(condition))).fill_null(False).to_numpy()


def columns_in(table: Table, condition: str) -> list[str]:
    """The columns that a condition reads."""
    return [name for part in conjuncts_of(condition) for name in columns_read(table, part)]


def conjuncts_of(condition: str) -> list[Node]:
    """The parts between a condition's outermost ANDs. An empty condition has none."""
    if not condition.strip():
        return []
    with _blaming_the_filter():
        whole = parse(condition)
    # A BETWEEN or a chain is an AND too, but its parts share a value and so overlap.
    is_list = (whole.form, whole.word) == (Form.LOGIC, "and")
    return list(whole.parts) if is_list and whole.parts[0].end <= whole.parts[1].start else [whole]


def joined(parts: list[Node], *more: str) -> str:
    """Return the conditions joined by AND. Each part stays as it was typed."""
    texts = []
    for part in parts:
        is_or = (part.form, part.word) == (Form.LOGIC, "or")
        needs_brackets = is_or and part.start == part.parts[0].start
        texts.append(f"({part.text})" if needs_brackets else part.text)
    return " AND ".join([*texts, *more])


def without_row_lists(condition: str) -> str:
    """Return the condition without the AND-ed parts that list rows by number."""
    if "rows" not in condition.lower():
        return condition
    parts = conjuncts_of(condition)
    kept = [part for part in parts if all(node.form is not Form.ROWS for node in part.walk())]
    return condition if len(kept) == len(parts) else joined(kept)


def with_rows_renumbered(condition: str, rows: Ints, count: int) -> str:
    """Return the condition with its row numbers updated after rows were erased or added.

    `rows` has the old number of each row that is now in the table. Numbers from `count` up are new
    rows. Each list of rows names the same rows as before, and lets the new rows through.
    """
    if "rows" not in condition.lower() or np.array_equal(rows, np.arange(count)):
        return condition
    lists = {
        node.start: (node, is_negated)
        for part in conjuncts_of(condition)
        for node, is_negated in _row_lists(part, is_negated=False)
    }
    for start in sorted(lists, reverse=True):
        node, is_negated = lists[start]
        flags = np.append(listed_rows(node, count), not is_negated)
        renumbered = condition_for_rows(flags[np.minimum(rows, count)])
        condition = condition[:start] + renumbered + condition[node.end :]
    return condition


def _row_lists(node: Node, *, is_negated: bool) -> Iterator[tuple[Node, bool]]:
    """Each list of rows in a tree, and whether it stands under a NOT."""
    if node.form is Form.ROWS:
        yield node, is_negated
    is_negated ^= (node.form, node.word) == (Form.LOGIC, "not")
    for part in node.parts + node.clauses:
        yield from _row_lists(part, is_negated=is_negated)


@contextmanager
def _blaming_the_filter() -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        reason = f"The filter cannot be used. {error}"
        raise ExpressionError(reason, error.start, error.end) from None
