"""Editing a filter one column at a time, by a list of values or by a range."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from densiscope.api import InputError, Kind, Table
from densiscope.prepare.filters import KEYWORDS, column_named, comparable, conjuncts_of, rows_where

_MOST_LISTED_NUMBERS = 20
_MOST_LISTED = 1000


@dataclass(frozen=True)
class Choices:
    """What a column offers. `counts` is None if it takes a range, and else has each value's rows.

    `passing` are the listed values that the filter lets through, and `limits` the range's ends as
    the filter has them, or "". `has_more` says that the rarest values are not listed.
    """

    counts: dict[Any, int] | None
    passing: set[Any]
    has_more: bool
    extremes: tuple[str, str]
    limits: tuple[str, str]


def choices_for(table: Table, where: str, name: str) -> Choices:
    values, own = comparable(table, name), _split(table, where, name)[0]
    is_ordered = table.columns[name].kind in (Kind.NUMBER, Kind.DURATION, Kind.DATETIME)
    if is_ordered and (values.dtype.is_temporal() or values.n_unique() > _MOST_LISTED_NUMBERS):
        low, high = (
            next((part[-1].strip("'") for part in _comparisons(own) if part[1] == sign), "")
            for sign in (">=", "<=")
        )
        return Choices(None, set(), False, (shown(values.min()), shown(values.max())), (low, high))
    counts = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    listed = dict(counts.head(_MOST_LISTED).sort("value", nulls_last=True).iter_rows())
    kept = values.filter(rows_where(table, _joined(own))) if own else values
    passing = set(kept.unique()) & listed.keys()
    return Choices(listed, passing, len(counts) > len(listed), ("", ""), ("", ""))


def with_values(
    table: Table, where: str, name: str, kept: Collection[Any], listed: Collection[Any]
) -> str:
    """The filter with a column limited to those `kept` of its `listed` values. None is a gap.

    It names whichever are fewer, the kept values or the others.
    """
    column, dropped = _quoted(name), [value for value in listed if value not in kept]
    is_positive = len(kept) <= len(dropped)
    named = [value for value in listed if (value in kept) == is_positive and value is not None]
    tests = []
    if len(named) == 1:
        tests.append(f"{column} {'=' if is_positive else '<>'} {_literal(named[0])}")
    elif named:
        tests.append(f"{column} {'NOT ' * (not is_positive)}IN ({', '.join(map(_literal, named))})")
    if not dropped:
        tests = []
    elif None in kept:
        tests = [f"({tests[0]} OR {column} IS NULL)" if tests else f"{column} IS NULL"]
    elif not tests:
        tests = [f"{column} <> {column}" if is_positive else f"{column} IS NOT NULL"]
    return _with_tests(table, where, name, tests)


def with_range(table: Table, where: str, name: str, low: str, high: str) -> str:
    """The filter with a column limited to a range, ends included. An empty end is open."""
    is_time = table.columns[name].kind is Kind.DATETIME
    tests = []
    for sign, text in ((">=", low.strip()), ("<=", high.strip())):
        try:
            limit = text and (datetime.fromisoformat(text) if is_time else float(text))
        except ValueError:
            example = "a date such as 2024-01-31" if is_time else "a number"
            raise InputError(f"{text!r} is not {example}.") from None
        if isinstance(limit, datetime) and sign == "<=" and ":" not in text:
            limit = limit.replace(hour=23, minute=59, second=59, microsecond=999_000)
        tests += [f"{_quoted(name)} {sign} {_literal(limit)}"] * bool(text)
    return _with_tests(table, where, name, tests)


def shown(value: Any) -> str:
    """A value of a `comparable` column, as a person would type it."""
    return (
        "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")
    )


def _literal(value: Any) -> str:
    if isinstance(value, float) and abs(value) == float("inf"):
        return f"{'-' * (value < 0)}1.0e999"
    if isinstance(value, bool | int | float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", shown(value))
    return "'" + str(value).replace("'", "''") + "'"


def _quoted(name: str) -> str:
    is_plain = name.isidentifier() and name.lower() not in KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _with_tests(table: Table, where: str, name: str, tests: list[str]) -> str:
    return " AND ".join([*map(_written, _split(table, where, name)[1]), *tests])


def _split(table: Table, where: str, name: str) -> tuple[list[list[str]], list[list[str]]]:
    """The parts between a filter's outermost ANDs: those on one column alone, and the others."""
    parts = conjuncts_of(where)

    def is_own(part: list[str]) -> bool:
        return {column_named(table, token) for token in part} - {None} == {name}

    return [p for p in parts if is_own(p)], [p for p in parts if not is_own(p)]


def _comparisons(parts: list[list[str]]) -> list[list[str]]:
    """The parts such as `x >= -2`, each as three tokens."""
    joined = ([*part[:2], "".join(part[2:])] for part in parts if len(part) in (3, 4))
    return [part for part in joined if re.fullmatch(r"-?[\d.e+-]+|'.*'", part[2])]


def _joined(parts: list[list[str]]) -> str:
    return " AND ".join(map(_written, parts))


def _written(tokens: list[str]) -> str:
    text = ""
    for before, token in zip(["(", *tokens], tokens, strict=False):
        is_sign = before == "-" and text[:-1].rstrip()[-1:] in "(,=<>"
        text += token if before == "(" or token in ",)" or is_sign else f" {token}"
    return text
