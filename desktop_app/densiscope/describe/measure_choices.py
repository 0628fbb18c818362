"""Making a measure's formula from a function and a column that the user picks from lists."""

from typing import NamedTuple

from densiscope.api import Kind, Role, Table
from densiscope.expressions.parser import quoted
from densiscope.filter.filter_editing import choices_for, literal_for

_AMOUNTS = (Kind.NUMBER, Kind.DURATION)
_ORDERED = (*_AMOUNTS, Kind.DATETIME)
_NAMED = (Kind.CATEGORY, Kind.TEXT, Kind.BOOLEAN)


class Function(NamedTuple):
    """A summary to offer: its title, its word in a measure's name, and the columns it suits."""

    title: str
    prefix: str
    kinds: tuple[Kind, ...]


FUNCTIONS = {
    "sum": Function("Sum", "total", _AMOUNTS),
    "mean": Function("Mean", "mean", _ORDERED),
    "median": Function("Median", "median", _ORDERED),
    "min": Function("Lowest", "lowest", _ORDERED),
    "max": Function("Highest", "highest", _ORDERED),
    "distinct": Function("Distinct values", "distinct", (*_NAMED, *_ORDERED)),
    "rate": Function("Rate", "rate", (*_NAMED, Kind.NUMBER)),
}


def columns_for(table: Table, function: str) -> list[str]:
    """Return the columns that a function suits, with those that it likeliest is meant for first."""
    position = table.position
    places = (position.x, position.y) if position else ()

    def unlikeliness(name: str) -> tuple[bool, bool]:
        column = table.columns[name]
        is_side = name in places or column.role not in (Role.FEATURE, Role.CLASS)
        return function == "rate" and column.kind is not Kind.BOOLEAN, is_side

    kinds = FUNCTIONS[function].kinds
    return sorted((n for n, each in table.columns.items() if each.kind in kinds), key=unlikeliness)


def conditions_for(table: Table, name: str) -> list[tuple[str, str]]:
    """Return a wording and a condition for each rate to offer on a column.

    A yes/no column is a condition by itself. A column of many numbers is compared with its median.
    """
    column = quoted(name)
    if table.columns[name].kind is Kind.BOOLEAN:
        return [("", column), ("is no", f"NOT {column}")]
    if (counts := choices_for(table, "", name).counts) is None:
        median = literal_for(table.numbers[name].median() or 0)
        return [(f"{sign} {median}", f"{column} {sign} {median}") for sign in (">", "<=")]
    literals = [literal_for(value) for value in counts if value is not None]
    return [(f"is {each.strip(chr(39))}", f"{column} = {each}") for each in literals]


def picked_measure(
    function: str, name: str, condition: tuple[str, str] | None = None
) -> tuple[str, str]:
    """Return a name and a formula. A rate takes a `condition` from `conditions_for`."""
    if condition is None:
        return f"{FUNCTIONS[function].prefix} {name}", f"{function}({quoted(name)})"
    wording, test = condition
    return " ".join(filter(None, (name, wording, "rate"))), f"rate({test})"
