"""Choosing rows by a condition in SQL, which can read nothing but its own table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Flags, InputError, Ints, Kind, Table
from densiscope.host.phrases import listed
from densiscope.prepare.columns import numbers_of

if TYPE_CHECKING:
    import polars as pl

# A word may not touch a quote, since SQL has prefixes that change where a text ends.
_TOKEN = re.compile(
    r"""\s+|(?i:rows)\('[-\d, ]*'\)|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|\w+(?![\w'"])"""
    r"|(?!--|/\*)[-+*/%<>=!(),.|~]"
)
KEYWORDS = {"and", "or", "not", "in", "is", "null", "between", "like", "ilike", "true", "false"}
_OPENS_A_QUERY = {"select", "from", "with", "table", "values", "join"}


def rows_where(table: Table, condition: str) -> Flags:
    """Flags the rows for which the condition is true. Raises `InputError` if it is none."""
    import polars as pl

    columns = {"always": pl.repeat(True, len(table), eager=True)}  # For a filter with no column.
    words, tokens, aliases = [], tokens_of(condition), dict[str, str]()
    for token, name in zip(tokens, _names_of(table, tokens), strict=True):
        if name is not None or _lists_rows(token):
            alias = aliases.setdefault(token, f"column_{len(aliases)}")
            if alias not in columns:  # Dates are slow to read, and a range names them twice.
                columns[alias] = (
                    comparable(table, name) if name else _listed_rows(token, len(table))
                )
            words.append(alias)
        elif token.lower() in _OPENS_A_QUERY:
            raise InputError(f"A filter is a condition on the table's own rows, with no {token}.")
        else:
            words.append(token)
    frame = pl.DataFrame(columns)
    try:
        query = pl.SQLContext(data=frame).execute(f"SELECT ({' '.join(words)}) AS kept FROM data")
        kept = query.collect()["kept"]
    except pl.exceptions.ColumnNotFoundError as error:
        wanted = re.search(r'"([^"]*)"|$', str(error))
        raise InputError(
            f"The filter names {wanted and wanted[1]!r}, which is no column. Put text in single "
            f"quotes. The columns are: {listed(table.cells.columns)}."
        ) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0].partition(" at Line")[0]
        raise InputError(f"The filter cannot be used: {reason}.") from None
    if kept.dtype != pl.Boolean:
        raise InputError("The filter must be true or false for each row, as is: price > 100.")
    return np.broadcast_to(kept.fill_null(False).to_numpy(), len(table))


def columns_in(table: Table, condition: str) -> list[str]:
    """The columns that a condition reads."""
    return list(filter(None, _names_of(table, tokens_of(condition))))


def without_row_lists(condition: str) -> str:
    """A condition for another table: it lacks each part between ANDs that lists rows by number."""
    parts = conjuncts_of(condition)
    kept = [part for part in parts if not any(map(_lists_rows, part))]
    return condition if kept == parts else " AND ".join(map(" ".join, kept))


def conjuncts_of(condition: str) -> list[list[str]]:
    """The tokens of each part between the outermost ANDs. An outermost OR makes it all one part."""
    tokens, parts, depth, is_in_range = tokens_of(condition), [list[str]()], 0, False
    open_cases = 0
    for token in tokens:
        word = token.lower()
        depth += (word == "(") - (word == ")")
        open_cases += (word == "case" and "when" in map(str.lower, tokens)) - (word == "end")
        open_cases = max(open_cases, 0)  # Either word may also be a column's name.
        word = "" if depth or open_cases else word
        if word == "or":
            return [["(", *tokens, ")"]]
        if word == "and" and not is_in_range:
            parts.append([])
        else:
            parts[-1].append(token)
        is_in_range = word == "between" or (is_in_range and word != "and")
    return [part for part in parts if part]


def with_rows_renumbered(condition: str, rows: Ints, count: int) -> str:
    """A condition for a table that has only some `rows` of `count`, and new ones from `count` on.

    Each list of rows names the same rows as before, and lets the new ones through.
    """
    tokens = tokens_of(condition) if "rows(" in condition.lower() else []
    if not any(map(_lists_rows, tokens)) or np.array_equal(rows, np.arange(count)):
        return condition
    for at, token in enumerate(tokens):
        if _lists_rows(token):
            is_negated = at > 0 and tokens[at - 1].lower() == "not"
            flags = np.append(_listed_rows(token, count).to_numpy(), not is_negated)
            tokens[at] = condition_for_rows(flags[np.minimum(rows, count)])
    return " ".join(tokens)


def _lists_rows(token: str) -> bool:
    return token.lower().startswith("rows(")


def _names_of(table: Table, tokens: list[str]) -> Iterator[str | None]:
    """The column that each token stands for, if any. A word before a bracket is a function."""
    for token, following in pairwise([*tokens, ""]):
        yield None if following == "(" and token[0] != '"' else column_named(table, token)


def tokens_of(condition: str) -> list[str]:
    """The words, texts and signs of a condition. What is none of those is refused."""
    tokens, end = list[str](), 0
    while end < len(condition):
        if not (found := _TOKEN.match(condition, end)):
            raise InputError(f"The filter cannot be read from here on: {condition[end:][:30]}")
        is_attached = tokens and not condition[end - 1].isspace()
        if is_attached and re.fullmatch(
            r"[<>=!|~]+|\d*\.\w*|[\d.]+e[-+]\d*", tokens[-1] + found[0], re.I
        ):
            tokens[-1] += found[0]  # Such as <= or 1.5e-3.
        elif not found[0].isspace():
            tokens.append(found[0])
        end = found.end()
    return tokens


def column_named(table: Table, token: str) -> str | None:
    """The column that a word or a name in double quotes stands for, in any letter case."""
    if token[0] == '"':
        token = token[1:-1].replace('""', '"')
    elif token.lower() in KEYWORDS or not token.isidentifier():
        return None
    alike = (name for name in table.columns if name.casefold() == token.casefold())
    return token if token in table.columns else next(alike, None)


def comparable(table: Table, name: str) -> pl.Series:
    """A column in the type that a filter sees: a number, a time, a truth value or text."""
    import polars as pl

    kind, cells = table.columns[name].kind, table.cells[name]
    if kind is Kind.DATETIME:
        return (numbers_of(table, name) * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    if kind is Kind.BOOLEAN:
        return numbers_of(table, name).cast(pl.Boolean)
    if kind in (Kind.NUMBER, Kind.DURATION):
        numbers = numbers_of(table, name).fill_nan(None)
        is_long = cells.dtype == pl.String or cells.dtype.is_integer()
        is_long = is_long and (numbers.abs() > 2**53).any()
        whole = cells.cast(pl.Int64, strict=False) if is_long else numbers
        return whole if whole.count() == numbers.count() else numbers  # Long ids stay apart.
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(f"The column {name!r} holds {cells.dtype}, which cannot be filtered.")
    return cells.cast(pl.String)


def condition_for_rows(flags: Flags) -> str:
    """A condition that is true of just the flagged rows, such as rows('1-40,57')."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    spans = (
        f"{start + 1}" if start + 1 == stop else f"{start + 1}-{stop}"
        for start, stop in edges.tolist()
    )
    return f"rows('{','.join(spans)}')"


def _listed_rows(token: str, count: int) -> pl.Series:
    import polars as pl

    flags = np.zeros(count, bool)
    for first, last in _spans(token[len("rows('") : -2]):
        flags[max(first - 1, 0) : last] = True
    return pl.Series(flags)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for part in filter(str.strip, text.split(",")):
        first, _, last = part.partition("-")
        try:
            yield int(first), int(last or first)
        except ValueError:
            raise InputError(
                f"rows takes numbers and ranges such as 1-40,57, not {part}."
            ) from None
