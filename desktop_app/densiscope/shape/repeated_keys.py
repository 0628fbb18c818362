"""Finding the columns whose values repeat as a key does, such as the customer of each purchase."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, cast

from densiscope.api import Kind, Role, Table
from densiscope.columns import quantity_hints
from densiscope.columns.name_hints import is_like

if TYPE_CHECKING:
    import polars as pl

_MOST_COLUMNS = 200
_FEWEST_KEYS = 20
_FEWEST_ROWS_A_KEY = 1.5
_ENDS_IN_A_PERSON = re.compile(r".+ (?!(id|no|nr|num|number|nummer|key|code|ref)$)\w+")


def key_columns(table: Table) -> list[str]:
    """The columns that are worth offering for `per`, with the likeliest key first."""
    possible = _possible_keys(table, islice(table.columns, _MOST_COLUMNS))
    found = [name for name in possible if 1 < table.cells[name].n_unique() < len(table)]
    return sorted(found, key=lambda name: (not _names_a_person(name), not _is_id(table, name)))


def repeated_key(table: Table) -> str | None:
    """Return the column that says whose each row is, if the rows are purchases or such events.

    The column must be named for a customer, a user or the like, its values must repeat, and the
    rows must have a date or an amount. Otherwise the result is None.
    """
    people = [
        name
        for name in islice(table.columns, _MOST_COLUMNS)
        if _names_a_person(name) and not _describes_a_person(table, name)
    ]
    has_events = any(
        column.kind is Kind.DATETIME
        or (name in table.numbers and is_like(name, quantity_hints.PAID))
        for name, column in islice(table.columns.items(), _MOST_COLUMNS)
    )
    if not (people and has_events):
        return None
    fitting = [name for name in _possible_keys(table, people) if _repeats(table.cells[name])]
    # Two customers may have one name, so an id is better.
    return max(fitting, key=lambda name: _is_id(table, name), default=None)


def _repeats(keys: pl.Series) -> bool:
    # An estimate is within a few per cent, and 20 times as quick as a count.
    count = keys.to_physical().approx_n_unique()
    return _FEWEST_KEYS <= cast("int", count) <= keys.count() / _FEWEST_ROWS_A_KEY


def _names_a_person(name: str) -> bool:
    return is_like(name, quantity_hints.PERSON)


def _describes_a_person(table: Table, name: str) -> bool:
    """Whether a column is a fact about someone, such as "Dt_Customer" or "age of customer"."""
    column = table.columns[name]
    is_quantity = column.kind is Kind.NUMBER and column.role is Role.FEATURE
    return column.kind is Kind.DATETIME or (is_quantity and is_like(name, _ENDS_IN_A_PERSON))


def _is_id(table: Table, name: str) -> bool:
    return table.columns[name].role is Role.ID


def _possible_keys(table: Table, names: Iterable[str]) -> Iterator[str]:
    """Yield those of the columns that hold words, dates or whole numbers."""
    import polars as pl

    if table.matrix is not None or table.is_distances:
        return
    for name in names:
        kind, cells = table.columns[name].kind, table.cells[name]
        if kind is Kind.NUMBER and name in table.numbers:
            could_be_key = (table.numbers[name].head(1000) % 1 == 0).all()
        else:
            could_be_key = kind in (Kind.CATEGORY, Kind.TEXT, Kind.DATETIME)
        if could_be_key and cells.dtype not in (pl.Binary, pl.Object):
            yield name
