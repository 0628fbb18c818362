"""Editing a filter one column at a time, by a list of values or by a range."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from densiscope.api import InputError, Kind, Table
from densiscope.columns.values import comparable
from densiscope.expressions.parser import form_of, quoted
from densiscope.expressions.syntax_tree import Form, Node, columns_read
from densiscope.filter.row_filter import conjuncts_of, joined, rows_where

_MOST_LISTED_NUMBERS = 20
_MOST_LISTED = 1000


@dataclass(frozen=True)
class Choices:
    """The values or the range that the filter editor offers for a column.

    `counts` has the number of rows for each value, or is None if the column is filtered by a range.
    `passing` are the listed values that the filter lets through. `has_more` says that the rarest
    values are not listed. `extremes` are the column's minimum and maximum, and `limits` the ends of
    the range in the filter, or "".
    """

    counts: dict[Any, int] | None
    passing: set[Any]
    has_more: bool
    extremes: tuple[str, str]
    limits: tuple[str, str]


def choices_for(table: Table, where: str, name: str) -> Choices:
    """A column's values or its range, and how the filter `where` limits them."""
    values, own = comparable(table, name), list[Node]()
    with suppress(InputError):  # The filter may be half typed.
        own = _split(table, where, name)[0]
    is_ordered = table.columns[name].kind in (Kind.NUMBER, Kind.DURATION, Kind.DATETIME)
    if is_ordered and (values.dtype.is_temporal() or values.n_unique() > _MOST_LISTED_NUMBERS):
        extremes = shown(values.min()), shown(values.max())
        return Choices(None, set(), False, extremes, _limits(own))
    counts = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    listed = dict(counts.head(_MOST_LISTED).sort("value", nulls_last=True).iter_rows())
    kept = values.filter(rows_where(table, joined(own))) if own else values
    passing = set(kept.unique()) & listed.keys()
    return Choices(listed, passing, len(counts) > len(listed), ("", ""), ("", ""))


def with_values(
    table: Table, where: str, name: str, kept: Collection[Any], listed: Collection[Any]
) -> str:
    """Return the filter with a column limited to the `kept` values among those `listed`.

    None stands for a missing value. The condition names the kept values or the dropped values,
    whichever are fewer.
    """
    column, dropped = quoted(name), [value for value in listed if value not in kept]
    is_positive = len(kept) <= len(dropped)
    named = [value for value in listed if (value in kept) == is_positive and value is not None]
    tests = []
    if len(named) == 1:
        tests.append(f"{column} {'=' if is_positive else '<>'} {literal_for(named[0])}")
    elif named:
        sign = "IN" if is_positive else "NOT IN"
        tests.append(f"{column} {sign} ({', '.join(map(literal_for, named))})")
    if not dropped:
        tests = []
    elif None in kept:
        tests = [f"({tests[0]} OR {column} IS NULL)" if tests else f"{column} IS NULL"]
    elif not tests:
        tests = [f"{column} <> {column}" if is_positive else f"{column} IS NOT NULL"]
    return _with_tests(table, where, name, tests)


def with_range(table: Table, where: str, name: str, low: str, high: str) -> str:
    """The filter with a column limited to a range, ends included. An empty end is open.

    The ends are written as any literal is, such as 5, 31/01/2024, $1,200 or 1:30:00.
    """
    tests = []
    for sign, text in ((">=", low.strip()), ("<=", high.strip())):
        if text:
            literal = text if form_of(text) is Form.NUMBER else literal_for(text)
            tests.append(f"{quoted(name)} {sign} {literal}")
    return _with_tests(table, where, name, tests)


def shown(value: Any) -> str:
    """A value of a `comparable` column, as a person would type it."""
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def literal_for(value: Any) -> str:
    if isinstance(value, float) and math.isinf(value):
        return "1e999" if value > 0 else "-1e999"
    if isinstance(value, bool | int | float):
        return shown(value)
    return "'" + str(value).replace("'", "''") + "'"


def _with_tests(table: Table, where: str, name: str, tests: list[str]) -> str:
    """The filter with these tests in place of its parts that are about the column alone."""
    return joined(_split(table, where, name)[1], *tests)


def _split(table: Table, where: str, name: str) -> tuple[list[Node], list[Node]]:
    """The parts between a filter's outermost ANDs: those on one column alone, and the others."""
    own, others = list[Node](), list[Node]()
    for part in conjuncts_of(where):
        lists_rows = any(node.form is Form.ROWS for node in part.walk())
        is_own = columns_read(table, part) == [name] and not lists_rows
        (own if is_own else others).append(part)
    return own, others


def _limits(parts: list[Node]) -> tuple[str, str]:
    """The lowest and the highest value that these parts allow, as typed, or "" for no such end."""
    ends = {">=": "", "<=": ""}
    literals = (Form.NUMBER, Form.TEXT, Form.UNQUOTED)
    for part in parts:
        for test in part.parts if (part.form, part.word) == (Form.LOGIC, "and") else [part]:
            if test.form is Form.COMPARISON and test.word in ends:
                left, right = test.parts
                if left.form is Form.NAME and right.form in literals:
                    ends[test.word] = right.word
                elif right.form is Form.NAME and left.form in literals:
                    ends["<=" if test.word == ">=" else ">="] = left.word
    return ends[">="], ends["<="]
